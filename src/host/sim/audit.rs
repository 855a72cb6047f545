//! What must hold: nothing confirmed is lost, nothing happens twice, a player is in one room, and memory is bounded.
//!
//! Some of it is checked at every save, and the rest once the faults have stopped and everyone has gone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::contest::ContestAudit;
use super::disk::Disk;
use super::games::{Bank, Do};
use super::machine::{Machine, kinds};
use super::player::Player;
use crate::room::{Parked, Room, Start, Viewpoint};
use crate::store::{Change, Key, Space};

/// The usual seeds must between them have all of these.
pub(crate) const MUST_HAPPEN: [&str; 26] = [
    "acks in event mode",
    "acks while ticking",
    "awarded points",
    "backfills",
    "corrected clocks",
    "crashes",
    "deploys",
    "failed loads",
    "found rooms",
    "handovers",
    "hung disks",
    "lobby reconnections",
    "lost leases",
    "lost messages",
    "match tickets",
    "matches",
    "matches of parties",
    "moved profiles",
    "moved slots",
    "reloads of TypeScript",
    "repeated messages",
    "rollbacks",
    "saved alarms",
    "saved results",
    "stampedes",
    "times at the limit of rooms",
];

/// When all is over, a record may hold this much beside the game's state, and this much more for each seat.
const MAX_RECORD_BYTES: usize = 1_600;
const MAX_SEAT_BYTES: usize = 400;

#[derive(Default)]
pub(crate) struct Audit {
    /// The room whose save has each player's purse. A purse that is on its way is in none.
    purses: BTreeMap<String, String>,
    /// Every duel that was ever saved, and whether it has been deleted.
    duels: BTreeMap<String, bool>,
    pub contest: ContestAudit,
}

impl Audit {
    pub(crate) fn saved(&mut self, change: &Change) {
        let (key, record) = match change {
            Change::Put { key, value, .. } => (key, Some(value)),
            Change::Delete { key } => (key, None),
        };
        self.contest.saved(key, record.map(Vec::as_slice));
        if key.space != Space::Room || !(key.name.starts_with(b"bank/") || key.name.starts_with(b"duel/")) {
            return;
        }
        let (name, room) = (str::from_utf8(&key.name).unwrap(), record.map(|record| load(key, record)));
        if let Some(id) = name.strip_prefix("duel/") {
            let exists = room.is_some_and(|room| room.exists());
            assert!(!exists || self.duels.get(id) != Some(&true), "{name} was made again after its deletion");
            if exists || self.has_had_duel(id) {
                self.duels.insert(id.into(), !exists);
            }
            return;
        }
        self.purses.retain(|_, room| room != name);
        let Some(bank) = room.as_ref().map(bank) else { return };
        assert_eq!(bank.doubled, None, "a player arrived twice in {name}");
        for player in bank.purses.keys() {
            assert_eq!(self.purses.insert(player.clone(), name.into()), None, "{player} is also in {name}");
        }
    }

    pub(crate) fn has_had_duel(&self, id: &str) -> bool {
        self.duels.contains_key(id)
    }
}

