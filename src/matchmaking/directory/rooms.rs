//! The rooms that a directory has made, and the indexes by which they are found.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::room::names::RoomId;
use crate::room::once::{Filter, Listing};

/// A page looks at so many rooms at most, so that a rare filter holds up no tick.
pub(super) const MAX_LOOKED_AT: usize = 2_000;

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
    /// It has left a request unanswered since its last listing. Its save may be unreadable, so nobody is sent there.
    #[serde(skip)]
    pub is_silent: bool,
}

#[derive(Default)]
pub(super) struct Rooms {
    /// By number, as all the indexes name them.
    entries: BTreeMap<u64, (RoomId, Entry)>,
    by_id: BTreeMap<RoomId, u64>,
    by_code: BTreeMap<String, u64>,
    /// The public rooms, and those of them that a newcomer could join.
    public: BTreeSet<u64>,
    joinable: BTreeSet<u64>,
    /// The joinable rooms by their options, the fullest first, and then the oldest.
    fullest: BTreeSet<(Rc<str>, Reverse<usize>, u64)>,
}

#[derive(Serialize)]
pub(super) struct Page<'a> {
    rooms: Vec<Shown<'a>>,
    next: Option<String>,
    /// What the page has cost.
    #[serde(skip)]
    pub looked_at: usize,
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
        let is_joinable = !self.private && !self.is_silent && self.listing.open && taken < self.listing.max_players;
        is_joinable.then(|| (self.options.to_string().into(), Reverse(taken), self.number))
    }
}

impl Rooms {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(&self, id: &RoomId) -> Option<&Entry> {
        Some(&self.entries[self.by_id.get(id)?].1)
    }

    pub(crate) fn with_code(&self, code: &str) -> Option<&RoomId> {
        Some(&self.entries[self.by_code.get(code)?].0)
    }

    pub(crate) fn insert(&mut self, id: RoomId, entry: Entry) {
        self.by_id.insert(id.clone(), entry.number);
        self.by_code.insert(entry.code.clone(), entry.number);
        self.public.extend((!entry.private).then_some(entry.number));
        self.entries.insert(entry.number, (id.clone(), entry));
        self.change(&id, |_| {});
    }

    pub(crate) fn remove(&mut self, id: &RoomId) -> Option<Entry> {
        let (_, entry) = self.entries.remove(&self.by_id.remove(id)?)?;
        self.by_code.remove(&entry.code);
        self.public.remove(&entry.number);
        self.joinable.remove(&entry.number);
        entry.place_among_fullest().inspect(|place| _ = self.fullest.remove(place));
        Some(entry)
    }

    /// Changes a room's listing, or what it has been asked for.
    pub(crate) fn change(&mut self, id: &RoomId, change: impl FnOnce(&mut Entry)) {
        let Some((_, entry)) = self.by_id.get(id).and_then(|number| self.entries.get_mut(number)) else { return };
        entry.place_among_fullest().inspect(|place| _ = self.fullest.remove(place));
        self.joinable.remove(&entry.number);
        change(entry);
        if let Some(place) = entry.place_among_fullest() {
            self.fullest.insert(place);
            self.joinable.insert(entry.number);
        }
    }

    /// The public rooms with these options that have a free seat, the fullest first.
    pub(crate) fn fullest(&self, options: &Value) -> impl Iterator<Item = &RoomId> {
        let options: Rc<str> = options.to_string().into();
        let places = self.fullest.range((options.clone(), Reverse(usize::MAX), 0)..=(options, Reverse(0), u64::MAX));
        places.map(|(_, _, number)| &self.entries[number].0)
    }

    /// The newest rooms come first.
    pub(crate) fn page(&self, filter: &Filter) -> Page<'_> {
        let mut numbers =
            if filter.open { &self.joinable } else { &self.public }.range(..filter.after.unwrap_or(u64::MAX));
        let (options, info) = (Wanted::all(&filter.options), Wanted::all(&filter.info));
        let (mut rooms, mut last, mut looked_at) = (Vec::new(), None, 0);
        while rooms.len() < filter.limit
            && looked_at < MAX_LOOKED_AT
            && let Some(number) = numbers.next_back()
        {
            (last, looked_at) = (Some(number), looked_at + 1);
            let (room, entry @ Entry { code, listing, .. }) = &self.entries[number];
            let fits =
                options.iter().all(|one| one.is_in(&entry.options)) && info.iter().all(|one| one.is_in(&listing.info));
            if entry.exists() && fits {
                let &Listing { players, max_players, open, ref info, .. } = listing;
                rooms.push(Shown { room, code, players, max_players, open, options: &entry.options, info });
            }
        }
        Page { rooms, next: numbers.next().and(last).map(u64::to_string), looked_at }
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
