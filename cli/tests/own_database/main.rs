//! `init` and `prepare` on a team's own database, and the command line's manners.

mod deny;
mod drift;
mod not_null;
mod oddities;
#[path = "../project/mod.rs"]
mod project;

use std::sync::LazyLock;

use project::{Project, fails, passes};
use tallygate_cli::throwaway::{Database, Server};

const POLICY: &str = "queries/policy.toml";

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start().unwrap());

async fn shop() -> (Project, Database) {
    initialized(include_str!("shop.sql")).await
}

/// A database that `schema` makes, and the project that `init` writes for it.
async fn initialized(schema: &str) -> (Project, Database) {
    let database = SERVER.database().await.unwrap();
    database.run("schema", schema).await.unwrap();
    let project = Project::library();
    std::fs::remove_dir_all(project.path("")).unwrap();
    std::fs::create_dir(project.path("")).unwrap();
    let init = ["init", ".", "--database-url"];
    fails(
        project.tallygate(&init).arg(project.wrong_url()),
        "cannot connect",
    );
    passes(project.tallygate(&init).arg(database.url()));
    (project, database)
}

#[tokio::test]
async fn every_suggested_block_works_and_then_needs_no_real_database() {
    let (project, database) = shop().await;
    passes(&mut project.tallygate(&["check"]));
    assert!(!project.read("queries/schema.lock").contains("[tables"));
    let policy = project.read(POLICY);
    for line in [
        "# [tables.customers]\n# entity = \"id\"\n# dimensions = [\"tier\", \"joined\"]\n# hidden = [\"email\", \"password_hash\"]",
        "# [tables.orders]\n# entity = \"placed_by\"",
        "# entity = \"sale -> orders(id)\"",
    ] {
        assert!(policy.contains(line), "{policy}");
    }

    project.replace(POLICY, "\n# ", "\n");
    let query = "-- Q.\n-- @allow function calc.twice: arithmetic\n\
                 SELECT calc.twice(2) AS four, count(*) AS n FROM open_orders";
    project.write("queries/open.sql", query);
    let prepare = ["prepare", "--database-url", database.url()];
    fails(&mut project.tallygate(&prepare), "error[undecided]");
    let blocks = policy.matches("\n# entity = ").count();
    for choice in [
        "true    # psql's figures, but",
        "false   # subtracting gives",
    ] {
        let offered = format!("\n# # exact = {choice}");
        assert_eq!(policy.matches(&offered).count(), blocks, "{policy}");
    }
    project.replace(POLICY, "\n# exact = true", "\nexact = true");
    let said = passes(&mut project.tallygate(&prepare)).stderr;
    assert!(!said.contains("warning: "), "{said}");
    passes(&mut project.tallygate(&["prepare", "--check"]));
    passes(project.tallygate(&prepare).arg("--check"));
    let written = project.read("schema.sql") + &policy;
    for text in ["hunter2", "OWNER", "GRANT"] {
        assert!(!written.contains(text), "{written}");
    }
}

#[tokio::test]
async fn schema_sql_holds_only_what_is_needed_and_loses_no_edit() {
    let (project, database) = shop().await;
    project.write(
        POLICY,
        "[tables.open_orders]\nentity = \"placed_by\"\nexact = true",
    );
    project.write("seed.sql", "INSERT INTO customers DEFAULT VALUES;");
    let edited = project.read("schema.sql") + "-- mine\n";
    project.write("schema.sql", &edited);
    let prepare = ["prepare", "--database-url", database.url()];
    let said = passes(&mut project.tallygate(&prepare)).stderr;
    assert!(
        said.contains("schema.old-1.sql") && said.contains("seed.sql must fit"),
        "{said}"
    );
    assert_eq!(project.read("schema.old-1.sql"), edited);
    let schema = project.read("schema.sql");
    assert!(
        schema.contains("TABLE public.orders") && !schema.contains("customers"),
        "{schema}"
    );
    passes(&mut project.tallygate(&["prepare", "--check"]));

    database
        .run("test", "ALTER TABLE orders ADD note text")
        .await
        .unwrap();
    fails(
        project.tallygate(&prepare).arg("--check"),
        "outdated schema.sql",
    );
    assert_eq!(project.read("schema.sql"), schema);
}

#[test]
fn the_command_line_completes_suggests_and_heeds_no_color() {
    let project = Project::library();
    let script = passes(&mut project.tallygate(&["completions", "bash"])).stdout;
    assert!(script.contains("--database-url"));
    fails(&mut project.tallygate(&["prepar"]), "'prepare'");
    let mut check = project.tallygate(&["check"]);
    check.env("CLICOLOR_FORCE", "1");
    assert!(!fails(&mut check, "error").stderr.contains('\x1b'));
    fails(check.env_remove("NO_COLOR"), "\x1b[");
}
