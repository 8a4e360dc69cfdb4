//! A plan's expressions to PostgreSQL's, with the spelling of what guards compute.

use super::write::Writer;
use crate::diagnostic::Result;
use crate::plan::{Call, Expr, Intrinsic, Op, Sort, Type};
use crate::syntax::functions::Function;
use crate::syntax::tree::build::{call, cast, infix, keyword, node, number, text};
use crate::syntax::tree::{self, Bound, TypeName, Window};

/// The size of a set of hashes.
const SET_BITS: u32 = 1 << 15;

impl Writer<'_> {
    pub fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<tree::Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn order(&mut self, order: &[Sort]) -> Result<Vec<tree::Sort>> {
        let sort = |sort: &Sort| {
            Ok(tree::Sort {
                expr: self.expr(&sort.expr)?,
                descending: sort.descending,
                nulls_first: sort.nulls_first,
            })
        };
        order.iter().map(sort).collect()
    }

    pub fn expr(&mut self, expr: &Expr) -> Result<tree::Expr> {
        let args = self.exprs(&expr.args)?;
        let op = match &expr.op {
            Op::Column(column) => {
                let found = self.scopes.iter().rev().find_map(|scope| scope.get(column));
                return Ok(found
                    .expect("a plan reads only the columns that it has")
                    .clone());
            }
            Op::Form(form) => form.clone(),
            Op::Call(call) => tree::Op::Call(Box::new(self.call(call, args.is_empty())?)),
            Op::Subquery(subquery) => tree::Op::Subquery(
                subquery.kind,
                Box::new(self.query(&subquery.rel, &subquery.columns)?),
            ),
            Op::Intrinsic(intrinsic) => return Ok(self.intrinsic(intrinsic, expr, args)),
        };
        Ok(node(op, args))
    }

    fn call(&mut self, call: &Call, has_no_arguments: bool) -> Result<tree::Call> {
        let mut over = None;
        if let Some(window) = &call.over {
            let mut frame = None;
            if let Some((units, edges)) = &window.frame {
                let [start, end] = edges.each_ref().map(|(offset, words)| {
                    Ok(Bound {
                        offset: offset
                            .as_ref()
                            .map(|offset| self.expr(offset))
                            .transpose()?,
                        words,
                    })
                });
                frame = Some((*units, [start?, end?]));
            }
            over = Some(Window {
                partition: self.exprs(&window.partition)?,
                order: self.order(&window.order)?,
                frame,
            });
        }
        Ok(tree::Call {
            schema: call.schema.clone(),
            name: call.name.clone(),
            star: call.function == Function::Count && has_no_arguments,
            distinct: call.distinct,
            labels: call.labels.clone(),
            order: self.order(&call.order)?,
            within_group: call.within_group,
            filter: call
                .filter
                .as_ref()
                .map(|filter| self.expr(filter))
                .transpose()?,
            over,
        })
    }

    fn intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        expr: &Expr,
        mut args: Vec<tree::Expr>,
    ) -> tree::Expr {
        match intrinsic {
            Intrinsic::EntityBit => infix(
                cast(number(1), "int8"),
                "<<",
                infix(self.hash(expr, args), "&", number(63)),
            ),
            Intrinsic::BitsSet => call("bit_count", [as_bits(args.remove(0), 64)]),
            Intrinsic::Hash => self.hash(expr, args),
            Intrinsic::Scatter => call("hashtext", [call("concat", args)]),
            // A string of bits, which parallel workers can test.
            Intrinsic::SetOfOne => infix(
                as_bits(text("1"), SET_BITS),
                ">>",
                place_in_set(args.remove(0)),
            ),
            Intrinsic::MayBeInSet => infix(
                call("get_bit", [args.remove(1), place_in_set(args.remove(0))]),
                ">",
                number(0),
            ),
            // `random()` would not do, since `setseed` replays it.
            Intrinsic::Noise => {
                self.draws_noise = true;
                let uniform = || cast(call("uuid_hash", [call("gen_random_uuid", [])]), "numeric");
                infix(
                    infix(infix(uniform(), "+", uniform()), "+", number(1)),
                    "/",
                    number(1_u64 << 32),
                )
            }
        }
    }

    /// Never NULL. The usual types have a function that is much quicker than a record's.
    fn hash(&self, expr: &Expr, args: Vec<tree::Expr>) -> tree::Expr {
        let types: Vec<_> = expr
            .args
            .iter()
            .map(|arg| self.columns.type_of(arg))
            .collect();
        let function = match &types[..] {
            // It takes every integer, so the column may grow wider.
            [Type::Int2 | Type::Int4 | Type::Int8] => "hashint8",
            [Type::Text] => "hashtext",
            [Type::Named(name)] if name.0 == "uuid" => "uuid_hash",
            _ => return call("hash_record", [node(tree::Op::Row, args)]),
        };
        keyword("coalesce", [call(function, args), number(0)])
    }
}

fn as_bits(value: tree::Expr, length: u32) -> tree::Expr {
    let bits = TypeName {
        name: "bit".to_owned(),
        modifier: format!("({length})"),
        ..TypeName::default()
    };
    node(tree::Op::Cast(bits), [value])
}

fn place_in_set(hash: tree::Expr) -> tree::Expr {
    infix(hash, "&", number(SET_BITS - 1))
}
