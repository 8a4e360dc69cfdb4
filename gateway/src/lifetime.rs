//! A gateway's life in a process: its runtime, the signals that stop it, and closing it.

use std::io;
use std::sync::Arc;

use anyhow::Context;
use tokio_util::sync::CancellationToken;

use crate::call::Gateway;

/// What SIGHUP does. Operators send it to a server to make it reload, and never to stop it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hangup {
    Stops,
    IsIgnored,
}

/// Runs `work` with a token that a signal cancels, and leaves no query running afterwards.
pub(crate) fn with_gateway(
    gateway: Gateway,
    hangup: Hangup,
    work: impl AsyncFnOnce(Arc<Gateway>, CancellationToken) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let gateway = Arc::new(gateway);
    let runtime = runtime()?;
    let outcome = runtime.block_on(async {
        let stop = cancelled_by_signals(hangup).context("cannot listen for signals")?;
        let outcome = work(Arc::clone(&gateway), stop).await;
        gateway.close().await;
        outcome
    });
    // A blocking read of stdin cannot be interrupted, and so is not waited for.
    runtime.shutdown_background();
    outcome
}

/// One thread: a call is mostly waiting, and handing it between threads costs more than its work.
pub(crate) fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

fn cancelled_by_signals(hangup: Hangup) -> io::Result<CancellationToken> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        // Once it is listened for, it no longer ends the process.
        let hangups = Some(signal(SignalKind::hangup())?).filter(|_| hangup == Hangup::Stops);
        [
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]
        .into_iter()
        .chain(hangups)
    };
    #[cfg(windows)]
    let (signals, _) = ([tokio::signal::windows::ctrl_c()?], hangup);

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
