//! Runs the [services](crate::service) of one core: loads each when it is first needed, saves what it writes, and holds what
//! it sends until then.

mod records;

use std::collections::{BTreeMap, BTreeSet};

use self::records::Place;
pub(super) use self::records::Purpose;
use super::core::{Core, Deadline, Session, Timer};
use super::quiet::ping_ms;
use super::wheel::TimerId;
use crate::ConnId;
use crate::conn::Incoming;
use crate::limits::{Client, LimitReached};
use crate::matchmaking::{Directory, Queues};
use crate::players::{Bans, Leaderboard, ProfileOwner};
use crate::room::Close;
use crate::room::once::{Answer, Message, Owner};
use crate::service::{Event, Item, Need, Output, Report, Service, Turn, Visit};

/// Services that may be in memory on one core. Nearly all of them are profiles.
const MAX_SERVICES: usize = 1 << 16;
/// With so many events waiting for a service to load, or so much of its output for the disk, it takes no more.
const MAX_WAITING: usize = 1 << 16;
/// How long a profile stays in memory after its last event.
const IDLE_MS: u64 = 10_000;
/// A visitor who has more than this to read is closed.
const MAX_BACKLOG_BYTES: usize = 1 << 20;

/// Names a service while it is in memory. No number is used twice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ServiceId(u64);

/// The session of a connection that is with a service.
pub(super) struct VisitorSession {
    service: ServiceId,
    pub player: Box<str>,
    /// Its [`Timer::Quiet`].
    pub timer: TimerId,
}

#[derive(Default)]
pub(super) struct Services {
    entries: BTreeMap<ServiceId, Entry>,
    ids: BTreeMap<Owner, ServiceId>,
    last_id: u64,
    /// Those that have something to load, save or send.
    busy: BTreeSet<ServiceId>,
}

struct Entry {
    owner: Owner,
    place: Place,
    service: Box<dyn Service>,
    state: State,
    /// The events that wait for it to load.
    inbox: Vec<Event>,
    /// What it has written and sent since its last save began.
    out: Output,
    conns: BTreeSet<ConnId>,
    deadline: Deadline,
    active_ms: u64,
}

enum State {
    /// Its records after this one, or all of them, are yet to be asked for.
    Unloaded(Option<Vec<u8>>),
    Loading,
    Ready,
    /// What it had sent when its save began.
    Saving(Vec<Item>),
}

impl Services {
    /// Returns false if the message is dropped.
    pub(crate) fn deliver(&mut self, core: &mut Core, message: Message) -> bool {
        self.open(core, &message.to).map(|id| self.handle(core, id, Event::Message(Box::new(message)))).is_some()
    }

    pub(crate) fn connect(&mut self, core: &mut Core, conn: ConnId, visit: Box<Visit>) {
        let Some(service) = self.open(core, &visit.owner()) else { return core.close(conn, &Close::OVERLOADED) };
        let timer = core.wheel.set(ping_ms(core.now_ms), Timer::Quiet(conn));
        core.sessions.insert(conn, Session::Visitor(VisitorSession { service, player: visit.player().into(), timer }));
        self.entries.entry(service).and_modify(|entry| _ = entry.conns.insert(conn));
        self.handle(core, service, Event::Connect(conn, visit));
        Self::read(core, conn);
    }

    /// A visitor has nothing to say but `ping`.
    pub(crate) fn read(core: &mut Core, conn: ConnId) {
        let mut payload = Vec::new();
        while let Some(incoming) = core.io.read(conn, &mut payload) {
            if incoming == Incoming::Text && payload == b"ping" {
                core.io.send(conn, false, b"pong", None);
            }
        }
    }

    /// The connection has closed, or the host has closed it.
    pub(crate) fn on_closed(&mut self, core: &mut Core, conn: ConnId, visitor: &VisitorSession) {
        core.wheel.cancel(visitor.timer);
        if self.entries.get_mut(&visitor.service).is_some_and(|entry| entry.conns.remove(&conn)) {
            self.handle(core, visitor.service, Event::Disconnect(conn));
        }
    }

    /// Closes a visitor's connection, and tells their service.
    pub(crate) fn expel(&mut self, core: &mut Core, conn: ConnId, close: &Close) {
        if let Some(Session::Visitor(visitor)) = core.sessions.remove(conn) {
            core.close(conn, close);
            self.on_closed(core, conn, &visitor);
        }
    }

    /// Makes a service ready for an event, unless it can take none.
    fn open(&mut self, core: &mut Core, owner: &Owner) -> Option<ServiceId> {
        if let Some(&id) = self.ids.get(owner) {
            let entry = &self.entries[&id];
            return (entry.inbox.len() + entry.out.items.len() < MAX_WAITING).then_some(id);
        }
        let place =
            Place::of(owner, &core.setup).filter(|place| core.slots.contains(place.slot) && !core.shutting_down)?;
        let service: Box<dyn Service> = match owner {
            Owner::Directory(game) => Box::new(Directory::new(game)),
            Owner::Queues => Box::new(Queues::default()),
            Owner::Profile(player) if self.entries.len() < MAX_SERVICES => Box::new(ProfileOwner::new(player)),
            Owner::Leaderboard(stat) => Box::new(Leaderboard::new(stat)),
            Owner::Bans => Box::new(Bans::default()),
            _ => return None,
        };
        self.last_id += 1;
        let (id, (out, conns, deadline)) = (ServiceId(self.last_id), Default::default());
        let (state, inbox) = (State::Unloaded(None), vec![Event::Timeout]);
        self.entries.insert(
            id,
            Entry { owner: owner.clone(), place, service, state, inbox, out, conns, deadline, active_ms: core.now_ms },
        );
        self.ids.insert(owner.clone(), id);
        self.busy.insert(id);
        Some(id)
    }

