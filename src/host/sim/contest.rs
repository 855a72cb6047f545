//! The game that players find, and the audit of what they are promised there: no player is in two matches, no room is over
//! its size, no award is lost or doubled, and no listing outlives its room.

use std::collections::{BTreeMap, BTreeSet};

use rmpv::Value;

use super::disk::Disk;
use crate::prelude::*;
use crate::room::GameKind;
use crate::store::{Key, Space};
use crate::{Award, Features, Queue};

pub(crate) const NAME: &str = "contest";
pub(crate) const STAT: &str = "points";

/// Each command earns its sender a point.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Contest {
    earned: BTreeMap<String, usize>,
}

#[derive(Deserialize)]
struct Options {
    seats: Option<usize>,
}

impl Game for Contest {
    type Command = ();
    const SETTINGS: Settings = Settings::events().max_players(4).seat_timeout_ms(2_000);

    fn features(features: Features<Self>) -> Features<Self> {
        let queue = Queue::new(NAME, 4).teams(2).rated("rating", 0.0, 100.0).start_short(3, 4_000);
        features.findable().queue(queue).leaderboard(STAT).create(|room, Options { seats }| {
            room.accept(|_, cx| seats.into_iter().for_each(|seats| cx.set_max_players(seats)))
        })
    }

    fn command(room: Ask<Self>, who: &Player, (): ()) -> Verdict {
        room.accept(|contest, cx| {
            *contest.earned.entry(who.id.clone()).or_default() += 1;
            cx.award(&who.id, Award::new().add(STAT, 1));
        })
    }

    fn leave(&mut self, cx: &mut Cx, who: &Player) {
        self.no_show(cx, &who.id);
    }

    fn no_show(&mut self, cx: &mut Cx, player_id: &str) {
        cx.backfill(cx.team(player_id).unwrap_or(0));
    }

    fn empty(&mut self, cx: &mut Cx) {
        cx.delete_room();
    }

    fn view(_: See<Self>, _: &Player) -> impl Serialize {
        BTreeMap::from([(NAME, true)])
    }
}

/// The game, in Rust or in TypeScript. Each call gives new code, as a reload does.
pub(crate) fn kind(in_typescript: bool) -> GameKind {
    match in_typescript {
        #[cfg(feature = "typescript")]
        true => crate::script::from_sources(NAME, &[("contest.ts", include_str!("contest.ts"))]).unwrap(),
        _ => GameKind::of::<Contest>(NAME),
    }
}

#[derive(Default)]
pub(crate) struct ContestAudit {
    /// By room and player: the id of each award that any save has had.
    earned: BTreeMap<(String, String), BTreeSet<String>>,
    /// Each room and player for whom any save has held a seat, or had one.
    promised: BTreeSet<(String, String)>,
    deleted: BTreeSet<String>,
    /// By record: the searches of each match that the queues remember.
    searches: BTreeMap<Vec<u8>, Vec<Value>>,
}

impl ContestAudit {
    pub(crate) fn saved(&mut self, key: &Key, record: Option<&[u8]>) {
        let (name, record) = (str::from_utf8(&key.name).unwrap_or_default(), record.map(read));
        match (key.space, name.split_once('/'), record) {
            (Space::Room, Some((NAME, room)), record) => self.saved_room(room, &record.unwrap_or(Value::Nil)),
            (Space::Queues, Some(("match", _)), Some(told)) => {
                let searches = told["searches"].as_array().unwrap().clone();
                assert!(
                    self.searches.values().flatten().all(|earlier| !searches.contains(earlier)),
                    "a ticket has two matches"
                );
                self.searches.insert(key.name.clone(), searches);
            }
            (Space::Queues, _, None) => _ = self.searches.remove(&key.name),
            _ => {}
        }
    }

    fn saved_room(&mut self, room: &str, record: &Value) {
        let (meta, entrance) = (&record["ledger"], &record["ledger"]["entrance"]);
        for request in meta["requests"].as_array().into_iter().flatten() {
            if let Some(player) = request["to"]["Profile"].as_str() {
                self.earned.entry((room.into(), player.into())).or_default().insert(request["id"].to_string());
            }
        }
        if meta["exists"] != true.into() {
            return self.deleted.extend(self.promised.iter().any(|(other, _)| other == room).then(|| room.into()));
        }
        assert!(!self.deleted.contains(room), "{room} was made again after its deletion");
        let seated = meta["seats"].as_map().unwrap().iter().map(|(player, _)| player);
        let held = entrance["held"].as_array().unwrap().iter().map(|seat| &seat[0]);
        let players: Vec<_> =
            seated.chain(held).map(|player| (room.to_owned(), player.as_str().unwrap().to_owned())).collect();
        assert!(
            players.len() as u64 <= entrance["max_players"].as_u64().unwrap_or(4),
            "{room} is over its size: {players:?}"
        );
        self.promised.extend(players);
        let contest: Contest = Data::from_bytes(record["state"].as_slice().unwrap().into()).read().unwrap();
        for (player, points) in contest.earned {
            assert_eq!(
                self.earned[&(room.into(), player)].len(),
                points,
                "{room} has saved points without their awards"
            );
        }
    }

    pub(crate) fn has_promised(&self, room: &str, player: &str) -> bool {
        self.promised.contains(&(room.into(), player.into()))
    }
}

/// The id under which a guest's profile goes on.
pub(crate) fn account_of(player: &str) -> String {
    format!("account-{player}")
}

/// Checks the saves once everyone has gone. Returns how many points were awarded, and how many profiles have moved.
pub(crate) fn check_saves(disk: &Disk) -> (u64, u64) {
    let named = |space| {
        disk.records(space).map(|(key, record)| (String::from_utf8_lossy(&key.name).into_owned(), read(record)))
    };
    assert_eq!(named(Space::Listing).count(), 0, "a listing has outlived its room");
    assert!(named(Space::Room).all(|(name, _)| !name.starts_with(NAME)), "a room has outlived its players");
    assert!(named(Space::Queues).all(|(name, _)| name.starts_with("party/")), "a match is still remembered");

    let profiles: BTreeMap<_, _> = named(Space::Profile).collect();
    let mut earned = BTreeMap::<String, f64>::new();
    for ((_, player), awards) in &disk.audit.contest.earned {
        let moved_to = profiles.get(player).and_then(|profile| profile["moved_to"].as_str());
        *earned.entry(moved_to.unwrap_or(player).into()).or_default() += awards.len() as f64;
    }
    let stats =
        profiles.iter().filter_map(|(player, saved)| Some((player.clone(), saved["profile"]["stats"][STAT].as_f64()?)));
    assert_eq!(stats.collect::<BTreeMap<_, _>>(), earned, "the profiles, and what was earned");
    let scores = named(Space::Leaderboard)
        .filter_map(|(name, score)| Some((name.split_once('/')?.1.into(), score["value"].as_f64()?)));
    assert_eq!(scores.collect::<BTreeMap<_, _>>(), earned, "the leaderboard, and what was earned");
    for (player, saved) in &profiles {
        let remembered =
            [&saved["receiver"]["received"], &saved["requests"]].map(|list| list.as_array().unwrap().len());
        assert_eq!(remembered, [0, 0], "{player} still remembers requests");
    }
    (earned.values().sum::<f64>() as u64, profiles.values().filter(|saved| saved["moved_to"].is_str()).count() as u64)
}

fn read(mut record: &[u8]) -> Value {
    rmpv::decode::read_value(&mut record).unwrap_or(Value::Nil)
}
