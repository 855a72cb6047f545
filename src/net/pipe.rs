//! Forwarding a WebSocket over a link to another machine, without decoding it.
//!
//! The near end has the client's socket, and passes its bytes on as they come. The far end treats the link as the
//! client's own connection. Only whole frames are passed to the client, so the near end can always add a close frame.
//!
//! The far end may [hand the client back](Net::hand_back). It sends a note, and then returns every byte that it has
//! not read, so that no pipelined message is lost.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::AsFd;

use serde::{Deserialize, Serialize};
use socket2::SockRef;

use super::accept::KEEPALIVE;
use super::conn::Conn;
use super::frame::{self, Decoder, Kind};
use super::transport::{Protocol, Stream};
use super::{ConnId, CoreState, Net, Transport};

/// With this much to write on one side, the other is not read. So a slow reader shows at the far end.
const WINDOW_BYTES: usize = 32 << 10;
const SOCKET_BUFFER_BYTES: usize = 128 << 10;

/// What the far end must know of a client's connection. Its fields' names are sent between machines.
#[derive(Serialize, Deserialize)]
pub struct SocketParams {
    peer: SocketAddr,
    deflate: bool,
    max_message_bytes: usize,
    max_skipped_bytes: usize,
}

/// The near end of a forwarded WebSocket: two connections whose bytes are copied to each other.
pub struct Pipe {
    /// The connection from the client.
    pub client: ConnId,
    /// The connection to the other machine.
    pub link: ConnId,
    /// How many of the client's bytes have gone to the link.
    sent_bytes: u64,
    /// From the link: part of a frame, or, after the note, the client's bytes.
    held: Vec<u8>,
    /// The note, and how many bytes follow it.
    returning: Option<(Vec<u8>, u64)>,
    /// The client has been sent a close frame.
    close_sent: bool,
    /// See [`Pipe::read_ahead`].
    reads_ahead: bool,
}

/// What has become of a [`Pipe`].
pub enum PipeState {
    /// It goes on.
    Open,
    /// One side has closed, and now both are closing.
    Ended,
    /// The link ended without a close frame. The client is yours to close.
    Broken,
    /// The link is closed, and the client can be read from where the far end stopped. This is the far end's note.
    Returned(Vec<u8>),
}

impl Transport {
    /// A link between machines, once its TLS handshake is over. The socket must not block.
    pub fn link(socket: TcpStream, tls: rustls::Connection) -> io::Result<Self> {
        Self::tune_link(&socket)?;
        let peer = socket.peer_addr()?;
        let mut stream = Stream::new(socket, peer, Some(tls));
        stream.take_decrypted();
        stream.protocol = Protocol::AwaitingAnswer { head_only: false };
        Ok(Self(Box::new(stream)))
    }

    /// Sets a link's socket options. Its buffers are small, so that a slow client shows at the far end.
    pub fn tune_link(socket: &impl AsFd) -> io::Result<()> {
        let socket = SockRef::from(socket);
        socket.set_send_buffer_size(SOCKET_BUFFER_BYTES)?;
        socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES)?;
        socket.set_tcp_keepalive(&KEEPALIVE)
    }

    /// Makes the far end of a link into the client's WebSocket. `forwarder` is any name for the near end's machine.
    pub fn act_as_client(&mut self, params: &SocketParams, forwarder: i64) {
        self.0.protocol =
            Protocol::WebSocket(Decoder::new(params.deflate, params.max_message_bytes, params.max_skipped_bytes));
        (self.0.peer, self.0.forwarder) = (params.peer, Some(forwarder));
    }
}

impl Net {
    /// What to send the far end of a pipe about this client. `None` unless it is a WebSocket.
    pub fn socket_params(&self, id: ConnId) -> Option<SocketParams> {
        let Stream { peer, protocol: Protocol::WebSocket(decoder), .. } = self.conns.stream(id)? else { return None };
        let (max_message_bytes, max_skipped_bytes) = decoder.limits();
        Some(SocketParams { peer: *peer, deflate: decoder.deflates(), max_message_bytes, max_skipped_bytes })
    }

    /// The machine that forwards this client. `None` unless it is the far end of a pipe.
    pub fn forwarder(&self, id: ConnId) -> Option<i64> {
        self.conns.stream(id)?.forwarder
    }

    /// Whether the peer's close, or the end of its stream, is among what has not been read.
    pub fn has_hung_up(&self, id: ConnId) -> bool {
        self.conns.stream(id).is_none_or(|stream| {
            stream.eof || frames(stream.unread.bytes()).any(|(frame, _)| frame[0] == Kind::Close as u8)
        })
    }

    /// Begins to forward a client, which must be between two messages. The link is sent `first`, and then the client's
    /// bytes. Call [`Self::advance_pipe`] now, and on every event of either connection.
    pub fn open_pipe(&mut self, client: ConnId, mut link: Transport, first: &[u8]) -> Pipe {
        // The far end may stop reading for as long as it likes.
        link.0.policy.stall_ms = u64::MAX;
        link.0.unsent.queued.extend_from_slice(first);
        Pipe {
            client,
            link: self.attach(link),
            sent_bytes: 0,
            held: Vec::new(),
            returning: None,
            close_sent: false,
            reads_ahead: false,
        }
    }

