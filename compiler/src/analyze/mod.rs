//! What is true of a plan. Each file answers one question, refuses nothing and writes no SQL.
//!
//! The fields of [`Analysis`] stand in the order in which they are worked out, and each uses only
//! those before it.

pub mod bounds;
pub mod dates;
pub mod entities;
pub mod exposure;
pub mod index;
pub mod keys;
pub mod lineage;
mod lookups;
pub mod masks;
pub mod matches;
mod open;
pub mod parameters;
pub mod privacy;
pub mod provenance;
mod resum;
pub mod uniqueness;
pub mod values;

use crate::input::header::Header;
use crate::input::policy::Catalog;
use crate::plan::Plan;

pub struct Analysis<'p> {
    pub index: index::Index<'p>,
    pub lineage: lineage::Lineage,
    pub matches: matches::Matches,
    pub entities: entities::Entities,
    pub provenance: provenance::Provenance,
    pub exposure: exposure::Exposures,
    pub parameters: parameters::Parameters,
    pub privacy: privacy::Privacy,
    pub masks: masks::Masks,
    pub values: values::Values,
    pub bounds: bounds::Ranges,
}

/// Whether sums that are only added up again count as one sum over the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InnerSums {
    Merged,
    Separate,
}

impl<'p> Analysis<'p> {
    pub fn new(
        plan: &'p Plan,
        header: &'p Header,
        catalog: &'p Catalog<'p>,
        inner_sums: InnerSums,
    ) -> Self {
        let index = index::Index::new(plan, header, catalog);
        let lineage = lineage::Lineage::new(&index);
        let matches = matches::Matches::new(&index, &lineage);
        let summed_again = match inner_sums {
            InnerSums::Merged => resum::only_summed_again(&index),
            InnerSums::Separate => Default::default(),
        };
        let entities = entities::Entities::new(&index, &lineage, &matches, &summed_again);
        let provenance = provenance::Provenance::new(&index, &entities);
        let exposure = exposure::Exposures::new(&index, &matches, &entities);
        let parameters = parameters::Parameters::new(&index, &lineage, &matches, &entities);
        let privacy = privacy::Privacy::new(&index, &entities, &exposure);
        let masks = masks::Masks::new(&index, &lineage, &matches);
        let values = values::Values::new(&index, &entities);
        let bounds = bounds::Ranges::new(&index, &entities, &values);
        Self {
            index,
            lineage,
            matches,
            entities,
            provenance,
            exposure,
            parameters,
            privacy,
            masks,
            values,
            bounds,
        }
    }
}