    fn handle(&mut self, core: &mut Core, id: ServiceId, event: Event) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        if let State::Unloaded(_) | State::Loading = entry.state {
            return entry.inbox.push(event);
        }
        if !matches!(event, Event::Timeout) {
            entry.active_ms = core.now_ms;
        }
        let (setup, host_ms, now_ms) = (core.setup.clone(), core.now_ms, core.to_room_ms(core.now_ms));
        let admit = |need, client: Client| {
            let admitted = match need {
                Need::NewRecord => setup.admission.new_room(client, host_ms),
                Need::Code => setup.admission.code(client, host_ms),
                Need::WrongCode => {
                    setup.admission.count_wrong_code(client, host_ms);
                    Ok(())
                }
            };
            admitted.map_err(Answer::from)
        };
        let (games, boot_ms) = (setup.games.load(), core.slots.since_ms(entry.place.slot).unwrap_or(now_ms));
        let (me, dice, out) = (&entry.owner, &mut core.random, &mut entry.out);
        entry.service.handle(event, &mut Turn { me, now_ms, boot_ms, dice, games: &games, admit: &admit, out });
        entry.plan(core, id);
        self.busy.insert(id);
    }

    pub(crate) fn on_timer(&mut self, core: &mut Core, id: ServiceId) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        entry.deadline.clear(&mut core.wheel);
        let is_quiet =
            matches!(entry.state, State::Ready) && !self.busy.contains(&id) && entry.service.deadline_ms().is_none();
        if is_quiet && entry.idle_at_ms().is_some_and(|idle_ms| idle_ms <= core.now_ms) {
            self.evict(core, id);
        } else {
            self.handle(core, id, Event::Timeout);
        }
    }

    /// Starts the loads and saves that the store has space for, and sends what waits for no save.
    pub(crate) fn end_turn(&mut self, core: &mut Core) {
        let mut later = BTreeSet::new();
        while let Some(id) = self.busy.pop_first() {
            let Some(entry) = self.entries.get_mut(&id) else { continue };
            match &entry.state {
                State::Loading | State::Saving(_) => {}
                State::Ready if entry.out.writes.is_empty() => {
                    let items = std::mem::take(&mut entry.out.items);
                    self.send(core, id, items);
                }
                _ if !core.io.store_has_capacity() => _ = later.insert(id),
                State::Unloaded(_) | State::Ready => entry.use_store(core, id),
            }
        }
        self.busy = later;
    }

    fn send(&mut self, core: &mut Core, id: ServiceId, items: Vec<Item>) {
        for item in items {
            match item {
                Item::Message(message) => core.post(*message),
                Item::Frame(conn, frame) => {
                    core.io.send(conn, false, frame.as_bytes(), None);
                    if core.io.is_backed_up(conn, MAX_BACKLOG_BYTES) {
                        self.expel(core, conn, &Close::SLOW_READER);
                    }
                }
                Item::Close(conn, close) => {
                    self.entries.entry(id).and_modify(|entry| _ = entry.conns.remove(&conn));
                    core.close(conn, &close);
                }
            }
        }
    }

    /// Nobody has heard of what they had yet to save.
    pub(crate) fn drop_all(&mut self, core: &mut Core) {
        self.entries.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.evict(core, id));
    }

    /// Forgets the services whose slots have gone.
    pub(crate) fn drop_unserved(&mut self, core: &mut Core) {
        let unserved = self.entries.iter().filter(|(_, entry)| !core.slots.contains(entry.place.slot));
        unserved.map(|(&id, _)| id).collect::<Vec<_>>().into_iter().for_each(|id| self.evict(core, id));
    }

    fn evict(&mut self, core: &mut Core, id: ServiceId) {
        let Some(mut entry) = self.entries.remove(&id) else { return };
        self.ids.remove(&entry.owner);
        entry.deadline.clear(&mut core.wheel);
        entry.conns.iter().for_each(|&conn| core.close(conn, &Close::RESTARTING));
    }

    pub(crate) fn report(&self) -> Report {
        let mut report = Report::default();
        self.entries.values().for_each(|entry| entry.service.report(&mut report));
        report
    }
}

impl Entry {
    /// There are few of the other services, and they take long to load, so they stay.
    fn idle_at_ms(&self) -> Option<u64> {
        matches!(self.owner, Owner::Profile(_)).then_some(self.active_ms + IDLE_MS)
    }

    fn plan(&mut self, core: &mut Core, id: ServiceId) {
        let idle_ms = || self.idle_at_ms().map(|idle_ms| idle_ms.max(core.now_ms + 1_000));
        if let Some(due_ms) = self.service.deadline_ms().map(|due_ms| core.to_host_ms(due_ms)).or_else(idle_ms) {
            self.deadline.set(&mut core.wheel, due_ms, Timer::Service(id));
        }
    }
}

impl From<LimitReached> for Answer {
    fn from(reached: LimitReached) -> Self {
        Self::error(reached.status(), reached.code(), &reached.message())
    }
}
