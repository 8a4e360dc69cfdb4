//! A tree to SQL. It quotes names and text itself, because sqlparser's printer does not keep them.

mod expr;

use std::fmt::Write;

use sqlparser::keywords::ALL_KEYWORDS;

use crate::syntax::tree::{Body, Cte, Expr, Input, JoinKind, Query, Relation, Select, SetOp, Sort};
use expr::Level;

/// PostgreSQL reserves these, and sqlparser may not know them.
const ALSO_RESERVED: &[&str] = &[
    "analyse",
    "asymmetric",
    "authorization",
    "collation",
    "concurrently",
    "current_catalog",
    "current_role",
    "current_schema",
    "deferrable",
    "do",
    "freeze",
    "initially",
    "isnull",
    "notnull",
    "placing",
    "symmetric",
    "system_user",
    "variadic",
    "verbose",
];

pub fn name(name: &str) -> String {
    let keyword = ALL_KEYWORDS
        .binary_search(&&*name.to_ascii_uppercase())
        .is_ok();
    quote_if(keyword || ALSO_RESERVED.contains(&name), name)
}

fn quote_if(reserved: bool, name: &str) -> String {
    let simple = name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && name
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
    if simple && !reserved {
        name.to_owned()
    } else {
        tallygate_spec::quote_name(name)
    }
}

pub fn query(query: &Query) -> String {
    let mut printer = Printer::default();
    printer.query(query);
    printer.sql
}

#[derive(Default)]
struct Printer {
    sql: String,
    depth: usize,
}

impl Printer {
    fn put(&mut self, text: &str) {
        self.sql.push_str(text);
    }

