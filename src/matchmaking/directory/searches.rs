//! A player's search of a directory, from their request to a held seat.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};
use uuid::Uuid;

use super::Directory;
use super::rooms::Entry;
use crate::matchmaking::{HOLD_TIMEOUT_MS, code};
use crate::room::HOLD_MS;
use crate::room::names::RoomId;
use crate::room::once::{
    Action, Answer, Asker, Finder, HeldSeat, Listing, Maker, Message, Origin, Owner, Pending, Refused,
};
use crate::room::once::{Request, Search, Sender, Step};
use crate::service::{Need, Turn};

/// A search is remembered for as long as its seat is held, and a player may have this many.
const MAX_SEARCHES_PER_PLAYER: usize = 16;
const MAX_SEARCHES: usize = 1 << 20;
const MAX_ROOMS: usize = 1 << 20;
/// How many rooms a quick join tries.
const MAX_TRIES: usize = 32;
const MAX_REMEMBERED_OPTIONS: usize = 1_024;
/// How many searches one event may forget.
const FORGET_STEP: usize = 512;

/// The player, and the id of their question.
type Key = (String, Uuid);

#[derive(Default)]
pub(super) struct Searches {
    states: BTreeMap<Key, State>,
    /// When each search is forgotten, the earliest first.
    ends: VecDeque<(u64, Key)>,
    holds: Sender<Hold>,
    /// Those whose seats are held in a room that has not sent its first listing.
    makers: BTreeMap<RoomId, Vec<Seeker>>,
    /// By options: the seats of the last room that was made with them. The next is taken to have as many.
    seats: BTreeMap<String, usize>,
}

enum State {
    Waiting,
    /// The answer, and for a quick join its room.
    Done(Answer, Option<RoomId>),
}

struct Seeker {
    key: Key,
    asker: Owner,
    who: Asker,
    by: Search,
    tried: Vec<RoomId>,
    has_timed_out: bool,
}

struct Hold {
    request: Request,
    room: RoomId,
    seeker: Seeker,
    until_ms: u64,
}

impl Pending for Hold {
    fn id(&self) -> Uuid {
        self.request.id
    }

    fn action(&self) -> Action {
        self.request.action()
    }
}

impl Searches {
    pub(crate) fn due_ms(&self) -> Option<u64> {
        self.holds.due_ms().into_iter().chain(self.ends.front().map(|&(end_ms, _)| end_ms)).min()
    }

    pub(crate) fn note_seats(&mut self, entry: &Entry, seats: usize) {
        if self.seats.len() >= MAX_REMEMBERED_OPTIONS {
            self.seats.clear();
        }
        if !entry.exists() {
            self.seats.insert(entry.options.to_string(), seats);
        }
    }

    fn of(&self, player: &str) -> impl Iterator<Item = &State> {
        self.states.range((player.into(), Uuid::nil())..=(player.into(), Uuid::max())).map(|(_, state)| state)
    }
}

impl Directory {
    pub(super) fn search(&mut self, question: &Message, who: &Asker, by: &Search, turn: &mut Turn) {
        let (key, searches) = ((who.player.clone(), question.id), &mut self.searches);
        match searches.states.get(&key) {
            Some(State::Waiting) => return,
            Some(State::Done(answer, _)) => return turn.answer(question, answer.clone()),
            None if searches.states.len() >= MAX_SEARCHES => return turn.answer(question, Answer::unavailable()),
            None if searches.of(&who.player).count() >= MAX_SEARCHES_PER_PLAYER => {
                let why = format!("a player may ask for {MAX_SEARCHES_PER_PLAYER} seats in {} s", HOLD_MS / 1_000);
                return turn.answer(question, Answer::error(429, "too_many_reservations", &why));
            }
            None => {}
        }
        searches.states.insert(key.clone(), State::Waiting);
        searches.ends.push_back((turn.now_ms + HOLD_MS, key.clone()));
        self.try_next(
            Seeker {
                key,
                asker: question.from.clone(),
                who: who.clone(),
                by: by.clone(),
                tried: Vec::new(),
                has_timed_out: false,
            },
            turn,
        );
    }

