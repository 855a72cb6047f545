//! A connection's life on one core: which operations it needs in the driver, and when it ends.
//!
//! Whatever changes a connection only marks it dirty, and [`Conn::update`] then starts or cancels operations to suit. A
//! connection leaves the slab only when all its operations have ended, so a completion always finds its connection.

use std::io;
use std::net::Shutdown;
use std::os::fd::AsRawFd;

use super::batch::BatchHandle;
use super::driver::{Driver, Wait};
use super::transport::{Protocol, Stream};
use super::{ConnId, CoreState, Event, Incoming, frame};

/// Receiving stops while this many bytes are unread. A whole HTTP request fits.
const MAX_UNREAD_BYTES: usize = 128 << 10;
/// Receiving stops for the turn after this many, even if they are discarded or only pad TLS records.
const RECEIVED_BYTES_PER_TURN: usize = 128 << 10;
/// What may be read in a turn: 64 small messages, or fewer large ones.
const READ_BYTES_PER_TURN: usize = 64 << 10;
const MESSAGE_COST_BYTES: usize = 1 << 10;
/// How long a closing connection waits for the peer after the last progress in writing to it, and in all.
pub(crate) const LINGER_MS: u64 = 5_000;
const MAX_LINGER_MS: u64 = 60_000;
/// With more closing at once on a core, each ends as soon as its last byte is written.
const MAX_LINGERING: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// Waits for its operations to end, and will then move to another core.
    Detaching,
    /// Closed, as the caller sees it. It still writes what is queued, and reads on, since closing a socket with unread
    /// bytes resets it, and the peer could then lose our last frames.
    Closing {
        since_ms: u64,
        shut_down: bool,
    },
    /// Waits for its operations to end, and will then be dropped.
    Dead,
}

/// The state of one of a connection's waits in the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Op {
    Idle,
    Started,
    Cancelled,
}

impl Op {
    fn update(&mut self, wait: Wait, start: bool, stop: bool, stream: &Stream, driver: &mut Driver) {
        match self {
            Self::Idle if start && !stop => {
                driver.start(wait, stream.socket.as_raw_fd());
                *self = Self::Started;
            }
            Self::Started if stop => {
                driver.cancel(wait);
                *self = Self::Cancelled;
            }
            _ => {}
        }
    }
}

/// Which of the core's lists a connection is on, so that it is never on one twice.
#[derive(Default)]
pub(crate) struct Listed {
    pub readable: bool,
    next_turn: bool,
    dirty: bool,
    timed: bool,
}

/// The input that a connection has had in one turn.
#[derive(Default)]
struct TurnUsage {
    turn: u64,
    received_bytes: usize,
    read_bytes: usize,
}

pub(crate) struct Conn {
    pub id: ConnId,
    pub stream: Box<Stream>,
    /// Set only while the connection is open and not dirty, with an empty write queue.
    pub batch_handle: Option<BatchHandle>,
    phase: Phase,
    receive: Op,
    writable: Op,
    sending: bool,
    /// The socket was full, and nothing has suggested since that it has room.
    blocked: bool,
    /// Whether the driver can wait for the socket to have room. If not, only `check_timeouts` tries it again.
    can_wait: bool,
    pub paused: bool,
    pub watching_drain: bool,
    pub listed: Listed,
    usage: TurnUsage,
}

impl Conn {
    pub(crate) fn new(id: ConnId, stream: Box<Stream>) -> Self {
        Self {
            id,
            stream,
            batch_handle: None,
            phase: Phase::Open,
            receive: Op::Idle,
            writable: Op::Idle,
            sending: false,
            blocked: false,
            can_wait: true,
            paused: false,
            watching_drain: false,
            listed: Listed::default(),
            usage: TurnUsage::default(),
        }
    }

