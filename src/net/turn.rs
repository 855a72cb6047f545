//! A core's turn: poll, events, flush, wait.

use std::time::Duration;

use rustls::ServerConnection;

use super::conn::Conn;
use super::ring::{BATCH, Completion};
use super::transport::{Stream, Transport};
use super::wake::NAP;
use super::{ConnId, Event, Net};

/// A poll stops asking the kernel for more after this many. The rest waits for the next turn, which follows at once.
const COMPLETIONS_PER_TURN: usize = 1024;
/// How often stalled and closing connections are looked at, while there are any.
pub const SWEEP_INTERVAL_MS: u64 = 250;

impl Net {
    /// Begins a turn: makes events of what has happened, and ends lingering closes and stalled writes.
    pub fn poll(&mut self, now_ms: u64) {
        self.shared.now_ms = now_ms;
        self.shared.turn += 1;
        for id in std::mem::take(&mut self.shared.next_turn) {
            if let Some(conn) = self.conns.get_mut(id) {
                conn.begin_turn(&mut self.shared);
            }
        }
        // A kernel may do as few as 20 pieces of work in one call. Settling in between stops a flood early.
        let mut completions = 0;
        self.settle();
        while completions < COMPLETIONS_PER_TURN && self.ring.has_work() {
            self.ring.run();
            completions += self.reap().max(1);
            self.settle();
        }
        self.behind = completions >= COMPLETIONS_PER_TURN;
        self.accept();
        self.sweep();
    }

    pub fn next_event(&mut self) -> Option<Event> {
        loop {
            match self.shared.events.pop_front()? {
                Event::Readable(id) => {
                    let Some(conn) = self.conns.live(id) else { continue };
                    conn.listed.readable = false;
                    if conn.is_reading() {
                        return Some(Event::Readable(id));
                    }
                }
                event => return Some(event),
            }
        }
    }

    /// Submits everything queued in this turn: one send for each connection, many to a system call.
    pub fn flush(&mut self) {
        self.deflater.forget_shared();
        if !self.shared.batch.parcels.is_empty() {
            self.write_batch();
        }
        self.settle();
    }

    /// No connection is settled meanwhile, so each parcel's socket stays open and its write queue empty.
    fn write_batch(&mut self) {
        std::mem::swap(&mut self.shared.batch, &mut self.departing);
        self.ring.lend(std::mem::take(&mut self.departing.bytes));
        for first in (0..self.departing.parcels.len()).step_by(BATCH) {
            let parcels = self.departing.parcels.iter().enumerate().skip(first).take(BATCH);
            for (number, parcel) in parcels.filter(|(_, parcel)| !parcel.left.is_empty()) {
                self.ring.send_lent(number as u32, &parcel.socket, parcel.left.clone());
            }
            self.ring.submit();
            self.reap();
        }
        self.departing.bytes = loop {
            match self.ring.end_loan() {
                Some(bytes) => break bytes,
                None => self.ring.run(),
            }
            self.reap();
        };
        for parcel in self.departing.parcels.iter().filter(|parcel| !parcel.left.is_empty()) {
            let conn = self.conns.at(parcel.conn);
            conn.unsettle(&mut self.shared);
            conn.stream.unsent.take_over(&self.departing.bytes[parcel.left.clone()], &mut self.shared.pool);
        }
        self.departing.clear();
        std::mem::swap(&mut self.shared.batch, &mut self.departing);
    }

    /// Sleeps until there is I/O, the doorbell rings, one of our own deadlines comes, or `at_most` has passed. It may
    /// return early. When busy, it lets I/O gather for a millisecond.
    pub fn wait(&mut self, at_most: Option<Duration>) {
        self.flush();
        let sweep_ms = (!self.shared.timed.is_empty()).then_some(self.sweep_ms);
        let accept_ms = self.acceptor.as_ref().and_then(|acceptor| acceptor.due_ms);
        let own =
            [sweep_ms, accept_ms].map(|due| due.map(|ms| Duration::from_millis(ms.saturating_sub(self.shared.now_ms))));
        let at_most = own.into_iter().chain([at_most]).flatten().min();
        let ready = self.behind || !self.shared.events.is_empty() || !self.shared.next_turn.is_empty();
        self.pace.begin_sleep();
        if ready || at_most == Some(Duration::ZERO) || self.ring.has_queued() {
            // There is work to do now.
        } else if self.pace.is_busy() {
            let nap = at_most.map_or(NAP, |at_most| at_most.min(NAP));
            // Not in the ring, where older kernels wake the thread for each packet.
            std::thread::sleep(nap);
            self.ring.run();
            self.reap();
            self.pace.end_nap(nap);
        } else if !self.rung {
            self.ring.sleep(at_most);
            self.reap();
            self.pace.end_sleep(self.shared.now_ms);
        }
        self.rung = false;
    }

