//! Reading and writing: requests, answers and WebSocket messages.

use socket2::SockRef;

use super::conn::Conn;
use super::frame::{self, Decoded, Incoming, Kind, MAX_CONTROL_BYTES};
use super::transport::Protocol;
use super::{ConnId, CoreState, Net, Request, Response, Upgrade};

impl Net {
    /// The connection's one request, once it is whole. A malformed or oversized one is answered here.
    pub fn read_request(&mut self, id: ConnId) -> Option<Request> {
        let conn = self.conns.live(id).filter(|conn| conn.is_reading())?;
        let Protocol::AwaitingRequest = conn.stream.protocol else { return None };
        let bytes = conn.stream.unread.bytes();
        match Request::parse(bytes) {
            Ok(Some((request, len))) => {
                conn.keep_unread(bytes.len() - len, &mut self.core);
                conn.stream.protocol = Protocol::AwaitingAnswer { head_only: request.method == "HEAD" };
                return Some(request);
            }
            Ok(None) if conn.stream.eof => conn.finish(&mut self.core),
            Ok(None) => {}
            Err(refusal) => self.respond(id, refusal),
        }
        None
    }

    /// Answers, and closes.
    pub fn respond(&mut self, id: ConnId, response: Response) {
        let Some(conn) = self.conns.live(id) else { return };
        let head_only = match conn.stream.protocol {
            Protocol::AwaitingRequest => false,
            Protocol::AwaitingAnswer { head_only } => head_only,
            Protocol::WebSocket(_) => return,
        };
        response.write(conn.queue(&mut self.core), head_only);
        conn.finish(&mut self.core);
    }

    /// Makes the connection a WebSocket, or refuses a faulty handshake and returns false.
    pub fn upgrade(&mut self, id: ConnId, request: &Request, options: Upgrade) -> bool {
        let Some(conn) = self.conns.live(id) else { return false };
        let Protocol::AwaitingAnswer { .. } = conn.stream.protocol else { return false };
        match options.answer(request) {
            Ok((answer, decoder)) => {
                if let Some(bytes) = options.send_buffer_bytes {
                    // The kernel clamps the size rather than refuse it.
                    let _ = SockRef::from(&conn.stream.socket).set_send_buffer_size(bytes);
                }
                conn.queue(&mut self.core).extend_from_slice(&answer);
                conn.stream.protocol = Protocol::WebSocket(decoder);
                conn.raise_readable(&mut self.core);
                true
            }
            Err(refusal) => {
                self.respond(id, refusal);
                false
            }
        }
    }

    /// Replaces `payload` with the next message's. Pings, the peer's close and protocol errors are answered here, each
    /// in its place in the stream, so whatever came before a close is delivered first.
    pub fn read_message(&mut self, id: ConnId, payload: &mut Vec<u8>) -> Option<Incoming> {
        let core = &mut self.core;
        let conn = self.conns.live(id).filter(|conn| conn.is_reading())?;
        if (conn.stream.unread.bytes().is_empty() && !conn.stream.eof) || !conn.may_read(core) {
            return None;
        }
        let stream = &mut *conn.stream;
        let Protocol::WebSocket(decoder) = &mut stream.protocol else { return None };
        let mut input = stream.unread.bytes();
        let decoded = decoder.decode(&mut input, payload, &mut self.inflater);
        let left = input.len();
        conn.keep_unread(left, core);
        match decoded {
            Ok(Some(Decoded::Incoming(incoming))) => {
                conn.count_read(incoming, payload.len(), core);
                if incoming == Incoming::Ping {
                    queue_frame(conn, Kind::Pong, payload, core);
                }
                return Some(incoming);
            }
            Ok(Some(Decoded::Close(code))) => {
                frame::encode_close(code, "", conn.queue(core));
                conn.finish(core);
            }
            Ok(None) if conn.stream.eof => conn.finish(core),
            Ok(None) => {}
            Err(violation) => {
                let (code, reason) = conn.stream.policy.invalid_frame.unwrap_or(violation.close());
                conn.close(Some(code), reason, core);
            }
        }
        None
    }

    /// Queues a message, or closes the connection if its queue is full. Until the next flush, sends with the same
    /// `share` key must have the same payload, which is then compressed only once.
    pub fn send(&mut self, id: ConnId, binary: bool, payload: &[u8], share: Option<u64>) {
        let Some(conn) = self.conns.live(id) else { return };
        let deflates = match conn.batch_handle {
            Some(handle) => handle.deflates,
            None if let Protocol::WebSocket(decoder) = &conn.stream.protocol => decoder.deflates(),
            None => return,
        };
        // Binary messages are packed already.
        let deflated = if deflates && !binary { self.deflater.deflate(payload, share) } else { None };
        let kind = match deflated {
            Some(_) => Kind::DeflatedText,
            None if binary => Kind::Binary,
            None => Kind::Text,
        };
        let (payload, core) = (deflated.unwrap_or(payload), &mut self.core);
        if conn.batch_handle.as_mut().is_some_and(|handle| core.batch.add(id.index, handle, kind, payload, share)) {
            core.counters.frames_out += 1;
        } else {
            queue_frame(conn, kind, payload, core);
        }
    }

    /// Queues a ping. The payload is cut to 125 bytes.
    pub fn ping(&mut self, id: ConnId, payload: &[u8]) {
        if let Some(conn) = self.conns.live(id).filter(|conn| matches!(conn.stream.protocol, Protocol::WebSocket(_))) {
            queue_frame(conn, Kind::Ping, &payload[..payload.len().min(MAX_CONTROL_BYTES)], &mut self.core);
        }
    }
}

fn queue_frame(conn: &mut Conn, kind: Kind, payload: &[u8], core: &mut CoreState) {
    const SHORTEST_HEADER_BYTES: usize = 2;
    conn.mark_dirty(core);
    let max_bytes = conn.stream.policy.max_unsent_bytes;
    if conn.stream.unsent.admit(SHORTEST_HEADER_BYTES + payload.len(), kind == Kind::Pong, max_bytes) {
        core.counters.frames_out += 1;
        frame::encode(kind, payload, conn.queue(core));
    } else {
        conn.close_as_slow(core);
    }
}
