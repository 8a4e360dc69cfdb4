//! Marks in generated SQL, which say what only the generator knows. None reaches PostgreSQL.
//!
//! A mark follows a name into every expression that is built from it, so the generator needs no
//! analysis of its own to know what a figure reads.
//!
//! - Text between `«` and `»` is for the oracle alone. It changes no value of the author's.
//! - Text between `‹` and `›` is for the author alone. It filters on a figure that has noise.

/// Follows a column that `exact` does not cover, and a table with `exact = false`.
pub const CONFIDENTIAL: char = '†';
/// Follows something confidential that may or may not count as feeding a figure.
pub const UNCLEAR: char = '‡';
/// Follows a masked column.
pub const MASKED: char = '§';

const MARKS: [char; 3] = [CONFIDENTIAL, UNCLEAR, MASKED];

/// What the rules make of a figure. Of two, the later one prevails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    #[default]
    Exact,
    Either,
    Approximate,
}

impl Mode {
    pub fn of(sql: &str) -> Self {
        match (sql.contains(CONFIDENTIAL), sql.contains(UNCLEAR)) {
            (true, _) => Self::Approximate,
            (_, true) => Self::Either,
            _ => Self::Exact,
        }
    }
}

/// The marks that a new name for this expression inherits.
pub fn marks(sql: &str) -> String {
    MARKS.iter().filter(|mark| sql.contains(**mark)).collect()
}

pub fn unmarked(sql: &str) -> String {
    sql.replace(MARKS, "")
}

/// The confidential columns that an expression names.
pub fn confidential_names(sql: &str) -> impl Iterator<Item = &str> {
    let words = sql.split([' ', '(', ')', ',', ':']);
    words.filter(|word| word.contains(CONFIDENTIAL))
}

pub fn without_traces(sql: &str) -> String {
    let mut depth = 0;
    let is_outside = |&letter: &char| {
        depth += i32::from(letter == '«') - i32::from(letter == '»');
        depth == 0 && letter != '»'
    };
    sql.chars().filter(is_outside).collect()
}

/// The SQL as its author wrote it.
pub fn for_author(sql: &str) -> String {
    unmarked(&without_traces(sql)).replace(['‹', '›'], "")
}

pub fn for_oracle(sql: &str) -> String {
    let sql: String = sql.split(['‹', '›']).step_by(2).collect();
    unmarked(&sql).replace(['«', '»'], "")
}

pub fn clause(keyword: &str, parts: &[String], separator: &str) -> String {
    match parts {
        [] => String::new(),
        _ => format!(" {keyword} {}", parts.join(separator)),
    }
}
