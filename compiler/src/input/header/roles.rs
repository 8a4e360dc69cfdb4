//! `@roles`. A tool without it is open to all, so no attempt at the tag may pass for plain words.

use tallygate_spec::{ROLE_RULE, Roles, parse_roles};

use super::tags::Tag;
use crate::diagnostic::{Code, Refusal, Result};
use crate::source::Span;

pub fn parse(tag: &Tag) -> Result<Roles> {
    let roles = parse_roles(tag.text.trim_start_matches(':')).map_err(|entry| {
        tag.mistake(format!("`{entry}` cannot name a role"))
            .help(ROLE_RULE)
    })?;
    if roles.is_empty() {
        return Err(tag.mistake("`@roles` names no role").help(
            "write `@roles finance, sales`, or delete this line to open the tool to every caller",
        ));
    }
    if tag.text.ends_with(',') {
        return Err(tag
            .mistake("this list ends in a comma")
            .help("delete the comma, or indent the line that continues the list"));
    }
    Ok(roles)
}

/// The first `@role…` in the comments that begins none of `tags`.
pub fn stray(text: &str, comments: &[Span], tags: &[Span]) -> Option<Refusal> {
    const WORD: &str = "@role";
    let mut places = comments.iter().flat_map(|comment| {
        let words = text[comment.start..comment.end].to_ascii_lowercase();
        let starts = words.match_indices(WORD).map(|(at, _)| comment.start + at);
        starts.collect::<Vec<_>>()
    });
    let in_a_word = |at: usize| text[..at].ends_with(char::is_alphanumeric);
    let at = places.find(|at| !in_a_word(*at) && tags.iter().all(|tag| tag.start != *at))?;
    Some(
        Refusal::new(
            Code::Header,
            Span::new(at, at + WORD.len()),
            "this is not read as a tag, and so restricts nothing",
        )
        .help("give `-- @roles finance, sales` a line of its own before the SQL, or drop the `@`"),
    )
}
