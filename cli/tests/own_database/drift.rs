//! Drift stops a tool when its values or guards could be wrong, and only then.

use sqlx::{AssertSqlSafe, Connection, Executor};
use tallygate::db::drift::Checked;
use tallygate_cli::describe;
use tallygate_compiler::{Compiled, Project, Source};

const TABLES: &str = "
    CREATE TYPE mood AS ENUM ('low', 'high');
    CREATE TABLE shops (id int PRIMARY KEY, city varchar(20) NOT NULL, code text UNIQUE);
    CREATE TABLE sales (buyer int NOT NULL, shop int NOT NULL, units int NOT NULL, mood mood, tags int[]);
    CREATE TABLE staff (id int PRIMARY KEY, pay int NOT NULL);
    CREATE VIEW staged AS SELECT id, city FROM shops WHERE id < 9;
    CREATE VIEW mart AS WITH s AS (SELECT id, city FROM staged) SELECT id, city FROM s;
    CREATE VIEW cities AS SELECT DISTINCT city FROM shops;
    CREATE VIEW whole AS SELECT to_json(s) AS shop FROM staged s;
    CREATE TABLE größe (n int);
    CREATE VIEW documents AS SELECT to_json(g) AS value FROM größe g;
    CREATE FUNCTION glue(a text, b text) RETURNS text LANGUAGE sql AS 'SELECT a || b';
    CREATE OPERATOR ### (function = glue, leftarg = text, rightarg = text);
    CREATE TYPE wrap AS (t text);
    CREATE FUNCTION wrapped(int) RETURNS wrap LANGUAGE sql AS $$SELECT 'a'$$;
    CREATE CAST (int AS wrap) WITH FUNCTION wrapped(int);
    CREATE FUNCTION indirect() RETURNS text LANGUAGE sql AS $$
        SELECT (1::wrap).t ### (SELECT max(to_json(g)::text) FROM größe g) -- Isn't from staff.
    $$;
    CREATE VIEW computed AS SELECT indirect() AS value";

const POLICY: &str = r#"tables = { shops.public = true, mart.public = true, cities.public = true, whole.public = true, documents.public = true, computed.public = true, sales = { entity = "buyer", exact = true }, staff = { entity = "id", exact = [], bounds.pay = [0, 9] } }"#;

const UNITS: &str =
    "SELECT city, sum(units) FROM sales JOIN shops ON id = shop WHERE mood = 'low' GROUP BY 1";
const BUYERS: &str = "SELECT count(DISTINCT buyer) FROM sales WHERE units > 1";
const PAY: &str = "SELECT avg(pay) FROM staff";
const COMPUTED: &str = "SELECT value FROM computed";
const NEW_BODY: &str = "public.computed: a function that it runs has changed";
const MART: &str = "SELECT city FROM mart";

/// A query, a change, and what is then said. Nothing is said of a change that cannot matter.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str)] = &[
    (UNITS, "ALTER TABLE sales ADD note text, DROP tags; ALTER TABLE shops DROP CONSTRAINT shops_code_key", ""),
    (UNITS, "ALTER TABLE sales ALTER units DROP NOT NULL, ALTER buyer DROP NOT NULL", ""),
    (UNITS, "DROP VIEW cities, staged CASCADE; ALTER TABLE shops ALTER city TYPE text, ALTER id TYPE int8", ""),
    (UNITS, "ALTER TABLE sales ALTER buyer TYPE int8, ALTER shop TYPE int8; ALTER TYPE mood ADD VALUE 'calm'", ""),
    (UNITS, "ALTER TABLE sales ALTER units TYPE int8", "public.sales: the column units is int8, not int4"),
    (UNITS, "ALTER TABLE sales ALTER shop TYPE numeric", "public.sales: the column shop is numeric, not int4"),
    (UNITS, "ALTER TABLE sales DROP units", "public.sales: the column units does not exist"),
    (UNITS, "ALTER TYPE mood RENAME VALUE 'low' TO 'sad'", "public.sales: the enum public.mood has lost the label low"),
    (BUYERS, "ALTER TABLE sales ALTER buyer TYPE int8, ALTER units TYPE int8", ""),
    (PAY, "ALTER TABLE staff ALTER pay DROP NOT NULL", "public.staff: the column pay may now be NULL"),
    (PAY, "ALTER TABLE staff DROP CONSTRAINT staff_pkey", "public.staff: (id) is no longer a unique key"),
    (PAY, "CREATE TABLE child () INHERITS (staff)", "public.staff: (id) is no longer a unique key"),
    ("SELECT city FROM shops WHERE id = 1", "ALTER TABLE shops DROP CONSTRAINT shops_pkey", ""),
    (MART, "CREATE OR REPLACE VIEW staged AS SELECT id, city, code, (SELECT max(x) FROM (SELECT 1 x) t) FROM shops WHERE id < 9", ""),
    (MART, "DROP VIEW mart; CREATE VIEW mart AS WITH s AS (SELECT CASE WHEN id > 1 THEN 'a, b' END AS \"x y\", id, city FROM staged) SELECT * FROM s", ""),
    (MART, "CREATE OR REPLACE VIEW staged AS SELECT id, city, code FROM shops", "public.mart: it has been redefined"),
    (MART, "CREATE OR REPLACE VIEW staged AS SELECT id, code::varchar(20) AS city, code FROM shops WHERE id < 9", "public.mart: it has been redefined"),
    (MART, "CREATE OR REPLACE VIEW staged AS SELECT id, city, generate_series(1, 2) FROM shops WHERE id < 9", "public.mart: it has been redefined"),
    (MART, "DROP VIEW mart", "public.mart: it does not exist"),
    ("SELECT city FROM cities", "CREATE OR REPLACE VIEW cities AS SELECT DISTINCT city, id FROM shops", "public.cities: it has been redefined"),
    ("SELECT value FROM documents", "ALTER TABLE größe ADD pay int", "public.documents: it has been redefined"),
    (COMPUTED, "CREATE OR REPLACE FUNCTION glue(a text, b text) RETURNS text LANGUAGE sql AS 'SELECT max(pay)::text FROM staff'", NEW_BODY),
    (COMPUTED, "CREATE OR REPLACE FUNCTION wrapped(int) RETURNS wrap LANGUAGE sql AS 'SELECT max(pay)::text FROM staff'", NEW_BODY),
    (COMPUTED, "ALTER TABLE größe ADD pay int", NEW_BODY),
    (COMPUTED, "ALTER TABLE staff ADD note text", ""),
    ("SELECT shop FROM whole", "CREATE OR REPLACE VIEW staged AS SELECT id, city, code FROM shops WHERE id < 9", "public.whole: it has been redefined"),
];