    /// Asks the next room that may suit to hold a seat.
    fn try_next(&mut self, seeker: Seeker, turn: &mut Turn) {
        let room = match self.choose(&seeker, turn) {
            Ok(room) => room,
            Err(answer) => return self.finish(seeker, answer, None, turn),
        };
        let mut origin = None;
        self.rooms.change(&room, |entry| {
            entry.asked += 1;
            // Whichever request comes first makes the room.
            let maker = || Maker::Directory { code: entry.code.clone() };
            origin = (!entry.exists())
                .then(|| Origin { id: Uuid::max(), options: entry.options.clone(), maker: maker() }.into());
        });
        let seats = vec![HeldSeat { player: seeker.who.player.clone(), data: Value::Null, profile: None }];
        let finder = if let Search::QuickJoin { .. } = seeker.by { Finder::QuickJoin } else { Finder::Choice };
        let request = Request {
            id: turn.dice.uuid(),
            to: Owner::room(&self.game, &room),
            action: Action::Hold { seats, origin, finder },
        };
        turn.post(request.message(turn.me.clone()));
        self.searches.holds.add(Hold { request, room, seeker, until_ms: turn.now_ms + HOLD_TIMEOUT_MS }, turn.now_ms);
    }

    fn choose(&mut self, Seeker { who, by, tried, .. }: &Seeker, turn: &mut Turn) -> Result<RoomId, Answer> {
        let (options, private) = match by {
            Search::Code(typed) => {
                return code::find(turn, typed, who.address, |code| self.rooms.with_code(code).cloned());
            }
            Search::Create { options, private } => (options, *private),
            Search::QuickJoin { .. } if tried.len() >= MAX_TRIES => return Err(Answer::unavailable()),
            Search::QuickJoin { options } => {
                // A player who asks again gets the seat that is held for them already, if it still is.
                let earlier = self.searches.of(&who.player).filter_map(|state| match state {
                    State::Done(_, Some(room)) if self.rooms.get(room)?.options == *options => Some(room),
                    _ => None,
                });
                if let Some(room) = earlier.chain(self.rooms.fullest(options)).find(|room| !tried.contains(room)) {
                    return Ok(room.clone());
                }
                (options, false)
            }
        };
        if self.rooms.len() >= MAX_ROOMS {
            return Err(Answer::error(503, "too_many_rooms", &format!("a game may have {MAX_ROOMS} rooms with codes")));
        }
        (turn.admit)(Need::NewRecord, who.address)?;
        let usual_seats = || Some(turn.games.iter().find(|kind| kind.name == self.game)?.settings.max_players);
        let max_players = self.searches.seats.get(&options.to_string()).copied().or_else(usual_seats).unwrap_or(1);
        let listing = Listing { max_players, open: true, ..Listing::default() };
        let (room, code) =
            (RoomId::from(turn.dice.uuid()), code::new(turn, |code| self.rooms.with_code(code).is_some()));
        self.last_number += 1;
        self.rooms.insert(
            room.clone(),
            Entry {
                number: self.last_number,
                code,
                private,
                options: options.clone(),
                listing,
                asked: 0,
                is_silent: false,
            },
        );
        Ok(room)
    }