    /// Moves what can be moved, both ways.
    pub fn advance_pipe(&mut self, pipe: &mut Pipe) -> PipeState {
        let core = &mut self.core;
        let Some((client, link)) = self.conns.live_pair(pipe.client, pipe.link) else {
            self.close(pipe.link, None, "");
            return if self.conns.live(pipe.client).is_some() { PipeState::Broken } else { PipeState::Ended };
        };
        if pipe.returning.is_none() && link.has_space(core) {
            let bytes = client.stream.unread.bytes();
            if !bytes.is_empty() {
                pipe.sent_bytes += bytes.len() as u64;
                link.queue(core).extend_from_slice(bytes);
                client.keep_unread(0, core);
            }
            if client.stream.eof {
                client.finish(core);
                link.finish(core);
                return PipeState::Ended;
            }
        }
        if !pipe.reads_ahead && !client.has_space(core) {
            return PipeState::Open;
        }
        if !link.stream.unread.bytes().is_empty() {
            pipe.pass_to_client(link.stream.unread.bytes(), client, core);
            link.keep_unread(0, core);
        }
        if let Some((note, _)) = pipe.returning.take_if(|(_, bytes)| pipe.held.len() as u64 >= *bytes) {
            client.stream.unread.end(&mut core.pool).splice(..0, pipe.held.drain(..));
            client.raise_readable(core);
            link.abort(core);
            return PipeState::Returned(note);
        }
        if !link.stream.eof {
            return PipeState::Open;
        }
        link.abort(core);
        if !pipe.close_sent {
            return PipeState::Broken;
        }
        client.finish(core);
        PipeState::Ended
    }

    /// At the far end, between two messages: gives up the client. Call [`Self::return_unread`] now, and on every event.
    pub fn hand_back(&mut self, id: ConnId, note: &[u8]) {
        if let Some(conn) = self.conns.live(id) {
            let payload = [&conn.stream.unread.read_bytes.to_be_bytes(), note].concat();
            frame::encode(Kind::HandBack, &payload, conn.queue(&mut self.core));
            conn.stream.protocol = Protocol::AwaitingAnswer { head_only: false };
        }
    }

    /// After [`Self::hand_back`]: returns unread bytes to the near end, and closes when that has.
    pub fn return_unread(&mut self, id: ConnId) {
        let core = &mut self.core;
        let Some(conn) = self.conns.live(id) else { return };
        if conn.stream.eof {
            conn.abort(core);
        } else if conn.has_space(core) {
            let bytes = conn.stream.unread.bytes().to_vec();
            conn.queue(core).extend_from_slice(&bytes);
            conn.keep_unread(0, core);
        }
    }
}

impl Conn {
    /// Whether a pipe may queue more. If not, [`Event::Drained`](super::Event::Drained) follows.
    fn has_space(&mut self, core: &mut CoreState) -> bool {
        let is_full = self.stream.unsent.len() >= WINDOW_BYTES;
        if is_full && !std::mem::replace(&mut self.watching_drain, true) {
            self.mark_dirty(core);
        }
        !is_full
    }
}

impl Pipe {
    /// From now on the link is read however much waits for the client. Call it when the far end is handing the client
    /// back, since its note may be behind frames that the client is not reading.
    pub fn read_ahead(&mut self) {
        self.reads_ahead = true;
    }

    fn pass_to_client(&mut self, bytes: &[u8], client: &mut Conn, core: &mut CoreState) {
        if self.held.is_empty() {
            let passed = self.pass_frames(bytes, client, core);
            return self.held.extend_from_slice(&bytes[passed..]);
        }
        let mut held = std::mem::take(&mut self.held);
        held.extend_from_slice(bytes);
        self.held = match self.pass_frames(&held, client, core) {
            0 => held,
            passed => held.split_off(passed),
        };
    }

    /// Returns how many bytes it has dealt with.
    fn pass_frames(&mut self, bytes: &[u8], client: &mut Conn, core: &mut CoreState) -> usize {
        let mut passed = 0;
        for (frame, payload) in frames(bytes) {
            if self.returning.is_some() {
                break;
            }
            passed += frame.len();
            match payload.split_first_chunk().filter(|_| frame[0] == Kind::HandBack as u8) {
                Some((&read_bytes, note)) => {
                    self.returning =
                        Some((note.into(), self.sent_bytes.saturating_sub(u64::from_be_bytes(read_bytes))));
                }
                None => {
                    self.close_sent |= frame[0] == Kind::Close as u8;
                    client.queue(core).extend_from_slice(frame);
                }
            }
        }
        passed
    }
}

/// The whole frames that `bytes` begin with, each with its payload. Unlike a decoder, it takes any opcode.
fn frames(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (&[_, second], rest) = bytes.split_first_chunk()?;
        let (len, rest) = match second & 0x7f {
            126 => rest.split_first_chunk().map(|(&len, rest)| (u16::from_be_bytes(len).into(), rest))?,
            127 => rest.split_first_chunk().map(|(&len, rest)| (u64::from_be_bytes(len), rest))?,
            len => (len.into(), rest),
        };
        let mask_bytes = if second & 0x80 == 0 { 0 } else { 4 };
        let (payload, rest) = rest.get(mask_bytes..)?.split_at_checked(len.try_into().ok()?)?;
        let frame = &bytes[..bytes.len() - rest.len()];
        bytes = rest;
        Some((frame, payload))
    })
}
