//! What travels between hosts: messages, which meet every fault, and connections that are handed off.

use fastrand::Rng;

use super::Counts;
use super::line::Line;
use super::machine::{Core, Machine};
use crate::cluster::{decode, decode_message, encode, encode_message};
use crate::host::{Event, JoinRequest};
use crate::room::once::Owner;

/// How long a connection waits for its slot to have an owner.
const REACH_MS: u64 = 15_000;
pub(crate) const LATEST_MS: u64 = 60_000;

#[derive(Default)]
pub(crate) struct Network {
    /// Each message as it is sent between nodes, and when it arrives.
    messages: Vec<(u64, Vec<u8>)>,
    /// Each connection, and when it is given up.
    connections: Vec<(u64, Line, JoinRequest)>,
}

impl Network {
    /// Takes what the machine's hosts have sent. `faults` is the chance of each fault for each message.
    pub(crate) fn collect(
        &mut self,
        machine: &mut Machine,
        faults: f64,
        random: &mut Rng,
        now_ms: u64,
        counts: &mut Counts,
    ) {
        for io in machine.cores.iter_mut().map(|core| core.host.io_mut()) {
            self.connections.extend(io.handed_off.drain(..).map(|(line, request)| (now_ms + REACH_MS, line, request)));
            for message in io.posted.drain(..) {
                let (is_lost, is_repeated) = (random.f64() < faults, random.f64() < faults);
                counts.add("messages", 1);
                counts.add("lost messages", is_lost.into());
                counts.add("repeated messages", is_repeated.into());
                if !is_lost {
                    let delay_ms = if random.f64() < faults { random.u64(..LATEST_MS) } else { random.u64(..20) };
                    self.messages.push((now_ms + delay_ms, encode_message(&message)));
                }
                if is_repeated {
                    self.messages.push((now_ms + random.u64(..LATEST_MS), encode_message(&message)));
                }
            }
        }
    }

    /// Delivers what is due to the machine's hosts.
    pub(crate) fn deliver(&mut self, machine: &mut Machine, now_ms: u64) {
        let setup = machine.setup.clone();
        self.messages.retain(|(due_ms, bytes)| {
            let message = (*due_ms <= now_ms).then(|| decode_message(bytes).unwrap());
            let Some((slot, message)) = message.map(|message| (setup.slot_of(&message.to), message)) else {
                return true;
            };
            serving(machine, slot).map(|core| core.events.push(Event::Message(message))).is_none()
        });
        for (until_ms, line, request) in std::mem::take(&mut self.connections) {
            match serving(machine, request.slot(&setup)) {
                Some(core) => {
                    let request = if setup.in_cluster { decode(&encode(&request)).unwrap() } else { request };
                    core.events.push(Event::Join(core.host.io_mut().attach(line), request));
                }
                None => self.connections.push((until_ms, line, request)),
            }
        }
    }

    /// Drops what no machine has taken in time.
    pub(crate) fn expire(&mut self, now_ms: u64) {
        self.messages.retain(|&(due_ms, _)| due_ms > now_ms);
        for (_, line, _) in self.connections.extract_if(.., |&mut (until_ms, ..)| until_ms <= now_ms) {
            line.borrow_mut().close(1012, "restarting");
        }
    }

    /// Hosts never stop asking for the bans.
    pub(crate) fn is_idle(&self) -> bool {
        self.messages.iter().all(|(_, bytes)| decode_message(bytes).unwrap().to == Owner::Bans)
            && self.connections.is_empty()
    }
}

fn serving(machine: &mut Machine, slot: u16) -> Option<&mut Core> {
    machine.cores.iter_mut().find(|core| core.host.serves(slot))
}
