//! Serving one client over standard input and output.

use std::time::Duration;

use anyhow::Context;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Handler;
use super::transport::{self, Input, Output};

/// How long calls may go on after the input ends. The TypeScript client sends SIGTERM after 2 s.
const GRACE: Duration = Duration::from_millis(1500);

/// Serves until the input ends, the client stops reading or `stop` is cancelled.
pub(crate) async fn serve_stdio(handler: Handler, stop: CancellationToken) -> anyhow::Result<()> {
    let (input, output) = streams();
    let input_ended = CancellationToken::new();
    let (lines, writer) = transport::open(input, output, input_ended.clone());
    let writer = tokio::spawn({
        let stop_when_done = stop.clone().drop_guard();
        async move {
            let _guard = stop_when_done;
            writer.await
        }
    });
    tokio::spawn({
        let stop = stop.clone();
        async move {
            input_ended.cancelled().await;
            sleep(GRACE).await;
            stop.cancel();
        }
    });
    let served = match handler.serve_with_ct(lines, stop).await {
        Ok(service) => service
            .waiting()
            .await
            .map(drop)
            .context("the server stopped"),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(error) => Err(error).context("the client did not start a session"),
    };
    match timeout(GRACE, writer).await {
        Ok(Ok(Err(error))) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the output")
        }
        _ => served,
    }
}

/// Sockets from Node and pipes from Python are polled on this thread. Files and terminals cannot
/// be, and go through tokio's blocking threads.
fn streams() -> (Input, Output) {
    #[cfg(unix)]
    if let Some((input, output)) = sockets() {
        return (Box::new(input), Box::new(output));
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    (Box::new(input), Box::new(output))
}

#[cfg(unix)]
fn sockets() -> Option<(tokio::net::UnixStream, tokio::net::UnixStream)> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;

    let socket = |fd: BorrowedFd<'_>| {
        let socket = UnixStream::from(fd.try_clone_to_owned().ok()?);
        socket.local_addr().is_ok().then_some(socket)
    };
    let polled = |socket: UnixStream| {
        socket.set_nonblocking(true).ok()?;
        tokio::net::UnixStream::from_std(socket).ok()
    };
    // Neither is made non-blocking unless both are sockets, since the fallback needs them blocking.
    let (input, output) = (
        socket(std::io::stdin().as_fd())?,
        socket(std::io::stdout().as_fd())?,
    );
    Some((polled(input)?, polled(output)?))
}
