//! What a tool says of its columns: which have noise, and which a mask.

use tallygate::spec::{Accuracy, Tool};

use super::{Failure, Fault};
use crate::generate::{Mode, Query};

pub fn judge_columns(query: &Query, tool: &Tool) -> Result<(), Failure> {
    let release = &query.releases[0];
    for (output, column) in query.outputs.iter().zip(&tool.columns) {
        let fail = |fault, what: &str| Err((fault, format!("{} {what}", column.name)));
        // The `row_values` waiver lets these leave as they are.
        let takes_noise = |figure: &&usize| release.figures[**figure].class.takes_noise();
        let modes = output
            .figures
            .iter()
            .filter(takes_noise)
            .map(|&figure| release.mode(figure));
        let own_mode = output.figure().map(|figure| release.mode(figure));
        match (modes.max(), column.accuracy) {
            _ if output.needs_mask() && column.mask.is_none() => {
                return fail(Fault::Unmasked, "has no mask");
            }
            (Some(Mode::Approximate), Accuracy::Exact) => {
                return fail(Fault::Bare, "reads something confidential");
            }
            (_, Accuracy::Exact) => {}
            _ if query.mode == Mode::Exact => {
                return fail(Fault::Needless, "has noise in an exact query");
            }
            _ if own_mode == Some(Mode::Exact) && query.traits.has_own_rows => {
                return fail(Fault::Needless, "has noise, and reads nothing confidential");
            }
            (_, Accuracy::Derived) if own_mode.is_some() && query.traits.is_partition => {
                return fail(Fault::Inexact, "is a figure, and has no margin");
            }
            _ => {}
        }
    }
    let has_noise = tool
        .columns
        .iter()
        .any(|column| column.accuracy != Accuracy::Exact);
    match has_noise && tool.approximation.is_none() {
        true => Err((
            Fault::Inexact,
            "the tool does not say that it has noise".to_owned(),
        )),
        false => Ok(()),
    }
}
