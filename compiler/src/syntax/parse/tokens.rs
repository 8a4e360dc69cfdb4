//! Text to tokens, without those that sqlparser would read otherwise than PostgreSQL.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{self, Location, Token, TokenWithSpan, Tokenizer, Whitespace};

use super::dialect::Postgres;
use crate::diagnostic::{Code, Refusal, Result};
use crate::source::Span;

pub struct Tokens {
    /// Their places are all on line 1, with the byte offset plus 1 as the column.
    pub code: Vec<TokenWithSpan>,
    pub comments: Vec<Span>,
}

pub fn span(span: tokenizer::Span) -> Span {
    let offset = |location: Location| (location.column as usize).saturating_sub(1);
    Span::new(offset(span.start), offset(span.end))
}

fn place(span: Span) -> tokenizer::Span {
    let location = |offset: usize| Location::new(1, offset as u64 + 1);
    tokenizer::Span::new(location(span.start), location(span.end))
}

/// Turns lines and columns into byte offsets, in one pass over the text.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    at: (u64, u64),
}

impl Cursor<'_> {
    fn seek(&mut self, to: Location) -> usize {
        for c in self.text[self.offset..].chars() {
            if self.at >= (to.line, to.column) {
                break;
            }
            self.offset += c.len_utf8();
            self.at = if c == '\n' {
                (self.at.0 + 1, 1)
            } else {
                (self.at.0, self.at.1 + 1)
            };
        }
        self.offset
    }
}

pub fn tokenize(text: &str) -> Result<Tokens> {
    if let Some(offset) = text.find('\0') {
        let span = Span::new(offset, offset + 1);
        return Err(
            Refusal::new(Code::Syntax, span, "the file holds a NUL byte").help("save it as UTF-8"),
        );
    }
    let mut cursor = Cursor {
        text,
        offset: 0,
        at: (1, 1),
    };
    let raw = Tokenizer::new(&Postgres, text)
        .tokenize_with_location()
        .map_err(|error| {
            let offset = cursor.seek(error.location);
            Refusal::new(Code::Syntax, Span::new(offset, offset + 1), error.message)
                .help("check that every quote and comment is closed")
        })?;
    let mut tokens = Tokens {
        code: Vec::new(),
        comments: Vec::new(),
    };
    for TokenWithSpan { token, span } in raw {
        let span = Span::new(cursor.seek(span.start), cursor.seek(span.end));
        tokens.push(token, span, text)?;
    }
    Ok(tokens)
}

impl Tokens {
    fn push(&mut self, mut token: Token, mut at: Span, text: &str) -> Result<()> {
        let written = &text[at.start..at.end];
        match &token {
            Token::Whitespace(
                Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_),
            ) => {
                self.comments.push(at);
                return Ok(());
            }
            Token::Whitespace(_) => return Ok(()),
            // PostgreSQL would take it for a letter.
            Token::Word(word)
                if word.quote_style.is_none()
                    && word
                        .value
                        .contains(|c: char| c.is_whitespace() || c == '\u{200b}') =>
            {
                return Err(Refusal::new(
                    Code::Syntax,
                    at,
                    "there is a non-breaking or invisible space here",
                )
                .help("type a plain space in its place"));
            }
            Token::EscapedStringLiteral(_) => plain_escapes(written, at)?,
            Token::Word(word) if word.quote_style.is_some() => {
                if text[..at.start].ends_with("U&") || text[..at.start].ends_with("u&") {
                    return Err(super::unsupported(at, "a name with Unicode escapes")
                        .help("write the characters themselves"));
                }
                if word.value.is_empty() {
                    return Err(Refusal::new(Code::Syntax, at, "a quoted name is empty")
                        .help("text goes in single quotes"));
                }
            }
            // After a dot any word is a name. sqlparser would try it as a keyword first, which takes
            // twice as long for each call nested in it.
            Token::Word(word)
                if self
                    .code
                    .last()
                    .is_some_and(|last| last.token == Token::Period)
                    || self.is_foreign_keyword(word, at) =>
            {
                token = Token::Word(tokenizer::Word {
                    keyword: Keyword::NoKeyword,
                    ..word.clone()
                });
            }
            Token::Word(word) => {
                if let Some(colon) = self.parameter_colon(at) {
                    token = Token::Placeholder(format!(":{}", word.value));
                    at = colon.to(at);
                } else if word.value.eq_ignore_ascii_case("isnull") && !self.expects_name() {
                    self.code
                        .push(TokenWithSpan::new(Token::make_keyword("IS"), place(at)));
                    token = Token::make_keyword("NULL");
                }
            }
            // psql's `:'name'` quotes the value, which binding does anyway.
            Token::SingleQuotedString(name) => {
                if let Some(colon) = self.parameter_colon(at) {
                    token = Token::Placeholder(format!(":{name}"));
                    at = colon.to(at);
                }
            }
            _ => {}
        }
        self.code.push(TokenWithSpan::new(token, place(at)));
        Ok(())
    }

    /// Takes back the colon right before `next`, unless it is that of a slice such as `[1:n]`.
    fn parameter_colon(&mut self, next: Span) -> Option<Span> {
        let colon = self.code.last().filter(|last| last.token == Token::Colon)?;
        let colon = span(colon.span);
        let before = self.code.iter().rev().nth(1).map(|token| &token.token);
        if colon.end != next.start || matches!(before, Some(Token::Number(..))) {
            return None;
        }
        self.code.pop();
        Some(colon)
    }

    /// A keyword of other databases, which in PostgreSQL is a name like any other.
    fn is_foreign_keyword(&self, word: &tokenizer::Word, at: Span) -> bool {
        const FOREIGN: &str = "
            anti apply asof cluster connect convert distribute div exclude explain format glob global lambda map match
            member minus open output pivot prewhere prior qualify regexp rlike sample semi settings sort start struct
            top unpivot view xor";
        let is_parameter = self
            .code
            .last()
            .is_some_and(|last| last.token == Token::Colon && span(last.span).end == at.start);
        let listed = || {
            FOREIGN
                .split_whitespace()
                .any(|foreign| word.value.eq_ignore_ascii_case(foreign))
        };
        word.keyword != Keyword::NoKeyword && !self.code.is_empty() && !is_parameter && listed()
    }

    fn expects_name(&self) -> bool {
        self.code.last().is_some_and(|last| match &last.token {
            Token::Word(word) => matches!(word.keyword, Keyword::AS | Keyword::SELECT),
            token => matches!(token, Token::Comma | Token::LParen),
        })
    }
}

/// sqlparser and PostgreSQL agree on only the common escapes.
fn plain_escapes(written: &str, at: Span) -> Result<()> {
    let mut chars = written.chars();
    while chars.any(|c| c == '\\') {
        if !chars.next().is_some_and(|c| "\\'nrtbf".contains(c)) {
            return Err(super::unsupported(at, "this escape")
                .help(r"write a plain '…' string, or use only \\, \', \n, \r, \t, \b and \f"));
        }
    }
    Ok(())
}
