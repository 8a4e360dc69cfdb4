//! libpq's connection parameters, from a URL and beneath it from the `PG*` variables.
//!
//! A URL must never be weaker here than in psql. So each parameter is met, or asks for nothing that
//! protects anyone, or is refused by name.

use std::collections::BTreeMap;
use std::env;

use anyhow::{Context, Result, bail, ensure};

use super::url;
use Treatment::{Demand, Ignored, Met, Only};

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Met,
    /// Met, and it says what kind of server or channel will do.
    Demand,
    Ignored,
    /// With any other value it demands something that the gateway cannot do.
    Only(&'static [&'static str]),
}

/// Each with its variable, if it has one.
const KNOWN: [(&str, &str, Treatment); 44] = [
    ("host", "PGHOST", Met),
    ("hostaddr", "PGHOSTADDR", Met),
    ("port", "PGPORT", Met),
    ("dbname", "PGDATABASE", Met),
    ("user", "PGUSER", Met),
    ("password", "PGPASSWORD", Met),
    ("passfile", "PGPASSFILE", Met),
    ("options", "PGOPTIONS", Met),
    ("application_name", "PGAPPNAME", Met),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Met),
    ("sslcert", "PGSSLCERT", Met),
    ("sslkey", "PGSSLKEY", Met),
    ("sslmode", "PGSSLMODE", Demand),
    ("requiressl", "PGREQUIRESSL", Demand),
    ("sslrootcert", "PGSSLROOTCERT", Demand),
    ("channel_binding", "PGCHANNELBINDING", Demand),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Demand),
    ("client_encoding", "", Ignored),
    ("fallback_application_name", "", Ignored),
    ("gssdelegation", "", Ignored),
    ("gsslib", "", Ignored),
    ("keepalives", "", Ignored),
    ("keepalives_count", "", Ignored),
    ("keepalives_idle", "", Ignored),
    ("keepalives_interval", "", Ignored),
    ("krbsrvname", "", Ignored),
    ("load_balance_hosts", "", Ignored),
    ("max_protocol_version", "", Ignored),
    ("sslcompression", "", Ignored),
    ("sslnegotiation", "", Ignored),
    ("sslsni", "", Ignored),
    ("tcp_user_timeout", "", Ignored),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    (
        "min_protocol_version",
        "PGMINPROTOCOLVERSION",
        Only(&["3.0"]),
    ),
    ("replication", "", Only(&["false", "off", "no", "0"])),
    ("require_auth", "PGREQUIREAUTH", Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Only(&[])),
    ("service", "PGSERVICE", Only(&[])),
    (
        "ssl_max_protocol_version",
        "PGSSLMAXPROTOCOLVERSION",
        Only(&["TLSv1.3"]),
    ),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        Only(&["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow"])),
    ("sslcrl", "PGSSLCRL", Only(&[])),
    ("sslcrldir", "PGSSLCRLDIR", Only(&[])),
    ("sslpassword", "", Only(&[])),
];

// No `Debug`: one of them is the password.
pub(crate) struct Parameters(BTreeMap<&'static str, Given>);

pub(crate) struct Given {
    pub value: String,
    /// The variable that gave it, if the URL did not.
    pub variable: Option<&'static str>,
    pub is_demand: bool,
}

impl Parameters {
    pub(crate) fn read(text: &str) -> Result<Self> {
        let mut found = BTreeMap::new();
        let mut add = |(name, _, treatment): (_, _, _), value, variable| {
            let is_demand = treatment == Demand;
            found.insert(
                name,
                Given {
                    value,
                    variable,
                    is_demand,
                },
            );
        };
        for known @ (_, variable, _) in KNOWN.into_iter().filter(|known| !known.1.is_empty()) {
            if let Some(value) = env::var_os(variable) {
                let value = value.into_string().ok();
                add(
                    known,
                    value.with_context(|| format!("{variable} is not UTF-8"))?,
                    Some(variable),
                );
            }
        }
        for (name, value) in url::parse(text)? {
            // JDBC's spelling, which psql takes too.
            let (name, value) = match (&*name, &*value) {
                ("ssl", "true") => ("sslmode", "require".to_owned()),
                (name, _) => (name, value),
            };
            let Some(known) = KNOWN.into_iter().find(|known| known.0 == name) else {
                let is_word = name
                    .chars()
                    .all(|c| c.is_ascii_alphabetic() || "_-[]".contains(c));
                let name = if is_word { name } else { "?" };
                bail!(
                    "it has the parameter `{name}`, which is not one of psql's. Correct it or remove it"
                );
            };
            if !value.is_empty() || known.2 == Demand {
                add(known, value, None);
            }
        }
        let this = Self(found);
        for (name, _, treatment) in KNOWN {
            if let (Only(allowed), Some(value)) = (treatment, this.get(name)) {
                ensure!(
                    allowed.iter().any(|own| own.eq_ignore_ascii_case(value)),
                    "{} demands what the gateway cannot do. Remove it. To be sure of the server, use sslmode=verify-full",
                    this.source(name)
                );
            }
        }
        Ok(this)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&'static str, &Given)> {
        let all = self.0.iter().map(|(name, given)| (*name, given));
        all.filter(|(_, given)| !given.value.is_empty())
    }

    /// An empty value is none.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        Some(&*self.0.get(name)?.value).filter(|value| !value.is_empty())
    }

    /// The meaning of its value, which must be one of `choices`. As in psql, an empty one is not.
    pub(super) fn choice<T: Copy>(
        &self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        let Some(Given { value, .. }) = self.0.get(name) else {
            return Ok(None);
        };
        let found = choices
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(value));
        let names = || Vec::from_iter(choices.iter().map(|(own, _)| *own)).join(", ");
        let wrong = || {
            format!(
                "{} is {value:?}, but must be one of {}",
                self.source(name),
                names()
            )
        };
        Ok(Some(found.with_context(wrong)?.1))
    }

    /// Its name where the operator wrote it.
    pub(super) fn source(&self, name: &'static str) -> &'static str {
        (self.0.get(name).and_then(|given| given.variable)).unwrap_or(name)
    }
}
