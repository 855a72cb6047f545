//! Carries out what a room asks for.

use super::{Entry, RoomRef, Rooms, State};
use crate::host::core::{BACKED_UP_BYTES, Core, Session};
use crate::room::guard::guard;
use crate::room::{Close, Fault, Input, Output, TaskError, TaskResult};

/// A handover may make a room that nobody ever connects to, so the player who moves pays for a small one.
const MOVE_COST_BYTES: usize = 1 << 10;
const MAX_FAULTS_PER_SECOND: u32 = 20;

/// Names a piece of deferred work: its room, and its number there.
pub(crate) struct TaskId(RoomRef, u64);

impl Rooms {
    /// Carries out the output that waits for no save. What the room must learn from that goes to its inbox.
    pub(super) fn carry_out(&mut self, core: &mut Core, room: RoomRef) {
        let Some(entry) = self.entries.get(room) else { return };
        let Entry { state: State::Awake(machine), game, address, inbox, conns, kicks, .. } = entry else { return };
        core.stats.games[*game].commands += machine.take_tally();
        machine.release(|outbox| {
            self.outboxes = self.outboxes.wrapping_add(1);
            for output in outbox.items.drain(..) {
                match output {
                    Output::Frame(conn, id) => {
                        let (frame, share) =
                            (outbox.frames.get(id), u64::from(self.outboxes) << 32 | id.index() as u64);
                        core.stats.games[*game].bytes_out += frame.payload.len() as u64;
                        core.io.send(conn, frame.binary, frame.payload, Some(share));
                        if core.io.is_backed_up(conn, BACKED_UP_BYTES)
                            && let Some(Session::Player(player)) = core.sessions.get(conn)
                            && player.stalls(&mut core.io, conn, frame.payload.len())
                        {
                            inbox.push_back(Input::Stalled(conn));
                        }
                    }
                    Output::Close(conn, close) => {
                        if close.code == Close::MOVED_CODE {
                            core.setup.admission.charge_storage(core.io.client(conn), MOVE_COST_BYTES, core.now_ms);
                        }
                        core.close(conn, &close);
                        conns.swap_remove(&conn);
                        inbox.push_back(Input::Disconnect(conn));
                    }
                    Output::Message(message) => core.post(*message),
                    Output::Kicked(was_there) => kicks.pop_front().into_iter().for_each(|on_saved| on_saved(was_there)),
                    Output::Task(number, task) => {
                        // Work that is refused is dropped, and with it whatever of the game's it had captured.
                        if guard(|| core.io.defer(TaskId(room, number), task)) != Ok(true) {
                            inbox.push_back(Input::TaskDone(number, Err(TaskError::Busy)));
                        }
                    }
                    Output::Fault(Fault { hook, message }) => {
                        core.stats.record_fault(*game, address, hook, &message, core.now_ms);
                        if self.fault_log.allows(core.now_ms) {
                            tracing::error!(room = %address, hook, why = ?message, "a hook failed and was undone");
                        }
                    }
                }
            }
        });
    }

    pub(crate) fn on_task_done(&mut self, core: &mut Core, TaskId(room, number): TaskId, result: TaskResult) {
        let Some(Entry { game, address, .. }) = self.entries.get(room) else {
            return guard(|| drop(result)).unwrap_or(());
        };
        if let Err(TaskError::Panicked(why)) = &result {
            core.stats.record_fault(*game, address, "defer", why, core.now_ms);
            if self.fault_log.allows(core.now_ms) {
                tracing::error!(room = %address, ?why, "deferred work panicked");
            }
        }
        self.handle(core, room, Input::TaskDone(number, result));
    }
}

/// Keeps a bug that every room has from flooding the log.
#[derive(Default)]
pub(super) struct FaultLog {
    second: u64,
    faults: u32,
}

impl FaultLog {
    pub(crate) fn allows(&mut self, now_ms: u64) -> bool {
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