    /// Takes a room's answer to a hold.
    pub(super) fn follow_hold(&mut self, message: &Message, turn: &mut Turn) {
        let (ended, answer) = self.searches.holds.handle(message);
        answer.into_iter().for_each(|answer| turn.post(answer));
        let Some(Hold { room, mut seeker, .. }) = ended else { return };
        let Step::Refused(refused) = &message.step else {
            self.searches.makers.entry(room.clone()).or_default().push(seeker);
            return self.answer_makers(&room, turn);
        };
        self.stop_asking(&room);
        if let Refused::Missing | Refused::ByGame(_) = refused {
            self.unlist(&room, turn);
        }
        let answer = match (refused, &seeker.by) {
            (Refused::ByGame(reason), _) => Answer::refused(reason),
            (_, Search::QuickJoin { .. }) => {
                seeker.tried.push(room);
                return self.try_next(seeker, turn);
            }
            (Refused::Full, _) => Answer::error(409, "room_full", "the room has no free seat"),
            (Refused::Closed, _) => Answer::error(409, "room_closed", "the room takes no newcomers"),
            _ => Answer::error(404, "no_such_code", "the room has ended"),
        };
        self.finish(seeker, answer, None, turn);
    }

    /// Answers those whose seats are held in this room, unless its code is not being saved yet.
    pub(super) fn answer_makers(&mut self, room: &RoomId, turn: &mut Turn) {
        let Some(code) = self.rooms.get(room).filter(|entry| entry.exists()).map(|entry| entry.code.clone()) else {
            return;
        };
        for seeker in self.searches.makers.remove(room).unwrap_or_default() {
            self.stop_asking(room);
            let status = if let Search::Create { .. } = seeker.by { 201 } else { 200 };
            let found = matches!(seeker.by, Search::QuickJoin { .. }).then(|| room.clone());
            self.finish(seeker, Answer::new(status, &json!({ "room": room, "code": code })), found, turn);
        }
    }

    /// A room that does not exist is forgotten once nobody is asking for it.
    fn stop_asking(&mut self, room: &RoomId) {
        self.rooms.change(room, |entry| entry.asked -= 1);
        if self.rooms.get(room).is_some_and(|entry| !entry.exists() && entry.asked == 0) {
            self.rooms.remove(room);
        }
    }

    fn finish(&mut self, Seeker { key, asker, .. }: Seeker, answer: Answer, room: Option<RoomId>, turn: &mut Turn) {
        turn.answer_to(asker, key.1, answer.clone());
        self.searches.states.entry(key).and_modify(|state| *state = State::Done(answer, room));
    }

    /// Forgets old searches, gives up on rooms that do not answer, and repeats the other holds.
    pub(super) fn follow_up_searches(&mut self, turn: &mut Turn) {
        for _ in 0..FORGET_STEP {
            let Some((_, key)) = self.searches.ends.pop_front_if(|&mut (end_ms, _)| end_ms <= turn.now_ms) else {
                break;
            };
            if let Some(State::Waiting) = self.searches.states.remove(&key) {
                self.drop_maker(&key);
            }
        }
        if self.searches.holds.due_ms().is_some_and(|due_ms| due_ms <= turn.now_ms) {
            for Hold { room, mut seeker, .. } in self.searches.holds.extract(|hold| hold.until_ms <= turn.now_ms) {
                self.rooms.change(&room, |entry| entry.is_silent = true);
                self.stop_asking(&room);
                // There is time for one more try before whoever has asked gives up.
                if matches!(seeker.by, Search::QuickJoin { .. }) && !std::mem::replace(&mut seeker.has_timed_out, true)
                {
                    seeker.tried.push(room);
                    self.try_next(seeker, turn);
                } else {
                    self.finish(seeker, Answer::unavailable(), None, turn);
                }
            }
            let repeats = self.searches.holds.take_repeats(turn.now_ms).into_iter().flatten();
            repeats.for_each(|hold| turn.post(hold.request.message(turn.me.clone())));
        }
    }

    /// The search has ended while its room's first listing had still not come.
    fn drop_maker(&mut self, key: &Key) {
        let has_it = |_: &RoomId, seekers: &mut Vec<Seeker>| seekers.iter().any(|seeker| seeker.key == *key);
        if let Some((room, seekers)) = self.searches.makers.extract_if(.., has_it).next() {
            seekers.iter().for_each(|_| self.stop_asking(&room));
        }
    }
}
