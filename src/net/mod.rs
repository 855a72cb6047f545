//! Sockets: one io_uring ring for each core, with TLS, HTTP and WebSocket on top. It knows no rooms.
//!
//! A core owns one [`Net`] and repeats a turn: [`Net::poll`], [`Net::next_event`] until there is none, [`Net::flush`],
//! [`Net::wait`]. Nothing else blocks or waits, and a call with a stale id does nothing.
//!
//! The parsers do no I/O: see [`Request::parse`], [`Upgrade::answer`] and [`Decoder::decode`].

mod accept;
mod batch;
mod buffers;
mod conn;
mod deflate;
mod frame;
mod http;
mod messages;
mod pipe;
mod ring;
mod setup;
#[cfg(test)]
mod tests;
mod transport;
mod turn;
mod upgrade;
mod wake;

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

pub use deflate::Inflater;
pub use frame::{Decoded, Decoder, Incoming, Violation};
pub use http::{Request, Response};
pub use pipe::{Flow, Guise, Pipe};
pub use setup::{NetError, bind, crypto_provider, probe};
pub use transport::{ClosePolicy, Transport};
pub use upgrade::Upgrade;
pub use wake::Doorbell;

use crate::ConnId;
use accept::Acceptor;
use batch::Batch;
use buffers::Pool;
use deflate::Deflater;
use ring::{Ring, Wait};
use turn::Conns;
use wake::Pace;

#[derive(Debug)]
pub enum Event {
    Accepted(ConnId),
    /// Call [`Net::read_request`] or [`Net::read_message`] until it gives `None`. If bytes wait, this is raised again
    /// after an upgrade, a resume or an attach, and in the turn after a connection has used up its share of one.
    Readable(ConnId),
    /// The write queue is empty, as [`Net::watch_drain`] asked to hear.
    Drained(ConnId),
    /// The id is dead. Every connection ends with one of these or one `Detached`, whoever closed it. It comes as soon as
    /// closing begins; the socket may linger unseen.
    Closed(ConnId),
    /// The id is dead, and [`Net::attach`] can give the connection a new one on any core.
    Detached(ConnId, Transport),
}

/// One core's totals since it started.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub accepted: u64,
    /// Newcomers closed at once, for lack of file descriptors.
    pub refused: u64,
    /// Bytes as they cross the socket.
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// Messages, pings and pongs.
    pub frames_in: u64,
    pub frames_out: u64,
    /// The WebSocket closes that we began, by code. One with no code counts as 1005.
    pub closes: BTreeMap<u16, u64>,
}

impl Counters {
    fn count_close(&mut self, code: Option<u16>) {
        *self.closes.entry(code.unwrap_or(1005)).or_default() += 1;
    }
}

/// One core's sockets.
pub struct Net {
    ring: Ring,
    doorbell: Doorbell,
    /// Whether it has rung since the last wait ended.
    rung: bool,
    pace: Pace,
    acceptor: Option<Acceptor>,
    tls: Option<Arc<rustls::ServerConfig>>,
    conns: Conns,
    shared: Shared,
    /// The batch that is being written. Between flushes it is empty.
    departing: Batch,
    deflater: Deflater,
    inflater: Inflater,
    /// Whether the last poll left work in the ring.
    behind: bool,
    sweep_ms: u64,
}

/// What all of a core's connections use.
#[derive(Default)]
struct Shared {
    now_ms: u64,
    turn: u64,
    /// Connections that have used up their share of this turn.
    next_turn: Vec<ConnId>,
    events: VecDeque<Event>,
    /// Connections whose operations in the ring may need to change.
    unsettled: VecDeque<u32>,
    /// Connections that are stalled or closing.
    timed: Vec<ConnId>,
    lingering: usize,
    pool: Pool,
    batch: Batch,
    counters: Counters,
}

