//! A connection's life on one core: which operations it needs in the ring, and when it ends.
//!
//! Whatever changes a connection only marks it, and [`Conn::settle`] then makes the ring agree. A connection leaves
//! the slab only when the ring has nothing of its own left, so a completion always finds the one that it was for.

use std::io;
use std::net::Shutdown;

use super::batch::Lane;
use super::ring::{Ring, Wait};
use super::transport::{Protocol, Stream};
use super::{ConnId, Event, Incoming, Shared, frame};

/// Receiving stops while this many bytes are unread. A whole HTTP request fits.
const MAX_UNREAD_BYTES: usize = 128 << 10;
/// Receiving stops for the turn after this many, even if they are discarded or only pad TLS records.
const RECEIVED_BYTES_PER_TURN: usize = 128 << 10;
/// What may be read in a turn: 64 small messages, or fewer large ones.
const READ_BYTES_PER_TURN: usize = 64 << 10;
const MESSAGE_COST_BYTES: usize = 1 << 10;
/// How long a closing connection waits for the peer after the last progress in writing to it, and in all.
pub const LINGER_MS: u64 = 5_000;
const MAX_LINGER_MS: u64 = 60_000;
/// With more closing at once on a core, each ends as soon as its last byte is written.
const MAX_LINGERING: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Open,
    /// Waits for the ring to let go, to move to another core.
    Detaching,
    /// Dead to the caller. Writes what is queued and reads on, since closing a socket with unread bytes resets it, and
    /// the peer could lose our last words.
    Closing {
        since_ms: u64,
        shut_down: bool,
    },
    /// Waits for the ring to let go, to be dropped.
    Dead,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Op {
    #[default]
    Idle,
    Started,
    Cancelled,
}

impl Op {
    fn steer(&mut self, wait: Wait, start: bool, stop: bool, stream: &Stream, ring: &mut Ring) {
        match self {
            Self::Idle if start && !stop => {
                ring.start(wait, &stream.socket);
                *self = Self::Started;
            }
            Self::Started if stop => {
                ring.cancel(wait);
                *self = Self::Cancelled;
            }
            _ => {}
        }
    }
}

/// Which of the core's lists a connection is on, so that it is never on one twice.
#[derive(Default)]
pub struct Listed {
    pub readable: bool,
    next_turn: bool,
    unsettled: bool,
    timed: bool,
}

/// What a connection has had in one turn.
#[derive(Default)]
struct Share {
    turn: u64,
    received_bytes: usize,
    read_bytes: usize,
}

pub struct Conn {
    pub id: ConnId,
    pub stream: Box<Stream>,
    /// Set only while the connection is open and settled, with an empty write queue.
    pub lane: Option<Lane>,
    life: Life,
    receive: Op,
    writable: Op,
    sending: bool,
    /// The socket was full, and nothing has suggested since that it has room.
    blocked: bool,
    /// The ring cannot wait for such a socket to have room, so only the sweep tries it again.
    half_closed: bool,
    pub paused: bool,
    pub watching_drain: bool,
    pub listed: Listed,
    share: Share,
}

impl Conn {
    pub fn new(id: ConnId, stream: Box<Stream>) -> Self {
        Self {
            id,
            stream,
            lane: None,
            life: Life::Open,
            receive: Op::Idle,
            writable: Op::Idle,
            sending: false,
            blocked: false,
            half_closed: false,
            paused: false,
            watching_drain: false,
            listed: Listed::default(),
            share: Share::default(),
        }
    }

    /// Whether the caller's id still names it.
    pub fn is_live(&self) -> bool {
        matches!(self.life, Life::Open | Life::Detaching)
    }

    pub fn is_reading(&self) -> bool {
        self.life == Life::Open && !self.paused
    }

    pub fn is_detaching(&self) -> bool {
        self.life == Life::Detaching
    }

    pub fn backlog_bytes(&self, shared: &Shared) -> usize {
        self.lane.map_or_else(|| self.stream.unsent.len(), |lane| shared.batch.left(self.id.index, &lane).len())
    }

    /// Has [`Conn::settle`] called at the next flush. Until then the connection stays out of the batch.
    pub fn unsettle(&mut self, shared: &mut Shared) {
        if let Some(lane) = self.lane.take() {
            self.stream.unsent.take_over(shared.batch.withdraw(self.id.index, &lane), &mut shared.pool);
        }
        if !std::mem::replace(&mut self.listed.unsettled, true) {
            shared.unsettled.push_back(self.id.index);
        }
    }

