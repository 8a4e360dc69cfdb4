//! What a run has counted and found.

use std::collections::BTreeMap;
use std::fmt;

use crate::oracle::Fault;
use crate::{CASES_VARIABLE, SEED_VARIABLE};

/// Of each kind of fault, so many are printed: those with the shortest text.
const PRINTED: usize = 5;

pub struct Finding {
    pub fault: Fault,
    pub seed: u64,
    pub index: usize,
    /// What happened, the arguments and the query.
    pub detail: String,
    /// The policy, the schema and the data.
    pub world: String,
}

#[derive(Default)]
pub struct Tally {
    pub counts: BTreeMap<&'static str, usize>,
    pub findings: Vec<Finding>,
}

impl Tally {
    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn get(&self, what: &str) -> usize {
        self.counts.get(what).copied().unwrap_or_default()
    }

    pub fn merge(&mut self, other: Self) {
        for (what, count) in other.counts {
            *self.counts.entry(what).or_default() += count;
        }
        self.findings.extend(other.findings);
    }

    pub fn found(&self, fault: Fault) -> bool {
        self.findings.iter().any(|finding| finding.fault == fault)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for finding in &self.findings {
            kinds.entry(finding.fault).or_default().push(finding);
        }
        for findings in kinds.values_mut() {
            findings.sort_by_key(|finding| finding.detail.len());
            for (place, finding) in findings.iter().take(PRINTED).enumerate() {
                let Finding {
                    fault,
                    seed,
                    index,
                    detail,
                    world,
                } = finding;
                writeln!(
                    f,
                    "== {fault:?}, the last case of {SEED_VARIABLE}={seed} {CASES_VARIABLE}={}",
                    index + 1
                )?;
                writeln!(f, "{detail}\n")?;
                if place == 0 {
                    writeln!(f, "-- Its policy, schema and data:\n{world}")?;
                }
            }
        }
        for (what, count) in &self.counts {
            writeln!(f, "{count:>8} {what}")?;
        }
        kinds.iter().try_for_each(|(fault, findings)| {
            writeln!(f, "{:>8} faults: {fault:?}", findings.len())
        })
    }
}
