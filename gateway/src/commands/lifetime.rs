//! A gateway's life in a process: its runtime, the signals that stop it, and closing it.

use std::io;
use std::sync::Arc;

use anyhow::Context;
use tokio_util::sync::CancellationToken;

use crate::call::Gateway;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Serving {
    /// On one thread: a call is mostly waiting, and handing it between threads costs more than its work.
    OneUser,
    /// On every core. SIGHUP is ignored, which operators send to a server to make it reload.
    Team,
}

/// Runs `work` with a token that a signal cancels, and leaves no query running afterwards.
pub(crate) fn with_gateway(
    gateway: Gateway,
    serving: Serving,
    work: impl AsyncFnOnce(Arc<Gateway>, CancellationToken) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let gateway = Arc::new(gateway);
    let runtime = runtime(serving)?;
    let outcome = runtime.block_on(async {
        let stop = cancelled_by_signals(serving).context("cannot listen for signals")?;
        let outcome = work(Arc::clone(&gateway), stop).await;
        gateway.close().await;
        outcome
    });
    // A blocking read of stdin cannot be interrupted, and so is not waited for.
    runtime.shutdown_background();
    outcome
}

pub(crate) fn runtime(serving: Serving) -> io::Result<tokio::runtime::Runtime> {
    let mut builder = match serving {
        Serving::OneUser => tokio::runtime::Builder::new_current_thread(),
        Serving::Team => tokio::runtime::Builder::new_multi_thread(),
    };
    builder.enable_all().build()
}

fn cancelled_by_signals(serving: Serving) -> io::Result<CancellationToken> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        // Once it is listened for, it no longer ends the process.
        let hangups = Some(signal(SignalKind::hangup())?).filter(|_| serving == Serving::OneUser);
        [
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]
        .into_iter()
        .chain(hangups)
    };
    #[cfg(windows)]
    let (signals, _) = ([tokio::signal::windows::ctrl_c()?], serving);

    let stop = CancellationToken::new();
    for mut signal in signals {
        let stop = stop.clone();
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}
