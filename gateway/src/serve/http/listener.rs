//! Connections: how many there may be, how long each may stay, and how they end.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::routes::{Link, Routes};

/// With the database's, they fit the usual limit of 1,024 open files.
const MAX_CONNECTIONS: usize = 900;
/// A connection has this long to bring a caller who is let in, and then to take each piece of a reply.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same for a connection that has just come when room is needed.
const MOMENT: Duration = Duration::from_secs(1);
/// Longer than load balancers keep theirs, since they fail a request that meets our close.
const IDLE: Duration = Duration::from_secs(620);
/// Orchestrators kill a process 30 s after they ask it to stop.
const DRAIN: Duration = Duration::from_secs(25);
/// Tokens that list many groups are large.
const MAX_HEAD_BYTES: usize = 64 << 10;

pub(super) async fn run(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: Arc<Routes>,
    stop: CancellationToken,
) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let (mut connections, mut leave) = (JoinSet::new(), stop.child_token());
    let accepting = async {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Most likely no file can be opened, until a connection ends.
                mem::replace(&mut leave, stop.child_token()).cancel();
                sleep(MOMENT / 10).await;
                continue;
            };
            if slots.available_permits() == 0 {
                // Otherwise whoever holds the most idle connections would shut out the rest.
                mem::replace(&mut leave, stop.child_token()).cancel();
            }
            let slot = Arc::clone(&slots).acquire_owned().await;
            let served = connection(stream, tls.clone(), Arc::clone(&routes), leave.clone());
            connections.spawn(async move {
                let _slot = slot;
                // Its errors are the client's own.
                let _ = served.await;
            });
            while connections.try_join_next().is_some() {}
        }
    };
    stop.run_until_cancelled::<_>(accepting).await;
    drop(listener);
    tracing::info!("stopping, once the calls in progress have ended");
    let drained = async { while connections.join_next().await.is_some() {} };
    if timeout(DRAIN, drained).await.is_err() {
        tracing::warn!("some calls did not end within {DRAIN:?}, and are cancelled");
    }
    connections.shutdown().await;
}

async fn connection(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    routes: Arc<Routes>,
    leave: CancellationToken,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let link = Link {
        peer: stream.peer_addr()?.ip(),
        local: stream.local_addr()?.ip(),
        proven: CancellationToken::new(),
        busy: TaskTracker::new(),
    };
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(PATIENCE));
    let mut stream = pin!(stream);
    let served = async {
        let secured = match tls {
            Some(tls) => Either::Left(Box::pin(tls.accept(&mut stream)).await?),
            None => Either::Right(&mut stream),
        };
        requests(secured, &routes, &link, &leave).await;
        io::Result::Ok(())
    };
    let overstayed = async {
        let asked_to_leave = async {
            leave.cancelled().await;
            sleep(MOMENT).await;
        };
        let waited = timeout(PATIENCE, asked_to_leave);
        if link.proven.run_until_cancelled(waited).await.is_none() {
            std::future::pending::<()>().await;
        }
    };
    tokio::select! {
        biased;
        served = served => served?,
        () = overstayed => return Ok(()),
    }
    // Closing on unread input resets the connection, and the client may then miss its refusal.
    let mut nowhere = tokio::io::sink();
    let rest = timeout(MOMENT, tokio::io::copy(&mut stream, &mut nowhere));
    leave.run_until_cancelled(rest).await;
    Ok(())
}

/// When the client hangs up, hyper drops the answer in progress, and that cancels its call.
async fn requests(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    routes: &Routes,
    link: &Link,
    leave: &CancellationToken,
) {
    let answer = |request| async { Ok::<_, Infallible>(routes.answer(request, link).await) };
    let mut served = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE)
            // Copying a reply instead would end its hold on the caller's share.
            .writev(true)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service_fn(answer))
    );
    let asked_to_leave = async {
        link.proven.cancelled().await;
        leave.cancelled().await;
    };
    tokio::select! {
        biased;
        _ = &mut served => return,
        () = asked_to_leave => served.as_mut().graceful_shutdown(),
    }
    // A client that does not read its refusals counts against nobody, and so cannot stay.
    let counts_no_more = async {
        link.busy.close();
        loop {
            link.busy.wait().await;
            sleep(MOMENT).await;
            if link.busy.is_empty() {
                break;
            }
        }
    };
    tokio::select! {
        _ = served => {}
        () = counts_no_more => {}
    }
}
