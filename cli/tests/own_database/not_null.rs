//! A column is locked as `not_null` only if reading it cannot give NULL.

use tallygate::db::drift::Checked;
use tallygate_compiler::Project as Files;

use crate::project::passes;
use crate::{POLICY, initialized};

const TABLES: &str = "
    CREATE EXTENSION file_fdw;
    CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
    CREATE TABLE rooms (floor int NOT NULL)";

const FOREIGN_CHILD: &str =
    "CREATE FOREIGN TABLE annex () INHERITS (rooms) SERVER files OPTIONS (program 'exit')";

/// Each leaves `attnotnull` set on `rooms.floor`, and lets a NULL be read there.
const BEFORE_18: [&str; 2] = [
    FOREIGN_CHILD,
    "CREATE TABLE wing () INHERITS (rooms); CREATE TABLE attic () INHERITS (wing);
     ALTER TABLE attic ALTER floor DROP NOT NULL",
];
const SINCE_18: [&str; 3] = [
    FOREIGN_CHILD,
    "ALTER TABLE rooms ALTER floor DROP NOT NULL; INSERT INTO rooms VALUES (NULL);
     ALTER TABLE rooms ADD NOT NULL floor NOT VALID",
    "ALTER TABLE rooms ALTER floor DROP NOT NULL; ALTER TABLE rooms ADD NOT NULL floor NO INHERIT;
     CREATE TABLE wing () INHERITS (rooms)",
];

#[tokio::test]
async fn a_constraint_that_spares_some_rows_is_drift_and_is_not_locked() {
    let database = crate::SERVER.database().await.unwrap();
    let version = sqlx::query_scalar("SELECT current_setting('server_version_num')::int");
    let version: i32 = (version.fetch_one(&mut database.connect().await.unwrap()))
        .await
        .unwrap();
    let changes: &[_] = if version < 180_000 {
        &BEFORE_18
    } else {
        &SINCE_18
    };
    for change in changes {
        let (project, database) = initialized(TABLES).await;
        project.write(POLICY, "[tables.rooms]\npublic = true");
        project.write("queries/floors.sql", "-- Floors.\nSELECT floor FROM rooms");
        let prepared = || {
            passes(&mut project.tallygate(&["prepare", "--database-url", database.url()]));
            Files::read(&project.path("")).unwrap().compile().unwrap()
        };
        let before = prepared();
        let rooms = &before.schema.tables[0];
        assert!(rooms.columns[0].not_null);

        database.run("change", change).await.unwrap();
        let connection = &mut database.connect().await.unwrap();
        let tool = before.tools[0].query();
        let checked = Checked {
            tool: tool.untyped_spec(),
            assumptions: tool.assumptions(),
            schema: &before.schema,
            session: &before.session,
        };
        assert_eq!(
            checked
                .obstacle_on(connection)
                .await
                .unwrap()
                .unwrap()
                .to_string(),
            "public.rooms: the column floor may now be NULL",
            "{change}"
        );
        assert!(!prepared().schema.tables[0].columns[0].not_null, "{change}");
        passes(&mut project.tallygate(&["prepare", "--check"]));
    }
}