    /// Whether the caller's id still names it.
    pub(crate) fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Open | Phase::Detaching)
    }

    pub(crate) fn is_reading(&self) -> bool {
        self.phase == Phase::Open && !self.paused
    }

    pub(crate) fn is_detaching(&self) -> bool {
        self.phase == Phase::Detaching
    }

    pub(crate) fn backlog_bytes(&self, core: &CoreState) -> usize {
        self.batch_handle
            .map_or_else(|| self.stream.unsent.len(), |handle| core.batch.left(self.id.index, &handle).len())
    }

    /// Has [`Conn::update`] called at the next flush. Until then the connection stays out of the batch.
    pub(crate) fn mark_dirty(&mut self, core: &mut CoreState) {
        if let Some(handle) = self.batch_handle.take() {
            self.stream.unsent.start_with(core.batch.remove(self.id.index, &handle), &mut core.pool);
        }
        if !std::mem::replace(&mut self.listed.dirty, true) {
            core.dirty.push_back(self.id.index);
        }
    }

    /// Starts and cancels operations to suit the connection's state. Returns whether it should now leave the slab.
    pub(crate) fn update(&mut self, driver: &mut Driver, core: &mut CoreState) -> bool {
        self.listed.dirty = false;
        if matches!(self.phase, Phase::Open | Phase::Closing { .. }) {
            self.write(driver, core);
        }
        let leaving = matches!(self.phase, Phase::Detaching | Phase::Dead);
        let receives = !leaving && self.wants_bytes(core);
        let (index, stream) = (self.id.index, &*self.stream);
        self.receive.update(Wait::Receive(index), receives, !receives, stream, driver);
        self.writable.update(Wait::Writable(index), self.blocked && self.can_wait, leaving, stream, driver);
        self.batch_handle = stream.batch_handle().filter(|_| self.phase == Phase::Open);
        leaving && !self.sending && self.receive == Op::Idle && self.writable == Op::Idle
    }

    fn wants_bytes(&mut self, core: &mut CoreState) -> bool {
        if self.usage(core).received_bytes >= RECEIVED_BYTES_PER_TURN {
            self.defer(core);
            return false;
        }
        !self.stream.eof && self.stream.unread.bytes().len() + self.stream.hello.len() < MAX_UNREAD_BYTES
    }

    fn usage(&mut self, core: &CoreState) -> &mut TurnUsage {
        if self.usage.turn != core.turn {
            self.usage = TurnUsage { turn: core.turn, ..TurnUsage::default() };
        }
        &mut self.usage
    }

    /// Whether another message may be read in this turn. If not, the next turn comes back to it.
    pub(crate) fn may_read(&mut self, core: &mut CoreState) -> bool {
        let may = self.usage(core).read_bytes < READ_BYTES_PER_TURN;
        if !may {
            self.defer(core);
        }
        may
    }

    pub(crate) fn count_read(&mut self, incoming: Incoming, len: usize, core: &mut CoreState) {
        core.counters.frames_in += 1;
        self.usage(core).read_bytes += match incoming {
            // It may have been inflated up to the limit.
            Incoming::TooLarge { .. } => READ_BYTES_PER_TURN,
            _ => MESSAGE_COST_BYTES + len,
        };
    }

    /// Has [`Conn::begin_turn`] called in the next turn.
    fn defer(&mut self, core: &mut CoreState) {
        if !std::mem::replace(&mut self.listed.next_turn, true) {
            core.next_turn.push(self.id);
        }
    }

    /// Takes up what was deferred to this turn.
    pub(crate) fn begin_turn(&mut self, core: &mut CoreState) {
        self.listed.next_turn = false;
        self.mark_dirty(core);
        self.raise_readable(core);
    }

    fn write(&mut self, driver: &mut Driver, core: &mut CoreState) {
        let stream = &mut *self.stream;
        stream.fill_wire(self.phase != Phase::Open, &mut core.pool);
        if stream.unsent.wire_left > 0 {
            if !self.sending && !self.blocked {
                self.sending = true;
                let wire = std::mem::take(&mut stream.unsent.wire);
                let from = wire.len() - stream.unsent.wire_left;
                driver.send(self.id.index, stream.socket.as_raw_fd(), wire, from);
            }
        } else if let Phase::Closing { shut_down, .. } = &mut self.phase {
            let broken = !std::mem::replace(shut_down, true) && stream.socket.shutdown(Shutdown::Write).is_err();
            if broken || stream.eof || core.lingering > MAX_LINGERING {
                self.enter(Phase::Dead, core);
            }
        } else if std::mem::take(&mut self.watching_drain) {
            core.events.push_back(Event::Drained(self.id));
        }
    }

    pub(crate) fn on_received(&mut self, bytes: &[u8], core: &mut CoreState) {
        core.counters.bytes_in += bytes.len() as u64;
        self.usage(core).received_bytes += bytes.len();
        let waits = self.is_live() && self.stream.awaits_hello();
        if waits {
            core.hellos.extend(self.stream.hello.is_empty().then_some(self.id));
            self.stream.hello.extend_from_slice(bytes);
        }
        let replies = !waits && self.is_live() && self.stream.receive(bytes, &mut core.pool);
        if replies || !self.wants_bytes(core) {
            self.mark_dirty(core);
        }
        self.raise_readable(core);
    }

    /// Returns false if the hello is not whole yet.
    pub(crate) fn answer_hello(&mut self, core: &mut CoreState) -> bool {
        let hello = std::mem::take(&mut self.stream.hello);
        let replies = self.stream.receive(&hello, &mut core.pool);
        self.mark_dirty(core);
        self.raise_readable(core);
        replies
    }

    pub(crate) fn on_receive_ended(&mut self, eof: bool, core: &mut CoreState) {
        self.receive = Op::Idle;
        self.stream.eof |= eof;
        self.mark_dirty(core);
        if eof {
            self.raise_readable(core);
        }
    }

    pub(crate) fn on_sent(&mut self, wire: Vec<u8>, written: io::Result<usize>, core: &mut CoreState) {
        self.sending = false;
        core.counters.bytes_out += *written.as_ref().unwrap_or(&0) as u64;
        self.stream.wrote(wire, written, core.now_ms, &mut core.pool);
        self.blocked = self.stream.stuck;
        if self.blocked {
            self.watch_timeouts(core);
        }
        self.mark_dirty(core);
    }

    pub(crate) fn on_writable(&mut self, can_wait: bool, core: &mut CoreState) {
        (self.writable, self.blocked, self.can_wait) = (Op::Idle, false, can_wait);
        self.mark_dirty(core);
    }

    /// Raises [`Event::Readable`] if there may be something to read.
    pub(crate) fn raise_readable(&mut self, core: &mut CoreState) {
        let waiting = self.stream.eof || !self.stream.unread.bytes().is_empty();
        if waiting && self.is_reading() && !std::mem::replace(&mut self.listed.readable, true) {
            core.events.push_back(Event::Readable(self.id));
        }
    }

    /// Drops all but the last `left` unread bytes, which may let receiving start again.
    pub(crate) fn keep_unread(&mut self, left: usize, core: &mut CoreState) {
        self.stream.unread.keep_last(left, &mut core.pool);
        if self.receive == Op::Idle {
            self.mark_dirty(core);
        }
    }

    /// The end of the write queue, to append to.
    pub(crate) fn queue(&mut self, core: &mut CoreState) -> &mut Vec<u8> {
        self.mark_dirty(core);
        core.pool.allocate(&mut self.stream.unsent.queued)
    }

    /// Closes for a reason of ours, which a WebSocket is told.
    pub(crate) fn close(&mut self, code: Option<u16>, reason: &str, core: &mut CoreState) {
        if matches!(self.stream.protocol, Protocol::WebSocket(_)) {
            core.counters.count_close(code);
            frame::encode_close(code, reason, self.queue(core));
        }
        self.finish(core);
    }

    pub(crate) fn close_as_slow(&mut self, core: &mut CoreState) {
        let (code, reason) = self.stream.policy.slow_reader;
        self.close(Some(code), reason, core);
    }

    /// Closes once everything queued is written.
    pub(crate) fn finish(&mut self, core: &mut CoreState) {
        self.enter(Phase::Closing { since_ms: core.now_ms, shut_down: false }, core);
        // Frees half a message, and the unread bytes.
        self.stream.protocol = Protocol::AwaitingRequest;
        self.stream.unread.keep_last(0, &mut core.pool);
        self.watch_timeouts(core);
        self.mark_dirty(core);
    }

    pub(crate) fn abort(&mut self, core: &mut CoreState) {
        self.enter(Phase::Dead, core);
        self.mark_dirty(core);
    }

    pub(crate) fn detach(&mut self, core: &mut CoreState) {
        self.enter(Phase::Detaching, core);
        self.mark_dirty(core);
    }

    fn enter(&mut self, phase: Phase, core: &mut CoreState) {
        let is_closing = |phase| usize::from(matches!(phase, Phase::Closing { .. }));
        core.lingering = core.lingering + is_closing(phase) - is_closing(self.phase);
        let was_live = self.is_live();
        self.phase = phase;
        if was_live && !self.is_live() {
            core.events.push_back(Event::Closed(self.id));
        }
    }

    fn watch_timeouts(&mut self, core: &mut CoreState) {
        if !std::mem::replace(&mut self.listed.timed, true) {
            core.timed.push(self.id);
        }
    }

    /// Ends a stalled write or a close whose time is up. While a timeout still runs, it asks to be called again.
    pub(crate) fn check_timeouts(&mut self, core: &mut CoreState) {
        self.listed.timed = false;
        let Stream { stuck, progress_ms, policy, .. } = *self.stream;
        match self.phase {
            Phase::Open if stuck && core.now_ms >= progress_ms.saturating_add(policy.stall_ms) => {
                self.close_as_slow(core);
            }
            Phase::Closing { since_ms, .. }
                if core.now_ms >= (progress_ms.max(since_ms) + LINGER_MS).min(since_ms + MAX_LINGER_MS) =>
            {
                self.abort(core);
            }
            Phase::Open if stuck => self.watch_timeouts(core),
            Phase::Closing { .. } => self.watch_timeouts(core),
            _ => {}
        }
        // The kernel reports room only when a third of the buffer is free. A slow reader makes progress before that.
        if std::mem::take(&mut self.blocked) {
            self.mark_dirty(core);
        }
    }
}