impl Net {
    /// Call this on the core's own thread, with a clone of the listener that all cores share.
    pub fn new(listener: TcpListener, doorbell: Doorbell) -> Result<Self, NetError> {
        let mut ring = Ring::new().map_err(NetError::from_ring)?;
        doorbell.listen(&mut ring);
        Ok(Self {
            ring,
            doorbell,
            rung: false,
            pace: Pace::default(),
            acceptor: Some(Acceptor::new(listener)?),
            tls: None,
            conns: Conns::default(),
            shared: Shared::default(),
            departing: Batch::default(),
            deflater: Deflater::default(),
            inflater: Inflater::default(),
            behind: false,
            sweep_ms: 0,
        })
    }

    /// Connections accepted from now on speak TLS with this configuration. Older ones keep what they have.
    pub fn use_tls(&mut self, config: Arc<rustls::ServerConfig>) {
        self.tls = Some(config);
    }

    /// Lets go of the listener. Newcomers that wait there are left for whoever else has it.
    pub fn stop_accepting(&mut self) {
        self.ring.cancel(Wait::Newcomer);
        // An operation that is still queued names the listener by number.
        self.ring.submit();
        self.acceptor = None;
    }

    pub fn counters(&self) -> &Counters {
        &self.shared.counters
    }

    /// Open sockets, lingering ones included.
    pub fn sockets(&self) -> usize {
        self.conns.iter().len()
    }

    /// Whether any connection, even a closing one, has bytes that the kernel has not taken. It looks at them all.
    #[cfg(test)]
    fn has_unsent(&self) -> bool {
        self.conns.iter().any(|conn| conn.backlog_bytes(&self.shared) > 0)
    }

    pub fn peer(&self, id: ConnId) -> Option<SocketAddr> {
        self.conns.stream(id).map(|stream| stream.peer)
    }

    /// Bytes that the kernel has not taken yet, this turn's included.
    pub fn backlog_bytes(&self, id: ConnId) -> usize {
        self.conns.peek(id).map_or(0, |conn| conn.backlog_bytes(&self.shared))
    }

    /// The policy moves between cores with the connection.
    pub fn set_close_policy(&mut self, id: ConnId, policy: ClosePolicy) {
        if let Some(conn) = self.conns.live(id) {
            conn.stream.policy = policy;
        }
    }

    /// Keeps `tag` for as long as the socket is open, on whichever core, and while it lingers.
    pub fn set_tag(&mut self, id: ConnId, tag: impl Any + Send) {
        if let Some(conn) = self.conns.live(id) {
            conn.stream.tag = Some(Box::new(tag));
        }
    }

    pub fn tag<T: Any>(&self, id: ConnId) -> Option<&T> {
        self.conns.stream(id)?.tag.as_ref()?.downcast_ref()
    }

    /// Asks for one [`Event::Drained`], at the first flush or poll that finds the write queue empty.
    pub fn watch_drain(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id) {
            conn.watching_drain = true;
            conn.unsettle(&mut self.shared);
        }
    }

    /// Delivers nothing more, not even the peer's close, until [`Net::resume`]. It costs nothing unless the peer sends
    /// enough meanwhile that receiving has to stop.
    pub fn pause(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id) {
            conn.paused = true;
        }
    }

    pub fn resume(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id).filter(|conn| conn.paused) {
            conn.paused = false;
            conn.announce(&mut self.shared);
        }
    }

    /// Closes after what is queued, and lingers so that a slow reader still sees it. The reason is cut to 123 bytes.
    pub fn close(&mut self, id: ConnId, code: Option<u16>, reason: &str) {
        if let Some(conn) = self.conns.live(id) {
            conn.close(code, reason, &mut self.shared);
        }
    }

    /// Closes at once, dropping what is queued.
    pub fn abort(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id) {
            conn.abort(&mut self.shared);
        }
    }

    /// Stops reading. [`Event::Detached`] follows once the ring has let go, which never waits for the peer. Messages
    /// sent until then travel with the connection; closing it instead gives [`Event::Closed`].
    pub fn detach(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id) {
            conn.detach(&mut self.shared);
        }
    }

    /// Takes over a connection, neither paused nor watched.
    pub fn attach(&mut self, transport: Transport) -> ConnId {
        let conn = self.conns.insert(transport.0);
        conn.unsettle(&mut self.shared);
        conn.announce(&mut self.shared);
        conn.id
    }
}
