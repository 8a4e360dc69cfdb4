//! A stream that its reader may stop reading, such as stderr. Only a thread of its own waits for it.

use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

/// A reader that takes nothing for this long has stopped.
const PATIENCE: Duration = Duration::from_secs(1);
const QUEUED_TEXTS: usize = 64;

static STDERR: OnceLock<Outlet> = OnceLock::new();

/// A text, and whoever waits for it to be written.
type Queued = (Vec<u8>, Option<oneshot::Sender<io::Result<()>>>);

#[derive(Clone)]
pub(crate) struct Outlet(mpsc::Sender<Queued>);

impl Outlet {
    pub(crate) fn stderr() -> Self {
        STDERR.get_or_init(|| Self::to(io::stderr())).clone()
    }

    pub(crate) fn to(mut stream: impl Write + Send + 'static) -> Self {
        let (sender, mut texts) = mpsc::channel::<Queued>(QUEUED_TEXTS);
        thread::spawn(move || {
            while let Some((text, waiting)) = texts.blocking_recv() {
                match waiting {
                    // Its call has failed meanwhile, so the line would no longer be true.
                    Some(waiting) if waiting.is_closed() => {}
                    Some(waiting) => _ = waiting.send(stream.write_all(&text)),
                    None => _ = stream.write_all(&text),
                }
            }
        });
        Self(sender)
    }

    /// Returns once the text is with the operating system.
    pub(crate) async fn deliver(&self, text: Vec<u8>) -> io::Result<()> {
        let (waiting, outcome) = oneshot::channel();
        let written = async {
            self.0.send((text, Some(waiting))).await.ok()?;
            outcome.await.ok()
        };
        let unread = || Err(io::Error::new(ErrorKind::TimedOut, "nothing reads it"));
        timeout(PATIENCE, written)
            .await
            .ok()
            .flatten()
            .unwrap_or_else(unread)
    }

    /// Writes a last text to stderr after all that is queued, unless nothing reads it.
    pub(crate) fn finish_stderr(text: String) {
        if text.is_empty() && STDERR.get().is_none() {
            return;
        }
        if let Ok(runtime) = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
        {
            let _ = runtime.block_on(Self::stderr().deliver(text.into()));
        }
    }
}

/// For the gateway's own log, whose lines are dropped while the queue is full.
impl Write for Outlet {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send((text.to_owned(), None));
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
