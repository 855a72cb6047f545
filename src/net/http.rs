//! HTTP/1.1, one request a connection. No I/O.

use std::borrow::Cow;

use async_tungstenite::tungstenite::http::{HeaderName, HeaderValue, StatusCode};
use httparse::Status;

pub(crate) const MAX_HEAD_BYTES: usize = 16 << 10;
/// As sent, so with the framing of chunks.
pub(crate) const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
/// How the head of every answer ends.
pub(super) const LAST_HEADERS: &[u8] = b"x-content-type-options: nosniff\r\nconnection: close\r\n\r\n";

/// A whole request. It has no `Debug`, since queries and headers carry tokens.
#[derive(Clone, PartialEq, Eq)]
pub struct Request {
    /// As sent, such as `GET`.
    pub method: String,
    /// As sent: not percent-decoded.
    pub path: String,
    /// As sent, without the `?`.
    pub query: String,
    /// Without the framing of chunks.
    pub body: Vec<u8>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) http_1_1: bool,
}

impl Request {
    /// Parses the request that `bytes` start with, and says how many it took. `None` means that more must come first,
    /// and an error is the answer to give.
    pub fn parse(bytes: &[u8]) -> Result<Option<(Self, usize)>, Response> {
        let head_too_large = || Response::text(431, "The request's head is too large\n");
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let head_len = match head.parse(&bytes[..bytes.len().min(MAX_HEAD_BYTES)]) {
            Ok(Status::Complete(len)) => len,
            Ok(Status::Partial) if bytes.len() < MAX_HEAD_BYTES => return Ok(None),
            Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => return Err(head_too_large()),
            Err(error) => return Err(malformed(error)),
        };
        let Some((body, body_len)) = parse_body(head.headers, &bytes[head_len..])? else { return Ok(None) };
        let target = head.path.unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers = head.headers.iter().map(|h| (h.name.to_owned(), String::from_utf8_lossy(h.value).into_owned()));
        let request = Self {
            method: head.method.unwrap_or_default().to_owned(),
            path: path.to_owned(),
            query: query.to_owned(),
            body,
            headers: headers.collect(),
            http_1_1: head.version == Some(1),
        };
        Ok(Some((request, head_len + body_len)))
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).next()
    }

    /// Every header of this name, in order.
    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Whether it asks for a WebSocket, correctly or not.
    pub fn is_upgrade(&self) -> bool {
        self.header("upgrade").is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"))
    }
}

fn malformed(cause: impl std::fmt::Display) -> Response {
    Response::text(400, format!("Malformed request: {cause}\n"))
}

fn body_too_large() -> Response {
    Response::text(413, format!("The request's body is over {MAX_BODY_BYTES} bytes\n"))
}

/// A body and its length as sent, once it is all there.
type Body = Option<(Vec<u8>, usize)>;

fn parse_body(headers: &[httparse::Header], bytes: &[u8]) -> Result<Body, Response> {
    let is_length = |header: &httparse::Header| header.name.eq_ignore_ascii_case("content-length");
    let mut framings = headers.iter().filter(|h| is_length(h) || h.name.eq_ignore_ascii_case("transfer-encoding"));
    let Some(framing) = framings.next() else { return Ok(Some((Vec::new(), 0))) };
    if framings.next().is_some() {
        return Err(malformed("the body's length is given twice"));
    }
    if is_length(framing) {
        let digits = str::from_utf8(framing.value).ok().filter(|text| !text.starts_with('+'));
        let len: u64 = digits.and_then(|text| text.parse().ok()).ok_or_else(|| malformed("invalid Content-Length"))?;
        if len > MAX_BODY_BYTES as u64 {
            return Err(body_too_large());
        }
        return Ok(bytes.get(..len as usize).map(|body| (body.to_vec(), body.len())));
    }
    if !framing.value.eq_ignore_ascii_case(b"chunked") {
        return Err(malformed("unsupported Transfer-Encoding"));
    }
    match parse_chunks(&bytes[..bytes.len().min(MAX_BODY_BYTES)])? {
        None if bytes.len() >= MAX_BODY_BYTES => Err(body_too_large()),
        body => Ok(body),
    }
}

fn parse_chunks(bytes: &[u8]) -> Result<Body, Response> {
    let (mut body, mut rest) = (Vec::new(), bytes);
    loop {
        let Status::Complete((start, len)) = httparse::parse_chunk_size(rest).map_err(malformed)? else {
            return Ok(None);
        };
        rest = &rest[start..];
        if len == 0 {
            let mut trailers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            return Ok(match httparse::parse_headers(rest, &mut trailers).map_err(malformed)? {
                Status::Complete((end, _)) => Some((body, bytes.len() - rest.len() + end)),
                Status::Partial => None,
            });
        }
        if len > MAX_BODY_BYTES as u64 {
            return Err(body_too_large());
        }
        let Some((chunk, after)) = rest.split_at_checked(len as usize + 2) else { return Ok(None) };
        body.extend_from_slice(chunk.strip_suffix(b"\r\n").ok_or_else(|| malformed("a chunk is too long"))?);
        rest = after;
    }
}

/// An answer to a request, after which the connection closes.
#[derive(Clone, Debug)]
pub struct Response {
    status: u16,
    headers: Vec<u8>,
    body: Cow<'static, [u8]>,
}

impl Response {
    /// An answer with any kind of body.
    pub fn new(status: u16, content_type: &str, body: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }.header("content-type", content_type)
    }

    /// An answer in plain text.
    pub fn text(status: u16, text: impl Into<String>) -> Self {
        Self::new(status, "text/plain; charset=utf-8", text.into().into_bytes())
    }

    /// Adds a header. One that HTTP does not allow, such as a value with a line break, is left out.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl AsRef<str>) -> Self {
        write_header(&mut self.headers, name, value.as_ref());
        self
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The body, which a `HEAD` request is not sent.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub(super) fn write(&self, out: &mut Vec<u8>, head_only: bool) {
        let reason = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        out.extend_from_slice(format!("HTTP/1.1 {} {}\r\n", self.status, reason.unwrap_or_default()).as_bytes());
        out.extend_from_slice(&self.headers);
        let has_body = !matches!(self.status, 204 | 304);
        if has_body {
            write_header(out, "content-length", itoa::Buffer::new().format(self.body.len()));
        }
        out.extend_from_slice(LAST_HEADERS);
        if has_body && !head_only {
            out.extend_from_slice(&self.body);
        }
    }
}

pub(super) fn write_header(out: &mut Vec<u8>, name: &str, value: &str) {
    if HeaderName::try_from(name).is_ok() && HeaderValue::from_str(value).is_ok() {
        for part in [name, ": ", value, "\r\n"] {
            out.extend_from_slice(part.as_bytes());
        }
    }
}
