//! What a name can mean at one level of a query.

use super::{Resolver, star_is_narrowed};
use crate::diagnostic::{Code, Refusal, Result, suggestion};
use crate::source::Span;
use crate::syntax::tree::Expr;

#[derive(Clone, Default)]
pub struct Scope {
    pub entries: Vec<Entry>,
    /// What an unqualified name or `*` sees: a join's `USING` columns stand here once.
    pub columns: Vec<Column>,
}

/// One entry of `FROM`.
#[derive(Clone, Default)]
pub struct Entry {
    /// The name that the author qualifies its columns with.
    pub label: String,
    pub alias: String,
    /// For a table with no alias, which can also be named in full.
    pub schema: Option<String>,
    pub columns: Vec<Column>,
    /// Grouping by these columns fixes all the others.
    pub primary_key: Vec<String>,
    /// A function of one column, whose alias also stands for that column.
    pub scalar: bool,
    pub narrowed: Option<Span>,
}

#[derive(Clone)]
pub struct Column {
    pub label: String,
    pub expr: Expr,
    /// A hidden column stays in scope, so that its name is refused and never binds to another.
    pub hidden: bool,
}

impl Scope {
    pub fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.columns.extend(other.columns);
    }

    pub fn has(&self, label: &str) -> bool {
        self.columns.iter().any(|column| column.label == label)
    }
}

/// The one column of `columns` that `label` names, if there is any.
pub fn pick<'c>(columns: &'c [Column], label: &str, span: Span) -> Result<Option<&'c Column>> {
    let found: Vec<_> = columns
        .iter()
        .filter(|column| column.label == label)
        .collect();
    if found.iter().any(|column| column.hidden) {
        return Err(Refusal::new(
            Code::HiddenColumn,
            span,
            format!("the policy hides the column `{label}`"),
        )
        .help("use another column, or take this one out of `hidden` in policy.toml"));
    }
    if found.len() > 1 {
        return Err(Refusal::new(
            Code::Ambiguous,
            span,
            format!("more than one column is named `{label}`"),
        )
        .help(format!(
            "put its table's name or alias before it, as in `t.{label}`"
        )));
    }
    Ok(found.first().copied())
}

/// Applies the column list of `t(a, b)`.
pub fn rename<'l>(
    labels: impl ExactSizeIterator<Item = &'l mut String>,
    new: &[String],
    narrowed: Option<Span>,
    span: Span,
) -> Result<()> {
    if let Some(star) = narrowed.filter(|_| !new.is_empty()) {
        return Err(star_is_narrowed(star, "renaming by position"));
    }
    if new.len() > labels.len() {
        return Err(Refusal::new(
            Code::UnknownColumn,
            span,
            format!("{} names are given to {} columns", new.len(), labels.len()),
        )
        .help("give at most one name to each column"));
    }
    labels
        .zip(new)
        .for_each(|(label, new)| label.clone_from(new));
    Ok(())
}

pub fn whole_row(span: Span) -> Refusal {
    Refusal::new(
        Code::Unsupported,
        span,
        "a whole row cannot be used as a value",
    )
    .help("name its columns, or write `count(*)`")
}

impl Resolver<'_> {
    pub(super) fn column(&self, parts: &[String], span: Span) -> Result<Expr> {
        let (label, qualifier) = parts.split_last().expect("a column has a name");
        if !qualifier.is_empty() {
            let entry = self.entry(qualifier, span)?;
            let found = pick(&entry.columns, label, span)?;
            let found =
                found.ok_or_else(|| unknown(&parts.join("."), label, &entry.columns, span))?;
            return Ok(placed(found, span));
        }
        for scope in self.scopes.iter().rev() {
            if let Some(found) = pick(&scope.columns, label, span)? {
                return Ok(placed(found, span));
            }
        }
        match self.entry(parts, span) {
            Ok(entry) if entry.scalar => Ok(placed(&entry.columns[0], span)),
            Ok(_) => Err(whole_row(span)),
            Err(_) => Err(unknown(
                label,
                label,
                self.scopes.iter().flat_map(|scope| &scope.columns),
                span,
            )),
        }
    }

    pub(super) fn entry(&self, qualifier: &[String], span: Span) -> Result<&Entry> {
        let named = |entry: &&Entry| match qualifier {
            [label] => entry.label == *label,
            [schema, label] => entry.label == *label && entry.schema.as_ref() == Some(schema),
            _ => false,
        };
        let name = qualifier.join(".");
        for scope in self.scopes.iter().rev() {
            match scope.entries.iter().filter(named).collect::<Vec<_>>()[..] {
                [] => {}
                [entry] => return Ok(entry),
                _ => {
                    return Err(Refusal::new(
                        Code::Ambiguous,
                        span,
                        format!("`{name}` stands in `FROM` more than once"),
                    )
                    .help("give each an alias of its own"));
                }
            }
        }
        let labels = self
            .scopes
            .iter()
            .flat_map(|scope| &scope.entries)
            .map(|entry| &*entry.label);
        Err(Refusal::new(
            Code::UnknownTable,
            span,
            format!("nothing in `FROM` is called `{name}` here"),
        )
        .help(suggestion(&name, labels)))
    }
}

pub fn placed(column: &Column, span: Span) -> Expr {
    let mut expr = column.expr.clone();
    expr.rewrite(&mut |part| {
        part.span = span;
        false
    });
    expr
}

pub fn unknown<'c>(
    written: &str,
    label: &str,
    known: impl IntoIterator<Item = &'c Column>,
    span: Span,
) -> Refusal {
    let known = known
        .into_iter()
        .filter(|column| !column.hidden)
        .map(|column| &*column.label);
    Refusal::new(
        Code::UnknownColumn,
        span,
        format!("there is no column `{written}`"),
    )
    .help(format!(
        "{}\nif the column is new, run `tallygate prepare`",
        suggestion(label, known)
    ))
}
