//! Databases with functions beneath their views, row-level security, and settings of their own.

use serde_json::{Value, json};
use tallygate_cli::grants;
use tallygate_compiler::Project;

use crate::rig::{self, Gateway, Site, failure, rows};
use crate::site;

fn offer(gateway: &mut Gateway) -> Value {
    gateway.call("offer", json!({}))
}

/// Applies `tallygate grants` for a new role, and gives that role's URL.
fn granted(site: &Site, role: &str) -> String {
    let project = Project::read(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap();
    site.change(&grants::sql(&project.compile().unwrap(), role));
    site.change(&format!("ALTER ROLE {role} PASSWORD 'pw'"));
    format!("{}&user={role}&password=pw", site.url)
}

fn alter_database(site: &Site, setting: &str) {
    site.change(&format!(
        "DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET {setting}', current_database()); END$$"
    ));
}

/// The statement that `doctor` gives for its first failure, which must have these words.
fn doctors_fix(url: &str, words: &str) -> String {
    let (passed, report) = rig::doctor(url);
    let (_, failure) = report.split_once("FAILED").expect(&report);
    assert!(
        !passed && failure.lines().next().unwrap().contains(words),
        "{report}"
    );
    let (_, fix) = failure.split_once("fix: ").unwrap();
    fix.split_once(';').unwrap().0.to_owned()
}

#[test]
fn a_body_beneath_a_view_means_what_it_does_in_psql() {
    let site = site();
    let in_psql = || {
        let text = Site::ask(
            &site.url,
            "SELECT json_agg(offers)::text FROM public.offers",
        );
        serde_json::from_str::<Value>(&text).unwrap()
    };
    assert_eq!(in_psql(), json!([{"gold": 75, "percent": 10}]));
    assert_eq!(rows(&offer(&mut site.gateway())), in_psql());

    // The database's own search path counts, though the policy does not know it.
    site.change(
        "CREATE SCHEMA promotion; CREATE TABLE promotion.discounts AS SELECT 20 AS percent",
    );
    alter_database(&site, "search_path = promotion, public");
    assert_eq!(in_psql(), json!([{"gold": 75, "percent": 20}]));
    assert_eq!(rows(&offer(&mut site.gateway())), in_psql());
}

#[test]
fn operators_that_the_role_may_not_use_are_not_passed_over() {
    let site = site();
    site.change("CREATE SCHEMA extra; CREATE EXTENSION hstore SCHEMA extra");
    alter_database(&site, "search_path = public, extra");
    let url = granted(&site, "user_of_extra");
    assert!(
        rig::doctor(&url)
            .1
            .contains("names public.discounts, which user_of_extra may not read")
    );
    site.change("GRANT SELECT (percent) ON discounts TO user_of_extra");
    let mut gateway = Gateway::start(&url, &[]);
    rows(&offer(&mut gateway));

    site.change("REVOKE USAGE ON SCHEMA extra FROM user_of_extra");
    failure(&offer(&mut gateway), "gateway doctor");
    gateway.assert_works();
    site.change(&doctors_fix(&url, "may not use the schema extra"));
    rows(&offer(&mut gateway));
}

#[test]
fn the_databases_own_functions_and_operators_capture_nothing() {
    let site = site();
    let mut gateway = site.gateway();
    let east = |gateway: &mut Gateway| gateway.call("counted_stores", json!({"region": "east"}));
    site.change(
        "CREATE FUNCTION always(text, varchar) RETURNS boolean LANGUAGE sql AS 'SELECT true';
         CREATE FUNCTION always(text, text) RETURNS boolean LANGUAGE sql AS 'SELECT true';
         CREATE FUNCTION quote_ident(text) RETURNS text LANGUAGE sql AS $$SELECT 'captured'$$;
         CREATE OPERATOR = (function = always, leftarg = text, rightarg = text);
         CREATE SCHEMA aside; CREATE OPERATOR aside.= (function = always, leftarg = text, rightarg = varchar)",
    );
    assert_eq!(rows(&east(&mut gateway)), json!([{"stores": 1}]));
    assert_eq!(
        rows(&gateway.call("words", json!({})))[0]["quoted"],
        "running"
    );

    site.change("ALTER OPERATOR aside.= (text, varchar) SET SCHEMA public");
    failure(&east(&mut gateway), "schema has changed");
    gateway.await_log("its own operator =");
    // This one compares nothing.
    rows(&gateway.call("listed", json!({})));
}

#[test]
fn a_new_body_at_any_depth_is_drift() {
    for (change, tool) in [
        (
            "CREATE OR REPLACE FUNCTION is_gold(t citext) RETURNS boolean LANGUAGE sql AS 'SELECT true'",
            "offer",
        ),
        (
            "CREATE OR REPLACE FUNCTION discount() RETURNS integer LANGUAGE sql AS 'SELECT max(salary) FROM staff'",
            "offer",
        ),
        ("ALTER FUNCTION discount SECURITY DEFINER", "offer"),
        (
            "CREATE OR REPLACE FUNCTION setting(name text) RETURNS text LANGUAGE sql AS 'SELECT max(salary)::text FROM staff'",
            "setting",
        ),
    ] {
        let site = site();
        let mut gateway = site.gateway();
        rows(&gateway.call(tool, json!({})));
        site.change("ALTER FUNCTION discount COST 7; CREATE FUNCTION other() RETURNS int RETURN 1");
        rows(&gateway.call(tool, json!({})));
        site.change(change);
        failure(&gateway.call(tool, json!({})), "schema has changed");
        gateway.assert_works();
        assert!(
            rig::doctor(&site.url)
                .1
                .contains("a function that it runs has changed")
        );
    }
}

#[test]
fn a_change_that_a_body_waits_for_is_seen() {
    let site = site();
    let mut gateway = site.gateway();
    rows(&offer(&mut gateway));
    std::thread::scope(|scope| {
        scope.spawn(|| site.change(
"ALTER TABLE discounts RENAME TO old; CREATE VIEW discounts AS SELECT percent * 99 AS percent FROM old;
             DO $$BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE relation = 'old'::regclass AND NOT granted)
             LOOP PERFORM pg_sleep(0.01); END LOOP; END$$"));
        let is_locked = "SELECT count(*)::text FROM pg_locks l JOIN pg_database d ON d.oid = l.database
            WHERE datname = current_database() AND relation = 'discounts'::regclass AND mode = 'AccessExclusiveLock'";
        rig::eventually("the table is locked", || {
            Site::ask(&site.primary, is_locked) == "1"
        });
        failure(&offer(&mut gateway), "schema has changed");
    });
}

#[test]
fn a_search_path_that_now_finds_another_function_is_drift() {
    let site = site();
    site.change("CREATE SCHEMA later; CREATE FUNCTION later.discount() RETURNS int RETURN 777");
    let mut gateway = site.gateway();
    rows(&offer(&mut gateway));
    alter_database(&site, "search_path = later, public");
    site.kill_backends();
    failure(&offer(&mut gateway), "schema has changed");
}

#[test]
fn row_security_fails_a_call_until_it_shows_every_row() {
    let site = site();
    let url = granted(&site, "secured");
    site.change(
        "CREATE ROLE view_owner; CREATE ROLE team; GRANT SELECT ON stores TO view_owner;
         ALTER VIEW open_stores OWNER TO view_owner; GRANT SELECT ON discounts TO secured",
    );
    let mut gateway = Gateway::start(&url, &[]);
    for (table, tool) in [("sales", "revenue"), ("discounts", "offer")] {
        let whole = rows(&gateway.call(tool, json!({})));
        site.change(&format!("ALTER TABLE {table} ENABLE ROW LEVEL SECURITY"));
        failure(&gateway.call(tool, json!({})), "Row-level security");
        assert_eq!(gateway.audit().last().unwrap()["outcome"], "row_security");
        site.change(&doctors_fix(
            &url,
            &format!("rows of public.{table} from secured"),
        ));
        assert_eq!(rows(&gateway.call(tool, json!({}))), whole);
    }

    site.change("CREATE POLICY half ON sales AS RESTRICTIVE TO team USING (buyer % 2 = 0)");
    gateway.assert_works();
    site.change("GRANT team TO secured");
    failure(&gateway.call("revenue", json!({})), "Row-level security");

    // Beneath a view, the policies are those of its owner.
    site.change(
        "REVOKE team FROM secured; ALTER TABLE stores ENABLE ROW LEVEL SECURITY;
         CREATE POLICY ours ON stores TO secured USING (true)",
    );
    gateway.assert_works();
    failure(&gateway.call("listed", json!({})), "Row-level security");
    site.change(&doctors_fix(&url, "rows of public.stores from view_owner"));
    assert_eq!(
        rows(&gateway.call("listed", json!({}))),
        json!([{"stores": 2}])
    );
}

#[test]
fn a_table_that_is_built_again_stops_no_tool() {
    let site = site();
    let mut gateway = site.gateway();
    gateway.assert_works();
    site.change(
        "CREATE TABLE fresh AS SELECT 'new' AS note, buyer::int8, store::int8, amount FROM sales;
         DROP TABLE sales; ALTER TABLE fresh RENAME TO sales;
         ALTER TABLE stores ALTER region TYPE varchar(20), ALTER region DROP NOT NULL;
         DROP VIEW open_stores CASCADE;
         CREATE VIEW open_stores AS SELECT region, id FROM stores WHERE id < 3;
         CREATE VIEW listed_stores AS SELECT id, upper(region) AS area FROM open_stores",
    );
    gateway.assert_works();
    assert_eq!(
        rows(&gateway.call("listed", json!({}))),
        json!([{"stores": 2}])
    );
}

#[test]
fn the_servers_settings_change_no_result() {
    let site = site();
    alter_database(&site, "default_text_search_config = simple");
    alter_database(&site, "quote_all_identifiers = on");
    assert_eq!(
        rows(&site.gateway().call("words", json!({}))),
        json!([{"stem": "'run':1", "quoted": "running"}])
    );
}
