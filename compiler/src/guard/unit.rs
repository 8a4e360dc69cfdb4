//! Counting to k: exactly, and by a cheap lower bound.

use tallygate_spec::PgType;

use crate::syntax::tree::build::{
    all, any, call, cast, choose, infix, keyword, node, number, postfix,
};
use crate::syntax::tree::{Expr, Op, TypeName};

/// Past this, too few of 64 bits are set by enough entities for the bound to settle much.
pub const LARGEST_QUICK_K: u32 = 40;

/// What a guard counts in one reference to a private table.
#[derive(Clone, Debug)]
pub enum Unit {
    Entity {
        value: Expr,
        ty: PgType,
        /// All NULL entities count as one. Otherwise NULL stands for nobody.
        null_counts: bool,
        /// It takes a join to find it.
        joined: bool,
    },
    Weight {
        value: Expr,
        name: String,
        /// Of the table.
        alias: String,
        /// A number that tells the table's rows apart.
        row: Option<Expr>,
        /// A join may have repeated some of them.
        repeated: bool,
    },
}

impl Unit {
    pub fn value(&self) -> &Expr {
        let (Self::Entity { value, .. } | Self::Weight { value, .. }) = self;
        value
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let (value, row) = match self {
            Self::Entity { value, .. } => (value, None),
            Self::Weight { value, row, .. } => (value, row.as_mut()),
        };
        std::iter::once(value).chain(row)
    }
}

#[derive(Clone, Debug)]
pub struct Counted {
    pub unit: Unit,
    /// Not true in the rows that take nothing from this reference.
    pub present: Expr,
}

impl Counted {
    /// True if the group's rows that pass `subset` have k entities here, or there are none.
    pub fn exactly(&self, subset: &Expr, k: u32) -> Expr {
        let rows = all([self.present.clone(), subset.clone()]);
        let over = |name: &str, args: &[Expr]| call(name, args).only(rows.clone());
        let count = match &self.unit {
            Unit::Entity {
                value, null_counts, ..
            } => {
                let known = over("count", std::slice::from_ref(value)).distinct();
                let unknown = cast(
                    over("bool_or", &[postfix(value.clone(), "IS NULL")]),
                    "int4",
                );
                if *null_counts {
                    infix(known, "+", unknown)
                } else {
                    known
                }
            }
            // With each row's number far above any weight, `DISTINCT` takes each row once.
            Unit::Weight {
                value,
                row: Some(row),
                repeated: true,
                ..
            } => {
                let place = infix(row.clone(), "*", number("1e30"));
                let weight = keyword("coalesce", [cast(value.clone(), "numeric"), number(0)]);
                infix(
                    over("sum", &[infix(place.clone(), "+", weight)]).distinct(),
                    "-",
                    over("sum", &[place]).distinct(),
                )
            }
            Unit::Weight { value, .. } => over("sum", std::slice::from_ref(value)),
        };
        any([
            infix(over("count", &[]), "=", number(0)),
            postfix(infix(count, ">=", number(k)), "IS TRUE"),
        ])
    }

    /// One of 64 bits, picked by the entity's hash. Equal entities pick the same.
    pub fn bit(&self) -> Option<Expr> {
        let Unit::Entity {
            value,
            ty,
            null_counts,
            ..
        } = &self.unit
        else {
            return None;
        };
        let hash = match &*ty.0 {
            "int2" | "int4" => call("hashint4", [value.clone()]),
            "int8" => call("hashint8", [value.clone()]),
            "text" | "varchar" => call("hashtext", [value.clone()]),
            "uuid" => call("uuid_hash", [value.clone()]),
            _ => call("hash_array", [node(Op::Array, [value.clone()])]),
        };
        let bit = infix(cast(number(1), "int8"), "<<", infix(hash, "&", number(63)));
        Some(choose(
            postfix(value.clone(), "IS NULL"),
            number(u8::from(*null_counts)),
            bit,
        ))
    }

    /// Like `exactly` where it is true. Where it is false, only an exact count can tell. It looks
    /// for its k entities among `witness`, which lies within `subset`.
    pub fn surely(&self, bit: &Expr, subset: &Expr, witness: &Expr, k: u32) -> Expr {
        let rows = |subset: &Expr| all([self.present.clone(), subset.clone()]);
        let bits = call("bit_or", [bit.clone()]).only(rows(witness));
        let word = TypeName {
            name: "bit".to_owned(),
            modifier: "(64)".to_owned(),
            ..TypeName::default()
        };
        let enough = infix(
            call("bit_count", [node(Op::Cast(word), [bits])]),
            ">=",
            number(k),
        );
        if subset == witness {
            return postfix(enough, "IS NOT FALSE");
        }
        any([
            postfix(enough, "IS TRUE"),
            infix(call("count", []).only(rows(subset)), "=", number(0)),
        ])
    }
}
