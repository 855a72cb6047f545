use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use tickshard::internals::ConnId;
use tickshard::internals::relay::Placement;
use tickshard::internals::relay::{Action, Config, Frame, Hub, Inbound, Setup, Version};

use crate::script::{CLIENTS, START_MS, Step, steps};

/// A fuzzer cannot guess these, so `$room_id` and so on stand for the one that client 0 was last told.
const REMEMBERED: [&str; 5] = ["room_id", "room_code", "player_id", "reconnection_token", "generation"];

/// A [script](crate::script). Clients can read every text frame, and every save loads.
pub fn relay_messages(input: &[u8]) {
    let mut relay = Relay::new();
    relay.play(input);
    relay.crash();
}

/// A saved lobby is refused, or can be used.
pub fn relay_record(input: &[u8]) {
    let mut relay = Relay::new();
    if relay.hub.handle_stored(0, input, START_MS).is_ok() {
        relay.play(include_bytes!("../seeds/relay_messages/lobby"));
    }
}

struct Relay {
    hub: Hub,
    now_ms: u64,
    disk: BTreeMap<u128, (u16, Vec<u8>)>,
    /// Each client's latest connection, which the hub ignores once it has ended.
    conns: [ConnId; CLIENTS],
    stalled: [bool; CLIENTS],
    told: BTreeMap<&'static str, String>,
    crashes: u32,
}

fn hub(crashes: u32) -> Hub {
    let mut seed = [0; 32];
    seed[..4].copy_from_slice(&crashes.to_le_bytes());
    Hub::new(Setup {
        config: Arc::new(Config { open: true, ..Config::default() }),
        admission: Default::default(),
        placement: Placement::new([7; 16]),
        core: 0,
        cores: 1,
        seed,
        wall_ms: |now_ms| now_ms,
        mint_token: Box::new(|_, who, _| who.player),
        read_token: Box::new(|_, _| None),
    })
}

impl Relay {
    fn new() -> Self {
        let conns = std::array::from_fn(|who| ConnId { index: who as u32, generation: 0 });
        let (disk, stalled, told) = Default::default();
        Self { hub: hub(0), now_ms: START_MS, disk, conns, stalled, told, crashes: 0 }
    }

    fn crash(&mut self) {
        self.crashes += 1;
        self.hub = hub(self.crashes);
        for (slot, record) in self.disk.values() {
            self.hub.handle_stored(*slot, record, self.now_ms).unwrap();
        }
    }

    fn play(&mut self, script: &[u8]) {
        for (who, step) in steps(script) {
            let conn = self.conns[who];
            match step {
                Step::Connect(options) => {
                    self.hub.handle_closed(conn, self.now_ms);
                    self.conns[who].generation += 1;
                    let version = if options & 1 == 1 { Version::V3 } else { Version::V2 };
                    self.hub.handle_open(self.conns[who], version, None, self.now_ms);
                }
                Step::Disconnect => self.hub.handle_closed(conn, self.now_ms),
                Step::Text(text) => {
                    let fill = |text: String, (name, value): (_, &String)| text.replace(&format!("${name}"), value);
                    self.send(conn, Inbound::Text(&self.told.iter().fold(text.into(), fill)));
                }
                Step::Binary(bytes) => self.send(conn, Inbound::Binary(bytes)),
                Step::Stall(stalled) => {
                    self.stalled[who] = stalled;
                    self.write(conn);
                }
                Step::WaitMs(ms) => {
                    self.now_ms += ms;
                    self.hub.handle_timeout(self.now_ms);
                }
                Step::Crash => self.crash(),
            }
            while let Some(action) = self.hub.poll_action() {
                self.carry_out(action);
            }
        }
    }

    fn send(&mut self, conn: ConnId, message: Inbound) {
        if self.hub.wants_input(conn) {
            self.hub.handle_message(conn, message, self.now_ms);
        }
    }

    fn carry_out(&mut self, action: Action) {
        match action {
            Action::Write(conn) | Action::Flush(conn) => self.write(conn),
            Action::Probe(conn, nonce) => self.hub.handle_message(conn, Inbound::Pong(&nonce), self.now_ms),
            Action::Close { conn, last_frames, .. } => last_frames.iter().for_each(|frame| self.read(conn, frame)),
            Action::Save { lobby, slot, record } => {
                self.disk.insert(lobby.as_u128(), (slot, record));
                self.hub.handle_saved(lobby, self.now_ms);
            }
            Action::Delete { lobby, .. } => _ = self.disk.remove(&lobby.as_u128()),
            Action::Reserve { lobby, .. } => self.hub.handle_reserved(lobby, true, self.now_ms),
            _ => {}
        }
    }

    fn write(&mut self, conn: ConnId) {
        while !self.stalled[conn.index as usize]
            && let Some(frame) = self.hub.poll_frame(conn, self.now_ms)
        {
            self.read(conn, &frame);
        }
    }

    fn read(&mut self, conn: ConnId, frame: &Frame) {
        if frame.binary {
            return;
        }
        let message: Value = serde_json::from_slice(&frame.bytes).unwrap();
        assert!(message["type"].is_string());
        if conn.index == 0 {
            let told = |name: &'static str| Some((name, message["data"][name].as_str()?.to_owned()));
            self.told.extend(REMEMBERED.into_iter().filter_map(told));
        }
    }
}
