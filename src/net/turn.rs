//! A core's turn: poll, events, flush, wait.

use std::time::Duration;

use rustls::ServerConnection;

use super::batch::Batch;
use super::conn::Conn;
use super::driver::{Completion, OPERATIONS_PER_CALL};
use super::transport::{Stream, Transport};
use super::wake::NAP;
use super::{ConnId, CoreState, Event, Net};

/// A poll stops asking the kernel for more after this many. The rest waits for the next turn, which follows at once.
const COMPLETIONS_PER_TURN: usize = 1024;
/// The answer to a TLS hello takes 0.1 to 1 ms, and all of a server's players may come back at once.
pub(super) const HELLOS_PER_TURN: usize = 8;
/// How often stalled and closing connections are looked at, while there are any.
const TIMEOUT_CHECK_MS: u64 = 250;

impl Net {
    /// Begins a turn: makes events of what has happened, and ends the closes and stalled writes whose time is up.
    pub fn poll(&mut self, now_ms: u64) {
        self.core.now_ms = now_ms;
        self.core.turn += 1;
        for id in std::mem::take(&mut self.core.next_turn) {
            if let Some(conn) = self.conns.get_mut(id) {
                conn.begin_turn(&mut self.core);
            }
        }
        // A kernel may do as few as 20 pieces of work in one call. Updating in between stops a flood early.
        let mut completions = 0;
        self.update_dirty();
        while completions < COMPLETIONS_PER_TURN && self.driver.has_work() {
            self.driver.run();
            completions += self.reap().max(1);
            self.update_dirty();
        }
        self.behind = completions >= COMPLETIONS_PER_TURN;
        self.answer_hellos();
        // Newcomers wait in the kernel meanwhile, where their time for a request does not run.
        if self.core.hellos.is_empty() {
            self.accept();
        }
        self.check_timeouts();
    }

