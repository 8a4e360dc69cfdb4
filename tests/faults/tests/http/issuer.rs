//! An OpenID Connect issuer on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

#[derive(Default)]
pub struct State {
    /// The numbers of the keys that it publishes, or None while it is down.
    pub keys: Option<Vec<u8>>,
    pub fetches: usize,
    /// It has the metadata of RFC 8414, and not OpenID Connect's.
    pub is_only_oauth: bool,
}

pub struct Issuer {
    pub url: String,
    pub state: Arc<Mutex<State>>,
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn pair(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

pub fn public_key(number: u8) -> Vec<u8> {
    pair(number).public_key().as_ref().to_vec()
}

pub fn token(header: Value, claims: &Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let signed = [header.to_string(), claims.to_string()]
        .map(base64)
        .join(".");
    format!("{signed}.{}", base64(sign(signed.as_bytes())))
}

/// Signed by one key, under the id of what may be another.
pub fn signed(key: u8, id: u8, claims: &Value) -> String {
    let header = json!({"alg": "EdDSA", "kid": id.to_string()});
    token(header, claims, |text| {
        pair(key).sign(text).as_ref().to_vec()
    })
}

impl Issuer {
    pub fn start(keys: Option<Vec<u8>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/realm", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            keys,
            ..State::default()
        }));
        let (own, shared) = (url.clone(), Arc::clone(&state));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: String = lines.take_while(|line| !line.is_empty()).collect();
                let (status, body) = match shared.lock().unwrap().document(&head, &own) {
                    Some(document) => (200, document.to_string()),
                    None => (503, String::new()),
                };
                let _ = write!(stream, "HTTP/1.0 {status} -\r\n\r\n{body}");
            }
        });
        Self { url, state }
    }

    pub fn publish(&self, keys: &[u8]) {
        self.state.lock().unwrap().keys = Some(keys.to_vec());
    }
}

impl State {
    fn document(&mut self, request: &str, url: &str) -> Option<Value> {
        let keys = self.keys.as_ref()?;
        let metadata = match self.is_only_oauth {
            true => "GET /.well-known/oauth-authorization-server/realm ",
            false => "GET /realm/.well-known/openid-configuration ",
        };
        if request.contains("/.well-known/") {
            return (request.starts_with(metadata))
                .then(|| json!({"issuer": url, "jwks_uri": format!("{url}/keys")}));
        }
        self.fetches += 1;
        let jwk = |key: &u8| json!({"kty": "OKP", "crv": "Ed25519", "kid": key.to_string(), "x": base64(public_key(*key))});
        let odd = [
            json!({"kty": "future"}),
            json!({"kty": "oct", "kid": "shared", "k": base64("known to all")}),
        ];
        Some(json!({"keys": Vec::from_iter(keys.iter().map(jwk).chain(odd))}))
    }
}
