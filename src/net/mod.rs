//! Sockets, on io_uring or epoll, with TLS, HTTP and WebSocket on top. It knows no rooms.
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
mod download;
mod driver;
mod frame;
mod http;
mod io;
mod messages;
mod pipe;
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
pub(crate) use download::Download;
pub use frame::{Decoded, Decoder, Incoming, Violation};
pub use http::Request;
pub(crate) use http::Response;
pub use io::{CoreOptions, IoSetting, NoIoUring, run_core};
pub(crate) use pipe::{Pipe, PipeState, SocketParams};
pub use setup::{NetError, bind};
pub(crate) use setup::{crypto_provider, server_crypto_provider};
pub(crate) use transport::{ClosePolicy, Transport};
pub use upgrade::Upgrade;
pub use wake::Waker;

use crate::ConnId;
use accept::Acceptor;
use batch::Batch;
use buffers::Pool;
use deflate::Deflater;
use driver::{Driver, Wait};
use turn::Conns;
use wake::Load;

/// What has happened to a connection.
#[derive(Debug)]
pub enum Event {
    /// A new connection, which has yet to send its request.
    Accepted(ConnId),
    /// Call [`Net::read_request`] or [`Net::read_message`] until it gives `None`. If bytes wait, this is raised again
    /// after an upgrade, a resume or an attach, and in the turn after a connection has had all that one turn allows.
    Readable(ConnId),
    /// The write queue is empty, as [`Net::watch_drain`] asked.
    Drained(ConnId),
    /// The id is no longer valid. Every connection ends with one of these or one `Detached`, whoever closed it. It
    /// comes as soon as closing begins, and the socket may stay open a little longer.
    Closed(ConnId),
    /// The id is no longer valid, and [`Net::attach`] can give the connection a new one on any core.
    Detached(ConnId, Transport),
}

/// One core's totals since it started.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    /// Connections taken from the listener.
    pub accepted: u64,
    /// Connections closed at once, for lack of file descriptors.
    pub refused: u64,
    /// Bytes received, as they crossed the socket.
    pub bytes_in: u64,
    /// Bytes sent, as they crossed the socket.
    pub bytes_out: u64,
    /// Messages, pings and pongs received.
    pub frames_in: u64,
    /// Messages, pings and pongs sent.
    pub frames_out: u64,
    /// The WebSocket closes that we began, by code. One with no code counts as 1005.
    pub closes: BTreeMap<u16, u64>,
}

impl Counters {
    fn count_close(&mut self, code: Option<u16>) {
        *self.closes.entry(code.unwrap_or(1005)).or_default() += 1;
    }
}

/// One core's sockets. [`run_core`] makes it.
pub struct Net {
    driver: Driver,
    /// Whether another thread has woken the core since its last wait ended.
    woken: bool,
    load: Load,
    /// `None` once it has stopped accepting.
    acceptor: Option<Acceptor>,
    tls: Option<Arc<rustls::ServerConfig>>,
    conns: Conns,
    core: CoreState,
    /// The batch that is being written. Between flushes it is empty.
    writing: Batch,
    deflater: Deflater,
    inflater: Inflater,
    /// Whether the last poll stopped before the driver had run out of work.
    behind: bool,
    /// When the connections in `CoreState::timed` are next checked.
    next_check_ms: u64,
}

/// The part of a [`Net`] that any of its connections may change. It is apart so that both can be borrowed at once.
#[derive(Default)]
struct CoreState {
    now_ms: u64,
    /// The number of this turn.
    turn: u64,
    /// Connections that have had all the input that one turn allows, and go on in the next.
    next_turn: Vec<ConnId>,
    /// Connections whose TLS hello waits for its answer.
    hellos: VecDeque<ConnId>,
    events: VecDeque<Event>,
    /// The indices of connections that have changed, so that their operations in the driver may have to.
    dirty: VecDeque<u32>,
    /// Connections that have a timeout running, because they are stalled or closing.
    timed: Vec<ConnId>,
    /// How many connections are closing.
    lingering: usize,
    pool: Pool,
    batch: Batch,
    counters: Counters,
}

