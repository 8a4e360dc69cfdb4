//! SQL text to a tree. Whatever the tree cannot hold is refused here.

mod call;
mod dialect;
mod expr;
mod input;
mod literal;
mod query;
mod tokens;
mod types;

use sqlparser::ast;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

pub use tokens::{Tokens, tokenize};

use crate::diagnostic::{Code, Refusal, Result};
use crate::source::Span;
use crate::syntax::tree::{Query, clip};

/// How deep an author's SQL may nest, and chain operators, joins or set operations.
pub const NESTING: usize = 100;

/// How many expressions a query may have once its windows and output names are written out.
pub const LARGEST_TREE: usize = 100_000;

/// Guards add levels of their own.
const GENERATED_NESTING: usize = 20 * NESTING;

impl Tokens {
    /// Where the SQL begins, if there is any.
    pub fn first(&self) -> Option<Span> {
        self.code.first().map(|token| tokens::span(token.span))
    }
}

/// An author's statement.
pub fn statement(tokens: Tokens) -> Result<Query> {
    parse(tokens, NESTING)
}

/// SQL that the compiler wrote.
pub fn generated(text: &str) -> Result<Query> {
    parse(tokenize(text)?, GENERATED_NESTING)
}

/// A type as a cast would name it.
pub fn type_name(text: &str) -> Option<crate::syntax::tree::TypeName> {
    let tokens = tokenize(text).ok()?.code;
    let mut parser = Parser::new(&dialect::Postgres).with_tokens_with_locations(tokens);
    let ty = parser.parse_data_type().ok()?;
    (parser.peek_token_ref().token == Token::EOF).then(|| types::lower(&ty))
}

fn parse(tokens: Tokens, nesting: usize) -> Result<Query> {
    let start = tokens.first().unwrap_or_default();
    let last = tokens
        .code
        .last()
        .map_or(start, |token| tokens::span(token.span));
    only_reads(&tokens.code)?;
    shallow(&tokens.code, nesting)?;
    let mut parser = Parser::new(&dialect::Postgres)
        .with_recursion_limit(10 * nesting)
        .with_tokens_with_locations(tokens.code);
    let query = parser
        .parse_query()
        .map_err(|error| syntax(error, start, last))?;
    let mut ended = false;
    while parser.consume_token(&Token::SemiColon) {
        ended = true;
    }
    let next = parser.peek_token();
    let at = tokens::span(next.span);
    match next.token {
        Token::EOF => Lowering {
            room: nesting,
            nodes: LARGEST_TREE * nesting / NESTING,
            near: start,
            windows: Vec::new(),
        }
        .query(&query),
        _ if ended => Err(not_a_read(at, "a second statement")),
        token => Err(
            Refusal::new(Code::Syntax, at, format!("unexpected `{token}`"))
                .help("look for a missing comma, operator or parenthesis before it"),
        ),
    }
}

/// Finds writes and locks by their keywords, which gives them an exact place even where sqlparser
/// could not read the rest.
fn only_reads(code: &[TokenWithSpan]) -> Result<()> {
    use Keyword::{
        AS, DELETE, FOR, FROM, INSERT, INTO, KEY, MERGE, NO, SELECT, SHARE, UPDATE, VALUES, WITH,
    };
    let keyword = |index: usize| match code.get(index).map(|token| &token.token) {
        Some(Token::Word(word)) => Some(word.keyword),
        _ => None,
    };
    for (index, token) in code.iter().enumerate() {
        if index.checked_sub(1).and_then(keyword) == Some(AS) {
            continue;
        }
        let writes = match (keyword(index), keyword(index + 1)) {
            (Some(FOR), Some(UPDATE | SHARE | NO | KEY)) => true,
            (Some(INTO), _) | (Some(INSERT | MERGE), Some(INTO)) | (Some(DELETE), Some(FROM)) => {
                true
            }
            (Some(UPDATE), Some(next)) => next != FROM && next != AS,
            (Some(SELECT | WITH | VALUES), _) | (None, _) => false,
            (Some(word), _) => index == 0 && word != Keyword::NoKeyword,
        };
        if writes {
            let length = if keyword(index) == Some(FOR) { 2 } else { 1 };
            let words: Vec<_> = code[index..]
                .iter()
                .take(length)
                .map(ToString::to_string)
                .collect();
            return Err(not_a_read(
                tokens::span(token.span),
                &format!("`{}`", words.join(" ").to_uppercase()),
            ));
        }
    }
    Ok(())
}

