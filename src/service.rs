//! An owner that is no room or lobby: a directory, the queues, a profile, a leaderboard or the bans.
//!
//! Like a room, a service does no I/O and reads no clock. It is given its records, and then one event at a time. What it
//! sends leaves only once all that it has written so far is saved. It may be dropped at any moment, as in a crash.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::ConnId;
use crate::room::once::{Answer, Filter, Message, Owner, Step};
use crate::room::{Close, Data, DataError, Dice, GameKind, Ticket};

pub(crate) trait Service {
    /// Takes one of its records, by the name that it was written with.
    fn restore(&mut self, name: &str, record: &Data) -> Result<(), DataError>;

    /// The first event is [`Event::Timeout`].
    fn handle(&mut self, event: Event, turn: &mut Turn);

    /// When it next needs [`Event::Timeout`].
    fn deadline_ms(&self) -> Option<u64>;

    fn report(&self, _: &mut Report) {}
}

pub(crate) enum Event {
    Message(Box<Message>),
    Connect(ConnId, Box<Visit>),
    /// The client has closed the connection, or the host has.
    Disconnect(ConnId),
    Timeout,
}

/// A WebSocket to a service.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Visit {
    /// To a game's directory, for a live list.
    List {
        game: String,
        player: String,
        filter: Filter,
    },
    Queue(Box<Entrant>),
}

/// Someone who wants to wait in a queue.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entrant {
    pub queue: String,
    pub ticket: Ticket,
    /// The client's own name for this search, which it keeps when it has to connect again.
    pub search: Option<String>,
    /// The id and the size of the party that the backend has put them in.
    pub party: Option<(String, usize)>,
}

impl Visit {
    pub(crate) fn owner(&self) -> Owner {
        match self {
            Self::List { game, .. } => Owner::Directory(game.clone()),
            Self::Queue(_) => Owner::Queues,
        }
    }

    pub(crate) fn player(&self) -> &str {
        match self {
            Self::List { player, .. } => player,
            Self::Queue(entrant) => &entrant.ticket.player,
        }
    }
}

/// What a service may use while it handles an event.
pub(crate) struct Turn<'a> {
    pub me: &'a Owner,
    /// Unix time.
    pub now_ms: u64,
    /// Since when this host has had the service's slot.
    pub boot_ms: u64,
    pub dice: &'a mut Dice,
    pub games: &'a [GameKind],
    pub admit: &'a Admit<'a>,
    pub out: &'a mut Output,
}

/// Asks the server's limits, for a player at this address. The error is the answer to give.
pub(crate) type Admit<'a> = dyn Fn(Need, Option<IpAddr>) -> Result<(), Answer> + 'a;

#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// To add a room, a party or a profile to the store.
    NewRecord,
    /// To try a code.
    Code,
    /// Counts a code that was wrong.
    WrongCode,
}

#[derive(Default)]
pub(crate) struct Output {
    /// By name. `None` deletes the record.
    pub writes: BTreeMap<String, Option<Record>>,
    pub items: Vec<Item>,
}

pub(crate) struct Record {
    pub data: Data,
    /// The service has work to do after a restart, even if nobody asks for it.
    pub wakes: bool,
}

pub(crate) enum Item {
    Message(Box<Message>),
    Frame(ConnId, Rc<str>),
    /// No [`Event::Disconnect`] need follow.
    Close(ConnId, Close),
}

impl Turn<'_> {
    pub(crate) fn write(&mut self, name: &str, record: &impl Serialize) {
        let data = Data::new(record).expect("a record always serialises");
        self.out.writes.insert(name.into(), Some(Record { data, wakes: false }));
    }

    pub(crate) fn delete(&mut self, name: &str) {
        self.out.writes.insert(name.into(), None);
    }

    pub(crate) fn post(&mut self, message: Message) {
        self.out.items.push(Item::Message(message.into()));
    }

    pub(crate) fn answer(&mut self, question: &Message, answer: Answer) {
        self.answer_to(question.from.clone(), question.id, answer);
    }

    /// Answers the question with this id.
    pub(crate) fn answer_to(&mut self, asker: Owner, id: Uuid, answer: Answer) {
        self.post(Message { from: self.me.clone(), to: asker, id, step: Step::Answer(answer) });
    }

    pub(crate) fn send(&mut self, conn: ConnId, frame: impl Into<Rc<str>>) {
        self.out.items.push(Item::Frame(conn, frame.into()));
    }

    pub(crate) fn close(&mut self, conn: ConnId, close: Close) {
        self.out.items.push(Item::Close(conn, close));
    }
}

/// What the services of one core have in memory. Counts run from when the service was loaded.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub queues: BTreeMap<String, QueueReport>,
    pub parties: usize,
    /// By game: the rooms that have a code.
    pub findable_rooms: BTreeMap<String, usize>,
    pub profiles: usize,
    /// By stat: the players who are ranked.
    pub leaderboards: BTreeMap<String, usize>,
    pub bans: usize,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct QueueReport {
    pub waiting: usize,
    pub matches: u64,
    pub matched_players: u64,
    /// What the waits of all those players add up to.
    pub waited_ms: u64,
}
