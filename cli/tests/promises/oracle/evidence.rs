//! The rows behind each group, and whose they are.

use std::collections::BTreeMap;

use super::answer::Values;
use super::census::{Census, Standing};
use crate::generate::Release;

/// Entities, each with its weight. In a `weight` table every row stands for entities of its own.
pub type Entities = BTreeMap<u32, usize>;

pub struct Evidence {
    pub k: usize,
    /// By link.
    pub groups: BTreeMap<String, Group>,
}

pub struct Group {
    pub release: usize,
    /// Tells the grouping sets apart.
    pub grouping: u32,
    pub has_keys: bool,
    pub rows: Vec<Row>,
    pub allowed: Standing,
    pub plain: Standing,
}

pub struct Row {
    /// For each reference, the stored rows behind this one, in order.
    pub traces: Vec<Vec<String>>,
    pub entities: Vec<Entities>,
    /// For each figure.
    pub readings: Vec<Reading>,
}

pub struct Reading {
    pub value: Option<String>,
    pub passes: bool,
    pub is_nonzero: bool,
}

impl Evidence {
    /// Takes the result of [`Release::evidence`].
    pub fn add(&mut self, release: &Release, result: Vec<Values>) {
        for values in result {
            let [Some(link), Some(grouping), lines] = &values[..] else {
                panic!("a group has a link and a grouping");
            };
            let lines = lines.iter().flat_map(|lines| lines.split('\n'));
            let mut rows: Vec<_> = lines.map(|line| Row::new(release, line)).collect();
            rows.sort_by(|a, b| a.traces.cmp(&b.traces));
            let grouping: u32 = grouping.parse().unwrap();
            let has_keys = (grouping.count_ones() as usize) < release.keys.len();
            let census = Census {
                release,
                k: self.k,
                has_keys,
                rows: rows.iter().collect(),
            };
            let (allowed, plain) = (census.allowed(), census.plain());
            let release = release.number;
            self.groups.insert(
                link.clone(),
                Group {
                    release,
                    grouping,
                    has_keys,
                    rows,
                    allowed,
                    plain,
                },
            );
        }
    }

    /// Those of the first release.
    pub fn main_groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.values().filter(|group| group.release == 0)
    }
}

impl Row {
    fn new(release: &Release, line: &str) -> Self {
        let mut values = line.split('\t');
        let (mut traces, mut entities) = (Vec::new(), Vec::new());
        for text in values.by_ref().take(release.references.len()) {
            let mut list: Vec<_> = text.split_terminator(',').map(str::to_owned).collect();
            list.sort();
            let entity = |trace: &String| {
                let (rest, weight) = trace.rsplit_once(':').unwrap();
                (
                    rest.rsplit_once(':').unwrap().1.parse().unwrap(),
                    weight.parse().unwrap(),
                )
            };
            entities.push(list.iter().map(entity).collect());
            traces.push(list);
        }
        let mut readings = Vec::new();
        while let (Some(value), Some(passes)) = (values.next(), values.next()) {
            let value = (!value.is_empty()).then(|| value.to_owned());
            let is_nonzero = value.as_ref().is_some_and(|text| text.parse() != Ok(0.0));
            readings.push(Reading {
                value,
                passes: passes == "true",
                is_nonzero,
            });
        }
        Self {
            traces,
            entities,
            readings,
        }
    }

    /// Those of several references.
    pub fn entities_of(&self, references: &[usize]) -> Entities {
        let lists = references
            .iter()
            .map(|&reference| self.entities[reference].clone());
        lists.flatten().collect()
    }
}