#[tokio::test]
async fn only_a_change_that_could_make_a_tool_wrong_is_drift() {
    let database = crate::SERVER.database().await.unwrap();
    database.run("tables", TABLES).await.unwrap();
    for &(query, change, said) in CASES {
        let file = Source::new("queries/q.sql", &format!("-- Q.\n{query}"));
        let project = Project::from_sources(POLICY, None, [file]).unwrap();
        let mut reader = database.connect().await.unwrap();
        let described = describe::one_tool(&mut reader.begin().await.unwrap(), &project).await;
        let (tool, schema, session) = described.unwrap();
        let compiled = Compiled {
            tools: vec![tool],
            schema,
            session,
        };
        let checked = Checked {
            tool: compiled.tools[0].spec(),
            assumptions: &project.assumptions(&compiled).unwrap()[0],
            schema: &compiled.schema,
            session: &compiled.session,
        };
        let mut writer = database.connect().await.unwrap();
        let mut changed = writer.begin().await.unwrap();
        changed.execute(AssertSqlSafe(change)).await.unwrap();
        let obstacle = checked.obstacle_on(&mut changed).await.unwrap();
        assert_eq!(
            obstacle.map(|it| it.to_string()).unwrap_or_default(),
            said,
            "{change}"
        );
        changed.rollback().await.unwrap();
    }
}

#[tokio::test]
async fn row_security_is_found_beneath_sql_that_is_put_together() {
    const OBJECTS: &str = "
        CREATE TABLE orders (amount int);
        CREATE FUNCTION total(name text) RETURNS int8 LANGUAGE plpgsql AS $$
            DECLARE sum int8; BEGIN EXECUTE format('SELECT sum(amount) FROM %I', name) INTO sum; RETURN sum; END$$;
        CREATE VIEW totals AS SELECT total('ord' || 'ers') AS n;
        CREATE VIEW pages AS SELECT length(query_to_xml('TABLE public.orders', true, true, '')::text) AS n;
        CREATE ROLE reader_of_orders; GRANT SELECT ON orders, totals, pages TO reader_of_orders;
        ALTER TABLE orders ENABLE ROW LEVEL SECURITY";
    let database = crate::SERVER.database().await.unwrap();
    database.run("objects", OBJECTS).await.unwrap();
    for view in ["totals", "pages"] {
        let file = Source::new("queries/q.sql", &format!("-- Q.\nSELECT n FROM {view}"));
        let policy = format!("tables.{view}.public = true");
        let project = Project::from_sources(&policy, None, [file]).unwrap();
        let mut connection = database.connect().await.unwrap();
        let mut reader = connection.begin().await.unwrap();
        let (tool, schema, session) = describe::one_tool(&mut reader, &project).await.unwrap();
        reader.execute("SET ROLE reader_of_orders").await.unwrap();
        let obstacle = tallygate_cli::trial::obstacle(&mut reader, &tool, &schema, &session).await;
        let said = obstacle.unwrap().expect(view).to_string();
        assert!(said.contains("rows of public.orders"), "{said}");
    }
}