/// Checks the saves against what the players were told. Returns how many alarms and results there are.
pub(crate) fn check_saves(disk: &Disk, players: &[Player]) -> (usize, usize) {
    let mut banks = Vec::new();
    for (key, record) in disk.records(Space::Room) {
        let (name, room) = (str::from_utf8(&key.name).unwrap(), load(key, record));
        let seats = room.inspect(&Viewpoint::Operator).seats.len();
        if name.starts_with("duel/") {
            assert_eq!(seats, 0, "{name} has kept a seat past its timeout");
            continue;
        }
        let state_bytes = crate::Data::new(bank(&room)).unwrap().size_bytes();
        let allowed_bytes = state_bytes + MAX_RECORD_BYTES + seats * MAX_SEAT_BYTES + players.len() * 64;
        assert!(record.len() <= allowed_bytes, "{name} has grown to {} bytes", record.len());
        assert_eq!(remembered_requests(record), 0, "{name} still remembers requests");
        banks.push(room);
    }
    let result =
        |(_, json): (_, &Vec<u8>)| serde_json::from_slice::<Value>(json).unwrap()["result"].as_str().unwrap().into();
    let results = once_each("result", disk.records(Space::MatchResult).map(result));
    let alarms = once_each("alarm", banks.iter().flat_map(|room| bank(room).alarms.clone()));

    for Player { name, confirmed, refused, purse: shown, .. } in players {
        let mut rooms = banks.iter().filter(|room| room.expects(name));
        let purse =
            rooms.next().and_then(|room| bank(room).purses.get(name)).unwrap_or_else(|| panic!("{name} is nowhere"));
        assert!(rooms.next().is_none(), "{name} is expected in a second room");
        assert_eq!(purse, shown, "{name} was shown another purse than was saved");
        assert!(purse.coins.is_sorted_by(|a, b| a < b) && !purse.coins.contains(&0), "{name} has {:?}", purse.coins);
        for (command, must_apply) in
            confirmed.iter().map(|one| (one, true)).chain(refused.iter().map(|one| (one, false)))
        {
            let (Do::Coin(coin) | Do::Alarm(coin, _) | Do::Finish(coin)) = command else { continue };
            assert_eq!(purse.coins.contains(coin), must_apply, "{command:?} of {name}");
            let label = format!("{name} {coin}");
            assert_eq!(alarms.contains(&label), must_apply && matches!(command, Do::Alarm(..)), "alarm {label}");
            assert_eq!(results.contains(&label), must_apply && matches!(command, Do::Finish(_)), "result {label}");
        }
    }
    (alarms.len(), results.len())
}

/// Long after the last client has gone, a machine holds nothing.
pub(crate) fn check_memory_is_free(machine: &Machine) {
    machine.check_faults();
    for host in machine.cores.iter().map(|core| &core.host) {
        let report = host.report();
        assert_eq!(
            (host.rooms.len(), report.relay_rooms, host.conns().count()),
            (0, 0, 0),
            "rooms, lobbies, connections"
        );
        let waiting = report.services.queues.values().map(|queue| queue.waiting);
        let findable = report.services.findable_rooms.values().copied();
        let counts = (waiting.sum(), findable.sum(), report.services.profiles);
        assert_eq!(counts, (0_usize, 0_usize, 0), "tickets, listings and profiles");
        // Those for the rooms that are due, for replays and for the bans, and one for the end of a party.
        let timers = host.core.wheel.len() - usize::from(report.services.parties > 0);
        assert!((3..=4).contains(&timers), "there are {timers} timers");
    }
    let admission = &machine.setup.admission;
    let permits: Option<Vec<_>> =
        (0..admission.limits.rooms_in_memory.get()).map(|_| admission.room_for_message()).collect();
    assert!(permits.is_some() && admission.relay_connections() == 0, "something that has gone is still counted");
}

fn load(key: &Key, record: &[u8]) -> Room {
    let (game, id) = str::from_utf8(&key.name).unwrap().split_once('/').unwrap();
    let (kind, id) = (kinds().into_iter().find(|kind| kind.name == game).unwrap(), id.parse().unwrap());
    let (record, parked) = (Some(record.into()), Parked::default());
    Room::start(Start { kind, id, record, parked, seed: 0, boot_ms: 0, now_ms: 0 }).unwrap()
}

fn remembered_requests(mut record: &[u8]) -> usize {
    rmpv::decode::read_value(&mut record).unwrap()["ledger"]["handovers"]["received"].as_array().unwrap().len()
}

fn bank(room: &Room) -> &Bank {
    room.state().downcast_ref().unwrap()
}

fn once_each(what: &str, labels: impl Iterator<Item = String>) -> BTreeSet<String> {
    let mut seen = BTreeSet::new();
    labels.for_each(|label| assert!(seen.insert(label.clone()), "{what} {label} happened twice"));
    seen
}
