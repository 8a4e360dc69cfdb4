//! What each tool last knew of the catalog, so that its own statement can look for drift.
//!
//! Reading the catalog takes milliseconds and several round trips. So a statement only returns a
//! fingerprint of the catalog rows that matter, as they were for it, and skips even that if nothing
//! has been written since the last one. The catalog is read when the fingerprint is new.

use std::sync::{Arc, Mutex, MutexGuard};

use sqlx::PgConnection;

use super::catalog::{Found, Watched};
use super::drift::{Checked, Obstacle};
use super::statements;

/// One for each tool, so that a lock on one tool's view holds up no other tool.
#[derive(Default)]
pub(crate) struct Watch {
    state: Mutex<State>,
    /// Calls that find one change wait here, and only the first reads the catalog.
    pub reading: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    baseline: Option<Baseline>,
    obstacle: Option<Obstacle>,
}

/// A state of the catalog in which a tool may run. Its statement binds all but the fingerprint.
#[derive(Clone)]
pub struct Baseline {
    pub(crate) watched: Arc<Watched>,
    /// The write marker of a statement that has found the same fingerprint.
    marker: Option<Arc<str>>,
}

/// What a statement's last row says of the catalog.
#[derive(Default)]
pub struct Sighting {
    /// Nobody was writing while the statement ran.
    was_alone: bool,
    marker: Option<String>,
    /// None if the marker is that of the baseline.
    fingerprint: Option<String>,
}

impl Baseline {
    pub fn schemas(&self) -> &[String] {
        &self.watched.schemas
    }

    pub fn names(&self) -> &[String] {
        &self.watched.names
    }

    pub fn marker(&self) -> Option<&str> {
        self.marker.as_deref()
    }

    pub(crate) async fn still_holds(&self, conn: &mut PgConnection) -> sqlx::Result<bool> {
        Ok(statements::fingerprint(conn, &self.watched).await? == self.watched.fingerprint)
    }

    pub(crate) fn fits(&self, sighting: &Sighting) -> bool {
        match &sighting.fingerprint {
            Some(fingerprint) => *fingerprint == self.watched.fingerprint,
            None => self.marker.is_some() && self.marker() == sighting.marker.as_deref(),
        }
    }
}

impl Sighting {
    pub fn record(&mut self, items: Vec<String>) -> sqlx::Result<()> {
        let [age, marker, fingerprint] = <[String; 3]>::try_from(items)
            .map_err(|_| sqlx::Error::Decode("the drift check has three parts".into()))?;
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        *self = Self {
            was_alone: age == "0",
            marker: given(marker),
            fingerprint: given(fingerprint),
        };
        Ok(())
    }

    /// A statement locks its tables before it takes its snapshot, but a function's body does so later, and
    /// may see a newer catalog. So if anyone was writing meanwhile, this takes the fingerprint again.
    pub(crate) async fn still_holds(
        &self,
        conn: &mut PgConnection,
        used: &Baseline,
    ) -> sqlx::Result<bool> {
        let seen = self
            .fingerprint
            .as_ref()
            .unwrap_or(&used.watched.fingerprint);
        Ok(self.was_alone || statements::fingerprint(conn, &used.watched).await? == *seen)
    }
}

impl Watch {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics with the lock")
    }

    /// None before the first reading, and while the tool has an obstacle.
    pub(crate) fn baseline(&self) -> Option<Baseline> {
        self.state().baseline.clone()
    }

    /// `sighting` [fits](Baseline::fits) `used`. Its marker spares the next statement the fingerprint.
    pub(crate) fn confirm(&self, used: &Baseline, sighting: &Sighting) {
        if sighting.fingerprint.is_some()
            && let Some(own) = &mut self.state().baseline
            && Arc::ptr_eq(&own.watched, &used.watched)
        {
            own.marker = sighting.marker.as_deref().map(Arc::from);
        }
    }

    /// Takes a reading of the catalog. The operator's log gets each new obstacle once.
    pub(crate) fn learn(&self, checked: Checked<'_>, found: &Found) -> Result<Baseline, Obstacle> {
        let outcome = checked.obstacle(found).map(Err).unwrap_or_else(|| {
            Ok(Baseline {
                watched: Arc::clone(&found.watched),
                marker: None,
            })
        });
        let mut state = self.state();
        if let Err(new) = &outcome
            && state.obstacle.as_ref() != Some(new)
        {
            tracing::warn!(tool = checked.tool.name, cause = ?new.to_string(), fix = ?new.fix(), "the tool refuses to run");
        }
        (state.baseline, state.obstacle) = (outcome.clone().ok(), outcome.clone().err());
        outcome
    }
}
