//! Inputs, lag and replays.

use serde::Serialize;
use serde_json::Value;

use super::TestRoom;
use crate::room::inputs::write_input;
use crate::room::replay::Summary;
use crate::room::{Input, Viewpoint};
use crate::sync::{Frame, Replica};

impl<G> TestRoom<G> {
    /// Has a player hold these controls from the next tick on, for as long as their connection lasts. Fields that are left
    /// out are neutral.
    pub fn hold(&mut self, player: &str, controls: impl Serialize) {
        let neutral = self.kind.declared.neutral_input.as_ref().expect("the game has no inputs");
        let controls = serde_json::to_value(controls).expect("an input serialises to JSON");
        for (name, value) in controls.as_object().expect("an input is an object") {
            let fits = std::mem::discriminant(value) == std::mem::discriminant(&neutral[name]);
            assert!(fits, "the game's inputs have no field {name} that could be {value}");
        }
        self.peer_mut(player).controls = Some(controls);
    }

    /// Has a player draw the world this far behind the room, and say so with each command and input.
    pub fn lag_ms(&mut self, player: &str, ms: u64) {
        self.peer_mut(player).lag_ms = ms;
    }

    /// Each view of the last replay that has finished, with its time in milliseconds.
    pub fn replay(&self) -> Option<Vec<(u64, Value)>> {
        let summary =
            self.others.replays.values().rev().find_map(|json| serde_json::from_slice::<Summary>(json).ok())?;
        let (mut replica, mut views) = (Replica::default(), Vec::new());
        for part in 0..summary.parts.len() {
            let frames = serde_json::from_slice::<Vec<(u64, Value)>>(&self.others.replays[&summary.id.part_name(part)]);
            for (ms, frame) in frames.expect("the room wrote JSON") {
                if matches!(frame["t"].as_str(), Some("state" | "patch")) {
                    let payload = frame.to_string();
                    replica.receive(Frame { binary: false, payload: payload.as_bytes() }).expect("a valid frame");
                    views.push((ms, replica.view().clone()));
                }
            }
        }
        Some(views)
    }

    /// How many ticks the room has run.
    pub fn tick(&self) -> u64 {
        self.room.inspect(&Viewpoint::Player(String::new())).tick
    }

    fn lag_ticks(&self, player: &str) -> f64 {
        self.peer(player).lag_ms as f64 * f64::from(self.kind.settings.tick_rate) / 1_000.0
    }

    pub(super) fn seen_tick(&self, player: &str) -> Option<f64> {
        self.kind.declared.history_ms.map(|_| (self.tick() as f64 - self.lag_ticks(player)).max(0.0))
    }

    /// Sends each player's input for the next tick, unless that has been sent.
    pub(super) fn send_inputs(&mut self) {
        let Some(neutral) = self.kind.declared.neutral_input.clone() else { return };
        if self.room.next_tick_ms().is_none() {
            return;
        }
        let stamp = self.tick() + 1;
        for (player, _) in self.connected().into_iter().filter(|&(_, is_spectator)| !is_spectator) {
            let (eighths, peer) = (((1.0 + self.lag_ticks(&player)) * 8.0) as u64, self.peer_mut(&player));
            let (last_stamp, last) = peer.last_input.clone().unwrap_or((0, neutral.clone()));
            if stamp > last_stamp {
                let mut held = neutral.clone();
                for (name, value) in peer.controls.iter().filter_map(Value::as_object).flatten() {
                    held[name] = value.clone();
                }
                let frame = Input::Binary(peer.conn, write_input(stamp - last_stamp, eighths, &last, &held).into());
                peer.last_input = Some((stamp, held));
                self.handle(frame);
            }
        }
    }
}
