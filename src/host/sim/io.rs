//! A host's I/O in the simulation. It only fills queues, which the world empties.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};

use super::line::{Line, Received};
use crate::ConnId;
use crate::conn::Incoming;
use crate::host::{Event, Io, JoinRequest, StoreTag, TaskId};
use crate::limits::Client;
use crate::room::Task;
use crate::room::once::{Answer, Message};
use crate::store::Request;

/// It is small, so that rooms often have to wait for the store.
const STORE_CAPACITY: usize = 32;

#[derive(Default)]
pub(crate) struct SimIo {
    pub now_ms: u64,
    /// Within a turn, time passes only when the host reads it, by this much.
    pub us_per_reading: u64,
    clock_us: Cell<u64>,
    pub conns: BTreeMap<ConnId, Conn>,
    attached: u32,
    pub handed_off: Vec<(Line, JoinRequest)>,
    pub posted: Vec<Message>,
    /// Each request that has no reply yet, and when it was made.
    pub requests: VecDeque<(u64, StoreTag, Request)>,
    pub tasks: Vec<(TaskId, Task)>,
}

pub(crate) struct Conn {
    pub line: Line,
    paused: bool,
    awaits_drain: bool,
}

impl SimIo {
    pub(crate) fn new(now_ms: u64) -> Self {
        let mut io = Self { us_per_reading: 20, ..Self::default() };
        io.set_time(now_ms);
        io
    }

    pub(crate) fn set_time(&mut self, now_ms: u64) {
        self.now_ms = now_ms;
        self.clock_us.set(self.clock_us.get().max(now_ms * 1_000));
    }

    /// Places are used again, as in a real slab.
    pub(crate) fn attach(&mut self, line: Line) -> ConnId {
        self.attached += 1;
        let taken = self.conns.keys().zip(0..).take_while(|&(conn, index)| conn.index == index).count();
        let conn = ConnId { index: taken as u32, generation: self.attached };
        self.conns.insert(conn, Conn { line, paused: false, awaits_drain: false });
        conn
    }

    /// What the sockets have to report.
    pub(crate) fn poll(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        self.conns.retain(|&id, conn| {
            let socket = conn.line.borrow();
            if conn.awaits_drain && socket.stalled_until_ms <= self.now_ms {
                conn.awaits_drain = false;
                events.push(Event::Drained(id));
            }
            let is_over = !conn.paused && socket.ended && socket.up.is_empty();
            events.extend(is_over.then_some(Event::Closed(id)));
            events.extend((!conn.paused && !socket.up.is_empty()).then_some(Event::Readable(id)));
            !is_over
        });
        events
    }
}

impl Io for SimIo {
    fn now_us(&self) -> u64 {
        self.clock_us.replace(self.clock_us.get() + self.us_per_reading)
    }

    fn client(&self, _: ConnId) -> Client {
        None
    }

    fn read(&mut self, conn: ConnId, payload: &mut Vec<u8>) -> Option<Incoming> {
        *payload = self.conns.get(&conn).filter(|conn| !conn.paused)?.line.borrow_mut().up.pop_front()?;
        Some(Incoming::Text)
    }

    fn set_paused(&mut self, conn: ConnId, paused: bool) {
        self.conns.entry(conn).and_modify(|conn| conn.paused = paused);
    }

    fn send(&mut self, conn: ConnId, binary: bool, payload: &[u8], _: Option<u64>) {
        if let Some(mut socket) =
            self.conns.get(&conn).map(|conn| conn.line.borrow_mut()).filter(|socket| !socket.ended)
        {
            socket.down.push_back(Received::Frame { binary, payload: payload.into() });
        }
    }

    fn ping(&mut self, conn: ConnId, _: &[u8]) {
        self.conns.get(&conn).inspect(|conn| conn.line.borrow_mut().pings += 1);
    }

    fn is_backed_up(&mut self, conn: ConnId, _: usize) -> bool {
        let Some(conn) = self.conns.get_mut(&conn) else { return false };
        let is_backed_up = conn.line.borrow().stalled_until_ms > self.now_ms;
        conn.awaits_drain |= is_backed_up;
        is_backed_up
    }

    fn close(&mut self, conn: ConnId, code: Option<u16>, reason: &str) {
        self.conns.remove(&conn).inspect(|conn| conn.line.borrow_mut().close(code.unwrap_or(1005), reason));
    }

    fn respond(&mut self, conn: ConnId, answer: Answer) {
        self.close(conn, Some(answer.status), &answer.json);
    }

    fn hand_off(&mut self, conn: ConnId, request: JoinRequest) {
        self.handed_off.extend(self.conns.remove(&conn).map(|conn| (conn.line, request)));
    }

    fn post(&mut self, message: Message) -> bool {
        self.posted.push(message);
        true
    }

    fn store_has_capacity(&self) -> bool {
        self.requests.len() < STORE_CAPACITY
    }

    fn store(&mut self, tag: StoreTag, request: Request) {
        self.requests.push_back((self.now_ms, tag, request));
    }

    fn defer(&mut self, id: TaskId, task: Task) -> bool {
        self.tasks.push((id, task));
        true
    }
}
