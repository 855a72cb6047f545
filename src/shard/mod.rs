//! One core: its connections, rooms, timers and mailbox. This is the only place where logic meets I/O.
//!
//! Everything that happens to a shard passes through [`Shard::turn`], and nothing in a turn waits.

mod cluster;
mod core;
pub mod door;
mod guests;
pub mod mail;
pub mod node;
pub mod pages;
pub mod queries;
pub mod relay;
mod rooms;
mod routes;
pub mod stats;
mod wheel;
pub mod workers;

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use self::cluster::{Forwards, Holding};
use self::core::{Core, Errand, Session, Sessions, Timer};
use self::door::{Porch, Refusal};
use self::mail::{Inbox, Mail};
use self::node::Node;
use self::relay::Relay;
use self::rooms::Rooms;
pub use self::rooms::room_key;
use self::routes::Route;
use self::stats::Stats;
use self::wheel::Wheel;
use crate::ConnId;
use crate::net::{CoreOptions, Event, Net, NetError, Request, run_core};
use crate::room::note;
use crate::store::Reply;

const HANDSHAKE_TIMEOUT_MS: u64 = 10_000;
/// Mail that one turn takes, so that sockets and ticks get theirs.
const MAIL_PER_TURN: usize = 256;
/// At shutdown, how long the last saves may take, and then the last frames.
const SAVE_GRACE_MS: u64 = 20_000;
const WRITE_GRACE_MS: u64 = 250;
/// How often a core that is stopping looks whether it may end.
const STOPPING_POLL: Duration = Duration::from_millis(5);

#[derive(Debug, thiserror::Error)]
pub enum ShardError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("the last saves were not confirmed within {} s", SAVE_GRACE_MS / 1_000)]
    Unsaved,
}

/// Runs core number `index` on this thread, until it gets [`Mail::Shutdown`].
pub fn run(
    index: usize,
    options: CoreOptions,
    node: Arc<Node>,
    listener: TcpListener,
    inbox: Inbox,
) -> Result<(), ShardError> {
    node.notes[index].clone().adopt();
    run_core(options, listener, inbox.doorbell.clone(), |net| Shard::new(index, node, net, inbox).run())?
}

struct Shard {
    core: Core,
    mail: Receiver<Mail>,
    porch: Porch,
    rooms: Rooms,
    relay: Relay,
    /// Used again by every turn.
    expired: Vec<Timer>,
    shutting_down: bool,
}

impl Shard {
    fn new(index: usize, node: Arc<Node>, net: Net, inbox: Inbox) -> Self {
        let now_ms = node.clock.now_ms();
        let doorbell = inbox.doorbell;
        let mut core = Core {
            index,
            now_ms,
            net,
            sessions: Sessions::default(),
            wheel: Wheel::new(now_ms),
            stats: Stats::new(node.games.len()),
            store: node.store.client(move || doorbell.ring()),
            holding: node.cluster.as_ref().map(|_| Holding::new()),
            forwards: Forwards::default(),
            node,
        };
        core.node.tls.iter().for_each(|config| core.net.use_tls(config.clone()));
        let rooms = Rooms::new(&mut core);
        let relay = Relay::new(&mut core);
        Self {
            core,
            mail: inbox.receiver,
            porch: Porch::default(),
            rooms,
            relay,
            expired: Vec::new(),
            shutting_down: false,
        }
    }

    fn run(mut self) -> Result<(), ShardError> {
        self.core.node.running_cores.fetch_add(1, Ordering::Relaxed);
        self.pump(None, |shard| shard.shutting_down);
        let is_saved = |shard: &Self| {
            let is_answered = !shard.porch.expects_request(shard.core.now_ms);
            is_answered && shard.rooms.is_saved() && shard.relay.is_drained() && shard.core.store.is_idle()
        };
        let saved = self.pump(Some(self.relay.drain_ms() + SAVE_GRACE_MS), is_saved);
        // Until its peer has closed, a socket may be on its way here, or have its last frame cut off by a reset.
        self.pump(Some(WRITE_GRACE_MS), |shard| shard.core.node.door.sockets() == 0);
        if saved { Ok(()) } else { Err(ShardError::Unsaved) }
    }

    /// Takes turns until `done`, and returns false if the time ran out first.
    fn pump(&mut self, at_most_ms: Option<u64>, done: fn(&Self) -> bool) -> bool {
        let end_ms = at_most_ms.map(|ms| self.core.now_ms + ms);
        loop {
            self.turn();
            if done(self) {
                return true;
            }
            if end_ms.is_some_and(|end_ms| end_ms <= self.core.now_ms) {
                return false;
            }
            let wait = self.core.wheel.next_ms().map(|due_ms| self.core.node.clock.until(due_ms));
            self.core.net.wait(wait.into_iter().chain(end_ms.map(|_| STOPPING_POLL)).min());
        }
    }

    /// Input comes before timers, so that a command makes the tick that is due.
    fn turn(&mut self) {
        note::step();
        let began_ms = self.core.node.clock.now_ms();
        self.core.now_ms = began_ms;
        self.check_holding();
        self.core.net.poll(self.core.now_ms);
        while let Some(event) = self.core.net.next_event() {
            self.on_event(event);
        }
        self.read_mail();
        while let Some((errand, reply)) = self.core.store.receive() {
            match errand {
                // The lease is over, so the room is about to be forgotten.
                _ if matches!(reply, Reply::Refused) => {}
                Errand::Order(done) => drop(done),
                Errand::LoadRoom(room) => self.rooms.on_loaded(&mut self.core, room, reply),
                Errand::SaveRoom { room, has_results } => self.rooms.on_saved(&mut self.core, room, has_results),
                Errand::Relay(errand) => self.relay.on_reply(&mut self.core, errand, reply),
                Errand::Erase(answer) => answer.send(()),
                Errand::WakeScan => self.rooms.on_due(&mut self.core, reply),
            }
        }
        self.fire_timers();
        self.rooms.use_store(&mut self.core);
        self.check_holding();
        self.core.net.flush();
        let node = &self.core.node;
        self.porch.note_turn(&node.door, self.core.index, began_ms, node.clock.now_ms());
    }

