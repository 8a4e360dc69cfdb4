//! TLS to a name that the gateway takes for another machine, and that is really this one.

use std::fs;
use std::net::{Ipv4Addr, ToSocketAddrs};
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::rig::{self, Gateway, Site, failure, promises};
use crate::supplied;

/// Writes `NAME.crt` and `NAME.key`.
pub fn certify(folder: &Path, name: &str, more: &str) {
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    openssl(
        folder,
        &format!(
            "req -x509 {key} -days 2 -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
        ),
    );
}

pub fn openssl(folder: &Path, arguments: &str) {
    let mut openssl = Command::new("openssl");
    let output = openssl
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn refused(url: &str) {
    let mut gateway = Gateway::start(url, &[]);
    failure(&gateway.call("revenue", json!({})), "unavailable");
    gateway.await_log("sslrootcert=FILE");
    let (passed, report) = rig::doctor(url);
    assert!(!passed && report.contains("sslrootcert=FILE"), "{report}");
}

fn accepted(url: &str, verdict: &str) {
    Gateway::start(url, &[]).assert_works();
    let (passed, report) = rig::doctor(url);
    assert!(passed && report.contains(verdict), "{report}");
}

pub fn loopback_name() -> String {
    let host = supplied("LOOPBACK_NAME");
    let addresses: Vec<_> = (&*host, 0)
        .to_socket_addrs()
        .unwrap()
        .map(|it| it.ip())
        .collect();
    assert!(
        addresses.iter().all(|it| it.is_loopback())
            && addresses.contains(&Ipv4Addr::LOCALHOST.into()),
        "set LOOPBACK_NAME to a name for 127.0.0.1 other than localhost; {host} is {addresses:?}"
    );
    host
}

#[test]
fn off_loopback_only_a_verified_certificate_will_do_by_default() {
    let host = loopback_name();
    let server = rig::server();
    let mut site = Site::on(&server);
    let url = site
        .url
        .replace("127.0.0.1", &host)
        .replace("sslmode=disable", "");

    refused(&url);
    accepted(&format!("{url}sslmode=disable"), "warning TLS: off");

    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    certify(folder, "provider", "");
    certify(folder, "stranger", "");
    let trusting = |ca| format!("{url}sslrootcert={}/{ca}.crt", folder.display());
    site.change("ALTER SYSTEM SET ssl = on");
    let serve_as = |name: &str| {
        let signed = "-CA provider.crt -CAkey provider.key -addext basicConstraints=CA:FALSE";
        certify(
            folder,
            "server",
            &format!("{signed} -addext subjectAltName=DNS:{name}"),
        );
        for file in ["server.crt", "server.key"] {
            server
                .write(file, &fs::read_to_string(folder.join(file)).unwrap())
                .unwrap();
        }
        server.stop().unwrap();
        server.resume().unwrap();
    };

    serve_as("other.invalid");
    refused(&trusting("provider"));

    serve_as(&host);
    refused(&url);
    refused(&trusting("stranger"));
    accepted(
        &format!("{url}sslmode=require"),
        "the certificate is not checked",
    );
    accepted(&trusting("provider"), "on, with a verified certificate");
    site.url = trusting("provider");
    promises::the_limits_hold(&site);
}
