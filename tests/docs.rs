//! The examples in the docs do what the docs say, on the demo's tables.

use std::fs;
use std::path::Path;

use tallygate_cli::describe;
use tallygate_cli::target::Target;
use tallygate_cli::trial;
use tallygate_compiler::{Code, Project, Source};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Example {
    page: String,
    /// The heading above it.
    section: String,
    /// What follows the backticks.
    info: String,
    text: String,
}

fn read(page: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(page))
        .unwrap()
        .replace("\r\n", "\n")
}

fn examples(page: &str) -> Vec<Example> {
    let text = read(page);
    let parts: Vec<_> = text.split("```").collect();
    let mut section = "";
    let mut found = Vec::new();
    for pair in parts.chunks_exact(2) {
        section = pair[0]
            .lines()
            .filter_map(|line| line.strip_prefix("## "))
            .next_back()
            .unwrap_or(section);
        let (info, text) = pair[1].split_once('\n').unwrap();
        found.push(Example {
            page: page.to_owned(),
            section: section.to_owned(),
            info: info.to_owned(),
            text: text.to_owned(),
        });
    }
    found
}

fn project(example: &Example) -> Project {
    let source = Source::new(
        "queries/example.sql",
        &format!("-- An example.\n{}", example.text),
    );
    Project::read(ROOT.as_ref()).unwrap().with_sources([source])
}

#[test]
fn every_code_has_an_entry_whose_example_is_refused_with_it() {
    let page = read("docs/diagnostics.md");
    let headings: Vec<_> = page
        .lines()
        .filter_map(|line| line.strip_prefix("## "))
        .collect();
    assert_eq!(
        headings,
        Code::ALL.iter().map(|code| code.name()).collect::<Vec<_>>()
    );

    let refused: Vec<_> = examples("docs/diagnostics.md")
        .into_iter()
        .filter(|example| example.info == "sql refused")
        .collect();
    assert!(!refused.is_empty());
    for example in refused {
        let project = project(&example);
        let report = project.check(project.lock().unwrap().schema());
        let codes: Vec<_> = report
            .diagnostics
            .iter()
            .map(|diagnostic| diagnostic.code.name())
            .collect();
        assert_eq!(codes, [example.section], "{}", example.text);
    }
}

#[test]
fn the_guide_gives_the_checkers_verdicts() {
    let mut verdicts = 0;
    for example in examples("docs/guide.md") {
        let Some(verdict) = example.info.strip_prefix("sql ") else {
            continue;
        };
        let project = project(&example);
        let report = project.check(project.lock().unwrap().schema());
        let found = report
            .diagnostics
            .iter()
            .next()
            .map_or("accepted".to_owned(), |refusal| {
                format!("refused {}", refusal.code.name())
            });
        assert_eq!(found, verdict, "{}", example.text);
        verdicts += 1;
    }
    assert!(verdicts > 0);
}

#[test]
fn the_policy_in_its_reference_is_valid() {
    let policy = examples("docs/policy.md").remove(0);
    let project =
        Project::from_sources(&policy.text, Some(&read("queries/schema.lock")), []).unwrap();
    assert_eq!(project.compile_uncached().unwrap().schema.tables.len(), 4);
}

#[tokio::test]
async fn every_other_query_runs_and_the_cookbooks_return_figures() {
    let mut target = Target::open(ROOT.as_ref(), None).await.unwrap();
    let connection = &mut target.connection;
    for page in [
        "README.md",
        "docs/charts.md",
        "docs/cookbook.md",
        "docs/diagnostics.md",
        "docs/queries.md",
    ] {
        let queries: Vec<_> = examples(page)
            .into_iter()
            .filter(|example| example.info == "sql")
            .collect();
        assert!(!queries.is_empty(), "{page}");
        for example in queries {
            let place = format!("{}: {}", example.page, example.section);
            let described = describe::one_tool(connection, &project(&example)).await;
            let (tool, _, session) = described.unwrap_or_else(|error| panic!("{place}\n{error}"));
            assert!(
                page == "docs/diagnostics.md" || !tool.sample_calls().is_empty(),
                "{place}"
            );
            for json in tool.sample_calls() {
                let arguments = trial::arguments(&tool, &session, json).unwrap();
                let result = trial::run(connection, &tool, &arguments)
                    .await
                    .unwrap()
                    .expect(&place);
                assert!(result.rows > 0, "{place}");
                assert_eq!(trial::blanks(&result).unwrap().0, 0, "{place}");
            }
        }
    }
}
