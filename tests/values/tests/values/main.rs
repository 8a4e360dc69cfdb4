//! Values, arguments and the audit log, through a built gateway and a real PostgreSQL.

mod arguments;
mod audit;
mod dotenv;
mod results;
mod session;
mod typed;

use std::process::Command;

use tallygate_cli::throwaway::Throwaway;

/// Every setting that changes how a value is read or printed, set as the gateway does not want it.
/// The locale is German where the machine has that.
const HOSTILE: &str = "
    DO $$ DECLARE setting text; locale text; BEGIN
        SELECT collcollate INTO locale FROM pg_collation
        WHERE collprovider = 'c' AND collencoding IN (-1, pg_char_to_encoding('UTF8'))
        ORDER BY collname LIKE 'de_DE%' DESC, collencoding DESC, collname DESC LIMIT 1;
        FOREACH setting IN ARRAY ARRAY[
            'TimeZone = ''Pacific/Chatham''', 'DateStyle = ''SQL, DMY''', 'IntervalStyle = sql_standard',
            'extra_float_digits = -5', 'bytea_output = escape', 'array_nulls = off', 'client_encoding = LATIN1',
            format('lc_monetary = %L', locale), format('lc_numeric = %L', locale), format('lc_time = %L', locale)
        ] LOOP
            EXECUTE format('ALTER DATABASE %I SET %s', current_database(), setting);
        END LOOP;
    END $$";

async fn hostile_server() -> Throwaway {
    let root = env!("CARGO_MANIFEST_DIR").as_ref();
    let throwaway = Throwaway::of_project(root).await.unwrap();
    throwaway.database.run("hostile", HOSTILE).await.unwrap();
    throwaway
}

/// The gateway with no setting of the test's own environment.
fn program() -> Command {
    let mut program = Command::new(env!("CARGO_BIN_EXE_values-gateway"));
    program.env_clear();
    // Windows cannot open a socket without it.
    program.envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
    program
}

fn gateway(throwaway: &Throwaway) -> Command {
    let mut gateway = program();
    gateway
        .current_dir(throwaway.server.folder())
        .env("DATABASE_URL", throwaway.database.url())
        .env("TALLYGATE_RATE_LIMIT", "0")
        .env("TALLYGATE_AUDIT_LOG", audit::FILE);
    gateway
}
