//! Random worlds and queries, together with what only their maker can know about them.

mod across;
mod data;
mod dice;
mod draft;
mod edges;
mod figures;
mod joins;
mod layers;
mod lists;
mod marks;
mod params;
mod policy;
mod release;
mod rows;
mod shapes;
mod steps;
mod subqueries;
mod tables;
mod verdict;
mod world;

pub use dice::Dice;
pub use draft::{Order, Output, Query, Reach};
pub use figures::Class;
pub use marks::Mode;
pub use params::Call;
pub use release::Release;
pub use rows::{Access, Role};
pub use verdict::Verdict;
pub use world::World;

use rows::Rows;
use tables::table;

pub fn query(world: &World, dice: &mut Dice) -> Query {
    let draft = match dice.below(150) {
        0 => edges::draft(Rows::new(world, dice), dice),
        _ => shapes::draft(random_rows(world, dice), dice),
    };
    draft.finish(dice)
}

fn random_rows<'a>(world: &'a World, dice: &mut Dice) -> Rows<'a> {
    let mut rows = Rows::new(world, dice);
    match dice.below(16) {
        0..4 => rows.start(table("people")),
        4..8 => rows.start(table("orders")),
        8 => rows.start(table("events")),
        9 | 10 => rows.start(table("items")),
        11 | 12 => rows.start(table("ledger")),
        13 => rows.start(table("products")),
        14 => rows.start(table("regions")),
        _ => rows.start_with_set(dice),
    }
    while rows.columns.iter().all(|column| column.reads.is_empty()) {
        rows.join(dice, |table| !table.is_public());
    }
    for _ in 0..dice.pick(&[0, 0, 0, 1, 1, 1, 2, 2, 3]) {
        match dice.below(46) {
            0..16 => rows.join(dice, |_| true),
            16..21 => rows.narrow(dice),
            21..23 => rows.nest("", "", dice),
            23..31 => rows.step(dice),
            31..34 => rows.sift(dice),
            34..38 => rows.look_up(dice),
            38 => rows.multiply(dice),
            39 => rows.broadcast(dice),
            40..42 => rows.sift_by_another(dice),
            _ => rows.filter_by_param(dice),
        }
    }
    match dice.below(100) {
        0..20 => rows.filter_by_param(dice),
        20..23 => rows.misuse_param(dice),
        _ => {}
    }
    rows
}
