//! Several hubs, a disk and clients, with a clock that the test owns.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};
use uuid::Uuid;

use super::ledger::Ledger;
use crate::ConnId;
use crate::limits::Admission;
use crate::placement::{Placement, core_of};
use crate::relay::{Action, Config, Frame, Hub, Inbound, Match, Setup, Version};

pub(crate) const CORES: usize = 3;
pub(crate) const START_MS: u64 = 1_800_000_000_000;

/// A client of the simulation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Who(usize);

#[derive(Default)]
pub(crate) struct Client {
    /// Unset once it is closed.
    at: Option<(usize, ConnId)>,
    unread: VecDeque<Result<String, Vec<u8>>>,
    paused: bool,
    writable: bool,
    pub inbox: VecDeque<Value>,
    /// How many more frames its socket takes.
    pub window: usize,
    /// Frames that were flushed to a socket that is not taking them yet.
    unsent: VecDeque<Rc<Frame>>,
    pub answers_probes: bool,
    pub close_code: Option<u16>,
    pub moves: usize,
    pub ledger: Ledger,
}

pub(crate) struct Sim {
    pub now_ms: u64,
    pub config: Config,
    pub disk: BTreeMap<Uuid, (u16, Vec<u8>)>,
    /// While set, saves pile up in `unsynced`.
    pub disk_stalled: bool,
    pub reservations: VecDeque<(Uuid, Match, Vec<String>)>,
    unsynced: VecDeque<(Uuid, u16, Option<Vec<u8>>)>,
    hubs: Vec<Hub>,
    clients: Vec<Client>,
    owners: HashMap<ConnId, usize>,
    serial: u32,
}

pub(crate) fn open_config() -> Config {
    Config { open: true, ..Config::default() }
}

/// Asserts that `actual` has these fields.
#[track_caller]
pub(crate) fn has(actual: &Value, fields: Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&actual[name], value, "{name} in {actual}");
    }
}

/// The `Reconnect` for a snapshot.
pub(crate) fn claim(seat: &Value) -> Value {
    json!({ "player_id": seat["player_id"], "room_id": seat["room_id"], "auth_token": seat["reconnection_token"] })
}

impl Sim {
    pub(crate) fn new(configure: impl FnOnce(&mut Config)) -> Self {
        let mut config = open_config();
        configure(&mut config);
        config.validate().unwrap();
        let (disk, unsynced, reservations, hubs, clients, owners) = Default::default();
        let (now_ms, disk_stalled) = (START_MS, false);
        let mut sim =
            Self { now_ms, config, disk, disk_stalled, reservations, unsynced, hubs, clients, owners, serial: 0 };
        sim.restart(CORES, 0);
        sim
    }

    /// Loses everything that is not on disk, and starts again.
    pub(crate) fn restart(&mut self, cores: usize, downtime_ms: u64) {
        self.now_ms += downtime_ms;
        self.unsynced.clear();
        self.reservations.clear();
        self.disk_stalled = false;
        self.clients.iter_mut().for_each(|client| client.at = None);
        self.serial += 1;
        let admission = Arc::new(Admission::new(Default::default(), u64::MAX, cores));
        let hub = |core| {
            let mut seed = [core as u8; 32];
            seed[..4].copy_from_slice(&self.serial.to_le_bytes());
            Hub::new(Setup {
                config: Arc::new(self.config.clone()),
                admission: admission.clone(),
                placement: Placement::new([7; 16]),
                core,
                cores,
                seed,
                wall_ms: |now_ms| now_ms,
                mint_token: Box::new(|room, who, _| format!("{} in {}/{}", who.player, room.game, room.id)),
                read_token: Box::new(|token, _| {
                    token.strip_prefix("token of ").map(|player| crate::relay::Identity {
                        player: player.into(),
                        name: None,
                        claims: None,
                    })
                }),
            })
        };
        self.hubs = (0..cores).map(hub).collect();
        for (slot, record) in self.disk.values() {
            self.hubs[core_of(*slot, cores)].handle_stored(*slot, record, self.now_ms).unwrap();
        }
        self.settle();
    }

    pub(crate) fn hub(&mut self, core: usize) -> &mut Hub {
        &mut self.hubs[core]
    }

    pub(crate) fn client(&mut self, who: Who) -> &mut Client {
        &mut self.clients[who.0]
    }

    fn place(&mut self, client: usize, core: usize) -> ConnId {
        self.serial += 1;
        let conn = ConnId { index: client as u32, generation: self.serial };
        self.owners.insert(conn, client);
        self.clients[client].at = Some((core, conn));
        conn
    }

    pub(crate) fn open_from(&mut self, version: Version, address: Option<IpAddr>) -> Who {
        let (index, core) = (self.clients.len(), self.clients.len() % self.hubs.len());
        self.clients.push(Client { window: usize::MAX, answers_probes: true, ..Client::default() });
        let conn = self.place(index, core);
        self.hubs[core].handle_open(conn, version, address, self.now_ms);
        self.settle();
        Who(index)
    }