impl Net {
    fn new(listener: TcpListener, driver: Driver) -> Result<Self, NetError> {
        Ok(Self {
            driver,
            woken: false,
            load: Load::default(),
            acceptor: Some(Acceptor::new(listener)?),
            tls: None,
            conns: Conns::default(),
            core: CoreState::default(),
            writing: Batch::default(),
            deflater: Deflater::default(),
            inflater: Inflater::default(),
            behind: false,
            next_check_ms: 0,
        })
    }

    /// Connections accepted from now on speak TLS with this configuration. Older ones keep what they have.
    pub fn use_tls(&mut self, config: Arc<rustls::ServerConfig>) {
        self.tls = Some(config);
    }

    /// Closes this core's clone of the listener. Connections that wait there are left for whoever else has it.
    pub fn stop_accepting(&mut self) {
        self.driver.cancel(Wait::Acceptable);
        // An operation that is still queued names the listener by its descriptor, so it goes first.
        self.driver.submit();
        self.acceptor = None;
    }

    /// This core's totals.
    pub fn counters(&self) -> &Counters {
        &self.core.counters
    }

    /// Open sockets, closing ones included.
    pub fn sockets(&self) -> usize {
        self.conns.iter().len()
    }

    /// Whether any connection, even a closing one, has bytes that the kernel has not taken. It looks at them all.
    #[cfg(test)]
    fn has_unsent(&self) -> bool {
        self.conns.iter().any(|conn| conn.backlog_bytes(&self.core) > 0)
    }

    /// The client's address, also at the far end of a [`Pipe`].
    pub fn peer(&self, id: ConnId) -> Option<SocketAddr> {
        self.conns.stream(id).map(|stream| stream.peer)
    }

    /// Bytes that the kernel has not taken yet, this turn's included.
    pub fn backlog_bytes(&self, id: ConnId) -> usize {
        self.conns.peek(id).map_or(0, |conn| conn.backlog_bytes(&self.core))
    }

    /// Replaces the default policy. It moves between cores with the connection.
    pub fn set_close_policy(&mut self, id: ConnId, policy: ClosePolicy) {
        if let Some(conn) = self.conns.live(id) {
            conn.stream.policy = policy;
        }
    }

    /// Keeps `tag` for as long as the socket is open, on whichever core, closing or not.
    pub fn set_tag(&mut self, id: ConnId, tag: impl Any + Send) {
        if let Some(conn) = self.conns.live(id) {
            conn.stream.tag = Some(Box::new(tag));
        }
    }

    /// What [`Net::set_tag`] was given, if it is a `T`.
    pub fn tag<T: Any>(&self, id: ConnId) -> Option<&T> {
        self.conns.stream(id)?.tag.as_ref()?.downcast_ref()
    }

    /// Asks for one [`Event::Drained`], at the first flush or poll that finds the write queue empty.
    pub fn watch_drain(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id) {
            conn.watching_drain = true;
            conn.mark_dirty(&mut self.core);
        }
    }

    /// Delivers nothing more, not even the peer's close, until [`Net::resume`]. It costs nothing unless the peer sends
    /// enough meanwhile that receiving has to stop.
    pub fn pause(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id) {
            conn.paused = true;
        }
    }

    /// Ends a [`Net::pause`].
    pub fn resume(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id).filter(|conn| conn.paused) {
            conn.paused = false;
            conn.raise_readable(&mut self.core);
        }
    }

    /// Closes after what is queued, and keeps the socket open for a while, so that a slow reader still sees it. The
    /// reason is cut to 123 bytes.
    pub fn close(&mut self, id: ConnId, code: Option<u16>, reason: &str) {
        if let Some(conn) = self.conns.live(id) {
            conn.close(code, reason, &mut self.core);
        }
    }

    /// Closes at once, dropping what is queued.
    pub fn abort(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id) {
            conn.abort(&mut self.core);
        }
    }

    /// Stops reading. [`Event::Detached`] follows once its operations have ended, which never waits for the peer.
    /// Messages sent until then move with the connection. Closing it meanwhile gives [`Event::Closed`] instead.
    pub fn detach(&mut self, id: ConnId) {
        if let Some(conn) = self.conns.live(id) {
            conn.detach(&mut self.core);
        }
    }

    /// Takes over a connection, neither paused nor watched.
    pub fn attach(&mut self, transport: Transport) -> ConnId {
        let conn = self.conns.insert(transport.0);
        conn.mark_dirty(&mut self.core);
        conn.raise_readable(&mut self.core);
        conn.id
    }
}
