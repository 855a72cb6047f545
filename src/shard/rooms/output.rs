//! Carries out what a room asks for.

use super::letters::{self, Letter};
use super::{Life, Resident, RoomRef, Rooms, players};
use crate::room::names::Address;
use crate::room::{Close, Fault, Input, Output, Task, TaskError, TaskResult};
use crate::shard::core::{Core, Session};
use crate::shard::mail::Mail;
use crate::shard::relay;

/// With more than this to write, a connection skips views until it has written it all.
const STALL_BYTES: usize = 64 << 10;
/// A handover may make a room that nobody ever connects to, so the player who moves pays for a small one.
const MOVE_COST_BYTES: usize = 1 << 10;
const MAX_FAULTS_PER_SECOND: u32 = 20;

impl Rooms {
    /// What the room must learn from it goes to its inbox.
    pub(super) fn release(&mut self, core: &mut Core, room: RoomRef) {
        let Some(resident) = self.residents.get_mut(room.index).filter(|resident| resident.me == room) else { return };
        let Resident { life: Life::Awake(machine), game, address, inbox, conns, kicks, .. } = resident else { return };
        let sibling = |id| Address { game: address.game, id };
        core.stats.games[*game].commands += machine.take_tally();
        machine.release(|outbox| {
            self.releases = self.releases.wrapping_add(1);
            for output in outbox.items.drain(..) {
                match output {
                    Output::Frame(conn, id) => {
                        let (frame, share) =
                            (outbox.frames.get(id), u64::from(self.releases) << 32 | id.index() as u64);
                        core.stats.games[*game].bytes_out += frame.payload.len() as u64;
                        core.net.send(conn, frame.binary, frame.payload, Some(share));
                        if core.net.backlog_bytes(conn) > STALL_BYTES
                            && let Some(Session::Player(player)) = core.sessions.get(conn)
                            && !std::mem::replace(&mut player.stalled, true)
                        {
                            core.net.watch_drain(conn);
                            inbox.push_back(Input::Stalled(conn));
                        }
                    }
                    Output::Close(conn, close) => {
                        if close.code == Close::MOVED_CODE {
                            core.node.door.charge_storage(core.client(conn), MOVE_COST_BYTES, core.now_ms);
                        }
                        players::close(core, conn, &close);
                        conns.remove(&conn);
                        inbox.push_back(Input::Disconnect(conn));
                    }
                    Output::Move(departure) => {
                        letters::send(core, sibling(departure.to.clone()), Letter::Arrive(*departure))
                    }
                    Output::Arrived(from, id) => letters::send(core, sibling(from), Letter::Moved(id)),
                    Output::Reserved(ticket) => relay::confirm(core, ticket),
                    Output::Kicked(was_there) => kicks.pop_front().into_iter().for_each(|kick| kick.send(was_there)),
                    Output::Task(id, task) => {
                        if !start(core, room, id, task) {
                            inbox.push_back(Input::TaskDone(id, Err(TaskError::Busy)));
                        }
                    }
                    Output::Fault(Fault { hook, message }) => {
                        core.stats.record_fault(*game, address, hook, &message, core.now_ms);
                        if self.faults.allows(core.now_ms) {
                            tracing::error!(room = %address, hook, why = ?message, "a hook failed and was undone");
                        }
                    }
                }
            }
        });
    }

    pub fn on_task_done(&mut self, core: &mut Core, room: RoomRef, task: u64, result: TaskResult) {
        self.tell(core, room, Input::TaskDone(task, result));
    }
}

fn start(core: &Core, room: RoomRef, id: u64, task: Task) -> bool {
    let mailbox = core.node.mailboxes[core.index].clone();
    core.node.workers.try_run(move || mailbox.post(Mail::TaskDone(Box::new((room, id, task.run())))))
}

/// Keeps a bug that every room has from flooding the log.
#[derive(Default)]
pub(super) struct FaultLog {
    second: u64,
    faults: u32,
}

impl FaultLog {
    pub fn allows(&mut self, now_ms: u64) -> bool {
        if self.second != now_ms / 1_000 {
            *self = Self { second: now_ms / 1_000, faults: 0 };
        }
        self.faults += 1;
        if self.faults == MAX_FAULTS_PER_SECOND + 1 {
            tracing::error!("more rooms are failing than the log shows");
        }
        self.faults <= MAX_FAULTS_PER_SECOND
    }
}