    pub(crate) fn open(&mut self) -> Who {
        self.open_from(Version::V3, None)
    }

    /// A client that has authenticated with everything that v3 offers, but for `fields`.
    pub(crate) fn connect(&mut self, fields: Value) -> Who {
        let who = self.open();
        let mut request = json!({
            "app_id": "app",
            "supported_transports": ["direct", "webrtc"],
            "supported_topologies": ["host", "mesh"],
            "requested_capabilities": ["room_operation_ids"],
        });
        request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.ask(who, "Authenticate", request, "Authenticated");
        self.expect(who, "ProtocolInfo");
        who
    }

    /// Seats `N` clients in room `PARTY1` of game `game`, and gives each with its snapshot.
    pub(crate) fn party<const N: usize>(&mut self, room: Value) -> [(Who, Value); N] {
        let party = std::array::from_fn(|index| {
            let who = self.connect(json!({}));
            let mut request = json!({ "game_name": "game", "room_code": "PARTY1", "player_name": format!("p{index}") });
            request.as_object_mut().unwrap().extend(room.as_object().unwrap().clone());
            (who, self.ask(who, "JoinRoom", request, "RoomJoined"))
        });
        self.clear_inboxes();
        party
    }

    /// Asks for a seat in `PARTY1`.
    pub(crate) fn join(&mut self, who: Who, name: &str) {
        self.send(who, "JoinRoom", json!({ "game_name": "game", "room_code": "PARTY1", "player_name": name }));
    }

    pub(crate) fn clear_inboxes(&mut self) {
        self.clients.iter_mut().for_each(|client| client.inbox.clear());
    }

    pub(crate) fn send_text(&mut self, who: Who, text: &str) {
        self.client(who).unread.push_back(Ok(text.into()));
        self.settle();
    }

    pub(crate) fn send_binary(&mut self, who: Who, bytes: &[u8]) {
        self.client(who).unread.push_back(Err(bytes.into()));
        self.settle();
    }

    pub(crate) fn send(&mut self, who: Who, kind: &str, data: Value) {
        self.send_text(who, &json!({ "type": kind, "data": data }).to_string());
    }

    pub(crate) fn say(&mut self, who: Who, kind: &str) {
        self.send(who, kind, Value::Null);
    }

    pub(crate) fn play(&mut self, who: Who, data: impl Into<Value>) {
        self.send(who, "GameData", json!({ "data": data.into() }));
    }

    pub(crate) fn operate(&mut self, who: Who, kind: &str, data: Value) {
        let operation = json!({ "type": kind, "data": data });
        self.send(who, "RoomOperation", json!({ "operation_id": Uuid::nil(), "operation": operation }));
    }

    /// The data of the next message, which must be of this type.
    #[track_caller]
    pub(crate) fn expect(&mut self, who: Who, kind: &str) -> Value {
        let mut message = self.client(who).inbox.pop_front().unwrap_or_default();
        assert_eq!(message["type"], kind, "{message}");
        message["data"].take()
    }

    #[track_caller]
    pub(crate) fn ask(&mut self, who: Who, kind: &str, data: Value, answer: &str) -> Value {
        self.send(who, kind, data);
        self.expect(who, answer)
    }

    /// Takes everything received, and gives each message's error code or else its type.
    pub(crate) fn heard(&mut self, who: Who) -> Vec<String> {
        let name = |message: Value| message["data"]["error_code"].as_str().or(message["type"].as_str()).unwrap().into();
        self.client(who).inbox.drain(..).map(name).collect()
    }

    /// The messages that the server has not read yet.
    pub(crate) fn unread(&mut self, who: Who) -> usize {
        self.client(who).unread.len()
    }

    pub(crate) fn cut(&mut self, who: Who) {
        if let Some((core, conn)) = self.client(who).at.take() {
            self.hubs[core].handle_closed(conn, self.now_ms);
        }
        self.settle();
    }

    pub(crate) fn set_window(&mut self, who: Who, frames: usize) {
        self.client(who).window = frames;
        self.write(who.0);
        self.settle();
    }

    pub(crate) fn stall_disk(&mut self, stalled: bool) {
        self.disk_stalled = stalled;
        self.settle();
    }

    /// Lets a stalled disk finish its oldest request.
    pub(crate) fn sync_one(&mut self) {
        assert!(self.sync());
        self.settle();
    }

    pub(crate) fn answer_reservation(&mut self, succeeded: bool) -> (Match, Vec<String>) {
        let (lobby, room, players) = self.reservations.pop_front().unwrap();
        self.hubs.iter_mut().for_each(|hub| hub.handle_reserved(lobby, succeeded, self.now_ms));
        self.settle();
        (room, players)
    }

