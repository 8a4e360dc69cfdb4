//! Prints expressions.

use tallygate_spec::quote_text;

use super::{Printer, name, quote_if};
use crate::syntax::tree::{COMPARISONS, Call, Expr, Op, SubqueryKind, TypeName, Window};

/// How tightly a form holds together. Operators of one level are never left to their own
/// precedence: each operand that is not of a tighter level gets parentheses.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Anything,
    Connective,
    Negation,
    Comparison,
    Operator,
    Atom,
}

fn level(expr: &Expr) -> Level {
    match &expr.op {
        Op::And | Op::Or => Level::Connective,
        Op::Not => Level::Negation,
        Op::Infix(op) if COMPARISONS.contains(op) => Level::Comparison,
        Op::Postfix(_) | Op::Between | Op::InList | Op::Quantified { .. } => Level::Comparison,
        Op::Subquery(SubqueryKind::Quantified { .. }, _) => Level::Comparison,
        Op::Infix(_) | Op::Prefix(_) | Op::Collate(_) => Level::Operator,
        _ => Level::Atom,
    }
}

impl Printer {
    pub(super) fn expr(&mut self, expr: &Expr) {
        self.operand(expr, Level::Anything);
    }

    /// Prints `expr` as a part of a form of the level `within`.
    pub(super) fn operand(&mut self, expr: &Expr, within: Level) {
        if level(expr) > within {
            self.form(expr)
        } else {
            self.wrapped("(", |this| this.form(expr), ")")
        }
    }

    fn form(&mut self, expr: &Expr) {
        let args = &expr.args[..];
        let own = level(expr);
        let part = |this: &mut Self, before: &str, expr: &Expr| {
            this.put(before);
            this.operand(expr, own);
        };
        match &expr.op {
            Op::Column(parts) => self.path(parts),
            Op::Star(_) => self.put("*"),
            Op::Number(digits) => self.put(digits),
            Op::Text(value) => self.put(&quote_text(value)),
            Op::Bool(value) => self.put(if *value { "true" } else { "false" }),
            Op::Null => self.put("NULL"),
            Op::Param(name) => self.put(&format!(":{name}")),
            Op::Bind(position) => self.put(&format!("${position}")),
            Op::And => self.list(args, " AND ", |this, term| part(this, "", term)),
            Op::Or => self.list(args, " OR ", |this, term| part(this, "", term)),
            Op::Not => part(self, "NOT ", &args[0]),
            Op::Prefix(op) => part(self, op, &args[0]),
            Op::Infix(op) => {
                part(self, "", &args[0]);
                part(self, &format!(" {op} "), &args[1]);
                args[2..]
                    .iter()
                    .for_each(|escape| part(self, " ESCAPE ", escape));
            }
            Op::Postfix(op) => {
                part(self, "", &args[0]);
                self.put(&format!(" {op}"));
            }
            Op::Between => ["", " BETWEEN ", " AND "]
                .iter()
                .zip(args)
                .for_each(|(word, arg)| part(self, word, arg)),
            Op::InList => {
                part(self, "", &args[0]);
                self.put(" IN ");
                self.tuple(&args[1..]);
            }
            Op::Quantified { op, all } => {
                self.quantifier(&args[0], op, *all);
                self.wrapped("(", |this| this.operand(&args[1], Level::Operator), ")");
            }
            Op::Case { operand, .. } => self.case(args, *operand),
            Op::Cast(ty) => {
                self.operand(&args[0], Level::Operator);
                self.type_name(ty);
            }
            Op::Collate(parts) => {
                part(self, "", &args[0]);
                self.put(" COLLATE ");
                self.path(parts);
            }
            Op::Call(call) => self.call(call, args),
            Op::Row => self.wrapped("ROW(", |this| this.exprs(args), ")"),
            Op::Array => self.wrapped("ARRAY[", |this| this.exprs(args), "]"),
            Op::Subscript => {
                self.subscripted(&args[0]);
                self.wrapped("[", |this| this.expr(&args[1]), "]");
            }
            Op::Slice { lower, .. } => {
                let (from, to) = args[1..].split_at(usize::from(*lower));
                self.subscripted(&args[0]);
                self.wrapped("[", |this| this.exprs(from), " : ");
                self.wrapped("", |this| this.exprs(to), "]");
            }
            Op::Subquery(kind, query) => {
                match kind {
                    SubqueryKind::Scalar => {}
                    SubqueryKind::Exists => self.put("EXISTS "),
                    SubqueryKind::Array => self.put("ARRAY"),
                    SubqueryKind::Quantified { op, all } => self.quantifier(&args[0], op, *all),
                }
                self.nested(query);
            }
        }
    }

