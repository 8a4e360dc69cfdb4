//! Why no connection could be made, and what to do about it.

use std::fmt;

/// By a part of the message, since sqlx passes rustls's errors on as text.
const FIXES: [(&str, &str); 7] = [
    (
        "UnsupportedCertVersion",
        "the server's certificate is X.509 version 1, which the gateway cannot read under any sslmode. Make it again with a subjectAltName, which makes it version 3",
    ),
    (
        "CaUsedAsEndEntity",
        "the server's self-signed certificate is marked as a CA, which the gateway does not take for a server's. Make it again with `-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:HOST`, and give that as sslrootcert=FILE",
    ),
    (
        "not valid for",
        "the server's certificate does not have this host in its subjectAltName, and a common name does not count. Connect by a name that it has, or use sslmode=verify-ca with sslrootcert=FILE",
    ),
    (
        "expired",
        "the server's certificate has expired, or this machine's clock is wrong",
    ),
    (
        "certificate",
        "add sslrootcert=FILE with your provider's CA to the URL, or correct that file",
    ),
    (
        "does not support TLS",
        "turn on TLS in the server, and add sslrootcert=FILE with its CA to the URL. On a network that you trust, sslmode=disable does without",
    ),
    (
        "target_session_attrs",
        "the role from `tallygate grants` is read-only on any server, so ask for target_session_attrs=primary or standby",
    ),
];

#[derive(Debug)]
pub struct Unreachable {
    /// For each server that was tried.
    pub cause: String,
    pub fix: &'static str,
    pub sqlstate: Option<String>,
}

impl Unreachable {
    /// The server, the database or the role has no room for another connection.
    pub(crate) fn is_full(&self) -> bool {
        self.sqlstate.as_deref() == Some("53300")
    }
}

impl From<sqlx::Error> for Unreachable {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code());
        let cause = error.to_string();
        let fix = match code.as_deref() {
            Some("28P01" | "28000") => "check the user and the password in the URL, and the server's pg_hba.conf",
            Some("3D000") => "check the database's name at the end of the URL",
            Some("53300") => "raise the role's CONNECTION LIMIT, or lower TALLYGATE_MAX_CONNECTIONS",
            _ => FIXES.iter().find(|(sign, _)| cause.contains(sign)).map_or(
                "check the host and the port in the URL, and that the server is up and reachable from here",
                |(_, fix)| fix,
            ),
        };
        Self {
            sqlstate: code.map(Into::into),
            cause,
            fix,
        }
    }
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.cause, self.fix)
    }
}

impl std::error::Error for Unreachable {}