    /// Starts and cancels operations to suit the connection's state. Returns whether it should now leave the slab.
    pub fn settle(&mut self, ring: &mut Ring, shared: &mut Shared) -> bool {
        self.listed.unsettled = false;
        if matches!(self.life, Life::Open | Life::Closing { .. }) {
            self.write(ring, shared);
        }
        let leaving = matches!(self.life, Life::Detaching | Life::Dead);
        let receives = !leaving && self.wants_bytes(shared);
        let (index, stream) = (self.id.index, &*self.stream);
        self.receive.steer(Wait::Receive(index), receives, !receives, stream, ring);
        self.writable.steer(Wait::Writable(index), self.blocked && !self.half_closed, leaving, stream, ring);
        self.lane = stream.lane().filter(|_| self.life == Life::Open);
        leaving && !self.sending && self.receive == Op::Idle && self.writable == Op::Idle
    }

    fn wants_bytes(&mut self, shared: &mut Shared) -> bool {
        if self.share(shared).received_bytes >= RECEIVED_BYTES_PER_TURN {
            self.defer(shared);
            return false;
        }
        !self.stream.eof && self.stream.unread.bytes().len() < MAX_UNREAD_BYTES
    }

    fn share(&mut self, shared: &Shared) -> &mut Share {
        if self.share.turn != shared.turn {
            self.share = Share { turn: shared.turn, ..Share::default() };
        }
        &mut self.share
    }

    /// Whether another message may be read in this turn. If not, the next turn comes back to it.
    pub fn may_read(&mut self, shared: &mut Shared) -> bool {
        let may = self.share(shared).read_bytes < READ_BYTES_PER_TURN;
        if !may {
            self.defer(shared);
        }
        may
    }

    pub fn count_read(&mut self, incoming: Incoming, len: usize, shared: &mut Shared) {
        shared.counters.frames_in += 1;
        self.share(shared).read_bytes += match incoming {
            // It may have been inflated up to the limit.
            Incoming::TooLarge { .. } => READ_BYTES_PER_TURN,
            _ => MESSAGE_COST_BYTES + len,
        };
    }

    fn defer(&mut self, shared: &mut Shared) {
        if !std::mem::replace(&mut self.listed.next_turn, true) {
            shared.next_turn.push(self.id);
        }
    }

    /// Takes up what was deferred to this turn.
    pub fn begin_turn(&mut self, shared: &mut Shared) {
        self.listed.next_turn = false;
        self.unsettle(shared);
        self.announce(shared);
    }

    fn write(&mut self, ring: &mut Ring, shared: &mut Shared) {
        let stream = &mut *self.stream;
        stream.fill_wire(self.life != Life::Open, &mut shared.pool);
        if stream.unsent.wire_left > 0 {
            if !self.sending && !self.blocked {
                self.sending = true;
                let wire = std::mem::take(&mut stream.unsent.wire);
                let from = wire.len() - stream.unsent.wire_left;
                ring.send(self.id.index, &stream.socket, wire, from);
            }
        } else if let Life::Closing { shut_down, .. } = &mut self.life {
            let broken = !std::mem::replace(shut_down, true) && stream.socket.shutdown(Shutdown::Write).is_err();
            if broken || stream.eof || shared.lingering > MAX_LINGERING {
                self.enter(Life::Dead, shared);
            }
        } else if std::mem::take(&mut self.watching_drain) {
            shared.events.push_back(Event::Drained(self.id));
        }
    }

    pub fn on_received(&mut self, bytes: &[u8], shared: &mut Shared) {
        shared.counters.bytes_in += bytes.len() as u64;
        self.share(shared).received_bytes += bytes.len();
        let replies = self.is_live() && self.stream.receive(bytes, &mut shared.pool);
        if replies || !self.wants_bytes(shared) {
            self.unsettle(shared);
        }
        self.announce(shared);
    }

    pub fn on_receive_ended(&mut self, eof: bool, shared: &mut Shared) {
        self.receive = Op::Idle;
        self.stream.eof |= eof;
        self.unsettle(shared);
        if eof {
            self.announce(shared);
        }
    }

