//! The WebSocket opening handshake. No I/O.

use async_tungstenite::tungstenite::error::{Error, ProtocolError};
use async_tungstenite::tungstenite::handshake::server;
use async_tungstenite::tungstenite::http::{self, Version};

use super::deflate;
use super::frame::Decoder;
use super::http::{Request, Response, write_header};

/// The terms on which a connection becomes a WebSocket.
#[derive(Clone, Debug)]
pub struct Upgrade {
    /// Whether to accept an offer of permessage-deflate.
    pub deflate: bool,
    /// A larger message, once inflated, is discarded and reported as [`Incoming::TooLarge`](super::Incoming::TooLarge).
    pub max_message_bytes: usize,
    /// A larger message, as sent, closes the connection.
    pub max_skipped_bytes: usize,
    /// The socket's `SO_SNDBUF`. A small one shows a slow reader sooner.
    pub send_buffer_bytes: Option<usize>,
    /// Added to the answer.
    pub headers: Vec<(&'static str, String)>,
}

impl Upgrade {
    /// The bytes of the 101 answer and a decoder for what follows, or else the refusal.
    pub fn answer(&self, request: &Request) -> Result<(Vec<u8>, Decoder), Response> {
        let accepted = accept(request).map_err(|error| match error {
            Error::Protocol(
                ProtocolError::MissingUpgradeWebSocketHeader
                | ProtocolError::MissingConnectionUpgradeHeader
                | ProtocolError::MissingSecWebSocketVersionHeader,
            ) => Response::text(426, "This address takes WebSocket connections, version 13\n")
                .header("upgrade", "websocket")
                .header("sec-websocket-version", "13"),
            error => Response::text(400, format!("{error}\n")),
        })?;
        let mut answer = b"HTTP/1.1 101 Switching Protocols\r\n".to_vec();
        for (name, value) in accepted.headers() {
            write_header(&mut answer, name.as_str(), value.to_str().unwrap_or_default());
        }
        let extension = deflate::negotiate(request.headers("sec-websocket-extensions")).filter(|_| self.deflate);
        if let Some(extension) = extension {
            write_header(&mut answer, "sec-websocket-extensions", extension);
        }
        for (name, value) in &self.headers {
            write_header(&mut answer, name, value);
        }
        answer.extend_from_slice(b"\r\n");
        Ok((answer, Decoder::new(extension.is_some(), self.max_message_bytes, self.max_skipped_bytes)))
    }
}

fn accept(request: &Request) -> Result<server::Response, Error> {
    let version = if request.http_1_1 { Version::HTTP_11 } else { Version::HTTP_10 };
    let start = http::Request::builder().method(request.method.as_str()).version(version);
    let whole = request.headers.iter().fold(start, |builder, (name, value)| builder.header(name, value));
    server::create_response(&whole.body(())?)
}
