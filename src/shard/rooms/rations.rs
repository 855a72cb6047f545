//! The limits that only a room can apply: it alone knows who is new to it, and how much it has grown.

use super::{Resident, players};
use crate::ConnId;
use crate::room::{Input, Room, Save};
use crate::shard::core::Core;
use crate::shard::door::Refusal;

pub(super) fn vet(core: &Core, machine: &Room, conn: ConnId, player: &str) -> Result<(), Refusal> {
    let (door, client) = (&core.node.door, core.client(conn));
    if machine.expects(player) {
        return door.keep_seat(client, core.now_ms);
    }
    door.admit_newcomer(client, core.index, core.now_ms)?;
    if machine.exists() { Ok(()) } else { door.make_room(client, core.now_ms) }
}

impl Resident {
    /// Charges what a save adds to the disk. The room hears of any players that this costs once the save is confirmed.
    pub(super) fn charge(&mut self, core: &mut Core, save: &Save) {
        let grown_bytes = save.record.as_ref().map_or(0, Vec::len).saturating_sub(self.charged_bytes);
        let added_bytes = grown_bytes + save.results.iter().map(|end| end.json.len()).sum::<usize>();
        if self.pass.client.is_none() || added_bytes == 0 {
            return;
        }
        self.charged_bytes += grown_bytes;
        core.node.door.charge_storage(&self.pass, added_bytes, core.now_ms);
        if core.node.door.keep_seat(self.pass.client, core.now_ms).is_ok() {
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