    pub fn on_sent(&mut self, wire: Vec<u8>, written: io::Result<usize>, shared: &mut Shared) {
        self.sending = false;
        shared.counters.bytes_out += *written.as_ref().unwrap_or(&0) as u64;
        self.stream.wrote(wire, written, shared.now_ms, &mut shared.pool);
        self.blocked = self.stream.stuck;
        if self.blocked {
            self.time(shared);
        }
        self.unsettle(shared);
    }

    pub fn on_writable(&mut self, half_closed: bool, shared: &mut Shared) {
        (self.writable, self.blocked, self.half_closed) = (Op::Idle, false, half_closed);
        self.unsettle(shared);
    }

    /// Raises [`Event::Readable`] if there may be something to read.
    pub fn announce(&mut self, shared: &mut Shared) {
        let waiting = self.stream.eof || !self.stream.unread.bytes().is_empty();
        if waiting && self.is_reading() && !std::mem::replace(&mut self.listed.readable, true) {
            shared.events.push_back(Event::Readable(self.id));
        }
    }

    /// Drops all but the last `left` unread bytes, which may let receiving start again.
    pub fn keep_unread(&mut self, left: usize, shared: &mut Shared) {
        self.stream.unread.keep_last(left, &mut shared.pool);
        if self.receive == Op::Idle {
            self.unsettle(shared);
        }
    }

    /// The end of the write queue, to append to.
    pub fn queue(&mut self, shared: &mut Shared) -> &mut Vec<u8> {
        self.unsettle(shared);
        shared.pool.equip(&mut self.stream.unsent.queued)
    }

    /// Closes for a reason of ours, which a WebSocket is told.
    pub fn close(&mut self, code: Option<u16>, reason: &str, shared: &mut Shared) {
        if matches!(self.stream.protocol, Protocol::WebSocket(_)) {
            shared.counters.count_close(code);
            frame::encode_close(code, reason, self.queue(shared));
        }
        self.finish(shared);
    }

    pub fn close_as_slow(&mut self, shared: &mut Shared) {
        let (code, reason) = self.stream.policy.slow_reader;
        self.close(Some(code), reason, shared);
    }

    /// Closes once everything queued is written.
    pub fn finish(&mut self, shared: &mut Shared) {
        self.enter(Life::Closing { since_ms: shared.now_ms, shut_down: false }, shared);
        // Frees half a message, and the unread bytes.
        self.stream.protocol = Protocol::AwaitingRequest;
        self.stream.unread.keep_last(0, &mut shared.pool);
        self.time(shared);
        self.unsettle(shared);
    }

    pub fn abort(&mut self, shared: &mut Shared) {
        self.enter(Life::Dead, shared);
        self.unsettle(shared);
    }

    pub fn detach(&mut self, shared: &mut Shared) {
        self.enter(Life::Detaching, shared);
        self.unsettle(shared);
    }

    fn enter(&mut self, life: Life, shared: &mut Shared) {
        let is_closing = |life| usize::from(matches!(life, Life::Closing { .. }));
        shared.lingering = shared.lingering + is_closing(life) - is_closing(self.life);
        let was_live = self.is_live();
        self.life = life;
        if was_live && !self.is_live() {
            shared.events.push_back(Event::Closed(self.id));
        }
    }

    fn time(&mut self, shared: &mut Shared) {
        if !std::mem::replace(&mut self.listed.timed, true) {
            shared.timed.push(self.id);
        }
    }

    /// Ends a stalled write or a lingering close whose time is up, and otherwise asks to be swept again if need be.
    pub fn sweep(&mut self, shared: &mut Shared) {
        self.listed.timed = false;
        let Stream { stuck, progress_ms, policy, .. } = *self.stream;
        match self.life {
            Life::Open if stuck && shared.now_ms >= progress_ms.saturating_add(policy.stall_ms) => {
                self.close_as_slow(shared);
            }
            Life::Closing { since_ms, .. }
                if shared.now_ms >= (progress_ms.max(since_ms) + LINGER_MS).min(since_ms + MAX_LINGER_MS) =>
            {
                self.abort(shared);
            }
            Life::Open if stuck => self.time(shared),
            Life::Closing { .. } => self.time(shared),
            _ => {}
        }
        // The kernel reports room only when a third of the buffer is free. A slow reader makes progress before that.
        if std::mem::take(&mut self.blocked) {
            self.unsettle(shared);
        }
    }
}
