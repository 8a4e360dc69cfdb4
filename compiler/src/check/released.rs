//! What the rest of a query sees of a release.

use std::collections::BTreeSet;

use super::fact::{Doubt, Fact, Open};
use super::figure::{Figure, Need};
use super::grouping::{Grouping, Part};
use super::per_entity::in_any_row;
use super::rows::{Checked, Export, Rows};
use super::{Checker, Standing};
use crate::guard::{Groups, ROWS};
use crate::syntax::functions::Aggregate;
use crate::syntax::tree::build::{column, item, number, postfix};
use crate::syntax::tree::{Query, Select};

impl Checker<'_> {
    /// The groups as the rest of the query sees them: without those that are `gone`, and with
    /// blanks. `outer` is what the grouping reads of the query around it.
    pub(super) fn view(
        &self,
        grouping: &Grouping,
        mut view: Select,
        facts: Vec<Fact>,
        gone: Doubt,
        outer: &Fact,
    ) -> Checked {
        let presence = Fact {
            released: true,
            param: grouping.rows.filtered.or(outer.param),
            ..Fact::default()
        };
        let mut rows = Rows {
            presence,
            ..Rows::default()
        };
        // A lone row beside others is blanked, where removing it would take those with it.
        let removes = !grouping.is_total() || self.outermost == Some(&grouping.alias);
        if removes {
            rows.missing = &outer.doubt.causes | &gone.causes;
            match self.raw() {
                true => rows.doubt.clone_from(&gone),
                false => view
                    .filter
                    .push(postfix(self.doubtful(&gone), "IS NOT TRUE")),
            }
        }
        let mut columns = Vec::new();
        for (mut fact, own) in facts.into_iter().zip(&grouping.select.items) {
            if !removes || self.raw() {
                fact.doubt.add(&gone);
            }
            fact.doubt.add(&outer.doubt);
            let mut value = column(&grouping.alias, &own.name);
            self.blank(&mut value, &mut fact);
            view.items.push(item(value, &own.name));
            columns.push((own.name.clone(), fact));
        }
        let mut export = Export::new(std::mem::take(&mut view.items));
        export.carry_all(&mut columns, &mut rows);
        // The fence keeps PostgreSQL from trying an outer condition on a group before its guard.
        let query = Query {
            offset: Some(number(0)),
            ..Select {
                items: export.items,
                ..view
            }
            .into()
        };
        Checked {
            unique: grouping.unique(),
            ..Checked::new(query, columns, rows)
        }
    }
}

/// The facts of the grouping's items once they are released, with the doubts that came in with
/// their rows.
pub fn facts(grouping: &Grouping, figures: &[Figure], groups: &mut Groups) -> Vec<Fact> {
    let released = |(index, part): (usize, &Part)| {
        let figure = figures.iter().find(|figure| figure.index == index);
        let mut fact = figure.map_or_else(
            || grouping.key(index),
            |figure| figure.fact(part, &grouping.select.items[index].expr),
        );
        fact.secret_key |=
            part.family.is_none() && fact.open > Open::Dimension && !fact.sources.is_empty();
        if part.family.is_some_and(|family| family != Aggregate::Level) {
            fact.param = fact.param.or(grouping.rows.filtered);
        }
        fact.standing = fact.standing.max(match figure.map(|figure| &figure.need) {
            None | Some(Need::Constant) if part.fact.is_public() => Standing::Public,
            None | Some(Need::Constant) => Standing::Key,
            Some(Need::Nothing) => Standing::Count,
            Some(_) => Standing::Figure,
        });
        let doubt = carried(&fact.doubt, grouping, groups);
        Fact {
            sources: BTreeSet::new(),
            keys: Vec::new(),
            released: true,
            blanked: false,
            repeats: false,
            own_row: false,
            probe: None,
            doubt,
            ..fact
        }
    };
    grouping.parts.iter().enumerate().map(released).collect()
}

/// A doubt that came in with the rows, as one of the groups that they fall into.
pub fn carried(doubt: &Doubt, grouping: &Grouping, groups: &mut Groups) -> Doubt {
    let mut doubt = doubt.clone();
    let mut rows = Export::new(std::mem::take(&mut groups.rows.items));
    doubt
        .flags
        .iter_mut()
        .for_each(|flag| rows.carry(flag, ROWS, "withheld"));
    groups.rows.items = rows.items;
    doubt = in_any_row(&doubt);
    doubt.flags.iter_mut().for_each(|flag| {
        *flag = column(
            &grouping.alias,
            &groups.add_column(flag.clone(), "withheld"),
        )
    });
    doubt
}
