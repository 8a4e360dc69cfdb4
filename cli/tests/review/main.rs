//! `tallygate review`, on a project in git.

mod exactness;
#[path = "../project/mod.rs"]
mod project;

use std::fs;
use std::sync::LazyLock;

use project::{Project, fails, passes};
use pulldown_cmark::{Event, Options, Parser, Tag};
use tallygate_cli::throwaway::{Database, Server};

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start().unwrap());

const POLICY: &str = "queries/policy.toml";

const TABLES: &str = "
    CREATE TABLE library.members (id int PRIMARY KEY, card text, email text, town text, joined date, visit int);
    CREATE TABLE library.guides (id int PRIMARY KEY, email text, phone text);
    CREATE TABLE library.rooms (id int PRIMARY KEY, code text);
    CREATE VIEW library.open_rooms AS SELECT id FROM library.rooms;";

const RULES: &str = r#"
[tables.members]
entity = "id"
exact = true
dimensions = ["month(joined)"]
hidden = ["card"]

[tables.guides]
public = true
mask = { email = "domain", phone = "redact" }

[tables.open_rooms]
public = true
"#;

struct Reviewed(Project, Database);

impl Reviewed {
    /// The library, with more tables, prepared and committed.
    async fn new() -> Self {
        let (project, database) = (Project::library(), SERVER.database().await.unwrap());
        database.load_project(&project.path("")).await.unwrap();
        database.run("tables", TABLES).await.unwrap();
        project.write(POLICY, &(project.read(POLICY) + RULES));
        let this = Self(project, database);
        this.prepare();
        this.commit();
        this
    }

    fn commit(&self) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        for step in [
            &["init"][..],
            &["add", "."],
            &[&identity[..], &["commit", "--no-gpg-sign", "-m", "Base"]].concat(),
        ] {
            passes(&mut self.0.command("git", step));
        }
    }

    fn prepare(&self) {
        passes(
            &mut self
                .0
                .tallygate(&["prepare", "--database-url", self.1.url()]),
        );
    }

    /// The report without its first lines, which name the commit. The change is then undone.
    fn report(&self) -> String {
        self.prepare();
        let report = passes(&mut self.0.tallygate(&["review", "--base", "HEAD"])).stdout;
        passes(&mut self.0.command("git", &["reset", "--hard"]));
        passes(&mut self.0.command("git", &["clean", "--force"]));
        report[report.find("## What loosens").unwrap()..].to_owned()
    }

    fn loosenings(&self) -> String {
        self.report()
            .split("\n## Tools")
            .next()
            .unwrap()
            .trim_start_matches("## What loosens")
            .trim()
            .to_owned()
    }
}

fn snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => ".", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

