//! What a server would do for the room, done at once.

use serde_json::Value;

use super::TestRoom;
use crate::room::once::{Action, Step};
use crate::room::{Input, Output};

impl<G> TestRoom<G> {
    /// Saves are confirmed at once, deferred work runs at once, and other rooms take every player.
    pub(super) fn handle(&mut self, input: Input) {
        self.room.handle(input, self.now_ms);
        let mut follow_ups = self.release();
        while self.save() {
            follow_ups.extend(self.release());
        }
        follow_ups.into_iter().for_each(|input| self.handle(input));
    }

    /// Returns whether the room wanted a save.
    fn save(&mut self) -> bool {
        let Some(save) = self.room.poll_save().unwrap_or_else(|error| panic!("{error}")) else { return false };
        self.record = save.record;
        let finished = save.results.iter().map(|result| serde_json::from_slice::<Value>(&result.json));
        self.results.extend(finished.map(|result| result.expect("the room wrote JSON")["result"].take()));
        for change in save.replays {
            self.replays.shift_remove(&change.name);
            self.replays.extend(change.record.map(|(json, _)| (change.name, json)));
        }
        self.room.confirm_save();
        true
    }

    /// Carries out the room's output, and returns what the room must hear of that.
    fn release(&mut self) -> Vec<Input<'static>> {
        let mut follow_ups = Vec::new();
        self.room.release(|outbox| {
            for output in outbox.items.drain(..) {
                let peers = self.peers.values_mut();
                match output {
                    Output::Frame(conn, id) => {
                        peers.filter(|peer| peer.conn == conn).for_each(|peer| peer.receive(outbox.frames.get(id)));
                    }
                    Output::Close(conn, close) => {
                        peers
                            .filter(|peer| peer.conn == conn)
                            .for_each(|peer| peer.closed = Some(close.reason.to_string()));
                        follow_ups.push(Input::Disconnect(conn));
                    }
                    Output::Message(message) => {
                        let step = match &message.step {
                            Step::Request { action: Action::Arrive { player, carry, .. }, .. } => {
                                self.moves.push((player.clone(), carry.clone()));
                                Step::Receipt
                            }
                            Step::Receipt => Step::Forget,
                            _ => continue,
                        };
                        follow_ups.push(Input::Message(Box::new(message.answer(step))));
                    }
                    Output::Task(id, task) => follow_ups.push(Input::TaskDone(id, task.run())),
                    Output::Fault(fault) => {
                        let fault = format!("{}: {}", fault.hook, fault.message);
                        self.panics.as_mut().unwrap_or_else(|| panic!("a hook failed: {fault}")).push(fault);
                    }
                    Output::Kicked(_) => {}
                }
            }
        });
        follow_ups
    }
}