    /// The next thing that has happened, in order.
    pub fn next_event(&mut self) -> Option<Event> {
        loop {
            match self.core.events.pop_front()? {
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

    /// Writes everything queued in this turn, with one send for each connection.
    pub fn flush(&mut self) {
        self.deflater.forget_shared();
        if !self.core.batch.entries.is_empty() {
            self.write_batch();
        }
        self.update_dirty();
    }

    /// No connection is updated meanwhile, so each entry's socket stays open and its write queue empty.
    fn write_batch(&mut self) {
        std::mem::swap(&mut self.core.batch, &mut self.writing);
        let Batch { bytes, entries, .. } = &mut self.writing;
        for entry in entries.iter_mut().filter(|entry| entry.encrypts && !entry.left.is_empty()) {
            entry.left = self.conns.at(entry.conn).stream.encrypt_within(bytes, entry.left.clone());
        }
        self.driver.begin_batch(std::mem::take(bytes));
        for first in (0..self.writing.entries.len()).step_by(OPERATIONS_PER_CALL) {
            let entries = self.writing.entries.iter().enumerate().skip(first).take(OPERATIONS_PER_CALL);
            for (number, entry) in entries.filter(|(_, entry)| !entry.left.is_empty()) {
                self.driver.send_from_batch(number as u32, entry.socket, entry.left.clone());
            }
            self.driver.submit();
            self.reap();
        }
        self.writing.bytes = loop {
            match self.driver.end_batch() {
                Some(bytes) => break bytes,
                None => self.driver.run(),
            }
            self.reap();
        };
        for entry in self.writing.entries.iter().filter(|entry| !entry.left.is_empty()) {
            let conn = self.conns.at(entry.conn);
            conn.mark_dirty(&mut self.core);
            conn.stream.unsent.start_wire_with(&self.writing.bytes[entry.left.clone()], &mut self.core.pool);
        }
        self.writing.clear();
        std::mem::swap(&mut self.core.batch, &mut self.writing);
    }

    /// Sleeps until there is I/O, another thread wakes the core, a timeout is due, or `at_most` has passed. It may
    /// return early. When busy, it lets I/O gather for a millisecond.
    pub fn wait(&mut self, at_most: Option<Duration>) {
        self.flush();
        let next_check_ms = (!self.core.timed.is_empty()).then_some(self.next_check_ms);
        let accept_ms = self.acceptor.as_ref().and_then(|acceptor| acceptor.due_ms);
        let own = [next_check_ms, accept_ms]
            .map(|due| due.map(|ms| Duration::from_millis(ms.saturating_sub(self.core.now_ms))));
        let at_most = own.into_iter().chain([at_most]).flatten().min();
        let CoreState { events, next_turn, hellos, .. } = &self.core;
        let ready = self.behind || !events.is_empty() || !next_turn.is_empty() || !hellos.is_empty();
        self.load.begin_sleep();
        if ready || at_most == Some(Duration::ZERO) || self.driver.has_queued() {
            // There is work to do now.
        } else if self.load.is_busy() {
            let nap = at_most.map_or(NAP, |at_most| at_most.min(NAP));
            // Not in the driver, where epoll and the rings of older kernels wake the thread for each packet.
            std::thread::sleep(nap);
            self.driver.run();
            self.reap();
            self.load.end_nap(nap);
        } else if !self.woken {
            self.driver.sleep(at_most);
            self.reap();
            self.load.end_sleep(self.core.now_ms);
        }
        self.woken = false;
    }

    /// Starts and cancels operations until no connection is dirty, and removes the connections that are finished.
    fn update_dirty(&mut self) {
        loop {
            for _ in 0..OPERATIONS_PER_CALL {
                let Some(index) = self.core.dirty.pop_front() else { break };
                if self.conns.at(index).update(&mut self.driver, &mut self.core) {
                    let conn = self.conns.remove(index);
                    if conn.is_detaching() {
                        self.core.events.push_back(Event::Detached(conn.id, Transport(conn.stream)));
                    }
                }
            }
            self.driver.submit();
            if self.reap() == 0 && self.core.dirty.is_empty() {
                return;
            }
        }
    }

    fn reap(&mut self) -> usize {
        let Self { driver, conns, core, writing, acceptor, load, woken, .. } = self;
        driver.reap(|completion| match completion {
            Completion::Received(socket, bytes) => {
                load.note_input(socket);
                conns.at(socket).on_received(bytes, core);
            }
            Completion::ReceiveEnded { socket, eof } => conns.at(socket).on_receive_ended(eof, core),
            Completion::Sent { socket, bytes, written } => conns.at(socket).on_sent(bytes, written, core),
            Completion::SentFromBatch { number, written } => {
                core.counters.bytes_out += written as u64;
                writing.entries[number as usize].left.start += written;
            }
            Completion::Writable { socket, can_wait } => conns.at(socket).on_writable(can_wait, core),
            Completion::Acceptable => acceptor.iter_mut().for_each(|acceptor| acceptor.due_ms = Some(0)),
            Completion::Woken => *woken = true,
        })
    }

    /// Parts of hellos cost little and do not count, or a few slow clients could keep everyone from being accepted.
    fn answer_hellos(&mut self) {
        let mut answered = 0;
        while let Some(id) = self.core.hellos.pop_front_if(|_| answered < HELLOS_PER_TURN) {
            answered += usize::from(self.conns.live(id).is_some_and(|conn| conn.answer_hello(&mut self.core)));
        }
    }

    fn accept(&mut self) {
        let Some(acceptor) = &mut self.acceptor else { return };
        for (socket, peer) in acceptor.accept(&mut self.driver, &mut self.core.counters, self.core.now_ms) {
            let Ok(tls) = self.tls.clone().map(ServerConnection::new).transpose() else {
                self.core.counters.refused += 1;
                continue;
            };
            // An IPv4 peer has one address, whichever kind of socket we listen on.
            let peer = (peer.ip().to_canonical(), peer.port()).into();
            let id = self.attach(Transport(Box::new(Stream::new(socket, peer, tls.map(Into::into)))));
            self.core.counters.accepted += 1;
            self.core.events.push_back(Event::Accepted(id));
        }
    }

    fn check_timeouts(&mut self) {
        if self.core.now_ms < self.next_check_ms {
            return;
        }
        self.next_check_ms = self.core.now_ms + TIMEOUT_CHECK_MS;
        for id in std::mem::take(&mut self.core.timed) {
            if let Some(conn) = self.conns.get_mut(id) {
                conn.check_timeouts(&mut self.core);
            }
        }
    }
}

/// A core's connections, closing ones included.
#[derive(Default)]
pub(crate) struct Conns {
    slab: slab::Slab<Conn>,
    generation: u32,
}

impl Conns {
    pub(crate) fn insert(&mut self, stream: Box<Stream>) -> &mut Conn {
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
    pub(crate) fn live(&mut self, id: ConnId) -> Option<&mut Conn> {
        self.get_mut(id).filter(|conn| conn.is_live())
    }

    pub(crate) fn live_pair(&mut self, a: ConnId, b: ConnId) -> Option<(&mut Conn, &mut Conn)> {
        let pair = self.slab.get2_mut(a.index as usize, b.index as usize);
        pair.filter(|(first, second)| (first.id, second.id) == (a, b) && first.is_live() && second.is_live())
    }

    pub(crate) fn peek(&self, id: ConnId) -> Option<&Conn> {
        self.slab.get(id.index as usize).filter(|conn| conn.id == id && conn.is_live())
    }

    pub(crate) fn stream(&self, id: ConnId) -> Option<&Stream> {
        self.peek(id).map(|conn| &*conn.stream)
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &Conn> {
        self.slab.iter().map(|(_, conn)| conn)
    }
}
