//! The limits that only a room can apply: it alone knows who is new to it, and how much it has grown.

use super::{Resident, players};
use crate::ConnId;
use crate::room::{Input, Room, Save};
use crate::shard::core::Core;
use crate::shard::door::{Client, Refusal};

/// A room that never saves forgets its senders at this many addresses.
const MAX_SENDERS: usize = 16_384;

pub(super) fn vet(core: &Core, machine: &Room, conn: ConnId, player: &str) -> Result<(), Refusal> {
    let (door, client) = (&core.node.door, core.client(conn));
    if machine.expects(player) {
        return door.keep_seat(client, core.now_ms);
    }
    door.admit_newcomer(client, core.index, core.now_ms)?;
    if machine.exists() { Ok(()) } else { door.make_room(client, core.now_ms) }
}

impl Resident {
    pub(super) fn note_sender(&mut self, client: Client, bytes: usize) {
        if self.sent_bytes.len() >= MAX_SENDERS {
            self.sent_bytes.clear();
        }
        *self.sent_bytes.entry(client).or_default() += bytes;
    }

    /// Charges what a save adds to the disk. The room hears of any players that this costs once the save is confirmed.
    pub(super) fn charge(&mut self, core: &mut Core, save: &Save) {
        let grown_bytes = save.record.as_ref().map_or(0, Vec::len).saturating_sub(self.charged_bytes);
        let added_bytes = grown_bytes + save.results.iter().map(|end| end.json.len()).sum::<usize>();
        self.charged_bytes += grown_bytes;
        if added_bytes > 0 {
            self.share_cost(core, added_bytes);
        }
        // Input that still waits is in the next save.
        if self.inbox.is_empty() {
            self.sent_bytes.clear();
        }
    }

    /// Senders pay by how much they sent, even if they have left. If there are none, those connected pay alike.
    fn share_cost(&mut self, core: &mut Core, added_bytes: usize) {
        if self.sent_bytes.is_empty() {
            self.conns.iter().for_each(|&conn| *self.sent_bytes.entry(core.client(conn)).or_default() += 1);
        }
        let (door, all_bytes) = (&core.node.door, self.sent_bytes.values().sum());
        for (&client, &bytes) in &self.sent_bytes {
            door.charge_storage(client, added_bytes.saturating_mul(bytes).div_ceil(all_bytes), core.now_ms);
        }
        if self.sent_bytes.keys().all(|&client| door.keep_seat(client, core.now_ms).is_ok()) {
            return;
        }
        self.conns.retain(|&conn| {
            let Err(refusal) = core.node.door.keep_seat(core.client(conn), core.now_ms) else { return true };
            players::close(core, conn, &refusal.close());
            self.inbox.push_back(Input::Disconnect(conn));
            false
        });
    }
}
