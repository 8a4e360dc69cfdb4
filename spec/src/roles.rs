//! Roles, as a query file, a setting and a token name them. Letter case counts.

use std::collections::BTreeSet;

use crate::Tool;

pub type Roles = BTreeSet<String>;

const LONGEST: usize = 128;

pub const ROLE_RULE: &str = "a role has up to 128 letters, digits and `_-.:/@`, and spaces if it is in double quotes. Commas stand between roles";

/// The roles in a list with commas, or else the first entry that is no role.
pub fn parse_roles(list: &str) -> Result<Roles, &str> {
    let role = |entry: &str| {
        let quoted = entry
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        let name = quoted.unwrap_or(entry).trim();
        let plain =
            |c: char| c.is_alphanumeric() || "_-.:/@".contains(c) || c == ' ' && quoted.is_some();
        ((1..=LONGEST).contains(&name.chars().count()) && name.chars().all(plain))
            .then(|| name.to_owned())
    };
    let entries = list.split(',').map(str::trim);
    entries
        .filter(|entry| !entry.is_empty())
        .map(|entry| role(entry).ok_or(entry))
        .collect()
}

impl Tool {
    pub fn is_open_to(&self, held: &Roles) -> bool {
        self.roles.is_empty() || !self.roles.is_disjoint(held)
    }
}