    pub(crate) fn shut_down(&mut self) {
        self.hubs.iter_mut().for_each(|hub| hub.handle_shutdown(self.now_ms));
        self.settle();
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.hubs.iter().all(Hub::is_drained)
    }

    pub(crate) fn wait(&mut self, duration_ms: u64) {
        let until_ms = self.now_ms + duration_ms;
        while let Some(due_ms) = self.hubs.iter().filter_map(Hub::poll_timeout).min().filter(|&ms| ms <= until_ms) {
            self.now_ms = self.now_ms.max(due_ms);
            self.hubs.iter_mut().for_each(|hub| hub.handle_timeout(self.now_ms));
            self.settle();
        }
        self.now_ms = until_ms;
    }

    /// Like a driver, it reads and writes only when a message arrives or an action says so.
    fn settle(&mut self) {
        loop {
            if let Some((core, action)) =
                self.hubs.iter_mut().enumerate().find_map(|(core, hub)| Some((core, hub.poll_action()?)))
            {
                self.carry_out(core, action);
            } else if !(0..self.clients.len()).any(|client| self.read(client)) && (self.disk_stalled || !self.sync()) {
                return;
            }
        }
    }

    fn read(&mut self, index: usize) -> bool {
        let client = &mut self.clients[index];
        let Some((core, conn)) = client.at.filter(|_| !client.paused && !client.unread.is_empty()) else {
            return false;
        };
        client.paused = !self.hubs[core].wants_input(conn);
        match client.unread.pop_front_if(|_| !client.paused) {
            Some(Ok(text)) => self.hubs[core].handle_message(conn, Inbound::Text(&text), self.now_ms),
            Some(Err(bytes)) => self.hubs[core].handle_message(conn, Inbound::Binary(&bytes), self.now_ms),
            None => {}
        }
        true
    }

    fn write(&mut self, index: usize) {
        let client = &mut self.clients[index];
        while let Some(frame) = client.unsent.pop_front_if(|_| client.window > 0) {
            client.receive(&frame);
        }
        while let Some((core, conn)) = client.at.filter(|_| client.writable && client.window > 0) {
            match self.hubs[core].poll_frame(conn, self.now_ms) {
                Some(frame) => client.receive(&frame),
                None => client.writable = false,
            }
        }
    }

    fn sync(&mut self) -> bool {
        let Some((lobby, slot, record)) = self.unsynced.pop_front() else { return false };
        let core = core_of(slot, self.hubs.len());
        match record {
            Some(record) => {
                self.disk.insert(lobby, (slot, record));
                self.hubs[core].handle_saved(lobby, self.now_ms);
            }
            None => assert!(self.disk.remove(&lobby).is_some()),
        }
        true
    }

    fn carry_out(&mut self, core: usize, action: Action) {
        match action {
            Action::Write(conn) => {
                self.clients[self.owners[&conn]].writable = true;
                self.write(self.owners[&conn]);
            }
            Action::Flush(conn) => {
                let frames = std::iter::from_fn(|| self.hubs[core].poll_frame(conn, self.now_ms));
                self.clients[self.owners[&conn]].unsent.extend(frames);
                self.write(self.owners[&conn]);
            }
            Action::Resume(conn) => self.clients[self.owners[&conn]].paused = false,
            Action::Probe(conn, nonce) => {
                if self.clients[self.owners[&conn]].answers_probes {
                    self.hubs[core].handle_message(conn, Inbound::Pong(&nonce), self.now_ms);
                }
            }
            Action::Close { conn, last_frames, why } => {
                let client = &mut self.clients[self.owners[&conn]];
                std::mem::take(&mut client.unsent).iter().chain(&last_frames).for_each(|frame| client.receive(frame));
                (client.at, client.close_code) = (None, Some(why.frame().0));
            }
            Action::Move { conn, core, peer_in_transit } => {
                let index = self.owners[&conn];
                let conn = self.place(index, core);
                let client = &mut self.clients[index];
                (client.moves, client.paused, client.writable) = (client.moves + 1, false, false);
                self.hubs[core].handle_arrival(conn, *peer_in_transit, self.now_ms);
            }
            Action::Save { lobby, slot, record } => self.unsynced.push_back((lobby, slot, Some(record))),
            Action::Delete { lobby, slot } => self.unsynced.push_back((lobby, slot, None)),
            Action::Reserve { lobby, room, players, .. } => self.reservations.push_back((lobby, room, players)),
        }
    }
}

impl Client {
    pub(crate) fn is_open(&self) -> bool {
        self.at.is_some()
    }

    fn receive(&mut self, frame: &Frame) {
        self.window = self.window.saturating_sub(1);
        let message = match frame.binary {
            true => json!({ "type": "Binary", "data": frame.bytes }),
            false => serde_json::from_slice(&frame.bytes).unwrap(),
        };
        if frame.binary {
            self.ledger.observe_binary(&frame.bytes)
        } else {
            self.ledger.observe(&message)
        }
        self.inbox.push_back(message);
    }
}