    fn settle(&mut self) {
        loop {
            for _ in 0..BATCH {
                let Some(index) = self.shared.unsettled.pop_front() else { break };
                if self.conns.at(index).settle(&mut self.ring, &mut self.shared) {
                    let conn = self.conns.remove(index);
                    if conn.is_detaching() {
                        self.shared.events.push_back(Event::Detached(conn.id, Transport(conn.stream)));
                    }
                }
            }
            self.ring.submit();
            if self.reap() == 0 && self.shared.unsettled.is_empty() {
                return;
            }
        }
    }

    fn reap(&mut self) -> usize {
        let Self { ring, conns, shared, departing, acceptor, pace, rung, .. } = self;
        let mut deaf = false;
        let count = ring.reap(|completion| match completion {
            Completion::Received(socket, bytes) => {
                pace.hear(socket);
                conns.at(socket).on_received(bytes, shared);
            }
            Completion::ReceiveEnded { socket, eof } => conns.at(socket).on_receive_ended(eof, shared),
            Completion::Sent { socket, bytes, written } => conns.at(socket).on_sent(bytes, written, shared),
            Completion::SentLent { number, written } => {
                shared.counters.bytes_out += written as u64;
                departing.parcels[number as usize].left.start += written;
            }
            Completion::Writable { socket, half_closed } => conns.at(socket).on_writable(half_closed, shared),
            Completion::Newcomer => acceptor.iter_mut().for_each(|acceptor| acceptor.due_ms = Some(0)),
            Completion::Doorbell { ended } => (*rung, deaf) = (true, deaf || ended),
        });
        if deaf {
            self.doorbell.listen(ring);
        }
        count
    }

    fn accept(&mut self) {
        let Some(acceptor) = &mut self.acceptor else { return };
        for (socket, peer) in acceptor.accept(&mut self.ring, &mut self.shared.counters, self.shared.now_ms) {
            let Ok(tls) = self.tls.clone().map(ServerConnection::new).transpose() else {
                self.shared.counters.refused += 1;
                continue;
            };
            // An IPv4 peer has one address, whichever kind of socket we listen on.
            let peer = (peer.ip().to_canonical(), peer.port()).into();
            let id = self.attach(Transport(Box::new(Stream::new(socket, peer, tls.map(Into::into)))));
            self.shared.counters.accepted += 1;
            self.shared.events.push_back(Event::Accepted(id));
        }
    }

    fn sweep(&mut self) {
        if self.shared.now_ms < self.sweep_ms {
            return;
        }
        self.sweep_ms = self.shared.now_ms + SWEEP_INTERVAL_MS;
        for id in std::mem::take(&mut self.shared.timed) {
            if let Some(conn) = self.conns.get_mut(id) {
                conn.sweep(&mut self.shared);
            }
        }
    }
}

/// A core's connections, closing ones included.
#[derive(Default)]
pub struct Conns {
    slab: slab::Slab<Conn>,
    generation: u32,
}

impl Conns {
    pub fn insert(&mut self, stream: Box<Stream>) -> &mut Conn {
        self.generation = self.generation.wrapping_add(1);
        let entry = self.slab.vacant_entry();
        let id = ConnId { index: entry.key() as u32, generation: self.generation };
        entry.insert(Conn::new(id, stream))
    }

    fn remove(&mut self, index: u32) -> Conn {
        self.slab.remove(index as usize)
    }

    fn at(&mut self, index: u32) -> &mut Conn {
        &mut self.slab[index as usize]
    }

    fn get_mut(&mut self, id: ConnId) -> Option<&mut Conn> {
        self.slab.get_mut(id.index as usize).filter(|conn| conn.id == id)
    }

    /// The connection that a caller's id names, unless the id is stale.
    pub fn live(&mut self, id: ConnId) -> Option<&mut Conn> {
        self.get_mut(id).filter(|conn| conn.is_live())
    }

    pub fn live_pair(&mut self, a: ConnId, b: ConnId) -> Option<(&mut Conn, &mut Conn)> {
        let pair = self.slab.get2_mut(a.index as usize, b.index as usize);
        pair.filter(|(first, second)| (first.id, second.id) == (a, b) && first.is_live() && second.is_live())
    }

    pub fn peek(&self, id: ConnId) -> Option<&Conn> {
        self.slab.get(id.index as usize).filter(|conn| conn.id == id && conn.is_live())
    }

    pub fn stream(&self, id: ConnId) -> Option<&Stream> {
        self.peek(id).map(|conn| &*conn.stream)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Conn> {
        self.slab.iter().map(|(_, conn)| conn)
    }
}
