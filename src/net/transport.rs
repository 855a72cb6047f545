//! The part of a connection that belongs to no core: its socket, TLS, and the bytes on their way in and out.

use std::any::Any;
use std::io::{self, BufRead, Write};
use std::net::{SocketAddr, TcpStream};
use std::ops::Range;
use std::os::fd::AsRawFd;

use rustls::Connection;

use super::batch::BatchHandle;
use super::buffers::{Pool, Unread, Unsent};
use super::frame::Decoder;

/// A connection on its way between cores. Dropping it closes the socket.
pub struct Transport(pub(super) Box<Stream>);

impl Transport {
    /// Takes what [`super::Net::set_tag`] was given, if it is a `T`.
    pub(crate) fn take_tag<T: Any>(&mut self) -> Option<Box<T>> {
        self.0.tag.take_if(|tag| tag.is::<T>())?.downcast().ok()
    }
}

impl std::fmt::Debug for Transport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Transport").field(&self.0.peer).finish()
    }
}

/// When and how a WebSocket is closed without the caller asking.
#[derive(Clone, Copy, Debug)]
pub struct ClosePolicy {
    /// How long a write may make no progress.
    pub stall_ms: u64,
    /// How much may wait to be written, besides the largest frame.
    pub max_unsent_bytes: usize,
    /// The code and reason for a stalled write or a full write queue.
    pub slow_reader: (u16, &'static str),
    /// The code and reason for an invalid or oversized frame, in place of 1002, 1007 and 1009.
    pub invalid_frame: Option<(u16, &'static str)>,
}

impl Default for ClosePolicy {
    fn default() -> Self {
        Self {
            stall_ms: 15_000,
            max_unsent_bytes: Unsent::MAX_BYTES,
            slow_reader: (1013, "slow_reader"),
            invalid_frame: None,
        }
    }
}

pub(crate) enum Protocol {
    AwaitingRequest,
    AwaitingAnswer { head_only: bool },
    WebSocket(Decoder),
}

/// A connection's state, apart from what it has under way on its present core.
pub(crate) struct Stream {
    pub socket: TcpStream,
    pub peer: SocketAddr,
    /// Set at the far end of a pipe: the machine that has the client's own socket.
    pub forwarder: Option<i64>,
    pub tls: Option<Box<Connection>>,
    /// What has come of the client's TLS hello, and waits for its turn.
    pub hello: Vec<u8>,
    pub protocol: Protocol,
    pub policy: ClosePolicy,
    pub unread: Unread,
    /// Nothing follows `unread`.
    pub eof: bool,
    pub unsent: Unsent,
    /// Whether the last write left bytes behind.
    pub stuck: bool,
    /// When a write last made progress, or first failed to.
    pub progress_ms: u64,
    /// The caller's, and dropped with the socket.
    pub tag: Option<Box<dyn Any + Send>>,
}

impl Stream {
    pub(crate) fn new(socket: TcpStream, peer: SocketAddr, tls: Option<Connection>) -> Self {
        let mut tls = tls.map(Box::new);
        if let Some(tls) = &mut tls {
            // `unsent` is the bounded queue; bytes only pass through rustls.
            tls.set_buffer_limit(None);
        }
        Self {
            socket,
            peer,
            forwarder: None,
            tls,
            hello: Vec::new(),
            protocol: Protocol::AwaitingRequest,
            policy: ClosePolicy::default(),
            unread: Unread::default(),
            eof: false,
            unsent: Unsent::default(),
            stuck: false,
            progress_ms: 0,
            tag: None,
        }
    }

    /// `None` unless its frames may go in the core's batch.
    pub(crate) fn batch_handle(&self) -> Option<BatchHandle> {
        let Protocol::WebSocket(decoder) = &self.protocol else { return None };
        let (socket, deflates, encrypts) = (self.socket.as_raw_fd(), decoder.deflates(), self.tls.is_some());
        (self.unsent.len() == 0).then_some(BatchHandle { socket, deflates, encrypts, entry: u32::MAX })
    }

    /// Appends the TLS records of a part of `bytes` to them, and says where those are.
    pub(crate) fn encrypt_within(&mut self, bytes: &mut Vec<u8>, part: Range<usize>) -> Range<usize> {
        let Some(tls) = &mut self.tls else { return part };
        let start = bytes.len();
        let _ = tls.writer().write_all(&bytes[part]);
        while tls.wants_write() && tls.write_tls(bytes).is_ok() {}
        start..bytes.len()
    }

    /// Whether the next bytes begin a TLS handshake.
    pub(crate) fn awaits_hello(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.protocol_version().is_none())
    }

    /// Takes bytes from the socket. Returns whether TLS has a reply to send.
    pub(crate) fn receive(&mut self, bytes: &[u8], pool: &mut Pool) -> bool {
        let Some(tls) = &mut self.tls else {
            self.unread.end(pool).extend_from_slice(bytes);
            return false;
        };
        // An error ends the input as a clean close does, and rustls has an alert ready to explain it.
        self.eof = self.eof || decrypt(tls, bytes, &mut self.unread, pool).unwrap_or(true);
        tls.wants_write()
    }

    /// Takes what was decrypted before the socket came here.
    pub(crate) fn take_decrypted(&mut self) {
        if let Some(tls) = &mut self.tls {
            self.eof = read_decrypted(tls, &mut self.unread, &mut Pool::default()).unwrap_or(true);
        }
    }

    /// If the wire buffer is free, moves everything queued into it. `last` says that nothing will follow.
    pub(crate) fn fill_wire(&mut self, last: bool, pool: &mut Pool) {
        let Unsent { wire, wire_left, queued, .. } = &mut self.unsent;
        if *wire_left > 0 {
            return;
        }
        match &mut self.tls {
            None => std::mem::swap(wire, queued),
            Some(tls) => {
                // Neither write can fail: both go to memory that has no limit.
                let _ = tls.writer().write_all(queued);
                pool.reclaim(queued);
                if last {
                    tls.send_close_notify();
                }
                while tls.wants_write() && tls.write_tls(pool.allocate(wire)).is_ok() {}
            }
        }
        *wire_left = wire.len();
    }

    /// Takes back the wire buffer after a write.
    pub(crate) fn wrote(&mut self, wire: Vec<u8>, written: io::Result<usize>, now_ms: u64, pool: &mut Pool) {
        self.unsent.wire = wire;
        match written {
            Ok(written) => {
                self.unsent.wire_left -= written;
                if written > 0 || !self.stuck {
                    self.progress_ms = now_ms;
                }
            }
            // The peer is gone. What it sent is still to be read, and the end of that closes the connection.
            Err(_) => {
                self.unsent.wire_left = 0;
                pool.reclaim(&mut self.unsent.queued);
            }
        }
        self.stuck = self.unsent.wire_left > 0;
        if !self.stuck {
            pool.reclaim(&mut self.unsent.wire);
        }
    }
}

/// Returns whether the peer has closed its side.
fn decrypt(tls: &mut Connection, mut bytes: &[u8], unread: &mut Unread, pool: &mut Pool) -> io::Result<bool> {
    while !bytes.is_empty() {
        tls.read_tls(&mut bytes)?;
        if read_decrypted(tls, unread, pool)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn read_decrypted(tls: &mut Connection, unread: &mut Unread, pool: &mut Pool) -> io::Result<bool> {
    let state = tls.process_new_packets();
    // Records before a bad one still count.
    let mut reader = tls.reader();
    while let Ok(plain @ [_, ..]) = reader.fill_buf() {
        unread.end(pool).extend_from_slice(plain);
        let len = plain.len();
        reader.consume(len);
    }
    Ok(state.map_err(io::Error::other)?.peer_has_closed())
}
