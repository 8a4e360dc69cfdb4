//! Messages as lines over a pair of byte streams, with bounded memory in both directions.

use std::io;

use futures_util::StreamExt;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;
use tokio_util::bytes::{Bytes, BytesMut};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, Decoder, FramedRead};
use tokio_util::sync::CancellationToken;

use super::message::{self, Incoming};
use crate::call::MAX_REQUEST_BYTES;

/// A line is read well past the request limit, because its refusal needs the id, which may come last.
const MAX_LINE_BYTES: usize = 8 * MAX_REQUEST_BYTES;
/// With this many replies unread by the client, no more requests are read.
const MAX_QUEUED_REPLIES: usize = 256;

pub(super) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(super) type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub(super) struct Lines {
    input: FramedRead<Input, Codec>,
    replies: mpsc::Sender<Vec<u8>>,
    input_ended: CancellationToken,
}

/// The transport, and the future that writes its replies until it is dropped.
pub(super) fn open(
    input: Input,
    output: Output,
    input_ended: CancellationToken,
) -> (Lines, impl Future<Output = io::Result<()>>) {
    let (replies, mut queue) = mpsc::channel::<Vec<u8>>(MAX_QUEUED_REPLIES);
    let codec = Codec(AnyDelimiterCodec::new_with_max_length(
        vec![b'\n'],
        Vec::new(),
        MAX_LINE_BYTES,
    ));
    let writer = async move {
        let mut output = BufWriter::new(output);
        while let Some(line) = queue.recv().await {
            output.write_all(&line).await?;
            // Replies that are ready together leave in one write.
            if queue.is_empty() {
                output.flush().await?;
            }
        }
        Ok(())
    };
    (
        Lines {
            input: FramedRead::new(input, codec),
            replies,
            input_ended,
        },
        writer,
    )
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (line, replies) = (message::encode(message), self.replies.clone());
        async move {
            replies
                .send(line)
                .await
                .map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        // rmcp drops this future at will, so nothing is awaited between reading a line and answering it.
        while let Ok(room) = self.replies.reserve().await {
            match self.input.next().await {
                Some(Ok(Incoming::Message(message))) => return Some(message),
                Some(Ok(Incoming::Refused(reply))) => room.send(reply),
                Some(Ok(Incoming::Ignored)) => {}
                Some(Err(error)) => tracing::warn!(%error, "cannot read the input"),
                None => break,
            }
        }
        self.input_ended.cancel();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Makes an overlong line an item, where an error would end the stream.
struct Codec(AnyDelimiterCodec);

impl Decoder for Codec {
    type Item = Incoming;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Incoming>> {
        Ok(incoming(self.0.decode(buffer)))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Incoming>> {
        Ok(incoming(self.0.decode_eof(buffer)))
    }
}

fn incoming(line: Result<Option<Bytes>, AnyDelimiterCodecError>) -> Option<Incoming> {
    match line {
        Ok(line) => line.map(|line| message::decode(&line)),
        Err(_) => Some(message::too_large(None)),
    }
}