    fn on_event(&mut self, event: Event) {
        let core = &mut self.core;
        match event {
            Event::Accepted(conn) => {
                if !self.porch.accept(&core.node.door, &mut core.net, conn, core.now_ms) {
                    return;
                }
                let timer = core.wheel.set(core.now_ms + HANDSHAKE_TIMEOUT_MS, Timer::Handshake(conn));
                core.sessions.insert(conn, Session::Handshake(timer));
            }
            Event::Readable(conn) => match core.sessions.get(conn) {
                Some(Session::Handshake(_)) => self.read_request(conn),
                Some(Session::Player(_)) => self.rooms.read(core, conn),
                Some(Session::Relay) => self.relay.read(core, conn),
                Some(&mut Session::Forwarded(key)) => self.pump_forward(key),
                Some(Session::HandedBack) => core.net.echo(conn),
                Some(Session::Moving(_) | Session::RelayMoving(_)) | None => {}
            },
            Event::Drained(conn) => match core.sessions.get(conn) {
                Some(Session::Relay) => self.relay.on_drained(core, conn),
                Some(&mut Session::Forwarded(key)) => self.pump_forward(key),
                Some(Session::HandedBack) => core.net.echo(conn),
                _ => self.rooms.on_drained(core, conn),
            },
            Event::Closed(conn) => match core.sessions.remove(conn) {
                Some(Session::Handshake(timer)) => {
                    core.wheel.cancel(timer);
                    self.porch.leave(conn);
                }
                Some(Session::Player(player)) => self.rooms.on_closed(core, conn, &player),
                Some(Session::Relay) => self.relay.on_closed(core, conn),
                Some(Session::Forwarded(key)) => self.pump_forward(key),
                Some(Session::Moving(_) | Session::RelayMoving(_) | Session::HandedBack) | None => {}
            },
            Event::Detached(conn, transport) => match core.sessions.remove(conn) {
                Some(Session::Moving(joining)) => rooms::forward(core, transport, *joining),
                Some(Session::RelayMoving(moving)) => relay::forward(core, transport, moving),
                _ => {}
            },
        }
    }

    fn read_request(&mut self, conn: ConnId) {
        let core = &mut self.core;
        let Some(request) = core.net.read_request(conn) else { return };
        if let Some(Session::Handshake(timer)) = core.sessions.remove(conn) {
            core.wheel.cancel(timer);
        }
        self.porch.leave(conn);
        if let Err(refusal) = self.answer(conn, &request) {
            self.core.net.respond(conn, refusal.response());
        }
    }

    fn answer(&mut self, conn: ConnId, request: &Request) -> Result<(), Refusal> {
        let core = &mut self.core;
        let Some(peer) = core.net.peer(conn) else { return Ok(()) };
        let client = core.node.door.identify(request, peer.ip(), core.now_ms)?;
        let route = routes::route(request, client, &core.node);
        if !matches!(route, Route::Answer(_)) {
            core.net.set_tag(conn, core.node.door.connect(client, core.now_ms)?);
        }
        match route {
            Route::Answer(response) => core.net.respond(conn, response),
            Route::Relay(version) => self.relay.upgrade(core, conn, request, version),
            Route::Room(joining) => self.rooms.upgrade(core, conn, request, joining),
        }
        Ok(())
    }

    fn read_mail(&mut self) {
        for _ in 0..MAIL_PER_TURN {
            let Ok(mail) = self.mail.try_recv() else { return };
            let core = &mut self.core;
            match mail {
                Mail::Player(moved) => {
                    let (transport, joining) = *moved;
                    let conn = core.net.attach(transport);
                    self.rooms.join(core, conn, joining);
                }
                Mail::Letter(letter) => self.rooms.on_letter(core, letter.0, letter.1),
                Mail::TaskDone(done) => self.rooms.on_task_done(core, done.0, done.1, done.2),
                Mail::Relay(letter) => self.relay.on_letter(core, *letter),
                Mail::Admin(query) => self.on_query(*query),
                Mail::Cluster(order) => self.on_order(*order),
                Mail::Shutdown => {
                    self.shutting_down = true;
                    core.net.stop_accepting();
                    self.rooms.shut_down(core);
                    self.relay.shut_down(core);
                    self.cut_forwards(None);
                }
            }
        }
        self.core.wheel.set(0, Timer::Nudge);
    }

    fn fire_timers(&mut self) {
        let core = &mut self.core;
        core.now_ms = core.node.clock.now_ms();
        core.wheel.expire(core.now_ms, &mut self.expired);
        for timer in self.expired.drain(..) {
            match timer {
                Timer::Handshake(conn) => core.net.abort(conn),
                Timer::Silence(conn) => self.rooms.check_silence(core, conn),
                Timer::Room(room) => self.rooms.on_timer(core, room),
                Timer::WakeScan => self.rooms.scan(core),
                Timer::Relay(alarm) => self.relay.on_alarm(core, alarm),
                Timer::Nudge => {}
            }
            // A heavy room must not leave the next one with an old time.
            core.now_ms = core.node.clock.now_ms();
        }
    }
}
