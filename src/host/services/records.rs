//! Services in the store. The name of each record begins with that of its service.

use super::{Entry, ServiceId, Services, State};
use crate::host::Setup;
use crate::host::core::{self, Core};
use crate::room::Data;
use crate::room::once::Owner;
use crate::service::Record;
use crate::store::{Change, Key, Loaded, Reply, Request, Space};

/// The wake index serves only to list the services that have work to do, so they all have the same time in it.
const WAKE_MS: u64 = 0;
/// How many records one turn loads, so that a large service holds up no tick.
const PAGE: usize = 512;

/// What a request to the store was for.
pub(in crate::host) enum Purpose {
    Load(ServiceId),
    Save(ServiceId),
    FindBusyProfiles,
}

/// Where a service is saved.
pub(super) struct Place {
    pub slot: u16,
    space: Space,
    prefix: String,
    /// It has one record, whose name is the prefix.
    is_single: bool,
}

impl Place {
    pub(crate) fn of(owner: &Owner, setup: &Setup) -> Option<Self> {
        let (space, prefix, is_single) = match owner {
            Owner::Directory(game) => (Space::Listing, format!("{game}/"), false),
            Owner::Queues => (Space::Queues, String::new(), false),
            Owner::Profile(player) => (Space::Profile, player.clone(), true),
            Owner::Leaderboard(stat) => (Space::Leaderboard, format!("{stat}/"), false),
            Owner::Bans => (Space::Bans, String::new(), false),
            _ => return None,
        };
        Some(Self { slot: setup.slot_of(owner), space, prefix, is_single })
    }

    fn key(&self, name: &str) -> Key {
        Key { space: self.space, slot: self.slot, name: format!("{}{name}", self.prefix).into_bytes() }
    }
}

impl Entry {
    /// Asks for the next records, or saves what has been written.
    pub(super) fn use_store(&mut self, core: &mut Core, id: ServiceId) {
        let place @ &Place { space, slot, .. } = &self.place;
        if let State::Unloaded(after) = std::mem::replace(&mut self.state, State::Loading) {
            let scan = || Request::Scan { space, slot, prefix: place.prefix.clone().into_bytes(), after, limit: PAGE };
            return send(core, Purpose::Load(id), if place.is_single { Request::Load(place.key("")) } else { scan() });
        }
        let change = |(name, record): (String, Option<Record>)| match record {
            Some(Record { data, wakes }) => {
                Change::Put { key: place.key(&name), value: data.into_bytes(), wake_ms: wakes.then_some(WAKE_MS) }
            }
            None => Change::Delete { key: place.key(&name) },
        };
        let out = std::mem::take(&mut self.out);
        send(core, Purpose::Save(id), Request::Commit(out.writes.into_iter().map(change).collect()));
        self.state = State::Saving(out.items);
    }

    /// Returns false if the record cannot be read.
    fn restore(&mut self, name: &[u8], loaded: Loaded) -> bool {
        let name = String::from_utf8_lossy(name);
        let restore = |record| {
            self.service.restore(name.strip_prefix(&self.place.prefix).unwrap_or_default(), &Data::from_bytes(record))
        };
        let restored = loaded.map_err(Into::into).and_then(|record| record.map_or(Ok(()), restore));
        restored.inspect_err(|why| tracing::error!(owner = ?self.owner, record = ?name, %why, "cannot read a record; it is kept as it is")).is_ok()
    }
}

impl Services {
    /// Loads the profiles of these slots that were still waiting for an answer when they were last saved.
    pub(crate) fn find_busy_profiles(core: &mut Core, slots: Vec<u16>) {
        send(
            core,
            Purpose::FindBusyProfiles,
            Request::Due { space: Space::Profile, slots, from_ms: WAKE_MS, until_ms: WAKE_MS + 1 },
        );
    }

    pub(crate) fn on_reply(&mut self, core: &mut Core, purpose: Purpose, reply: Reply) {
        let id = match (purpose, &reply) {
            (Purpose::Load(id) | Purpose::Save(id), _) => id,
            (Purpose::FindBusyProfiles, Reply::Due(keys)) => {
                let owners = keys.iter().map(|(key, _)| Owner::Profile(String::from_utf8_lossy(&key.name).into()));
                return owners.for_each(|owner| _ = self.open(core, &owner));
            }
            (Purpose::FindBusyProfiles, _) => return,
        };
        let Some(entry) = self.entries.get_mut(&id) else { return };
        self.busy.insert(id);
        match (std::mem::replace(&mut entry.state, State::Ready), reply) {
            (State::Saving(items), _) => return self.send(core, id, items),
            // Its one record must not be replaced by an empty one. Those who ask get no answer.
            (_, Reply::Loaded(loaded)) => {
                let is_readable = entry.restore(b"", loaded);
                if !is_readable {
                    return self.evict(core, id);
                }
            }
            (_, Reply::Scanned(records)) if !records.is_empty() => {
                entry.state = State::Unloaded(records.last().map(|(name, _)| name.clone()));
                return records.into_iter().for_each(|(name, loaded)| _ = entry.restore(&name, loaded));
            }
            _ => {}
        }
        std::mem::take(&mut entry.inbox).into_iter().for_each(|event| self.handle(core, id, event));
    }
}

fn send(core: &mut Core, purpose: Purpose, request: Request) {
    core.store(core::Purpose::Service(purpose), request);
}
