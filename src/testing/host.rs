//! What a server would do for the room, done at once: saves, deferred work, and the owners that it deals with.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexMap;
use serde_json::Value;

use super::{TestRoom, start};
use crate::ConnId;
use crate::matchmaking::{Directory, Queues};
use crate::players::ProfileOwner;
use crate::room::once::{Action, Answer, Listing, Message, Notice, Owner, Question, Refused, Step};
use crate::room::{Data, Dice, Input, Output};
use crate::service::{self, Event, Item, Service, Turn};

/// Everything around the room. It lasts through the room's crashes.
pub(super) struct Others {
    services: BTreeMap<Owner, Box<dyn Service>>,
    dice: Dice,
    /// To the last question.
    answer: Option<Answer>,
    /// What each player's token carries.
    pub claims: BTreeMap<String, Value>,
    pub results: Vec<Value>,
    /// The records of replays, by name, in the order that they were last written.
    pub replays: IndexMap<String, Vec<u8>>,
    /// Each player who was handed over, and what they carried.
    pub moves: Vec<(String, Data)>,
    pub signals: Vec<(String, Data)>,
    pub matches: Vec<Value>,
    /// Why the queues last closed a connection, unless it was for a match.
    pub turned_away: Option<(ConnId, String)>,
}

/// What is yet to be handed to someone.
enum Delivery<'a> {
    Room(Input<'a>),
    Service(Owner, Event),
    Message(Box<Message>),
}

type Deliveries<'a> = VecDeque<Delivery<'a>>;

impl Others {
    pub(super) fn new(seed: u64) -> Self {
        let (services, answer, claims, results, replays, moves, signals, matches, turned_away) = Default::default();
        let dice = Dice::new(!u128::from(seed) << 1);
        Self { services, dice, answer, claims, results, replays, moves, signals, matches, turned_away }
    }

    pub(super) fn deadline_ms(&self) -> Option<u64> {
        self.services.values().filter_map(|service| service.deadline_ms()).min()
    }
}

impl<G> TestRoom<G> {
    pub(super) fn owner(&self) -> Owner {
        Owner::room(self.kind.name, &self.id)
    }

    pub(super) fn handle(&mut self, input: Input) {
        self.deliver([Delivery::Room(input)].into());
    }

    pub(super) fn tell(&mut self, service: Owner, event: Event) {
        self.deliver([Delivery::Service(service, event)].into());
    }

    pub(super) fn post(&mut self, from: Owner, to: Owner, step: Step) {
        let id = self.others.dice.uuid();
        self.deliver([Delivery::Message(Message { from, to, id, step }.into())].into());
    }

    /// Gives the body of the answer, or the code of its error.
    pub(super) fn ask(&mut self, to: Owner, question: Question) -> Result<Value, String> {
        self.post(Owner::Askers(0), to, Step::Question(question.into()));
        if self.others.answer.is_none() {
            self.run_due();
        }
        let Answer { status, json } = self.others.answer.take().expect("every owner answers at once");
        let body: Value = serde_json::from_str(&json).expect("an answer is JSON");
        if status < 400 { Ok(body) } else { Err(body["error"].as_str().unwrap_or_default().into()) }
    }

    pub(super) fn run_due(&mut self) {
        let is_due = |deadline_ms: Option<u64>| deadline_ms.is_some_and(|due_ms| due_ms <= self.now_ms);
        let services = self.others.services.iter().filter(|(_, service)| is_due(service.deadline_ms()));
        let services = services.map(|(owner, _)| Delivery::Service(owner.clone(), Event::Timeout));
        let room = is_due(self.room.deadline_ms()).then_some(Delivery::Room(Input::Timeout));
        self.deliver(room.into_iter().chain(services).collect());
    }

    fn deliver(&mut self, mut waiting: Deliveries) {
        while let Some(delivery) = waiting.pop_front() {
            match delivery {
                Delivery::Room(input) => {
                    self.room.handle(input, self.now_ms);
                    self.release(&mut waiting);
                    while self.save() {
                        self.release(&mut waiting);
                    }
                }
                Delivery::Service(owner, event) => self.serve(owner, event, &mut waiting),
                Delivery::Message(message) => {
                    let delivery = self.route(&message);
                    waiting.extend(self.first_listing(&message).into_iter().chain(delivery));
                }
            }
        }
    }

