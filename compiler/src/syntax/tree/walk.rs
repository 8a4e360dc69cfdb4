//! Ways through the tree.

use std::collections::HashSet;

use super::{Body, Expr, Input, Leaf, Op, Query, Relation, SubqueryKind};

/// Writes one set of accessors for shared references and one for mutable ones.
macro_rules! accessors {
    ($children:ident, $parts:ident, $leaves:ident, $iter:ident $(, $mut:tt)?) => {
        impl Expr {
            /// The expressions directly inside this one, those in a subquery aside.
            pub fn $children(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                let mut all: Vec<_> = self.args.$iter().collect();
                if let Op::Call(call) = &$($mut)? self.op {
                    let call = &$($mut)? **call;
                    all.extend(call.order.$iter().map(|sort| &$($mut)? sort.expr));
                    all.extend(call.filter.$iter());
                    if let Some(window) = &$($mut)? call.over {
                        all.extend(window.partition.$iter());
                        all.extend(window.order.$iter().map(|sort| &$($mut)? sort.expr));
                        let bounds = window.frame.$iter().flat_map(|(_, bounds)| bounds);
                        all.extend(bounds.flat_map(|bound| bound.offset.$iter()));
                    }
                }
                all
            }
        }

        impl Input {
            pub fn $leaves(&$($mut)? self) -> Vec<&$($mut)? Leaf> {
                match self {
                    Self::Leaf(leaf) => vec![leaf],
                    Self::Join(join) => {
                        let mut all = join.left.$leaves();
                        all.extend(join.right.$leaves());
                        all
                    }
                }
            }
        }

        impl Query {
            /// The expressions and the queries directly inside this one.
            fn $parts(&$($mut)? self) -> (Vec<&$($mut)? Expr>, Vec<&$($mut)? Query>) {
                let mut queries: Vec<_> = self.with.$iter().map(|cte| &$($mut)? cte.query).collect();
                let mut exprs: Vec<_> = self.order.$iter().map(|sort| &$($mut)? sort.expr).collect();
                exprs.extend(self.limit.$iter().chain(self.offset.$iter()));
                match &$($mut)? self.body {
                    Body::Values(rows) => exprs.extend(rows.$iter().flatten()),
                    Body::Set(set) => queries.extend([&$($mut)? set.left, &$($mut)? set.right]),
                    Body::Select(select) => {
                        let select = &$($mut)? **select;
                        exprs.extend(select.items.$iter().map(|item| &$($mut)? item.expr));
                        exprs.extend(select.distinct_on.$iter().chain(select.filter.$iter()));
                        exprs.extend(select.group.$iter().flatten().chain(select.having.$iter()));
                        let mut inputs: Vec<_> = select.from.$iter().collect();
                        while let Some(input) = inputs.pop() {
                            match input {
                                Input::Join(join) => {
                                    let join = &$($mut)? **join;
                                    exprs.extend(join.on.$iter());
                                    inputs.extend([&$($mut)? join.left, &$($mut)? join.right]);
                                }
                                Input::Leaf(leaf) => match &$($mut)? leaf.relation {
                                    Relation::Named(_) => {}
                                    Relation::Derived { query, .. } => queries.push(query),
                                    Relation::Function { call, .. } => exprs.push(call),
                                },
                            }
                        }
                    }
                }
                (exprs, queries)
            }
        }
    };
}

accessors!(children, parts, leaves, iter);
accessors!(children_mut, parts_mut, leaves_mut, iter_mut, mut);

impl Expr {
    /// The operators that PostgreSQL looks up by name for this expression, its parts aside.
    pub fn operators(&self) -> &[&'static str] {
        match &self.op {
            Op::Infix("LIKE") => &["~~"],
            Op::Infix("ILIKE") => &["~~*"],
            Op::Infix("SIMILAR TO") => &["~"],
            Op::Infix("IS DISTINCT FROM" | "IS NOT DISTINCT FROM")
            | Op::InList
            | Op::Case { operand: true, .. } => &["="],
            Op::Call(call) if call.name == "nullif" => &["="],
            Op::Between => &[">=", "<="],
            Op::Prefix(op)
            | Op::Infix(op)
            | Op::Quantified { op, .. }
            | Op::Subquery(SubqueryKind::Quantified { op, .. }, _) => std::slice::from_ref(op),
            _ => &[],
        }
    }