/// At its own limit sqlparser tries other readings, and then reports their errors instead.
fn shallow(code: &[TokenWithSpan], nesting: usize) -> Result<()> {
    let (mut open, mut prefixes) = (0_usize, 0);
    for token in code {
        let keyword = match &token.token {
            Token::Word(word) => word.keyword,
            _ => Keyword::NoKeyword,
        };
        match (&token.token, keyword) {
            (Token::LParen | Token::LBracket, _) | (_, Keyword::CASE) => open += 1,
            (Token::RParen | Token::RBracket, _) | (_, Keyword::END) => {
                open = open.saturating_sub(1)
            }
            _ => {}
        }
        prefixes = if keyword == Keyword::NOT {
            prefixes + 1
        } else {
            0
        };
        if open + prefixes > nesting {
            return Err(too_deep(tokens::span(token.span)));
        }
    }
    Ok(())
}

fn syntax(error: ParserError, start: Span, last: Span) -> Refusal {
    let message = match error {
        ParserError::RecursionLimitExceeded => return too_deep(start),
        ParserError::TokenizerError(message) | ParserError::ParserError(message) => message,
    };
    let located = message
        .rsplit_once(" at Line: 1, Column: ")
        .and_then(|(message, column)| {
            let column: usize = column.parse().ok()?;
            Some((message, Span::new(column.saturating_sub(1), column)))
        });
    let (message, span) = located.unwrap_or((&message, last));
    Refusal::new(
        Code::Syntax,
        span,
        message
            .replacen("Expected:", "expected", 1)
            .replacen("found:", "found", 1),
    )
    .help("write one PostgreSQL `SELECT`, with `:name` for each parameter")
}

fn not_a_read(span: Span, what: &str) -> Refusal {
    Refusal::new(
        Code::NotARead,
        span,
        format!("a tool only reads, so {what} is refused"),
    )
    .help("write exactly one `SELECT`, with no write, `INTO` or lock in it")
}

fn too_deep(span: Span) -> Refusal {
    Refusal::new(
        Code::TooLarge,
        span,
        format!("the SQL nests more than {NESTING} levels deep"),
    )
    .help("name the inner steps in a `WITH`, and write long lists as `IN (…)` or `VALUES`")
}

pub fn too_intricate(span: Span) -> Refusal {
    Refusal::new(Code::TooLarge, span, "this query is too intricate to check")
        .help("split it into several tools, or move its inner steps into views")
}

pub fn unsupported(span: Span, what: &str) -> Refusal {
    Refusal::new(Code::Unsupported, span, format!("{what} cannot be checked"))
        .help("say it in plainer SQL, or move it into a view that the policy lists")
}

/// The way from sqlparser's tree to ours.
struct Lowering<'a> {
    /// How many more levels may follow.
    room: usize,
    /// How many more expressions.
    nodes: usize,
    /// The last exact place seen, for the nodes that sqlparser gives none.
    near: Span,
    /// The `WINDOW` clause in force.
    windows: Vec<&'a ast::NamedWindowDefinition>,
}

impl Lowering<'_> {
    fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.room = self
            .room
            .checked_sub(1)
            .ok_or_else(|| too_deep(self.near))?;
        self.nodes = self
            .nodes
            .checked_sub(1)
            .ok_or_else(|| too_intricate(self.near))?;
        let lowered = lower(self);
        self.room += 1;
        lowered
    }

    fn see(&mut self, span: sqlparser::tokenizer::Span) -> Span {
        self.near = tokens::span(span).or(self.near);
        self.near
    }

    fn refuse_if(&self, unknown: bool, what: &str) -> Result<()> {
        if unknown {
            Err(unsupported(self.near, what))
        } else {
            Ok(())
        }
    }

    fn name(&mut self, ident: &ast::Ident) -> Result<String> {
        self.see(ident.span);
        self.refuse_if(
            ident.quote_style.is_some_and(|quote| quote != '"'),
            "text in place of a name",
        )?;
        Ok(fold(ident))
    }

    fn path<'i>(
        &mut self,
        idents: impl IntoIterator<Item = &'i ast::Ident>,
    ) -> Result<(Vec<String>, Span)> {
        let (mut parts, mut span) = (Vec::new(), Span::default());
        for ident in idents {
            parts.push(self.name(ident)?);
            span = span.to(self.near);
        }
        Ok((parts, span))
    }

    fn object(&mut self, name: &ast::ObjectName) -> Result<(Vec<String>, Span)> {
        let idents: Option<Vec<_>> = name.0.iter().map(ast::ObjectNamePart::as_ident).collect();
        self.path(idents.ok_or_else(|| unsupported(self.near, "this name"))?)
    }
}

/// The name that PostgreSQL makes of an identifier.
fn fold(ident: &ast::Ident) -> String {
    match ident.quote_style {
        Some(_) => clip(&ident.value),
        None => clip(&ident.value.to_ascii_lowercase()),
    }
}