#[tokio::test]
async fn each_kind_of_loosening_is_named_and_no_tightening_is() {
    let reviewed = Reviewed::new().await;
    let mut told = String::new();
    for (file, old, new) in [
        (POLICY, "search_path", "min_group_size = 3\nsearch_path"),
        (
            POLICY,
            "search_path",
            "time_zone = \"Africa/Cairo\"\nsearch_path",
        ),
        (
            POLICY,
            "[tables.guides]",
            "[allow]\ndifferencing = \"trusted callers\"\n[tables.guides]",
        ),
        (
            "queries/fines.sql",
            "SELECT",
            "-- @allow row_values: fines are fixed\nSELECT",
        ),
        (
            "queries/fines.sql",
            "SELECT",
            "-- @allow small_groups: a branch's fines are no secret\nSELECT",
        ),
        (
            POLICY,
            "[tables.guides]",
            "[tables.staff]\nentity = \"id\"\nexact = [\"grade\"]\nbounds = { id = [1, 9] }\nrows_per_entity = 2\n[tables.guides]",
        ),
        (
            POLICY,
            "[tables.guides]",
            "[tables.\"ro*\"]\npublic = true\nhidden = [\"code\"]\n[tables.guides]",
        ),
        (POLICY, "entity = \"id\"\nexact = true", "public = true"),
        (POLICY, "entity = \"member_id\"", "entity = \"id\""),
        (POLICY, "hidden = [\"card\"]", ""),
        (POLICY, "email = \"domain\", ", ""),
        (POLICY, "\"redact\"", "\"partial\""),
        (POLICY, "\"month(joined)\"", "\"month(joined)\", \"town\""),
        (POLICY, "month(joined)", "week(joined)"),
        (POLICY, "month(joined)", "joined"),
        (POLICY, "hidden =", "keys = [\"visit\"]\nhidden ="),
        ("build.rs", "fn main", "\nfn main"),
        (POLICY, "search_path", "min_group_size = 6\nsearch_path"),
        (POLICY, "month(joined)", "year(joined)"),
        (POLICY, "\"domain\"", "\"redact\""),
    ] {
        reviewed.0.replace(file, old, new);
        told += &format!("{old:?} -> {new:?}\n{}\n\n", reviewed.loosenings());
    }
    let change = "CREATE OR REPLACE VIEW library.open_rooms AS SELECT id, code FROM library.rooms";
    reviewed.1.run("change", change).await.unwrap();
    snapshot(
        "loosenings",
        &format!("{told}{change}\n{}", reviewed.loosenings()),
    );
}

#[tokio::test]
async fn each_tool_that_changes_is_shown_whatever_changed_it() {
    let reviewed = Reviewed::new().await;
    reviewed
        .0
        .replace(POLICY, "search_path", "min_group_size = 6\nsearch_path");
    fs::remove_file(reviewed.0.path("queries/list_tables.sql")).unwrap();
    reviewed.0.write(
        "queries/towns.sql",
        "-- Fines by town.\n-- @param since date: Joined on or after.\n-- @column fines: In euros.\n\
         SELECT m.town, count(*) AS loans, sum(l.fine) AS fines FROM members m JOIN loans l ON l.member_id = m.id\n\
         WHERE m.joined >= :since GROUP BY 1",
    );
    let report = reviewed.report();
    // The statements are the compiler's to test.
    let parts: Vec<_> = (report.split("</summary>\n\n```sql\n"))
        .map(|part| part.rsplit("```\n\n</details>").next().unwrap())
        .collect();
    assert_eq!(parts.len(), 3);
    snapshot("tools", &parts.join("</summary>…</details>"));
}

#[tokio::test]
async fn an_authors_text_cannot_hide_or_forge_a_part() {
    let reviewed = Reviewed::new().await;
    let structure = |words: &str| {
        let name = words.replace('"', "\"\"");
        reviewed.0.write("queries/odd.sql", &format!(
            "-- Text {words}\n--\n-- {words}\n-- @param p text default '{words}': {words}\n-- @allow row_values: {words}\n\
             SELECT sum(fine) AS \"{name}\", :p || '\n{words}\n' AS p FROM loans"
        ));
        let report = reviewed.report();
        let parts = Parser::new_ext(
            &report,
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
        )
        .filter_map(|event| match event {
            Event::Start(Tag::CodeBlock(_)) => Some("code".to_owned()),
            Event::Start(tag) => Some(format!("{tag:?}")),
            Event::Html(html) | Event::InlineHtml(html) => Some(html.to_string()),
            _ => None,
        });
        parts.collect::<Vec<_>>()
    };
    let plain = structure("plain");
    for words in [
        "<!-- x",
        "</details><details> x",
        "``` x ````",
        "## What loosens",
        "` x [a](b) ![c](d) **e** ~~f~~",
        "| x |",
    ] {
        assert_eq!(structure(words), plain, "{words}");
    }
}

