//! The limits that only a room can apply: it alone knows who is new to it, and how much it has grown.

use ahash::AHashMap;

use super::Entry;
use crate::ConnId;
use crate::host::core::Core;
use crate::limits::{Client, LimitReached};
use crate::room::{Close, Input, Room, Save};

/// A room that never saves forgets its senders at this many addresses.
const MAX_SENDERS: usize = 16_384;

/// Who pays for the growth of one room's save.
#[derive(Default)]
pub(super) struct StorageBill {
    /// The size of the save, as far as that has been charged to anyone.
    pub paid_bytes: usize,
    /// What each address has sent since the last save.
    sent_bytes: AHashMap<Client, usize>,
}

impl StorageBill {
    pub(crate) fn add_sender(&mut self, client: Client, bytes: usize) {
        if self.sent_bytes.len() >= MAX_SENDERS {
            self.sent_bytes.clear();
        }
        *self.sent_bytes.entry(client).or_default() += bytes;
    }
}

pub(super) fn close_for(reached: LimitReached) -> Close {
    if reached.is_own() { Close::RATE_LIMITED } else { Close::OVERLOADED }
}

/// Whether the limits let this player connect to this room.
pub(super) fn admit(core: &Core, machine: &Room, conn: ConnId, player: &str) -> Result<(), Close> {
    let (admission, client) = (&core.setup.admission, core.io.client(conn));
    if machine.expects(player) {
        return admission.seated_player(client, core.now_ms).map_err(close_for);
    }
    admission.newcomer(client, core.index, core.now_ms).map_err(close_for)?;
    if machine.exists() { Ok(()) } else { admission.new_room(client, core.now_ms).map_err(close_for) }
}

impl Entry {
    /// Charges what a save adds to the disk. The room hears of any players that this costs once the save is confirmed.
    pub(super) fn charge(&mut self, core: &mut Core, save: &Save) {
        let grown_bytes = save.record.as_ref().map_or(0, Vec::len).saturating_sub(self.bill.paid_bytes);
        let (results, replays) =
            (save.results.iter().map(|end| end.json.len()), save.replays.iter().map(|part| part.added_bytes));
        let added_bytes = grown_bytes + results.chain(replays).sum::<usize>();
        self.bill.paid_bytes += grown_bytes;
        if added_bytes > 0 {
            self.share_cost(core, added_bytes);
        }
        // Input that still waits is in the next save.
        if self.inbox.is_empty() && self.joins.len() == 0 {
            self.bill.sent_bytes.clear();
        }
    }

    /// Senders pay by how much they sent, even if they have left. If there are none, those connected pay alike.
    fn share_cost(&mut self, core: &mut Core, added_bytes: usize) {
        let senders = &mut self.bill.sent_bytes;
        if senders.is_empty() {
            self.conns.iter().for_each(|&conn| *senders.entry(core.io.client(conn)).or_default() += 1);
        }
        let (admission, all_bytes) = (&core.setup.admission, senders.values().sum());
        for (&client, &bytes) in senders.iter() {
            admission.charge_storage(client, added_bytes.saturating_mul(bytes).div_ceil(all_bytes), core.now_ms);
        }
        if senders.keys().all(|&client| admission.seated_player(client, core.now_ms).is_ok()) {
            return;
        }
        self.conns.retain(|&conn| {
            let Err(reached) = core.setup.admission.seated_player(core.io.client(conn), core.now_ms) else {
                return true;
            };
            core.close(conn, &close_for(reached));
            self.inbox.push_back(Input::Disconnect(conn));
            false
        });
    }
}
