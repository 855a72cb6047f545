//! A game's directory: the rooms that players have made through it, and may find in it.
//!
//! Rooms tell it how full they are. It only guesses from that where a player fits: the room itself holds the seat, or
//! refuses. A player hears of a room once the held seat is saved there, and the room's code here.

mod rooms;
mod searches;
mod watchers;

use serde_json::json;

use self::rooms::Rooms;
use self::searches::Searches;
use self::watchers::Watchers;
use crate::room::names::RoomId;
use crate::room::once::{Action, Answer, Listing, Message, Owner, Question, Step};
use crate::room::{Data, DataError};
use crate::service::{Event, Report, Service, Turn, Visit};

pub(crate) struct Directory {
    game: String,
    rooms: Rooms,
    /// The highest number that a room has had.
    last_number: u64,
    searches: Searches,
    watchers: Watchers,
}

impl Directory {
    pub(crate) fn new(game: &str) -> Self {
        let (rooms, searches, watchers) = Default::default();
        Self { game: game.into(), rooms, last_number: 0, searches, watchers }
    }

    fn on_message(&mut self, message: &Message, turn: &mut Turn) {
        match (&message.step, &message.from) {
            (Step::Question(question), _) => match &**question {
                Question::Find { who, by } => self.search(message, who, by, turn),
                Question::List(filter) => turn.answer(message, Answer::new(200, &self.rooms.page(filter))),
                Question::Unlist(room) => {
                    self.unlist(room, turn);
                    turn.answer(message, Answer::new(200, &json!({})));
                }
                _ => {}
            },
            (Step::Request { action: Action::List(listing), .. }, Owner::Room { id, .. }) => {
                self.update(id, listing, turn);
                turn.post(message.answer(Step::Receipt));
            }
            _ if message.is_for_sender() => self.follow_hold(message, turn),
            _ => {}
        }
    }

    /// Only the directory adds rooms, so a listing that comes late cannot bring one back.
    fn update(&mut self, room: &RoomId, listing: &Listing, turn: &mut Turn) {
        if self.rooms.get(room).is_none_or(|entry| entry.listing.version >= listing.version) {
            return;
        }
        if listing.deleted {
            return self.unlist(room, turn);
        }
        self.rooms.change(room, |entry| {
            self.searches.note_seats(entry, listing.max_players);
            entry.listing = listing.clone();
            turn.write(room, entry);
        });
        self.watchers.note_change();
        self.answer_makers(room, turn);
    }

    fn unlist(&mut self, room: &RoomId, turn: &mut Turn) {
        if self.rooms.remove(room).is_some_and(|entry| entry.exists()) {
            turn.delete(room);
            self.watchers.note_change();
        }
    }
}

impl Service for Directory {
    fn restore(&mut self, name: &str, record: &Data) -> Result<(), DataError> {
        let entry: rooms::Entry = record.read()?;
        self.last_number = self.last_number.max(entry.number);
        self.rooms.insert(name.parse()?, entry);
        Ok(())
    }

    fn handle(&mut self, event: Event, turn: &mut Turn) {
        match event {
            Event::Message(message) => self.on_message(&message, turn),
            Event::Connect(conn, visit) => {
                if let Visit::List { filter, .. } = *visit {
                    self.watchers.add(conn, filter, &self.rooms, turn);
                }
            }
            Event::Disconnect(conn) => self.watchers.remove(conn),
            Event::Timeout => {
                self.follow_up_searches(turn);
                self.watchers.step(&self.rooms, turn);
            }
        }
    }

    fn deadline_ms(&self) -> Option<u64> {
        self.searches.due_ms().into_iter().chain(self.watchers.due_ms()).min()
    }

    fn report(&self, report: &mut Report) {
        report.findable_rooms.insert(self.game.clone(), self.rooms.len());
    }
}
