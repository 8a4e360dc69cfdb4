//! The token file: a line of JSON for each token that was added, and for each that was revoked.
//!
//! It is only ever appended to. So no crash can lose a token, and a container that has the file
//! mounted sees each change, as it would not if the file were replaced.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tallygate_spec::Roles;

use super::is_name;

/// It tells these tokens from an issuer's, and lets a scanner find one that has leaked.
pub(crate) const PREFIX: &str = "tg_";

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Line {
    Added(Token),
    Revoked(Token),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Token {
    pub name: String,
    pub roles: Roles,
    pub sha256: String,
    pub time: String,
}

/// A token is 256 random bits, which no slower hash would protect better.
pub(crate) fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

/// The tokens that are in force, by their hash. Any bad line fails it, since that may have been a revocation.
pub(crate) fn parse(text: &str) -> Result<HashMap<String, Token>> {
    let (mut added, mut revoked) = (HashMap::new(), Vec::new());
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
        match read_line(line).with_context(|| format!("line {number} is not valid"))? {
            Line::Added(token) => drop(added.insert(token.sha256.clone(), token)),
            Line::Revoked(token) => revoked.push(token.sha256),
        }
    }
    for hash in revoked {
        added.remove(&hash);
    }
    Ok(added)
}

fn read_line(text: &str) -> Result<Line> {
    // serde's own message quotes the line, where someone may have pasted a token.
    let mut line = serde_json::from_str(text).map_err(|_| {
        anyhow!("it must be JSON with exactly `event`, `name`, `roles`, `sha256` and `time`")
    })?;
    let (Line::Added(token) | Line::Revoked(token)) = &mut line;
    ensure!(is_name(&token.name), "its `name` is empty or not plain");
    ensure!(
        hex::decode_to_slice(&token.sha256, &mut [0; 32]).is_ok(),
        "its `sha256` is not 64 hex digits"
    );
    token.sha256.make_ascii_lowercase();
    Ok(line)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_revoked_token_stays_revoked_however_the_file_is_saved_or_merged() {
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let (mut lines, mut live) = (Vec::new(), BTreeSet::new());
            for number in 0..rng.usize(..8) {
                let mut token = Token {
                    name: format!("caller {number}"),
                    roles: Roles::new(),
                    sha256: hash(&number.to_string()),
                    time: String::new(),
                };
                lines.push(Line::Added(token.clone()));
                if rng.bool() {
                    live.insert(token.sha256);
                } else {
                    token.sha256.make_ascii_uppercase();
                    lines.push(Line::Revoked(token));
                }
            }
            rng.shuffle(&mut lines);
            let mut text = rng.choice(["", "\u{feff}", "\n"]).unwrap().to_owned();
            for line in lines {
                text += &serde_json::to_string(&line).unwrap();
                text += rng.choice(["\n", "\r\n", " \n\n"]).unwrap();
            }
            assert_eq!(BTreeSet::from_iter(parse(&text).unwrap().into_keys()), live);
            let error = parse(&(text + "tg_pasted")).map(drop).unwrap_err();
            assert!(!format!("{error:#}").contains("pasted"));
        }
    }
}
