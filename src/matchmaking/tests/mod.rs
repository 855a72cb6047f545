//! Directories and queues under virtual time. The host's simulation has them with real rooms, and with faults.

mod directory;
mod queues;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::ConnId;
use crate::room::once::{Message, Owner, Question, Step};
use crate::room::{Data, Dice, GameKind};
use crate::service::{Event, Item, Output, Service, Turn};

/// A service whose saves are confirmed at once.
pub(crate) struct Rig<S> {
    pub service: S,
    pub me: Owner,
    pub games: Vec<GameKind>,
    pub now_ms: u64,
    dice: Dice,
    pub records: BTreeMap<String, Data>,
    /// What it has sent to other owners.
    pub posted: Vec<Message>,
    /// What each connection has had. A close is a frame of type `close`.
    pub frames: BTreeMap<ConnId, Vec<Value>>,
}

impl<S: Service> Rig<S> {
    pub(crate) fn new(service: S, me: Owner, games: Vec<GameKind>) -> Self {
        let (records, posted, frames) = Default::default();
        Self { service, me, games, now_ms: 1_000_000, dice: Dice::new(1), records, posted, frames }
    }

    pub(crate) fn handle(&mut self, event: Event) {
        let Self { me, games, now_ms, dice, .. } = self;
        let mut out = Output::default();
        self.service.handle(
            event,
            &mut Turn { me, now_ms: *now_ms, boot_ms: 0, dice, games, admit: &|_, _| Ok(()), out: &mut out },
        );
        for (name, record) in out.writes {
            match record {
                Some(record) => self.records.insert(name, record.data),
                None => self.records.remove(&name),
            };
        }
        for item in out.items {
            match item {
                Item::Message(message) => self.posted.push(*message),
                Item::Frame(conn, frame) => self.frames.entry(conn).or_default().push(frame.parse().unwrap()),
                Item::Close(conn, close) => {
                    self.frames.entry(conn).or_default().push(json!({ "t": "close", "reason": close.reason }))
                }
            }
        }
    }

    pub(crate) fn deliver(&mut self, message: Message) {
        self.handle(Event::Message(message.into()));
    }

    pub(crate) fn put(&mut self, question: Question) {
        let id = self.dice.uuid();
        self.deliver(Message {
            from: Owner::Askers(0),
            to: self.me.clone(),
            id,
            step: Step::Question(question.into()),
        });
    }

    /// The status and the body of the first answer that has not been taken.
    pub(crate) fn take_answer(&mut self) -> Option<(u16, Value)> {
        let answer = self.posted.extract_if(.., |message| matches!(message.step, Step::Answer(_))).next()?;
        let Step::Answer(answer) = answer.step else { return None };
        Some((answer.status, answer.json.parse().unwrap()))
    }

    pub(crate) fn ask(&mut self, question: Question) -> (u16, Value) {
        self.put(question);
        self.advance_ms(0);
        self.take_answer().unwrap()
    }

    /// The requests that it has sent, each once.
    pub(crate) fn take_requests(&mut self) -> Vec<Message> {
        let requests = self.posted.extract_if(.., |message| matches!(message.step, Step::Request { .. }));
        requests.map(|request| (request.id, request)).collect::<indexmap::IndexMap<Uuid, _>>().into_values().collect()
    }

    pub(crate) fn advance_ms(&mut self, ms: u64) {
        let end_ms = self.now_ms + ms;
        while let Some(due_ms) = self.service.deadline_ms().filter(|&due_ms| due_ms <= end_ms) {
            self.now_ms = self.now_ms.max(due_ms);
            self.handle(Event::Timeout);
        }
        self.now_ms = end_ms;
    }

    /// A crash: `new` gets the records.
    pub(crate) fn restart(&mut self, new: S) {
        self.service = new;
        self.records.iter().for_each(|(name, record)| self.service.restore(name, record).unwrap());
        self.handle(Event::Timeout);
    }
}
