//! What is judged. All but the tool itself are broken on purpose, to show that the oracle can tell.

use crate::generate::World;
use crate::oracle::Answer;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Tool,
    /// The author's SQL, as if it were the tool.
    Unguarded,
    /// The tool for a policy whose k is off by this much.
    OtherK(isize),
    /// The tool for a policy in which every table is exact.
    AllExact,
    /// The tool, but it never says that it has withheld something.
    Silent,
    /// The tool, with the same noise in every call.
    Still,
    /// The tool, but it states a fifth of each margin.
    Boastful,
}

impl Subject {
    pub fn policy(self, world: &World) -> String {
        let line = |line: &str| match self {
            Self::OtherK(by) if line.starts_with("min_group_size") => {
                format!(
                    "min_group_size = {}\n",
                    world.k.saturating_add_signed(by).max(2)
                )
            }
            Self::AllExact if line.starts_with("exact") => "exact = true\n".to_owned(),
            _ => format!("{line}\n"),
        };
        world.policy.lines().map(line).collect()
    }

    pub fn distort(self, mut answer: Answer) -> Answer {
        if self == Self::Silent {
            (answer.withheld, answer.lacks_rows, answer.blanked) = (false, false, Vec::new());
        }
        if self == Self::Boastful {
            let margins = answer.rows.iter_mut().flat_map(|row| &mut row.margins);
            margins.flatten().for_each(|margin| *margin /= 5.);
        }
        answer
    }
}
