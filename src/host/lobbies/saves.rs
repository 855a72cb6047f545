//! Lobbies in the store. A core loads all of its own at start-up, and keeps them in memory.
//!
//! A lobby has one request in flight at most, so the caps on rooms bound what the relay adds to the store's queue.

use uuid::Uuid;

use super::Lobbies;
use crate::host::core::{self, Core};
use crate::store::{Change, Key, LoadError, Reply, Request, Space};

/// The wake index serves only to list a core's lobbies, so they all have the same time in it.
const WAKE_MS: u64 = 0;

/// What a request to the store was for.
pub(crate) enum Purpose {
    List,
    Load(Key),
    Save(Uuid),
    Delete,
}

impl Lobbies {
    pub(super) fn load(&mut self, core: &mut Core) {
        let slots = core.slots.list();
        self.loading += 1;
        send(core, Purpose::List, Request::Due { space: Space::Lobby, slots, from_ms: WAKE_MS, until_ms: WAKE_MS + 1 });
    }

    pub(crate) fn on_reply(&mut self, core: &mut Core, purpose: Purpose, reply: Reply) {
        match (purpose, reply) {
            (Purpose::List, Reply::Due(keys)) => {
                self.loading += keys.len();
                keys.into_iter().for_each(|(key, _)| send(core, Purpose::Load(key.clone()), Request::Load(key)));
                self.count_loaded(core);
            }
            (Purpose::Load(key), Reply::Loaded(loaded)) => {
                self.restore(core, &key, loaded);
                self.count_loaded(core);
            }
            (Purpose::Save(lobby), _) => self.hub.handle_saved(lobby, core.now_ms),
            (Purpose::List | Purpose::Load(_) | Purpose::Delete, _) => {}
        }
        self.carry_out(core);
    }

    pub(crate) fn restore(&mut self, core: &mut Core, key: &Key, loaded: Result<Option<Vec<u8>>, LoadError>) {
        let restore = |record: Vec<u8>| self.hub.handle_stored(key.slot, &record, core.now_ms).err();
        let fault = match loaded {
            Ok(record) => record.and_then(restore).map(|why| why.to_string()),
            Err(why) => Some(why.to_string()),
        };
        if let Some(why) = fault {
            let lobby = Uuid::from_slice(&key.name).unwrap_or_default();
            tracing::error!(%lobby, why, "cannot load the lobby; its save is kept");
        }
        self.carry_out(core);
    }

    fn count_loaded(&mut self, core: &mut Core) {
        self.loading -= 1;
        if self.loading == 0 {
            for (conn, newcomer) in std::mem::take(&mut self.early) {
                core.io.set_paused(conn, false);
                self.add(core, conn, newcomer);
            }
        }
    }
}

pub(crate) fn put(core: &mut Core, lobby: Uuid, slot: u16, value: Vec<u8>) {
    let change = Change::Put { key: lobby_key(lobby, slot), value, wake_ms: Some(WAKE_MS) };
    send(core, Purpose::Save(lobby), Request::Commit(vec![change]));
}

pub(crate) fn delete(core: &mut Core, lobby: Uuid, slot: u16) {
    send(core, Purpose::Delete, Request::Commit(vec![Change::Delete { key: lobby_key(lobby, slot) }]));
}

/// Where a lobby is saved.
pub(crate) fn lobby_key(lobby: Uuid, slot: u16) -> Key {
    Key { slot, space: Space::Lobby, name: lobby.into() }
}

fn send(core: &mut Core, purpose: Purpose, request: Request) {
    core.store(core::Purpose::Lobby(purpose), request);
}