    fn quantifier(&mut self, left: &Expr, op: &str, all: bool) {
        self.operand(left, Level::Operator);
        self.put(&format!(" {op} {} ", if all { "ALL" } else { "ANY" }));
    }

    fn subscripted(&mut self, array: &Expr) {
        match array.op {
            Op::Column(_) | Op::Subscript | Op::Slice { .. } => self.form(array),
            _ => self.operand(array, Level::Atom),
        }
    }

    fn case(&mut self, args: &[Expr], operand: bool) {
        let (operand, arms) = args.split_at(usize::from(operand));
        self.wrapped(
            if operand.is_empty() { "CASE" } else { "CASE " },
            |this| this.exprs(operand),
            "",
        );
        for arm in arms.chunks(2) {
            let words: &[&str] = if arm.len() == 2 {
                &[" WHEN ", " THEN "]
            } else {
                &[" ELSE "]
            };
            words
                .iter()
                .zip(arm)
                .for_each(|(word, expr)| self.wrapped(word, |this| this.expr(expr), ""));
        }
        self.put(" END");
    }

    fn type_name(&mut self, ty: &TypeName) {
        let path = match &ty.schema {
            Some(schema) => format!("{}.{}", name(schema), name(&ty.name)),
            None => ty.name.clone(),
        };
        self.put(&format!(
            "::{path}{}{}",
            ty.modifier,
            if ty.array { "[]" } else { "" }
        ));
    }

    fn call(&mut self, call: &Call, args: &[Expr]) {
        match &call.schema {
            Some(schema) => {
                let function = quote_if(false, &call.name);
                self.put(&format!("{}.{function}", name(schema)));
            }
            None if args.is_empty() => return self.put(&call.name),
            None => self.put(&call.name),
        }
        self.put(if call.distinct { "(DISTINCT " } else { "(" });
        self.put(if call.star { "*" } else { "" });
        let unlabelled = args.len() - call.labels.len();
        self.list(args.iter().enumerate(), ", ", |this, (index, arg)| {
            if let Some(label) = index.checked_sub(unlabelled) {
                this.put(&format!("{} => ", name(&call.labels[label])));
            }
            this.expr(arg);
        });
        if !call.order.is_empty() {
            self.put(if call.within_group {
                ") WITHIN GROUP ("
            } else {
                " "
            });
            self.order(&call.order);
        }
        self.put(")");
        if let Some(filter) = &call.filter {
            self.wrapped(" FILTER (WHERE ", |this| this.expr(filter), ")");
        }
        if let Some(window) = &call.over {
            self.wrapped(" OVER (", |this| this.window(window), ")");
        }
    }

    fn window(&mut self, window: &Window) {
        if !window.partition.is_empty() {
            self.wrapped("PARTITION BY ", |this| this.exprs(&window.partition), " ");
        }
        if !window.order.is_empty() {
            self.wrapped("", |this| this.order(&window.order), " ");
        }
        if let Some((units, bounds)) = &window.frame {
            self.put(&format!("{units} BETWEEN "));
            self.list(bounds, " AND ", |this, bound| {
                if let Some(offset) = &bound.offset {
                    this.wrapped("", |this| this.operand(offset, Level::Atom), " ");
                }
                this.put(bound.words);
            });
        }
        self.sql.truncate(self.sql.trim_end_matches(' ').len());
    }
}
