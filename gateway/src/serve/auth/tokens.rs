//! A running gateway's view of the token file, which follows each change to it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};

use super::token_file::{self, Token};
use super::{Denial, Identity};
use crate::call::caller::Proof;

pub(super) const UNKNOWN: Denial = Denial::Invalid("The token is unknown or revoked.");

/// An edit can leave a file's time and length as they were.
const READ_AGAIN_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Tokens {
    path: PathBuf,
    last: Mutex<Reading>,
}

struct Reading {
    stamp: Option<(SystemTime, u64)>,
    at: Instant,
    tokens: Result<HashMap<String, Token>>,
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let file = fs::metadata(path).ok()?;
    Some((file.modified().ok()?, file.len()))
}

impl Reading {
    fn of(path: &Path) -> Self {
        let read = || token_file::parse(&fs::read_to_string(path)?);
        Self {
            stamp: stamp(path),
            at: Instant::now(),
            tokens: read().with_context(|| format!("cannot read the token file {path:?}")),
        }
    }
}

impl Tokens {
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        let mut reading = Reading::of(&path);
        reading.tokens = Ok(reading.tokens?);
        Ok(Self {
            path,
            last: Mutex::new(reading),
        })
    }

    pub(super) fn identify(&self, token: &str) -> Result<Identity, Denial> {
        let mut last = self.last.lock().expect("nothing panics with the lock");
        if last.stamp != stamp(&self.path) || last.at.elapsed() > READ_AGAIN_AFTER {
            let reading = Reading::of(&self.path);
            if let (Ok(_), Err(error)) = (&last.tokens, &reading.tokens) {
                tracing::error!("{error:#}; no token in it is accepted until that is mended");
            }
            *last = reading;
        }
        let tokens = last.tokens.as_ref().map_err(|_| match last.stamp {
            Some(_) => {
                Denial::Uncheckable("The gateway cannot read its token file. Tell its operator.")
            }
            None => UNKNOWN,
        })?;
        let token = tokens.get(&token_file::hash(token)).ok_or(UNKNOWN)?;
        Ok(Identity {
            proof: Proof::Token,
            name: token.name.clone(),
            roles: token.roles.clone(),
        })
    }
}
