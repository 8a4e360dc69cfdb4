//! Comments to a description and tags.

use std::time::Duration;

use crate::diagnostic::{Code, Refusal, Result};
use crate::source::Span;

pub struct Tag {
    /// In lower case, without the `@`.
    pub name: String,
    /// The rest of its line, and the lines that continue it.
    pub text: String,
    pub span: Span,
}

impl Tag {
    pub fn mistake(&self, message: impl Into<String>) -> Refusal {
        Refusal::new(Code::Header, self.span, message)
    }

    /// The two parts of `SUBJECT: words`. A subject in double quotes may hold a colon.
    pub fn explained(&self, form: &str) -> Result<(&str, &str)> {
        let quoted = self
            .text
            .strip_prefix('"')
            .and_then(|rest| rest.find('"'))
            .map_or(0, |end| end + 2);
        let parts = self.text[quoted..]
            .find(':')
            .map(|colon| self.text.split_at(quoted + colon));
        let parts = parts.map(|(subject, words)| (subject.trim(), words[1..].trim()));
        parts
            .filter(|(subject, words)| !subject.is_empty() && !words.is_empty())
            .ok_or_else(|| {
                self.mistake(format!("this `@{}` is not complete", self.name))
                    .help(format!("write `{form}`"))
            })
    }

    pub fn duration(&self, most_hours: u64) -> Result<Duration> {
        let written = self
            .text
            .to_lowercase()
            .parse::<jiff::SignedDuration>()
            .ok();
        let allowed = Duration::from_millis(1)..=Duration::from_hours(most_hours);
        written
            .and_then(|time| time.try_into().ok())
            .filter(|time| allowed.contains(time))
            .ok_or_else(|| {
                self.mistake(format!("`@{}` needs a length of time", self.name))
                    .help(format!(
                        "write one from `1ms` to `{most_hours}h`, such as `30s` or `5m`"
                    ))
            })
    }
}

/// The description, which is the text before `sql` that is no tag, and the tags of all comments.
pub fn split(text: &str, comments: &[Span], sql: usize) -> (String, Vec<Tag>) {
    let (mut paragraphs, mut tags) = (vec![Vec::new()], Vec::<Tag>::new());
    // How far the tag that may still be continued is indented.
    let mut open = None;
    for line in comments
        .iter()
        .flat_map(|comment| lines(&text[comment.start..comment.end]))
    {
        let words = line.trim();
        let start = words.as_ptr() as usize - text.as_ptr() as usize;
        let span = Span::new(start, start + words.len());
        let indent: usize = line
            .chars()
            .take_while(|c| c.is_whitespace())
            .map(|c| if c == '\t' { 4 } else { 1 })
            .sum();
        if let Some(tag) = words.strip_prefix('@') {
            let (name, rest) = tag.split_at(
                tag.find(|c: char| !c.is_alphanumeric() && c != '_')
                    .unwrap_or(tag.len()),
            );
            tags.push(Tag {
                name: name.to_lowercase(),
                text: rest.trim().to_owned(),
                span,
            });
            open = Some(indent.max(1));
        } else if start >= sql {
            open = None;
        } else if let Some(tag) = tags
            .last_mut()
            .filter(|_| !words.is_empty() && open.is_some_and(|own| indent > own))
        {
            tag.text = format!("{} {words}", tag.text).trim_start().to_owned();
            tag.span = tag.span.to(span);
        } else {
            open = None;
            match paragraphs
                .last_mut()
                .filter(|_| words.chars().any(char::is_alphanumeric))
            {
                Some(paragraph) => paragraph.push(words),
                None => paragraphs.push(Vec::new()),
            }
        }
    }
    let paragraphs: Vec<_> = paragraphs
        .iter()
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.join(" "))
        .collect();
    (paragraphs.join("\n\n"), tags)
}

/// The lines of one comment, without the marks that make it one.
fn lines(comment: &str) -> Vec<&str> {
    match comment.strip_prefix("/*") {
        Some(block) => {
            let block = block.strip_suffix("*/").unwrap_or(block);
            block
                .lines()
                .map(|line| line.trim_start().strip_prefix('*').unwrap_or(line))
                .collect()
        }
        None => vec![comment.trim_start_matches('-')],
    }
}
