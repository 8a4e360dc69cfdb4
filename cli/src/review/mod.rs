//! `tallygate review`: the Markdown report for a pull request. It needs no database.

mod base;
mod exactness;
mod loosening;
mod markdown;
mod roles;
mod tool;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use jiff::tz::TimeZone;
use tallygate_compiler::{CheckedQuery, CheckedTool, Compiled, Privacy, Project, Rules};

use crate::terminal::{count, output};
use base::Base;
use markdown::{block, code, label};

/// A larger diagram shows nothing.
const TOOLS_DRAWN: usize = 30;

/// The base's policy and tools. A file that today's compiler refuses has only its name.
#[derive(Default)]
struct Before {
    rules: Option<Rules>,
    tools: BTreeMap<String, Option<CheckedQuery>>,
}

pub fn run(root: &Path, reference: Option<&str>) -> Result<()> {
    let project = Project::read(root)?;
    let compiled = project.compile_exactly()?;
    let base = reference
        .map(|reference| base::read(root, reference))
        .transpose()?;
    output(report(&compiled, &project.rules()?, base)?.trim_end());
    Ok(())
}

fn before(project: Project) -> Before {
    let rules = project.rules().ok();
    // Otherwise a base from the first release would have no tools to compare with.
    let project = project.with_undecided_as_exact();
    let mut tools: BTreeMap<_, _> = project
        .tool_names()
        .map(|name| (name.to_owned(), None))
        .collect();
    let checked = project
        .lock()
        .map(|lock| project.check(lock.schema()).queries)
        .unwrap_or_default();
    tools.extend(
        checked
            .into_iter()
            .map(|query| (query.name().to_owned(), Some(query))),
    );
    Before { rules, tools }
}

fn report(compiled: &Compiled, rules: &Rules, mut base: Option<Base>) -> Result<String> {
    let before = (base.as_mut())
        .and_then(|base| base.project.take())
        .map(before)
        .unwrap_or_default();
    let base = base.as_ref();
    let mut loosens = loosening::of_policy(before.rules.as_ref(), rules);
    let mut changed = Vec::new();
    for tool in &compiled.tools {
        let (now, was) = (tool.query(), before.tools.get(tool.query().name()));
        let waived = was
            .and_then(Option::as_ref)
            .map_or(&[][..], CheckedQuery::waivers);
        loosens.extend(loosening::of_waivers(
            &code(&now.name()),
            waived,
            now.waivers(),
        ));
        match was {
            None => changed.push((tool, "added")),
            Some(Some(was)) if was.is_same_tool(now) => {}
            Some(Some(was)) if was.text() == now.text() => {
                changed.push((tool, "changed through the policy or the tables"))
            }
            Some(_) => changed.push((tool, "changed")),
        }
    }
    for (tool, _) in &changed {
        let was = before
            .tools
            .get(tool.query().name())
            .and_then(Option::as_ref);
        loosens.extend(loosening::under_old_waivers(
            tool.query(),
            was,
            rules,
            before.rules.as_ref(),
        ));
        loosens.extend(exactness::of_tool(tool.query(), was));
    }
    if let Some(base) = base.filter(|base| base.exists) {
        if before.rules.is_none() {
            loosens.insert(0, loosening::of_unread_base(rules));
        }
        loosens.extend(loosening::of_other_files(base));
    }
    let kept: BTreeSet<_> = compiled
        .tools
        .iter()
        .map(|tool| tool.query().name())
        .collect();
    let removed: Vec<_> = before
        .tools
        .iter()
        .filter(|(name, _)| !kept.contains(name.as_str()))
        .collect();
    if before.rules.is_some() {
        let changed: Vec<_> = changed.iter().map(|(tool, _)| *tool).collect();
        loosens.extend(roles::widenings(&changed, &before.tools, &kept));
    }

    let against = base.map_or(
        "No base was given, so everything counts as new".to_owned(),
        |base| format!("Compared with {}", code(&&base.commit[..12])),
    );
    let added = changed
        .iter()
        .filter(|(_, change)| *change == "added")
        .count();
    let upgrade = (before.rules.as_ref()).and_then(|before| exactness::of_upgrade(before, rules));
    let mut parts = vec![
        format!(
            "# tallygate review\n\n{against}: {} added, {} changed, {} removed.\n{}",
            count(added, "tool"),
            changed.len() - added,
            removed.len(),
            upgrade.unwrap_or_default()
        ),
        match loosens.is_empty() {
            true => "## What loosens\n\nNothing.\n".to_owned(),
            false => format!(
                "## What loosens\n\n{}",
                loosens
                    .iter()
                    .map(|line| format!("- {line}\n"))
                    .collect::<String>()
            ),
        },
    ];
    if !changed.is_empty() || !removed.is_empty() {
        parts.push("## Tools\n".to_owned());
    }
    parts.extend(diagram(changed.iter().map(|(tool, _)| *tool), rules));
    let zone = TimeZone::get(&rules.time_zone)?;
    parts.extend(
        changed
            .iter()
            .map(|(tool, change)| tool::section(tool, change, &compiled.tools, rules, &zone)),
    );
    for (name, query) in removed {
        let file = query.as_ref().map(|query| {
            format!(
                "\nIts file was:\n\n{}",
                block("sql", query.text().trim_end())
            )
        });
        parts.push(format!(
            "### {}: removed\n{}",
            code(name),
            file.unwrap_or_default()
        ));
    }
    Ok(parts.join("\n"))
}

/// Tables flowing to tools. A private table is a cylinder.
fn diagram<'t>(tools: impl Iterator<Item = &'t CheckedTool>, rules: &Rules) -> Option<String> {
    let (mut lines, mut tables) = (Vec::new(), BTreeMap::new());
    for (index, tool) in tools
        .filter(|tool| !tool.spec().reads.is_empty())
        .take(TOOLS_DRAWN)
        .enumerate()
    {
        lines.push(format!("  tool{index}([{}])", label(&tool.spec().name)));
        for (table, _) in &tool.spec().reads {
            let next = tables.len();
            let node = *tables.entry(table).or_insert(next);
            if node == next {
                lines.push(match rules.tables[table].privacy {
                    Privacy::Public => {
                        format!("  table{node}[{}]", label(&format!("{table}, public")))
                    }
                    _ => format!("  table{node}[({})]", label(&format!("{table}, private"))),
                });
            }
            lines.push(format!("  table{node} --> tool{index}"));
        }
    }
    (!lines.is_empty()).then(|| block("mermaid", &format!("flowchart LR\n{}", lines.join("\n"))))
}