    /// The first expression that passes `test`, from the outside in and subqueries aside.
    pub fn find(&self, test: &impl Fn(&Expr) -> bool) -> Option<&Expr> {
        if test(self) {
            return Some(self);
        }
        self.children()
            .into_iter()
            .find_map(|child| child.find(test))
    }

    /// Visits every expression from the outside in, through subqueries too.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Expr)) {
        visitor(self);
        if let Op::Subquery(_, query) = &self.op {
            query.visit(visitor);
        }
        self.children()
            .into_iter()
            .for_each(|child| child.visit(visitor));
    }

    /// Like `visit`, but goes no deeper where `visitor` returns true for "replaced".
    pub fn rewrite(&mut self, visitor: &mut impl FnMut(&mut Expr) -> bool) {
        if visitor(self) {
            return;
        }
        if let Op::Subquery(_, query) = &mut self.op {
            query.rewrite(visitor);
        }
        self.children_mut()
            .into_iter()
            .for_each(|child| child.rewrite(visitor));
    }

    /// The columns that it reads from the query that it stands in, or from those around that.
    pub fn columns(&self) -> Vec<&Expr> {
        let mut found = match &self.op {
            Op::Column(_) => vec![self],
            Op::Subquery(_, query) => query.outer_columns(),
            _ => Vec::new(),
        };
        found.extend(self.children().into_iter().flat_map(Expr::columns));
        found
    }

    /// The aliases of `columns`.
    pub fn relations(&self) -> impl Iterator<Item = &str> {
        self.columns()
            .into_iter()
            .filter_map(|column| Some(column.column()?.0))
    }

    /// Its `AND` terms, however they are nested.
    pub fn into_terms(self) -> Vec<Expr> {
        match self.op {
            Op::And => self.args.into_iter().flat_map(Expr::into_terms).collect(),
            _ => vec![self],
        }
    }
}

impl Query {
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Expr)) {
        let (exprs, queries) = self.parts();
        exprs.into_iter().for_each(|expr| expr.visit(visitor));
        queries.into_iter().for_each(|query| query.visit(visitor));
    }

    pub fn rewrite(&mut self, visitor: &mut impl FnMut(&mut Expr) -> bool) {
        let (exprs, queries) = self.parts_mut();
        exprs.into_iter().for_each(|expr| expr.rewrite(visitor));
        queries.into_iter().for_each(|query| query.rewrite(visitor));
    }

    /// The expressions directly inside this query, and not those of the queries in its `FROM`.
    pub fn own_exprs_mut(&mut self) -> Vec<&mut Expr> {
        self.parts_mut().0
    }

    /// Visits this query and every one inside it, from the outside in.
    pub fn visit_queries<'a>(&'a self, visitor: &mut impl FnMut(&'a Query)) {
        visitor(self);
        let (mut exprs, mut queries) = self.parts();
        while let Some(expr) = exprs.pop() {
            if let Op::Subquery(_, query) = &expr.op {
                queries.push(query);
            }
            exprs.extend(expr.children());
        }
        queries
            .into_iter()
            .for_each(|query| query.visit_queries(visitor));
    }

    /// Rewrites every query inside this one, and then this one.
    pub fn rewrite_queries(&mut self, visitor: &mut impl FnMut(&mut Query)) {
        let (mut exprs, queries) = self.parts_mut();
        queries
            .into_iter()
            .for_each(|query| query.rewrite_queries(visitor));
        while let Some(expr) = exprs.pop() {
            if let Op::Subquery(_, query) = &mut expr.op {
                query.rewrite_queries(visitor);
            }
            exprs.extend(expr.children_mut());
        }
        visitor(self);
    }

    /// The entries of its own `FROM`.
    pub fn leaves(&self) -> Vec<&Leaf> {
        self.select()
            .iter()
            .flat_map(|select| &select.from)
            .flat_map(Input::leaves)
            .collect()
    }

    /// The entries of every `FROM` in it.
    pub fn all_leaves(&self) -> Vec<&Leaf> {
        let mut found = Vec::new();
        self.visit_queries(&mut |query| found.extend(query.leaves()));
        found
    }

    /// The columns that it reads from the queries around it. Aliases must be resolved.
    pub fn outer_columns(&self) -> Vec<&Expr> {
        let own: HashSet<&str> = self.all_leaves().iter().map(|leaf| &*leaf.alias).collect();
        let mut found = Vec::new();
        self.visit(&mut |expr| {
            if expr
                .column()
                .is_some_and(|(relation, _)| !own.contains(relation))
            {
                found.push(expr);
            }
        });
        found
    }
}
