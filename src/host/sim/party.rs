//! Two clients of the relay, who meet in one lobby after another and start a match from each.

use serde_json::{Value, json};

use super::line::{Line, Received};
use super::world::Outside;
use crate::host::{Event, JoinRequest};
use crate::relay::Version;
use crate::room::Connect;
use crate::sync::Encoding;

/// How long a party stays with one lobby. It is far less than the time that a seat is kept.
const ROUND_MS: u64 = 20_000;

pub(crate) struct Party {
    number: usize,
    round: u64,
    /// What all members must be told alike: the lobby's id, and the path of its match.
    lobby: Option<Value>,
    path: Option<Value>,
    pub members: [Member; 2],
}

#[derive(Default)]
pub(crate) struct Member {
    pub line: Option<Line>,
    /// The `Reconnect` for its seat.
    claim: Option<Value>,
    is_seated: bool,
    /// Its connection to the match.
    visit: Option<Line>,
}

impl Party {
    pub(crate) fn new(number: usize) -> Self {
        Self { number, round: 0, lobby: None, path: None, members: Default::default() }
    }

    pub(crate) fn step(&mut self, outside: &mut Outside) {
        let round = outside.now_ms / ROUND_MS;
        if round != self.round {
            self.go_away();
            *self = Self { round, ..Self::new(self.number) };
        }
        let who = outside.random.usize(..self.members.len());
        let Some(line) = self.members[who].line.clone() else { return self.connect(who, outside) };
        while let Some(received) = outside.receive(&line) {
            match received {
                Received::Frame { payload, .. } => self.hear(who, &serde_json::from_slice(&payload).unwrap(), outside),
                Received::Close(..) => return self.members[who].hang_up(),
            }
        }
        let member = &mut self.members[who];
        if member.is_seated && self.path.is_none() && outside.random.u8(..10) == 0 {
            line.borrow_mut().send(&json!({ "type": if outside.random.bool() { "PlayerReady" } else { "StartGame" } }));
        }
        if let Some(visit) = &member.visit
            && outside.receive(visit).is_some()
        {
            visit.borrow_mut().ended = true;
        }
    }

    pub(crate) fn go_away(&mut self) {
        for member in &mut self.members {
            member.hang_up();
            member.visit.take().inspect(|visit| visit.borrow_mut().ended = true);
        }
    }

    fn connect(&mut self, who: usize, outside: &mut Outside) {
        let member = &mut self.members[who];
        member.line = outside.connect(|conn| Event::OpenRelay(conn, Version::V3));
        // A join whose answer was lost may have left a seat behind, with its name.
        let (code, name) =
            (format!("P{}{:04}", self.number, self.round % 10_000), format!("m{}", outside.random.u32(..)));
        let join = json!({ "game_name": "duel", "room_code": code, "player_name": name, "max_players": 100, "supports_authority": false });
        let request = match &member.claim {
            Some(claim) => json!({ "type": "Reconnect", "data": claim }),
            None => json!({ "type": "JoinRoom", "data": join }),
        };
        member.line.iter().for_each(|line| line.borrow_mut().send(&request));
    }

    fn hear(&mut self, who: usize, message: &Value, outside: &mut Outside) {
        let (member, data) = (&mut self.members[who], &message["data"]);
        match message["type"].as_str().unwrap() {
            kind @ ("RoomJoined" | "Reconnected") => {
                outside.counts.add(if kind == "RoomJoined" { "lobby joins" } else { "lobby reconnections" }, 1);
                assert_eq!(
                    self.lobby.get_or_insert(data["room_id"].clone()),
                    &data["room_id"],
                    "one code, two lobbies"
                );
                let (player, token) = (&data["player_id"], &data["reconnection_token"]);
                member.claim = Some(json!({ "player_id": player, "room_id": data["room_id"], "auth_token": token }));
                member.is_seated = true;
            }
            "RoomJoinFailed" | "ReconnectionFailed" => {
                let is_lost =
                    ["ROOM_NOT_FOUND", "RECONNECTION_TOKEN_INVALID"].iter().any(|&code| data["error_code"] == code)
                        || data["reason"].as_str().is_some_and(|reason| reason.contains("no seat"));
                assert!(!is_lost, "a confirmed seat in a lobby is lost: {message}");
                member.hang_up();
            }
            _ => {}
        }
        if let Some(ticket) = data.get("match") {
            assert_eq!(self.path.get_or_insert(ticket["path"].clone()), &ticket["path"], "one lobby, two matches");
            let room = ticket["path"].as_str().unwrap().strip_prefix("/rooms/duel/").unwrap();
            assert!(outside.disk.audit.has_had_duel(room), "a match was announced before it was saved");
            if member.visit.is_none() {
                outside.counts.add("match tickets", 1);
                let player = ticket["player_id"].as_str().unwrap().into();
                let connect = Connect {
                    player,
                    name: None,
                    version: 5,
                    encoding: Encoding::Json,
                    client: None,
                    spectate: false,
                    identity: Default::default(),
                };
                let request = JoinRequest::Player { game: "duel".into(), id: room.parse().unwrap(), connect };
                member.visit = outside.connect(|conn| Event::Join(conn, request));
            }
        }
    }
}

impl Member {
    fn hang_up(&mut self) {
        self.line.take().inspect(|line| line.borrow_mut().ended = true);
        self.is_seated = false;
    }
}
