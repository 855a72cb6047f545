//! Reading and writing: requests, answers and WebSocket messages.

use socket2::SockRef;

use super::conn::Conn;
use super::frame::{self, Decoded, Incoming, Kind, MAX_CONTROL_BYTES};
use super::transport::Protocol;
use super::{ConnId, Net, Request, Response, Shared, Upgrade};

impl Net {
    /// The connection's one request, once it is whole. A malformed or oversized one is answered here.
    pub fn read_request(&mut self, id: ConnId) -> Option<Request> {
        let conn = self.conns.live(id).filter(|conn| conn.is_reading())?;
        let Protocol::AwaitingRequest = conn.stream.protocol else { return None };
        let bytes = conn.stream.unread.bytes();
        match Request::parse(bytes) {
            Ok(Some((request, len))) => {
                conn.keep_unread(bytes.len() - len, &mut self.shared);
                conn.stream.protocol = Protocol::AwaitingAnswer { head_only: request.method == "HEAD" };
                return Some(request);
            }
            Ok(None) if conn.stream.eof => conn.finish(&mut self.shared),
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
        response.write(conn.queue(&mut self.shared), head_only);
        conn.finish(&mut self.shared);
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
                conn.queue(&mut self.shared).extend_from_slice(&answer);
                conn.stream.protocol = Protocol::WebSocket(decoder);
                conn.announce(&mut self.shared);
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
        let shared = &mut self.shared;
        let conn = self.conns.live(id).filter(|conn| conn.is_reading())?;
        if (conn.stream.unread.bytes().is_empty() && !conn.stream.eof) || !conn.may_read(shared) {
            return None;
        }
        let stream = &mut *conn.stream;
        let Protocol::WebSocket(decoder) = &mut stream.protocol else { return None };
        let mut input = stream.unread.bytes();
        let decoded = decoder.decode(&mut input, payload, &mut self.inflater);
        let left = input.len();
        conn.keep_unread(left, shared);
        match decoded {
            Ok(Some(Decoded::Incoming(incoming))) => {
                conn.count_read(incoming, payload.len(), shared);
                if incoming == Incoming::Ping {
                    queue_frame(conn, Kind::Pong, payload, shared);
                }
                return Some(incoming);
            }
            Ok(Some(Decoded::Close(code))) => {
                frame::encode_close(code, "", conn.queue(shared));
                conn.finish(shared);
            }
            Ok(None) if conn.stream.eof => conn.finish(shared),
            Ok(None) => {}
            Err(violation) => {
                let (code, reason) = conn.stream.policy.invalid_frame.unwrap_or(violation.close());
                conn.close(Some(code), reason, shared);
            }
        }
        None
    }

    /// Queues a message, or closes the connection if its queue is full. Until the next flush, sends with the same
    /// `share` key must have the same payload, which is then compressed only once.
    pub fn send(&mut self, id: ConnId, binary: bool, payload: &[u8], share: Option<u64>) {
        let Some(conn) = self.conns.live(id) else { return };
        let deflates = match conn.lane {
            Some(lane) => lane.deflates,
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
        let (payload, shared) = (deflated.unwrap_or(payload), &mut self.shared);
        if conn.lane.as_mut().is_some_and(|lane| shared.batch.add(id.index, lane, kind, payload, share)) {
            shared.counters.frames_out += 1;
        } else {
            queue_frame(conn, kind, payload, shared);
        }
    }

    /// The payload is cut to 125 bytes.
    pub fn ping(&mut self, id: ConnId, payload: &[u8]) {
        if let Some(conn) = self.conns.live(id).filter(|conn| matches!(conn.stream.protocol, Protocol::WebSocket(_))) {
            queue_frame(conn, Kind::Ping, &payload[..payload.len().min(MAX_CONTROL_BYTES)], &mut self.shared);
        }
    }
}

fn queue_frame(conn: &mut Conn, kind: Kind, payload: &[u8], shared: &mut Shared) {
    const SHORTEST_HEADER_BYTES: usize = 2;
    conn.unsettle(shared);
    if conn.stream.unsent.admit(SHORTEST_HEADER_BYTES + payload.len(), kind == Kind::Pong) {
        shared.counters.frames_out += 1;
        frame::encode(kind, payload, conn.queue(shared));
    } else {
        conn.close_as_slow(shared);
    }
}
