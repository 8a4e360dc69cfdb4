//! Names that are taken.

use std::collections::{HashMap, HashSet};

/// PostgreSQL silently cuts a longer name.
const LONGEST: usize = 63;

pub fn clip(name: &str) -> String {
    name[..name.floor_char_boundary(LONGEST)].to_owned()
}

#[derive(Clone, Debug, Default)]
pub struct Names {
    taken: HashSet<String>,
    suffixes: HashMap<String, usize>,
}

impl Names {
    /// `wanted` if it is free, or else with a number after it.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = &wanted[..wanted.floor_char_boundary(LONGEST - 15)];
        let suffix = self.suffixes.entry(stem.to_owned()).or_insert(1);
        let mut name = stem.to_owned();
        while !self.taken.insert(name.clone()) {
            *suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        name
    }
}

impl<'a> FromIterator<&'a str> for Names {
    fn from_iter<I: IntoIterator<Item = &'a str>>(taken: I) -> Self {
        Self {
            taken: taken.into_iter().map(str::to_owned).collect(),
            ..Self::default()
        }
    }
}
