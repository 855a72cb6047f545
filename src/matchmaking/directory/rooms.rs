//! The rooms that a directory has made, and the indexes by which they are found.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::room::names::RoomId;
use crate::room::once::{Filter, Listing};

/// A page looks at so many rooms at most, so that a rare filter holds up no tick.
const MAX_LOOKED_AT: usize = 2_000;

/// A room as its directory saves it. Field names are part of the format.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// Newer rooms have higher numbers.
    pub number: u64,
    pub code: String,
    pub private: bool,
    pub options: Value,
    /// Its version is 0 until the room has said that it exists.
    pub listing: Listing,
    /// The seats that the room has been asked to hold, and that its listing may lack.
    #[serde(skip)]
    pub asked: usize,
}

#[derive(Default)]
pub(super) struct Rooms {
    entries: BTreeMap<RoomId, Entry>,
    by_code: BTreeMap<String, RoomId>,
    /// By number: the public rooms, and those of them that a newcomer could join.
    public: BTreeMap<u64, RoomId>,
    joinable: BTreeSet<u64>,
    /// The joinable rooms by their options, the fullest first, and then the oldest.
    fullest: BTreeSet<(Rc<str>, Reverse<usize>, u64)>,
}

#[derive(Serialize)]
pub(super) struct Page<'a> {
    rooms: Vec<Shown<'a>>,
    next: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown<'a> {
    room: &'a RoomId,
    code: &'a str,
    players: usize,
    max_players: usize,
    open: bool,
    options: &'a Value,
    info: &'a Value,
}

impl Entry {
    pub(crate) fn exists(&self) -> bool {
        self.listing.version > 0
    }

    fn place_among_fullest(&self) -> Option<(Rc<str>, Reverse<usize>, u64)> {
        let taken = self.listing.players + self.asked;
        let is_joinable = !self.private && self.listing.open && taken < self.listing.max_players;
        is_joinable.then(|| (self.options.to_string().into(), Reverse(taken), self.number))
    }
}

impl Rooms {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(&self, id: &RoomId) -> Option<&Entry> {
        self.entries.get(id)
    }

    pub(crate) fn with_code(&self, code: &str) -> Option<&RoomId> {
        self.by_code.get(code)
    }

    pub(crate) fn insert(&mut self, id: RoomId, entry: Entry) {
        self.by_code.insert(entry.code.clone(), id.clone());
        if !entry.private {
            self.public.insert(entry.number, id.clone());
        }
        self.joinable.extend(entry.place_among_fullest().map(|place| self.fullest.insert(place)).map(|_| entry.number));
        self.entries.insert(id, entry);
    }

    pub(crate) fn remove(&mut self, id: &RoomId) -> Option<Entry> {
        let entry = self.entries.remove(id)?;
        self.by_code.remove(&entry.code);
        self.public.remove(&entry.number);
        self.joinable.remove(&entry.number);
        entry.place_among_fullest().inspect(|place| _ = self.fullest.remove(place));
        Some(entry)
    }

    /// Changes a room's listing, or what it has been asked for.
    pub(crate) fn change(&mut self, id: &RoomId, change: impl FnOnce(&mut Entry)) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        entry.place_among_fullest().inspect(|place| _ = self.fullest.remove(place));
        change(entry);
        match entry.place_among_fullest() {
            Some(place) => _ = (self.fullest.insert(place), self.joinable.insert(entry.number)),
            None => _ = self.joinable.remove(&entry.number),
        }
    }

    /// The public rooms with these options that have a free seat, the fullest first.
    pub(crate) fn fullest(&self, options: &Value) -> impl Iterator<Item = &RoomId> {
        let options: Rc<str> = options.to_string().into();
        let places = self.fullest.range((options.clone(), Reverse(usize::MAX), 0)..=(options, Reverse(0), u64::MAX));
        places.map(|(_, _, number)| &self.public[number])
    }

    /// The newest rooms come first.
    pub(crate) fn page(&self, filter: &Filter) -> Page<'_> {
        let before = ..filter.after.unwrap_or(u64::MAX);
        let mut numbered: Box<dyn Iterator<Item = (&u64, &RoomId)>> = match filter.open {
            true => Box::new(self.joinable.range(before).rev().map(|number| (number, &self.public[number]))),
            false => Box::new(self.public.range(before).rev()),
        };
        let (options, info) = (Wanted::all(&filter.options), Wanted::all(&filter.info));
        let (mut rooms, mut last) = (Vec::new(), None);
        for (&number, room) in numbered.by_ref().take(MAX_LOOKED_AT) {
            last = Some(number);
            let entry @ Entry { code, listing, .. } = &self.entries[room];
            let fits =
                options.iter().all(|one| one.is_in(&entry.options)) && info.iter().all(|one| one.is_in(&listing.info));
            if entry.exists() && fits {
                let &Listing { players, max_players, open, ref info, .. } = listing;
                rooms.push(Shown { room, code, players, max_players, open, options: &entry.options, info });
            }
            if rooms.len() >= filter.limit {
                break;
            }
        }
        Page { rooms, next: numbered.next().and(last).map(|number| number.to_string()) }
    }
}

/// A field, and its value as the query has it and as JSON. So `level=3` finds both `3` and `"3"`.
struct Wanted<'a>(&'a str, &'a str, Option<Value>);

impl<'a> Wanted<'a> {
    fn all(fields: &'a [(String, String)]) -> Vec<Self> {
        fields.iter().map(|(key, text)| Self(key, text, text.parse().ok())).collect()
    }

    fn is_in(&self, object: &Value) -> bool {
        object.get(self.0).is_some_and(|value| value == self.1 || Some(value) == self.2.as_ref())
    }
}
