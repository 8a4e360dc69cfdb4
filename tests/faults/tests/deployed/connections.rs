//! One table of URLs and `PG*` variables, for both psql and the gateway. The gateway is never weaker.

use std::fs::{self, Permissions};
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tallygate_cli::throwaway::Server;
use url::Url;

use crate::rig::{self, Site};
use crate::tls::{certify, loopback_name, openssl};
use Outcome::{Clear, Encrypted, Fails, Standby};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Clear,
    Encrypted,
    Standby,
    /// With these words, where it is the gateway that fails.
    Fails(&'static str),
}

/// The server's certificate, the URL, the variables, and the outcome for psql and for the gateway.
/// `NAME` is a name for this machine that the gateway takes for another, and `AT` is `postgres:PASSWORD@NAME:PORT`.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, Outcome, Outcome)] = &[
    ("", "AT/DB?sslmode=disable", "", Clear, Clear),
    ("", "AT/DB", "", Clear, Fails("does not support TLS")),
    ("", "AT/DB", "PGSSLMODE=", Fails(""), Fails("PGSSLMODE is \"\"")),
    ("", "AT/DB", "PGSSLMODE=requrie", Fails(""), Fails("PGSSLMODE is \"requrie\"")),
    ("", "AT/DB?sslmode=", "", Fails(""), Fails("sslmode is \"\"")),
    ("", "postgres:PASSWORD@localhost:PORT/DB?sslmod=require", "", Fails(""), Fails("`sslmod`")),
    ("", "postgres:PASSWORD@localhost:PORT/DB?requiressl=1", "", Fails(""), Fails("does not support TLS")),
    ("", "postgres:PASSWORD@localhost:PORT/DB?channel_binding=require", "", Fails(""), Fails("does not support TLS")),
    ("", "AT/DB?sslmode=disable&gssencmode=require", "", Fails(""), Fails("gssencmode demands")),
    ("", "postgres@/DB?host=SOCKETS&port=PORT", "", Clear, Clear),
    ("", "postgres@/DB?host=SOCKETS&port=PORT&sslmode=require", "", Clear, Clear),
    ("", "postgres@/DB?host=SOCKETS&port=PORT&requirepeer=nobody_at_all", "", Fails(""), Fails("requirepeer demands")),
    ("", "postgres@localhost:PORT/DB?passfile=passwords", "", Clear, Clear),
    ("", "postgres@localhost:PORT/DB", "PGPASSFILE=passwords", Clear, Clear),
    ("", "postgres@localhost:PORT/DB?passfile=open", "", Fails(""), Fails("chmod 600")),
    ("", "postgres:PASSWORD@127.0.0.1:CLOSED,127.0.0.1:PORT/DB", "", Clear, Clear),
    ("", "postgres:PASSWORD@/DB?host=127.0.0.1,127.0.0.1&port=REPLICA,PORT", "", Standby, Standby),
    ("", "postgres:PASSWORD@127.0.0.1:REPLICA,127.0.0.1:PORT/DB?target_session_attrs=read-write", "", Clear, Clear),
    ("", "postgres:PASSWORD@127.0.0.1:PORT,127.0.0.1:REPLICA/DB?target_session_attrs=prefer-standby", "", Standby, Standby),
    ("", "postgres:PASSWORD@127.0.0.1:PORT/DB?target_session_attrs=prefer-standby", "", Clear, Clear),
    ("", "postgres:PASSWORD@127.0.0.1:PORT/DB", "PGTARGETSESSIONATTRS=standby", Fails(""), Fails("is a primary")),
    ("signed", "AT/DB?sslrootcert=provider.crt", "", Encrypted, Encrypted),
    ("signed", "AT/DB?sslmode=require", "", Encrypted, Encrypted),
    ("signed", "AT/DB?sslmode=require&sslrootcert=provider.crt", "", Encrypted, Encrypted),
    ("signed", "AT/DB?sslmode=require&sslrootcert=stranger.crt", "", Fails(""), Fails("sslrootcert=FILE")),
    ("signed", "AT/DB?sslmode=require", "PGSSLROOTCERT=stranger.crt", Fails(""), Fails("sslrootcert=FILE")),
    ("signed", "AT/DB?sslmode=require", "HOME=wary", Fails(""), Fails("sslrootcert=FILE")),
    ("signed", "AT/DB?sslmode=verify-full&sslrootcert=missing.crt", "", Fails(""), Fails("cannot read sslrootcert")),
    ("signed", "AT/DB?sslmode=require&channel_binding=require", "", Encrypted, Fails("sslrootcert=FILE")),
    ("signed", "AT/DB?sslmode=require&channel_binding=require", "PGSSLROOTCERT=provider.crt", Encrypted, Encrypted),
    ("signed", "AT/DB?sslmode=disable&channel_binding=require", "", Fails(""), Fails("channel_binding=require needs TLS")),
    ("signed", "AT/DB?sslrootcert=system", "SSL_CERT_FILE=provider.crt", Encrypted, Encrypted),
    ("signed", "AT/DB?sslrootcert=system", "SSL_CERT_FILE=stranger.crt", Fails(""), Fails("sslrootcert=FILE")),
    ("misnamed", "AT/DB?sslmode=verify-ca&sslrootcert=provider.crt", "", Encrypted, Encrypted),
    ("misnamed", "AT/DB?sslmode=verify-full&sslrootcert=provider.crt", "", Fails(""), Fails("subjectAltName")),
    ("pinned", "AT/DB?sslmode=verify-full&sslrootcert=pinned.crt", "", Encrypted, Encrypted),
    ("own_ca", "AT/DB?sslmode=require", "", Encrypted, Encrypted),
    ("own_ca", "AT/DB?sslmode=verify-full&sslrootcert=own_ca.crt", "", Encrypted, Fails("basicConstraints=CA:FALSE")),
    ("old", "AT/DB?sslmode=require", "", Encrypted, Fails("version 1")),
];

