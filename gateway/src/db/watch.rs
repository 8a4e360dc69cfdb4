//! Looks for drift after each statement, as cheaply as it can.
//!
//! The check follows the statement, so it also sees a change that the statement waited for. Reading
//! the catalog costs milliseconds, so two cheaper questions come first: whether anything has been
//! written, and then whether any of the catalog rows that matter has.

use std::time::{Duration, Instant};

use sqlx::PgConnection;
use tokio::sync::Mutex;

use super::catalog::{self, Watched};
use super::drift::{Checked, Obstacle};
use super::statements;

/// Calls that end this soon after a check share it, which keeps a busy tool at one round trip.
const SHARED_FOR: Duration = Duration::from_millis(2);
/// The fingerprint leaves out renames of types, which change no value, and the columns of partitions
/// and children, which may be thousands.
const MAX_AGE: Duration = Duration::from_secs(10);

/// One for each tool, so that a lock on one tool's view holds up no other tool.
#[derive(Default)]
pub(crate) struct Watch {
    last: Mutex<Option<Check>>,
}

struct Check {
    obstacle: Option<Obstacle>,
    marker: Option<String>,
    watched: Watched,
    read_at: Instant,
    confirmed_at: Instant,
}

impl Watch {
    /// Call it when the tool's statement has ended, with or without an error.
    pub(crate) async fn obstacle(
        &self,
        conn: &mut PgConnection,
        checked: Checked<'_>,
    ) -> sqlx::Result<Option<Obstacle>> {
        if checked.roots().next().is_none() {
            return Ok(None);
        }
        let ended = Instant::now();
        let mut last = self.last.lock().await;
        if let Some(check) = last
            .as_ref()
            .filter(|check| ended < check.confirmed_at + SHARED_FOR)
        {
            return Ok(check.obstacle.clone());
        }
        let now = Instant::now();
        let marker = statements::write_marker(conn).await?;
        if let Some(check) = last.as_mut().filter(|check| now < check.read_at + MAX_AGE)
            && (marker.is_some() && check.marker == marker
                || statements::fingerprint(conn, &check.watched).await?
                    == check.watched.fingerprint)
        {
            (check.marker, check.confirmed_at) = (marker, now);
            return Ok(check.obstacle.clone());
        }
        let found = catalog::read(conn, &checked.wanted()).await?;
        let obstacle = checked.obstacle(&found);
        if let Some(new) = &obstacle
            && last.as_ref().is_none_or(|check| check.obstacle != obstacle)
        {
            tracing::warn!(tool = checked.tool.name, cause = ?new.to_string(), fix = ?new.fix(), "the tool refuses to run");
        }
        *last = Some(Check {
            obstacle: obstacle.clone(),
            marker,
            watched: found.watched,
            read_at: now,
            confirmed_at: now,
        });
        Ok(obstacle)
    }
}
