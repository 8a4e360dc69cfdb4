//! Follows released figures through later expressions: their true values, and their margins.

use super::Enforcer;
use crate::plan::build::{number, subquery};
use crate::plan::{Expr, Form, Subquery};
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

impl Enforcer<'_> {
    /// `written`, as it is in psql even where it is withheld. None unless it is made of keys and
    /// exact figures alone: set against anything else, they could be probed through an order.
    pub(super) fn truth(&self, written: &Expr) -> Option<Expr> {
        let is_sure =
            |expr: &Expr| !expr.has_subquery() && self.doubt_in(&expr.columns()).is_none();
        if is_sure(written) {
            return Some(written.clone());
        }
        if let Some(column) = written.column() {
            return self.extras(column).truth;
        }
        let (mut expr, results) = (written.clone(), written.case_places());
        for (place, arg) in expr.args.iter_mut().enumerate() {
            let only_chooses = !results.is_empty() && !results.contains(&place);
            let is_fixed = |part: &&Expr| {
                part.param().is_none()
                    && part
                        .column()
                        .is_none_or(|column| self.extras(column).truth.is_some())
            };
            match is_sure(arg) {
                true if only_chooses || arg.parts().iter().all(is_fixed) => {}
                false if !only_chooses => *arg = self.truth(arg)?,
                _ => return None,
            }
        }
        Some(expr).filter(|expr| expr.subquery().is_none())
    }

    /// What `expr` only rounds, casts or fills with zero, and to how many digits if it rounds.
    fn rounded<'e>(&self, expr: &'e Expr) -> Option<(&'e Expr, Option<f64>)> {
        use Function::{Ceil, Ceiling, Coalesce, Floor, Round, Trunc};
        let (inner, rest) = expr.args.split_first()?;
        let digits = match (expr.form(), expr.function(), rest) {
            (Some(Form::Cast(ty)), ..) => match (
                self.columns.type_of(expr),
                ty.modifier.trim_end_matches(')').split_once(','),
            ) {
                (ty, _) if !ty.is_number() => return None,
                (_, Some((_, scale))) => Some(scale.parse().ok()?),
                (own, _) => (own.is_integer() || !ty.modifier.is_empty()).then_some(0.),
            },
            (_, Coalesce, [zero]) if zero.number() == Some(0.) => None,
            (_, Round | Trunc | Floor | Ceil | Ceiling, []) => Some(0.),
            (_, Round | Trunc, [digits]) if digits.is_literal() => Some(
                digits
                    .number()
                    .or_else(|| Some(-digits.args.first()?.number()?))?,
            ),
            _ => return None,
        };
        Some((inner, digits))
    }

    /// See [`super::Extras::bare_figure`].
    pub(super) fn bare_figure(&self, expr: &Expr) -> Option<Expr> {
        match expr.column() {
            Some(column) => self.extras(column).bare_figure,
            None => self.bare_figure(self.rounded(expr)?.0),
        }
    }

    /// The margin of an expression that has its guards. A value computed from figures has none.
    pub(super) fn margin(&mut self, expr: &Expr) -> Option<Expr> {
        if let Some(column) = expr.column() {
            return self.extras(column).margin;
        }
        if let Some(Subquery {
            kind: SubqueryKind::Scalar,
            rel,
            columns,
        }) = expr.subquery()
        {
            let (mut rel, margin) = (rel.clone(), self.extras(columns[0]).margin?);
            let margin = self.add_column(&mut rel, "margin", margin).column()?;
            return Some(subquery(SubqueryKind::Scalar, rel, vec![margin]));
        }
        // A parameter or a key may choose among figures.
        let places = expr.case_places();
        if !places.is_empty()
            && (0..expr.args.len())
                .all(|place| places.contains(&place) || !self.is_noisy(&expr.args[place]))
        {
            let margins = self.margins_of_choices(
                &places
                    .iter()
                    .map(|place| &expr.args[*place])
                    .collect::<Vec<_>>(),
            )?;
            let mut chosen = expr.clone();
            places
                .into_iter()
                .zip(margins)
                .for_each(|(place, margin)| chosen.args[place] = margin);
            return Some(chosen);
        }
        let (inner, digits) = self.rounded(expr)?;
        let margin = self.margin(inner)?;
        // The noisy value and psql's are both rounded, so they may part by one more whole step.
        Some(match digits {
            Some(digits) if digits <= 0. => margin
                .through(Function::Ceil)
                .infix("+", number(format!("1e{}", 0. - digits))),
            Some(digits) => margin.infix("+", number(format!("1e-{digits}"))),
            None if expr.function() == Function::Coalesce => margin.or_else(number(0)),
            None => margin,
        })
    }

    /// A margin for each of the values that one column may hold, which is zero for the exact ones.
    /// None if one of them is merely computed from noisy figures, or if none is noisy.
    pub(super) fn margins_of_choices(&mut self, choices: &[&Expr]) -> Option<Vec<Expr>> {
        let margins: Vec<_> = choices.iter().map(|choice| self.margin(choice)).collect();
        let is_known =
            |(choice, margin): (&&Expr, &Option<Expr>)| margin.is_some() || !self.is_noisy(choice);
        (margins.iter().any(Option::is_some) && choices.iter().zip(&margins).all(is_known)).then(
            || {
                margins
                    .into_iter()
                    .map(|margin| margin.unwrap_or_else(|| number(0)))
                    .collect()
            },
        )
    }

    /// Whether an expression that already has its guards reads noise. A subquery is taken to.
    fn is_noisy(&self, expr: &Expr) -> bool {
        expr.has_subquery() || self.analysis.provenance.is_noisy(expr)
    }
}
