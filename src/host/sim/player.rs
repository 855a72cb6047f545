//! A client of the bank. It follows the room protocol as the real client does, and remembers what it was promised.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::games::{Do, Purse, home_of};
use super::line::{Line, Received};
use super::world::Outside;
use crate::host::{Event, JoinRequest};
use crate::room::Connect;
use crate::room::names::RoomId;
use crate::sync::{Encoding, Frame, Replica};

/// A room tells a player where they have moved for only 30 s after the first time, and the clock may jump by 6 s.
const REDIRECT_MS: u64 = 24_000;

pub(crate) struct Player {
    pub name: String,
    pub room: RoomId,
    pub line: Option<Line>,
    replica: Replica,
    welcomed: bool,
    away_until_ms: u64,
    last_id: u64,
    /// Commands that have no answer yet.
    pending: BTreeMap<u64, Do>,
    /// The last move that it asked for in this room, and when it asked for the first.
    moving: Option<(RoomId, u64)>,
    /// Commands that were acked, so that no crash may take them back, and those that must never apply.
    pub confirmed: Vec<Do>,
    pub refused: Vec<Do>,
    /// The purse as last shown.
    pub purse: Purse,
    /// Why its last connection ended.
    pub last_close: String,
}

impl Player {
    pub(crate) fn new(number: usize) -> Self {
        let name = format!("p{number}");
        let (line, replica, pending, confirmed, refused, purse, last_close) = Default::default();
        let (room, welcomed, away_until_ms, last_id, moving) = (home_of(&name), false, 0, 0, None);
        Self {
            name,
            room,
            line,
            replica,
            welcomed,
            away_until_ms,
            last_id,
            pending,
            moving,
            confirmed,
            refused,
            purse,
            last_close,
        }
    }

    /// Connects if it should, and reads what has come.
    pub(crate) fn poll(&mut self, outside: &mut Outside) {
        if self.line.is_none() && self.away_until_ms <= outside.now_ms {
            let encoding = if self.name.len().is_multiple_of(2) { Encoding::B2 } else { Encoding::Json };
            let (player, client) = (self.name.clone(), Some("sim".into()));
            let connect = Connect {
                player,
                name: None,
                version: 5,
                encoding,
                client,
                spectate: false,
                identity: Default::default(),
            };
            let request = JoinRequest::Player { game: "bank".into(), id: self.room.clone(), connect };
            self.line = outside.connect(|conn| Event::Join(conn, request));
            (self.replica, self.welcomed) = Default::default();
        }
        while let Some(received) = self.line.as_ref().and_then(|line| outside.receive(line)) {
            match received {
                Received::Frame { binary, payload } => self.on_frame(Frame { binary, payload: &payload }, outside),
                Received::Close(code, reason) => self.on_close(code, &reason, outside),
            }
        }
    }

    /// Sends some command, or goes away for a while.
    pub(crate) fn act(&mut self, outside: &mut Outside) {
        let (random, coin) = (&mut *outside.random, self.last_id + 1);
        let command = match random.u8(..100) {
            0..2 => return self.go_away(outside.now_ms + random.u64(..20_000)),
            2..22 => {
                let room = ["home-0", "home-1", "hub", "inn-0", "inn-1", "inn-2"][random.usize(..6)];
                Do::Move(room.parse().unwrap())
            }
            22..28 => Do::Alarm(coin, [50, 8_000, 40_000][random.usize(..3)]),
            28..32 => Do::Finish(coin),
            32..38 => Do::Run(random.bool()),
            38..41 => Do::Defer,
            41..43 => Do::Panic,
            _ => Do::Coin(coin),
        };
        self.send(command, outside.now_ms);
    }

    pub(crate) fn send(&mut self, command: Do, now_ms: u64) {
        let Some(line) = self.line.as_ref().filter(|_| self.welcomed && !self.is_moving()) else { return };
        if let Do::Move(to) = &command {
            self.moving = Some((to.clone(), now_ms));
        }
        self.last_id += 1;
        line.borrow_mut().send(&json!({ "t": "cmd", "id": self.last_id, "data": command }));
        self.pending.insert(self.last_id, command);
    }

    pub(crate) fn go_away(&mut self, until_ms: u64) {
        self.line.take().inspect(|line| line.borrow_mut().ended = true);
        self.away_until_ms = until_ms;
    }

    /// Whether it is in a room, and has had every answer.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.line.is_some() && self.welcomed && self.pending.is_empty() && !self.is_moving()
    }

    fn is_moving(&self) -> bool {
        self.moving.is_some()
    }

    fn on_frame(&mut self, frame: Frame, outside: &mut Outside) {
        let frame = self.replica.receive(frame).unwrap();
        if let Ok(purse) = serde_json::from_value::<Purse>(self.replica.view()["purse"].clone()) {
            assert!(purse.trips >= self.purse.trips, "{} has an older purse again in {}", self.name, self.room);
            assert!(purse.coins.starts_with(&self.purse.coins), "{} was shown a coin that is now gone", self.name);
            self.purse = purse;
        }
        let answered = frame["id"].as_u64().and_then(|id| self.pending.remove(&id));
        match (frame["t"].as_str().unwrap(), answered) {
            ("welcome", _) => self.on_welcome(&frame, outside),
            ("ack", Some(command)) => {
                outside
                    .counts
                    .add(if frame["tick"].is_null() { "acks in event mode" } else { "acks while ticking" }, 1);
                self.confirmed.push(command);
            }
            ("reject", Some(command)) => {
                self.moving.take_if(|_| matches!(command, Do::Move(_)));
                self.refused.push(command);
            }
            _ => {}
        }
    }

    /// Sends again what the room has not handled, and also the last two that it has, which must be harmless.
    fn on_welcome(&mut self, welcome: &Value, outside: &mut Outside) {
        self.welcomed = true;
        outside.counts.add("rollbacks", welcome.get("rollback").is_some().into());
        let known_from = welcome["from"].as_u64().unwrap_or(0);
        let after = welcome["c"].as_u64().map_or(u64::MAX, |handled| handled.saturating_sub(2).max(known_from));
        self.pending.retain(|&id, _| id > after);
        self.moving.take_if(|_| self.pending.values().all(|command| !matches!(command, Do::Move(_))));
        for (id, command) in &self.pending {
            self.line.as_ref().unwrap().borrow_mut().send(&json!({ "t": "cmd", "id": id, "data": command }));
        }
    }

    fn on_close(&mut self, code: u16, reason: &str, outside: &mut Outside) {
        self.last_close = format!("{code} {reason}");
        self.go_away(outside.now_ms + outside.random.u64(..500));
        let redirect_is_over = |(_, asked_ms): &mut (RoomId, u64)| *asked_ms + REDIRECT_MS <= outside.now_ms;
        self.room = match (code, reason) {
            (4004, to) => to.parse().unwrap(),
            (4002, "no_purse") if let Some((to, _)) = self.moving.take_if(redirect_is_over) => to,
            (1000..2000, _) | (4003, "room_deleted") => return,
            _ => panic!("{} was shut out of {} with {code} {reason}", self.name, self.room),
        };
        outside.counts.add("handovers", 1);
        self.pending.clear();
        self.moving = None;
    }
}
