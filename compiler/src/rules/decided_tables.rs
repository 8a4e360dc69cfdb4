//! Promise 3. Each private table that a query reads says whether its figures are exact.
//!
//! There is no default: noise on a shop's revenue looks like a fault, and exact figures on pay leak.
//!
//! ```toml
//! emp = { entity = "id", exact = ["dept"] }  # accepted
//! emp = { entity = "id" }                    # refused, unless the `differencing` waiver applies
//! ```

use std::collections::BTreeSet;

use tallygate_spec::TableName;

use crate::diagnostic::{Code, Refusal};
use crate::input::header::{Header, Rule};
use crate::input::policy::{Catalog, Exactness};
use crate::plan::{Operator, Plan};

/// The tables that the plan reads and that have no `exact`.
pub fn undecided(plan: &Plan, header: &Header, catalog: &Catalog) -> BTreeSet<TableName> {
    let tables = plan
        .root
        .nodes()
        .into_iter()
        .filter_map(|node| match &node.operator {
            Operator::Scan { table, .. } => Some(table.clone()),
            _ => None,
        });
    let is_waived = header.waives(&Rule::Differencing, catalog.policy);
    tables
        .filter(|table| !is_waived && catalog.tables[table].exactness == Exactness::Undecided)
        .collect()
}

/// One error for all the files of a project. Its places are in the policy.
pub fn refuse_undecided(tables: &BTreeSet<TableName>, catalog: &Catalog) -> Refusal {
    let names: Vec<_> = tables
        .iter()
        .map(|table| format!("`{}`", table.to_string().trim_start_matches("public.")))
        .collect();
    let entries: Vec<_> = tables
        .iter()
        .map(|table| catalog.tables[table].entry)
        .collect();
    let message = format!(
        "the policy does not say whether figures are exact for {}",
        names.join(", ")
    );
    let refusal = Refusal::new(Code::Undecided, entries[0], message).help(
        "add one of these lines to each of those tables, and run `tallygate prepare`\n\
         `exact = true`: figures are psql's. But subtracting two answers, as before and after an insert, can give one entity's value\n\
         `exact = [\"column\", …]`: figures that read only those columns are exact, and all others are approximate\n\
         `exact = false`: every figure is approximate. It has noise and a margin, needs `bounds` and `rows_per_entity`, and is of little use for small groups\n\
         a `weight` table can only be `exact = true`",
    );
    entries.into_iter().fold(refusal, |refusal, entry| {
        refusal.label(entry, "needs `exact`")
    })
}