    /// The first room that a queue or the directory makes is this one. Other owners agree to all that they are asked.
    fn route(&mut self, message: &Message) -> Option<Delivery<'static>> {
        let id = match (&message.to, &message.step) {
            _ if self.room.exists() => None,
            (Owner::Room { id, .. }, Step::Request { action: Action::Hold { .. }, .. }) if &*self.id == "test" => {
                Some(id.clone())
            }
            // A room that the game has refused was not made, so the next may be this one.
            (_, Step::Refused(Refused::ByGame(_))) => "test".parse().ok(),
            _ => None,
        };
        if let Some(id) = id {
            self.room = start(&self.kind, &id, None, self.seed, self.now_ms);
            self.id = id;
        }
        let step = match (&message.to, &message.step) {
            (to, _) if *to == self.owner() => return Some(Delivery::Room(Input::Message(message.clone().into()))),
            (Owner::Queues | Owner::Directory(_) | Owner::Profile(_), _) => {
                return Some(Delivery::Service(message.to.clone(), Event::Message(message.clone().into())));
            }
            (_, Step::Request { action, .. }) => {
                if let Action::Arrive { player, carry, .. } = action {
                    self.others.moves.push((player.clone(), carry.clone()));
                }
                Step::Receipt
            }
            (_, Step::Receipt) => Step::Forget,
            (_, Step::Answer(answer)) => {
                self.others.answer = Some(answer.clone());
                return None;
            }
            (Owner::Room { game, id }, Step::Notice(Notice::Signal { data, .. })) => {
                let to = if game == self.kind.name { id.to_string() } else { format!("{game}/{id}") };
                self.others.signals.push((to, data.clone()));
                return None;
            }
            _ => return None,
        };
        Some(Delivery::Message(message.answer(step).into()))
    }

    /// The directory waits for this from a room that it has made. One that does not run takes nobody else.
    fn first_listing(&self, message: &Message) -> Option<Delivery<'static>> {
        let is_new_room = matches!((&message.from, &message.step), (Owner::Directory(_), Step::Request { .. }));
        (is_new_room && message.to != self.owner()).then(|| {
            let action = Action::List(Listing { version: 1, ..Listing::default() });
            Delivery::Message(message.answer(Step::Request { action, nonce: None }).into())
        })
    }

    fn serve(&mut self, owner: Owner, event: Event, waiting: &mut Deliveries) {
        let (Others { services, dice, matches, turned_away, .. }, out) =
            (&mut self.others, &mut service::Output::default());
        let (now_ms, games) = (self.now_ms, std::slice::from_ref(&self.kind));
        let turn = &mut Turn { me: &owner, now_ms, boot_ms: super::START_MS, dice, games, admit: &|_, _| Ok(()), out };
        let service = services.entry(owner.clone()).or_insert_with(|| {
            let mut service: Box<dyn Service> = match &owner {
                Owner::Profile(player) => Box::new(ProfileOwner::new(player)),
                Owner::Directory(game) => Box::new(Directory::new(game)),
                _ => Box::new(Queues::default()),
            };
            service.handle(Event::Timeout, turn);
            service
        });
        service.handle(event, turn);
        for item in turn.out.items.drain(..) {
            match item {
                Item::Message(message) => waiting.push_back(Delivery::Message(message)),
                Item::Frame(_, frame) => {
                    let mut frame: serde_json::Map<_, _> = serde_json::from_str(&frame).expect("a frame is JSON");
                    let (is_match, made) = (frame.remove("t").is_some_and(|kind| kind == "match"), Value::from(frame));
                    // Each of its players is told.
                    if is_match && matches.last() != Some(&made) {
                        matches.push(made);
                    }
                }
                Item::Close(conn, close) if close.reason != "matched" => {
                    *turned_away = Some((conn, close.reason.into()))
                }
                Item::Close(..) => {}
            }
        }
    }

    /// Returns whether the room wanted a save.
    fn save(&mut self) -> bool {
        let Some(save) = self.room.poll_save().unwrap_or_else(|error| panic!("{error}")) else { return false };
        self.record = save.record;
        let finished = save.results.iter().map(|result| serde_json::from_slice::<Value>(&result.json));
        self.others.results.extend(finished.map(|result| result.expect("the room wrote JSON")["result"].take()));
        for change in save.replays {
            self.others.replays.shift_remove(&change.name);
            self.others.replays.extend(change.record.map(|(json, _)| (change.name, json)));
        }
        self.room.confirm_save();
        true
    }

    /// Carries out the room's output.
    fn release(&mut self, waiting: &mut Deliveries) {
        self.room.release(|outbox| {
            for output in outbox.items.drain(..) {
                let peers = self.peers.values_mut();
                match output {
                    Output::Frame(conn, id) => {
                        peers.filter(|peer| peer.conn == conn).for_each(|peer| peer.receive(outbox.frames.get(id)));
                    }
                    Output::Close(conn, close) => {
                        let reason = Some(close.reason.to_string());
                        peers.filter(|peer| peer.conn == conn).for_each(|peer| peer.closed.clone_from(&reason));
                        waiting.push_back(Delivery::Room(Input::Disconnect(conn)));
                    }
                    Output::Message(message) => waiting.push_back(Delivery::Message(message)),
                    Output::Task(id, task) => waiting.push_back(Delivery::Room(Input::TaskDone(id, task.run()))),
                    Output::Fault(fault) => {
                        let fault = format!("{}: {}", fault.hook, fault.message);
                        self.panics.as_mut().unwrap_or_else(|| panic!("a hook failed: {fault}")).push(fault);
                    }
                    Output::Kicked(_) => {}
                }
            }
        });
    }
}
