//! A place in a room, which one player after another takes, and the answers that the server owes it.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::{Plan, Worker};
use crate::meter::{Count, Tally};

/// What the seats of one room know of each other.
pub struct Table {
    pub room: usize,
    pub ledgers: Vec<RefCell<Ledger>>,
    pub last_message_id: Cell<u64>,
    /// A setup call has made the room, and nothing since suggests that it has ended.
    pub is_set_up: Cell<bool>,
    /// Hashes of the latest views that checkers held, by `seq` and tick.
    pub views: RefCell<BTreeMap<(u64, u64), u64>>,
}

impl Table {
    pub fn new(room: usize, size: usize) -> Self {
        let ledgers = (0..size).map(|_| RefCell::default()).collect();
        Self { room, ledgers, last_message_id: Cell::new(0), is_set_up: Cell::new(false), views: RefCell::default() }
    }
}

#[derive(Default)]
pub struct Ledger {
    /// Whether new debts are taken on: the player is seated, reads at full speed, and is not leaving.
    open: bool,
    debts: BTreeMap<u64, Debt>,
}

/// An ack, or the delivery of a relayed message.
#[derive(Clone)]
pub struct Debt {
    pub due_us: u64,
    /// What a relay must deliver.
    pub data: Option<Rc<str>>,
}

impl Ledger {
    pub fn expect(&mut self, id: u64, debt: Debt) {
        if self.open {
            self.debts.insert(id, debt);
        }
    }

    pub fn set_open(&mut self, open: bool) {
        self.open = open;
    }

    pub fn take(&mut self, id: u64) -> Option<Debt> {
        self.debts.remove(&id)
    }

    pub fn is_settled(&self) -> bool {
        self.debts.is_empty()
    }

    pub fn forgive(&mut self) {
        self.debts.clear();
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Player,
    Checker,
    SlowReader,
}

pub struct Seat {
    worker: Arc<Worker>,
    pub table: Rc<Table>,
    pub place: usize,
    /// Among all seats of the run.
    pub number: usize,
    pub role: Role,
}

impl Seat {
    pub(super) fn new(worker: Arc<Worker>, table: Rc<Table>, place: usize) -> Self {
        let scenario = &worker.plan.scenario;
        let number = table.room * scenario.room_size.0 + place;
        // Checkers sit in pairs, to compare their views, and any share above 0 has the first pair.
        let pair = table.room * scenario.room_size.0.div_ceil(2) + place / 2;
        let is_among = |index: usize, share: f64, round: fn(f64) -> f64| {
            round((index + 1) as f64 * share) > round(index as f64 * share)
        };
        let role = if is_among(number, scenario.slow_readers.0, f64::round) {
            Role::SlowReader
        } else if is_among(pair, scenario.checkers.0, f64::ceil) {
            Role::Checker
        } else {
            Role::Player
        };
        Self { worker, table, place, number, role }
    }

    pub fn plan(&self) -> &Plan {
        &self.worker.plan
    }

    pub fn ledger(&self) -> RefMut<'_, Ledger> {
        self.table.ledgers[self.place].borrow_mut()
    }

    pub fn record(&self, at_us: u64, write: impl Fn(&mut Tally)) {
        self.worker.record(at_us, write);
    }

    pub fn count(&self, at_us: u64, what: Count) {
        self.record(at_us, |tally| tally.count(what, 1));
    }

    pub fn attend(&self, write: impl FnOnce(&mut crate::meter::Attendance)) {
        write(&mut self.worker.meter().attendance);
    }

    /// Something that must not happen at any load that the server is said to hold.
    pub fn fault(&self, what: &str) {
        self.attend(|attendance| attendance.faults.note(what, 1));
    }

    pub fn answered(&self, id: u64, now_us: u64) -> Option<Debt> {
        let debt = self.ledger().take(id)?;
        self.settle(&debt, Count::Answered, now_us.saturating_sub(debt.due_us));
        Some(debt)
    }

    /// Gives up on all that was due before `before_us`. Each counts as having taken the whole timeout, at least.
    pub fn write_off(&self, before_us: u64, now_us: u64) {
        let timeout_us = self.plan().scenario.timeout_s.seconds_as_us();
        let mut ledger = self.ledger();
        while let Some(oldest) = ledger.debts.first_entry().filter(|oldest| oldest.get().due_us < before_us) {
            let debt = oldest.remove();
            self.settle(&debt, Count::Unanswered, now_us.saturating_sub(debt.due_us).max(timeout_us));
        }
    }

    fn settle(&self, debt: &Debt, how: Count, waited_us: u64) {
        self.record(debt.due_us, |tally| {
            tally.count(how, 1);
            tally.latency.record(waited_us);
        });
    }
}