    fn line(&mut self, text: &str) {
        let _ = write!(self.sql, "\n{:1$}{text}", "", 2 * self.depth);
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        between: &str,
        mut each: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.put(between);
            }
            each(self, item);
        }
    }

    fn wrapped(&mut self, open: &str, inside: impl FnOnce(&mut Self), close: &str) {
        self.put(open);
        inside(self);
        self.put(close);
    }

    fn path(&mut self, parts: &[String]) {
        // After a dot, even a keyword is a name.
        self.list(parts.iter().enumerate(), ".", |this, (index, part)| {
            this.put(&if index == 0 {
                name(part)
            } else {
                quote_if(false, part)
            })
        });
    }

    fn column_names(&mut self, names: &[String]) {
        if !names.is_empty() {
            self.wrapped(
                "(",
                |this| this.list(names, ", ", |this, part| this.put(&name(part))),
                ")",
            );
        }
    }

    fn exprs(&mut self, exprs: &[Expr]) {
        self.list(exprs, ", ", Self::expr);
    }

    fn tuple(&mut self, exprs: &[Expr]) {
        self.wrapped("(", |this| this.exprs(exprs), ")");
    }

    fn nested(&mut self, query: &Query) {
        self.put("(");
        self.depth += 1;
        self.line("");
        self.query(query);
        self.depth -= 1;
        self.line(")");
    }

    fn with(&mut self, ctes: &[Cte]) {
        if ctes.is_empty() {
            return;
        }
        self.put("WITH ");
        self.list(ctes, ", ", |this, cte| {
            this.put(&name(&cte.name));
            this.column_names(&cte.columns);
            this.put(match cte.materialized {
                Some(true) => " AS MATERIALIZED ",
                Some(false) => " AS NOT MATERIALIZED ",
                None => " AS ",
            });
            this.nested(&cte.query);
        });
        self.line("");
    }

    fn query(&mut self, query: &Query) {
        self.with(&query.with);
        match &query.body {
            Body::Select(select) => self.select(select),
            Body::Values(rows) => {
                self.put("VALUES ");
                self.list(rows, ", ", |this, row| this.tuple(row));
            }
            Body::Set(set) => {
                self.nested(&set.left);
                self.put(match set.op {
                    SetOp::UnionAll => " UNION ALL ",
                    SetOp::Union => " UNION ",
                    SetOp::Intersect => " INTERSECT ",
                    SetOp::Except => " EXCEPT ",
                });
                self.nested(&set.right);
            }
        }
        if !query.order.is_empty() {
            self.line("");
            self.order(&query.order);
        }
        if let Some(limit) = query.limit.as_ref().filter(|_| !query.with_ties) {
            self.line("LIMIT ");
            self.expr(limit);
        }
        if let Some(offset) = &query.offset {
            self.line("OFFSET ");
            self.expr(offset);
        }
        if let Some(limit) = query.limit.as_ref().filter(|_| query.with_ties) {
            self.line("FETCH FIRST ");
            self.expr(limit);
            self.put(" ROWS WITH TIES");
        }
    }

    fn select(&mut self, select: &Select) {
        self.put(if select.distinct {
            "SELECT DISTINCT"
        } else {
            "SELECT"
        });
        if !select.distinct_on.is_empty() {
            self.put(" DISTINCT ON ");
            self.tuple(&select.distinct_on);
        }
        self.depth += 1;
        self.list(&select.items, ",", |this, item| {
            if select.items.len() > 1 {
                this.line("")
            } else {
                this.put(" ")
            }
            this.expr(&item.expr);
            if !item.name.is_empty() {
                this.put(&format!(" AS {}", name(&item.name)));
            }
        });
        self.depth -= 1;
        if !select.from.is_empty() {
            self.line("FROM ");
            self.list(&select.from, ", ", Self::input);
        }
        self.condition("WHERE ", &select.filter);
        match &select.group[..] {
            [] => {}
            [keys] if !keys.is_empty() => {
                self.line("GROUP BY ");
                self.exprs(keys);
            }
            sets => {
                self.line("GROUP BY GROUPING SETS ");
                self.wrapped(
                    "(",
                    |this| this.list(sets, ", ", |this, set| this.tuple(set)),
                    ")",
                );
            }
        }
        self.condition("HAVING ", &select.having);
    }

    fn condition(&mut self, keyword: &str, terms: &[Expr]) {
        for (index, term) in terms.iter().enumerate() {
            self.line(if index == 0 { keyword } else { "  AND " });
            self.operand(term, Level::Connective);
        }
    }

    fn input(&mut self, input: &Input) {
        match input {
            Input::Leaf(leaf) => {
                match &leaf.relation {
                    Relation::Named(parts) => self.path(parts),
                    Relation::Derived { query, lateral } => {
                        self.put(if *lateral { "LATERAL " } else { "" });
                        self.nested(query);
                    }
                    Relation::Function { call, ordinality } => {
                        self.expr(call);
                        self.put(if *ordinality { " WITH ORDINALITY" } else { "" });
                    }
                }
                self.put(&format!(" AS {}", name(&leaf.alias)));
                self.column_names(&leaf.columns);
            }
            Input::Join(join) => {
                self.input(&join.left);
                self.line(match join.kind {
                    JoinKind::Inner if join.on.is_empty() => "CROSS JOIN ",
                    JoinKind::Inner => "JOIN ",
                    JoinKind::Left => "LEFT JOIN ",
                    JoinKind::Right => "RIGHT JOIN ",
                    JoinKind::Full => "FULL JOIN ",
                });
                match &join.right {
                    Input::Join(_) => self.wrapped("(", |this| this.input(&join.right), ")"),
                    Input::Leaf(_) => self.input(&join.right),
                }
                self.put(if join.on.is_empty() { "" } else { " ON " });
                self.list(&join.on, " AND ", |this, term| {
                    this.operand(term, Level::Connective)
                });
            }
        }
    }

    fn order(&mut self, order: &[Sort]) {
        self.put("ORDER BY ");
        self.list(order, ", ", |this, sort| {
            this.expr(&sort.expr);
            this.put(if sort.descending { " DESC" } else { "" });
            this.put(match sort.nulls_first {
                Some(true) => " NULLS FIRST",
                Some(false) => " NULLS LAST",
                None => "",
            });
        });
    }
}