fn make_files(folder: &Path, name: &str, password: &str) {
    let [plain, named] = [
        "basicConstraints=CA:FALSE",
        &format!("subjectAltName=DNS:{name}"),
    ]
    .map(|it| format!("-addext {it}"));
    let signed = format!("-CA provider.crt -CAkey provider.key {plain}");
    certify(folder, "provider", "");
    certify(folder, "stranger", "");
    certify(folder, "signed", &format!("{signed} {named}"));
    certify(
        folder,
        "misnamed",
        &format!("{signed} -addext subjectAltName=DNS:other.invalid"),
    );
    certify(folder, "pinned", &format!("{plain} {named}"));
    certify(folder, "own_ca", &named);
    openssl(
        folder,
        "req -new -newkey rsa:2048 -nodes -subj /CN=old -keyout old.key -out old.csr",
    );
    openssl(
        folder,
        "x509 -req -in old.csr -CA provider.crt -CAkey provider.key -out old.crt",
    );
    fs::create_dir_all(folder.join("wary/.postgresql")).unwrap();
    fs::copy(
        folder.join("stranger.crt"),
        folder.join("wary/.postgresql/root.crt"),
    )
    .unwrap();
    for (file, mode) in [("passwords", 0o600), ("open", 0o644)] {
        let text = format!("# Mine.\nother:*:*:*:wrong\nlocalhost:*:*:postgres:{password}\n");
        fs::write(folder.join(file), text).unwrap();
        fs::set_permissions(folder.join(file), Permissions::from_mode(mode)).unwrap();
    }
}

fn serve_as(server: &Server, site: &Site, folder: &Path, certificate: &str) {
    for ending in ["crt", "key"] {
        let text = fs::read_to_string(folder.join(format!("{certificate}.{ending}")));
        server
            .write(&format!("server.{ending}"), &text.unwrap())
            .unwrap();
    }
    site.change("ALTER SYSTEM SET ssl = on");
    server.stop().unwrap();
    server.resume().unwrap();
}

/// How a program got on, from what it printed of its connection.
fn outcome(command: &mut Command, expected: Outcome, read: impl Fn(&str) -> Value) -> Outcome {
    let output = command.output().unwrap();
    let [said, complaint] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    match (output.status.success(), expected) {
        (false, Fails(words)) if complaint.contains(words) => expected,
        (false, _) => Fails(complaint.leak()),
        _ if read(&said)["standby"] == true => Standby,
        _ if read(&said)["encrypted"] == true => Encrypted,
        _ => Clear,
    }
}

#[test]
fn a_url_is_never_weaker_than_in_psql() {
    let (server, folder, name) = (rig::server(), tempfile::tempdir().unwrap(), loopback_name());
    let (site, folder) = (Site::on(&server), folder.path());
    let replica = server.replica().unwrap();
    // Until the test ends it is nobody else's, and it does not listen.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let closed_port = closed.local_addr().unwrap().port();
    let own = Url::parse(&site.url).unwrap();
    make_files(folder, &name, own.password().unwrap());
    let parts = [
        ("AT", "postgres:PASSWORD@NAME:PORT".to_owned()),
        ("PORT", own.port().unwrap().to_string()),
        ("REPLICA", replica.port().unwrap().to_string()),
        ("CLOSED", closed_port.to_string()),
        ("DB", own.path()[1..].to_owned()),
        ("PASSWORD", own.password().unwrap().to_owned()),
        ("NAME", name.clone()),
        ("SOCKETS", server.folder().display().to_string()),
    ];
    let (mut serving, mut wrong) = ("", Vec::new());
    for &(certificate, written, variable, in_psql, in_gateway) in CASES {
        if certificate != std::mem::replace(&mut serving, certificate) {
            serve_as(&server, &site, folder, certificate);
        }
        let url = (parts.iter()).fold(format!("postgres://{written}"), |url, (part, value)| {
            url.replace(part, value)
        });
        let mut psql = Command::new(crate::supplied("PSQL"));
        psql.env_clear()
            .args(["-XAtw", "-c", "SELECT public.channel()", &url]);
        let mut gateway = rig::command(&url);
        gateway.args(["call", "channel", "--format=json"]);
        for command in [&mut psql, &mut gateway] {
            command
                .current_dir(folder)
                .env("HOME", folder)
                .envs(variable.split_once('='));
        }
        let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        let seen = [
            outcome(&mut psql, in_psql, parsed),
            outcome(&mut gateway, in_gateway, |text| {
                parsed(text)["rows"][0]["channel"].clone()
            }),
        ];
        if seen != [in_psql, in_gateway] {
            wrong.push(json!([certificate, written, variable, format!("{seen:?}")]));
        }
    }
    assert!(wrong.is_empty(), "{:#}", json!(wrong));
}