#[tokio::test]
async fn it_describes_nothing_but_what_builds() {
    let Reviewed(project, _) = &Reviewed::new().await;
    let review = || project.tallygate(&["review", "--base", "HEAD"]);
    assert!(
        passes(&mut review())
            .stdout
            .contains("0 tools added, 0 changed, 0 removed")
    );
    fails(
        &mut project.tallygate(&["review", "--base", "nowhere"]),
        "cannot compare with nowhere",
    );
    project.replace("queries/fines.sql", "sum(l.fine)", "avg(l.fine)");
    fails(&mut review(), "tallygate prepare");
    fs::remove_file(project.path("queries/fines.sql")).unwrap();
    fails(&mut review(), "holds what the files no longer do");
}

#[tokio::test]
async fn what_the_policy_does_not_show_is_named_too() {
    let reviewed = Reviewed::new().await;
    let Reviewed(project, database) = &reviewed;
    let names = |title: &str| {
        let told = reviewed.loosenings();
        assert!(told.contains(title), "{told}");
    };
    let label = async |body: &str| {
        let sql = format!(
            "CREATE OR REPLACE FUNCTION library.label() RETURNS text LANGUAGE sql AS $$ {body} $$;
             CREATE OR REPLACE VIEW library.open_rooms AS SELECT id, library.label() FROM library.rooms"
        );
        database.run("test", &sql).await.unwrap();
    };
    label("SELECT 'a'").await;
    let top = "-- Top.\n-- @allow row_values: fines are fixed\nSELECT max(fine) FROM loans";
    project.write("queries/top.sql", top);
    reviewed.prepare();
    reviewed.commit();
    assert_eq!(reviewed.loosenings(), "Nothing.");

    project.replace("queries/top.sql", "max(fine)", "max(member_id)");
    names("Changed under a waiver");
    project.write("rust-toolchain.toml", "");
    names("The build changes:** `rust-toolchain.toml`");
    label("SELECT min(card) FROM library.members").await;
    names("A function may change");

    let policy = project.read(POLICY);
    for broken in [
        "unknown = 1\n".to_owned() + &policy,
        policy.clone() + "[tables.gone]\npublic = true\n",
    ] {
        project.write(POLICY, &broken);
        reviewed.commit();
        project.write(POLICY, &policy);
        names("The base's policy cannot be read");
    }
}

#[tokio::test]
async fn wider_roles_loosen_and_narrower_ones_do_not() {
    const FILE: &str = "queries/fines.sql";
    let reviewed = Reviewed::new().await;
    let project = &reviewed.0;
    project.replace(FILE, "SELECT", "-- @roles desk, staff\nSELECT");
    assert!(reviewed.report().contains("Nothing.\n"));
    project.replace(FILE, "SELECT", "-- @roles desk, staff\nSELECT");
    reviewed.commit();
    for (new, loosens) in [
        ("@roles staff", false),
        ("@roles staff, desk, guest", true),
        ("@roles Staff", true),
        ("", true),
    ] {
        project.replace(FILE, "@roles desk, staff", new);
        let report = reviewed.report();
        assert_eq!(report.contains("**Wider roles:**"), loosens, "{report}");
        assert!(report.contains("`fines`: changed"), "{report}");
        assert_eq!(
            report.contains("It is open to every caller."),
            new.is_empty()
        );
    }
    project.write("queries/other.sql", "-- Rooms.\nSELECT id FROM open_rooms");
    assert_eq!(reviewed.loosenings(), "Nothing.");
    let open = project.read(FILE).replace("@roles desk, staff", "");
    for (file, is_moved) in [("renamed", true), ("copied", false), ("list_tables", true)] {
        if is_moved {
            fs::remove_file(project.path(FILE)).unwrap();
        }
        project.write(&format!("queries/{file}.sql"), &open);
        let told = reviewed.loosenings();
        assert!(
            told.contains(&format!("another tool:** `{file}`")),
            "{told}"
        );
    }

    project.replace(FILE, "SELECT", "SELECT nonsense,");
    reviewed.commit();
    fs::remove_file(project.path(FILE)).unwrap();
    project.write("queries/renamed.sql", &open);
    assert!(reviewed.loosenings().contains("Roles not compared"));
}
