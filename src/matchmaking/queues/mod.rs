//! All queues and parties of a server.
//!
//! A ticket is a connection, and is not saved: after a restart its client queues again. A match is saved twice before
//! anyone hears of it: its room holds the seats, and a record here tells a client that missed it when that comes back.

mod matches;
mod parties;
mod pool;
mod tickets;

use std::collections::{BTreeMap, BTreeSet};

use self::matches::{Forming, Made};
use self::parties::Parties;
use self::pool::Pool;
use self::tickets::Waiter;
use crate::ConnId;
use crate::room::once::{Message, Notice, Question, Sender, Step};
use crate::room::{Data, DataError, GameKind, Queue};
use crate::service::{Event, QueueReport, Report, Service, Turn, Visit};

/// How long a room's wish for backfill holds, unless it is repeated.
const BACKFILL_MS: u64 = 2_500;
/// How much searching one timeout may do, in comparisons of two groups. The rest waits for the next.
const WORK_PER_TIMEOUT: usize = 1_024;

/// The name of a queue, and a set of options as JSON.
type PoolKey = (String, String);

#[derive(Default)]
pub(crate) struct Queues {
    /// By player: a player has one ticket.
    waiters: BTreeMap<String, Waiter>,
    players: BTreeMap<ConnId, String>,
    /// When each player's ticket is next looked at.
    looks: BTreeSet<(u64, String)>,
    /// Who has a ticket of each party that a backend has made.
    token_parties: BTreeMap<String, BTreeSet<String>>,
    pools: BTreeMap<PoolKey, Pool>,
    /// The last number that a ticket was given.
    last_number: u64,
    /// When the wishes for backfill are next looked through, if there are any.
    backfills_due_ms: Option<u64>,
    parties: Parties,
    forming: Sender<Forming>,
    made: Made,
    reports: BTreeMap<String, QueueReport>,
}

/// The queue of this name, and its game. A demo's gives way to any other.
pub(crate) fn find_queue<'a>(games: &'a [GameKind], name: &str) -> Option<(&'a GameKind, &'a Queue)> {
    let queues =
        games.iter().filter_map(|kind| Some((kind, kind.declared.queues.iter().find(|queue| queue.name == name)?)));
    queues.min_by_key(|(kind, _)| kind.is_demo)
}

impl Queues {
    fn on_message(&mut self, message: Message, turn: &mut Turn) {
        match message.step {
            Step::Question(ref question) if let Question::Party { who, change } = &**question => {
                let before = self.parties.members_with(&who.player);
                let (Ok(answer) | Err(answer)) = self.parties.answer(message.id, who, change, turn);
                turn.answer(&message, answer);
                let after = self.parties.members_with(&who.player);
                if before != after {
                    self.regroup(&[before, after].concat(), turn);
                }
            }
            Step::Notice(Notice::Backfill(backfill)) => {
                let key = (backfill.made.queue.clone(), backfill.options.to_string());
                self.pools.entry(key).or_default().add_backfill(*backfill, turn.now_ms + BACKFILL_MS);
                self.backfills_due_ms.get_or_insert(turn.now_ms + BACKFILL_MS);
            }
            _ if message.is_for_sender() => self.follow_forming(&message, turn),
            _ => {}
        }
    }

    fn run_due(&mut self, turn: &mut Turn) {
        let mut work = 0;
        while work < WORK_PER_TIMEOUT && self.look_at_next(turn, &mut work) {
            work += 4;
        }
        while work < WORK_PER_TIMEOUT
            && let Some(members) = self.parties.expire_one(turn)
        {
            self.regroup(&members, turn);
            work += 4;
        }
        if self.backfills_due_ms.take_if(|due_ms| *due_ms <= turn.now_ms).is_some() {
            self.pools.values_mut().for_each(|pool| pool.expire_backfills(turn.now_ms));
            self.pools.retain(|_, pool| !pool.is_empty());
            self.backfills_due_ms = self.pools.values().any(Pool::wants_backfill).then_some(turn.now_ms + BACKFILL_MS);
        }
        self.repeat_forming(turn);
        self.made.expire(turn);
    }
}

impl Service for Queues {
    fn restore(&mut self, name: &str, record: &Data) -> Result<(), DataError> {
        match name.strip_prefix(parties::RECORD_PREFIX) {
            Some(code) => self.parties.insert(code.into(), record.read()?),
            None => self.made.insert(name.into(), record.read()?),
        }
        Ok(())
    }

    fn handle(&mut self, event: Event, turn: &mut Turn) {
        match event {
            Event::Message(message) => self.on_message(*message, turn),
            Event::Connect(conn, visit) => {
                if let Visit::Queue(entrant) = *visit {
                    self.enter(conn, *entrant, turn);
                }
            }
            Event::Disconnect(conn) => {
                if let Some(player) = self.players.get(&conn).cloned() {
                    self.leave(&player, turn);
                }
            }
            Event::Timeout => self.run_due(turn),
        }
    }

    fn deadline_ms(&self) -> Option<u64> {
        let look_ms = self.looks.first().map(|&(due_ms, _)| due_ms);
        [look_ms, self.backfills_due_ms, self.parties.due_ms(), self.forming.due_ms(), self.made.due_ms()]
            .into_iter()
            .flatten()
            .min()
    }

    fn report(&self, report: &mut Report) {
        (report.queues, report.parties) = (self.reports.clone(), self.parties.len());
    }
}
