//! A client that finds contests, by quick join, by code or through the queue, and plays a little in each.

use serde_json::{Value, json};

use super::contest::{NAME, account_of};
use super::line::{Line, Received};
use super::world::Outside;
use crate::host::{self, Event, JoinRequest};
use crate::room::once::{Asker, Owner, PartyChange, Question, Search};
use crate::room::{Connect, Ticket};
use crate::service::{Entrant, Visit};
use crate::store::Space;
use crate::sync::Encoding;

pub(crate) struct Seeker {
    name: String,
    /// The other member of their party.
    partner: Option<String>,
    pub line: Option<Line>,
    doing: Doing,
    /// Counts their searches of the queue.
    searches: u32,
    /// Until this time they go on with what they are doing.
    until_ms: u64,
}

enum Doing {
    Nothing,
    Asking,
    Waiting,
    /// The number is that of their last command.
    Playing(u32),
}

impl Seeker {
    /// The first four are two parties.
    pub(crate) fn new(number: usize) -> Self {
        let partner = (number < 4).then(|| format!("s{}", number ^ 1));
        Self { name: format!("s{number}"), partner, line: None, doing: Doing::Nothing, searches: 0, until_ms: 0 }
    }

    pub(crate) fn has_partner(&self) -> bool {
        self.partner.is_some()
    }

    /// Asks to make a party, or with a code to join one.
    pub(crate) fn party(&self, code: Option<&str>, outside: &mut Outside) -> Option<Line> {
        let change = code.map_or(PartyChange::Create, |code| PartyChange::Join(code.into()));
        ask(Owner::Queues, Question::Party { who: self.asker(), change }, outside)
    }

    fn asker(&self) -> Asker {
        Asker { player: self.name.clone(), name: None, address: None }
    }

    pub(crate) fn step(&mut self, outside: &mut Outside) {
        while let Some(received) = self.line.as_ref().and_then(|line| outside.receive(line)) {
            self.receive(received, outside);
        }
        match (&mut self.doing, &self.line) {
            (Doing::Nothing, _) if self.until_ms <= outside.now_ms => self.begin(outside),
            (Doing::Nothing, _) => {}
            _ if self.until_ms <= outside.now_ms => self.go_away(outside.now_ms + outside.random.u64(..3_000)),
            // It comes back with the same search, as the real client does.
            (Doing::Waiting, None) if outside.random.u8(..10) == 0 => self.queue(outside),
            (Doing::Playing(id), Some(line)) if outside.random.u8(..30) == 0 => {
                *id += 1;
                line.borrow_mut().send(&json!({ "t": "cmd", "id": id }));
            }
            _ => {}
        }
    }

    pub(crate) fn go_away(&mut self, until_ms: u64) {
        self.line.take().inspect(|line| line.borrow_mut().ended = true);
        (self.doing, self.until_ms) = (Doing::Nothing, until_ms);
    }

    fn begin(&mut self, outside: &mut Outside) {
        let options = json!({ "seats": outside.random.usize(2..=3) });
        let listed = outside
            .disk
            .records(Space::Listing)
            .last()
            .map(|(_, record)| rmpv::decode::read_value(&mut &record[..]).unwrap());
        self.until_ms = outside.now_ms + outside.random.u64(..15_000);
        let by = match (outside.random.u8(..20), listed) {
            (0, _) => {
                return drop(ask(
                    Owner::Profile(self.name.clone()),
                    Question::MoveProfile { to: account_of(&self.name) },
                    outside,
                ));
            }
            (1, _) => Search::Create { options, private: true },
            (2, Some(listed)) => Search::Code(listed["code"].as_str().unwrap().to_lowercase()),
            (3..8, _) => Search::QuickJoin { options },
            _ => {
                self.searches += 1;
                return self.queue(outside);
            }
        };
        self.doing = Doing::Asking;
        self.line = ask(Owner::Directory(NAME.into()), Question::Find { who: self.asker(), by }, outside);
    }

    fn queue(&mut self, outside: &mut Outside) {
        let (player, search) = (self.name.clone(), Some(self.searches.to_string()));
        let ticket = Ticket {
            player,
            region: String::new(),
            options: json!({}),
            claims: Value::Null,
            profile: Default::default(),
        };
        let visit = Visit::Queue(Entrant { queue: NAME.into(), ticket, search, party: None }.into());
        self.doing = Doing::Waiting;
        self.line = outside.connect(|conn| Event::Join(conn, JoinRequest::Visit(visit.into())));
    }

    fn receive(&mut self, received: Received, outside: &mut Outside) {
        match (&self.doing, received) {
            (Doing::Asking, Received::Close(200 | 201, json)) => {
                outside.counts.add("found rooms", 1);
                self.play(&json.parse().unwrap(), outside);
            }
            (Doing::Waiting, Received::Frame { payload, .. }) => {
                let frame: Value = serde_json::from_slice(&payload).unwrap();
                if frame["t"] == "match" {
                    self.check_party(&frame, outside);
                    // Now and then the frame is lost, and the client must be told of the same match again.
                    if outside.random.u8(..8) > 0 {
                        self.play(&frame, outside);
                    }
                }
            }
            (Doing::Playing(_), Received::Close(4001, reason)) => panic!("{} lost a held seat: {reason}", self.name),
            (Doing::Waiting, Received::Close(..)) => self.line = None,
            (_, Received::Close(..)) => self.go_away(outside.now_ms + 500),
            (_, Received::Frame { .. }) => {}
        }
    }

    fn check_party(&self, frame: &Value, outside: &mut Outside) {
        let has = |team: &Value, player: &str| team.as_array().unwrap().contains(&player.into());
        let team = frame["teams"].as_array().unwrap().iter().find(|team| has(team, &self.name)).unwrap();
        assert!(
            self.partner.as_ref().is_none_or(|partner| has(team, partner)),
            "the party of {} was split: {frame}",
            self.name
        );
        outside.counts.add("matches of parties", self.has_partner().into());
        outside.counts.add(if frame["players"].as_array().unwrap().len() < 3 { "backfills" } else { "matches" }, 1);
    }

    fn play(&mut self, found: &Value, outside: &mut Outside) {
        let room = found["room"].as_str().unwrap();
        assert!(
            outside.disk.audit.contest.has_promised(room, &self.name),
            "{} heard of a seat that is not saved",
            self.name
        );
        self.go_away(outside.now_ms + outside.random.u64(..8_000));
        // Some never come.
        if outside.random.u8(..10) > 0 {
            let (player, identity) = (self.name.clone(), Default::default());
            let connect = Connect {
                player,
                name: None,
                version: 5,
                encoding: Encoding::Json,
                client: None,
                spectate: false,
                identity,
            };
            let request = JoinRequest::Player { game: NAME.into(), id: room.parse().unwrap(), connect };
            (self.doing, self.line) = (Doing::Playing(0), outside.connect(|conn| Event::Join(conn, request)));
        }
    }
}

/// The answer comes as a close, whose code is the status.
fn ask(to: Owner, question: Question, outside: &mut Outside) -> Option<Line> {
    outside.connect(|conn| Event::Ask(to, question.into(), host::Asker::Http(conn)))
}
