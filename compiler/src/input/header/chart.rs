//! `@chart`, as it is written.

use tallygate_spec::ChartKind;

use super::tags::Tag;
use crate::diagnostic::Result;

const FORM: &str = "write `@chart [line | bar] [x=COLUMN] [y=COLUMN, …] [series=COLUMN, …]`, with double quotes around a name that has a space";

/// What is left out is chosen once the columns' types are known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wish {
    pub kind: Option<ChartKind>,
    /// At most one.
    pub x: Vec<String>,
    pub y: Vec<String>,
    pub series: Vec<String>,
}

#[derive(PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Equals,
    Comma,
}

impl Wish {
    pub fn names_mut(&mut self) -> impl Iterator<Item = &mut String> {
        (self.x.iter_mut())
            .chain(&mut self.y)
            .chain(&mut self.series)
    }
}

pub fn parse(tag: &Tag) -> Result<Wish> {
    let mistake = |message: &str| tag.mistake(message).help(FORM);
    let tokens =
        tokens(tag.text.trim_start_matches(':')).ok_or_else(|| mistake("a quote is not closed"))?;
    let (mut wish, mut rest) = (Wish::default(), &tokens[..]);
    loop {
        rest = match rest {
            [] if wish.x.len() > 1 => return Err(mistake("`x` takes one column")),
            [] => return Ok(wish),
            [
                Token::Name(key),
                Token::Equals,
                Token::Name(first),
                more @ ..,
            ] => {
                let names = match &*key.to_lowercase() {
                    "x" => &mut wish.x,
                    "y" => &mut wish.y,
                    "series" => &mut wish.series,
                    _ => return Err(mistake(&format!("a chart has no `{key}`"))),
                };
                names.push((*first).to_owned());
                let mut more = more;
                while let [Token::Comma, Token::Name(name), after @ ..] = more
                    && after.first() != Some(&Token::Equals)
                {
                    names.push((*name).to_owned());
                    more = after;
                }
                more
            }
            [Token::Name(kind), more @ ..]
                if wish.kind.is_none() && more.first() != Some(&Token::Equals) =>
            {
                wish.kind = Some(match &*kind.to_lowercase() {
                    "line" => ChartKind::Line,
                    "bar" => ChartKind::Bar,
                    _ if rest.len() < tokens.len() => {
                        return Err(mistake(&format!(
                            "a comma or a `=` is missing before `{kind}`"
                        )));
                    }
                    _ => return Err(mistake(&format!("there is no chart `{kind}`"))),
                });
                more
            }
            [Token::Comma, more @ ..] => more,
            _ => return Err(mistake("this `@chart` cannot be read")),
        };
    }
}

fn tokens(mut text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let (token, rest) = match text.chars().next() {
            None => return Some(tokens),
            Some('=') => (Token::Equals, &text[1..]),
            Some(',') => (Token::Comma, &text[1..]),
            Some('"') => {
                let (name, rest) = text[1..].split_once('"')?;
                (Token::Name(name), rest)
            }
            Some(_) => {
                let end = text.find(|c: char| c.is_whitespace() || "=,".contains(c));
                let (name, rest) = text.split_at(end.unwrap_or(text.len()));
                (Token::Name(name), rest)
            }
        };
        tokens.push(token);
        text = rest;
    }
}
