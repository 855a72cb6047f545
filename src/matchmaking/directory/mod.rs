//! A game's directory: the rooms that players have made through it, and may find in it.
//!
//! Rooms tell it how full they are. It only guesses from that where a player fits: the room itself holds the seat, or
//! refuses. A player hears of a room once the held seat is saved there, and the room's code here.

mod rooms;
mod searches;
mod watchers;

use std::collections::VecDeque;

use serde_json::json;
use uuid::Uuid;

use self::rooms::{MAX_LOOKED_AT, Rooms};
use self::searches::Searches;
use self::watchers::Watchers;
use crate::ConnId;
use crate::room::names::RoomId;
use crate::room::once::{Action, Answer, Filter, Listing, Message, Owner, Question, Step};
use crate::room::{Close, Data, DataError};
use crate::service::{Event, Report, Service, Turn, Visit};

/// How many may wait for their first page of the list.
const MAX_READERS: usize = 4_096;
/// Writing a room into a page costs about as much as looking at so many.
const COST_OF_SHOWING: usize = 8;

pub(crate) struct Directory {
    game: String,
    rooms: Rooms,
    /// The highest number that a room has had.
    last_number: u64,
    searches: Searches,
    /// Pages are made a few in each turn, so that a burst of requests holds up no tick.
    readers: VecDeque<(Reader, Filter)>,
    watchers: Watchers,
}

#[derive(PartialEq)]
enum Reader {
    /// Who has asked, and the id of the question.
    Once(Owner, Uuid),
    /// The connection, and its player.
    Live(ConnId, String),
}

impl Directory {
    pub(crate) fn new(game: &str) -> Self {
        let (rooms, searches, readers, watchers) = Default::default();
        Self { game: game.into(), rooms, last_number: 0, searches, readers, watchers }
    }

    fn on_message(&mut self, message: &Message, turn: &mut Turn) {
        match (&message.step, &message.from) {
            (Step::Question(question), _) => match &**question {
                Question::Find { who, by } => self.search(message, who, by, turn),
                Question::List(filter) => {
                    self.add_reader(Reader::Once(message.from.clone(), message.id), filter.clone(), turn)
                }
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

    fn add_reader(&mut self, reader: Reader, filter: Filter, turn: &mut Turn) {
        match reader {
            Reader::Live(conn, _) if self.readers.len() >= MAX_READERS => turn.close(conn, Close::OVERLOADED),
            Reader::Once(asker, id) if self.readers.len() >= MAX_READERS => {
                turn.answer_to(asker, id, Answer::unavailable())
            }
            // The question has come again.
            _ if self.readers.iter().any(|(other, _)| *other == reader) => {}
            _ => self.readers.push_back((reader, filter)),
        }
    }

    fn serve_readers(&mut self, turn: &mut Turn) {
        let mut cost = 0;
        while let Some((reader, filter)) = self.readers.pop_front_if(|_| cost < MAX_LOOKED_AT) {
            cost += filter.limit * COST_OF_SHOWING;
            match reader {
                Reader::Once(asker, id) => {
                    let page = self.rooms.page(&filter);
                    cost += page.looked_at;
                    turn.answer_to(asker, id, Answer::new(200, &page));
                }
                Reader::Live(conn, player) => {
                    cost += MAX_LOOKED_AT;
                    self.watchers.add(conn, player, filter, &self.rooms, turn);
                }
            }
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
            (entry.listing, entry.is_silent) = (listing.clone(), false);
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
                if let Visit::List { player, filter, .. } = *visit {
                    self.add_reader(Reader::Live(conn, player), filter, turn);
                }
            }
            Event::Disconnect(conn) => {
                self.readers.retain(|(reader, _)| !matches!(reader, Reader::Live(other, _) if *other == conn));
                self.watchers.remove(conn);
            }
            Event::Timeout => {
                self.follow_up_searches(turn);
                self.serve_readers(turn);
                self.watchers.step(&self.rooms, turn);
            }
        }
    }

    fn deadline_ms(&self) -> Option<u64> {
        [self.searches.due_ms(), self.watchers.due_ms(), self.readers.front().map(|_| 0)].into_iter().flatten().min()
    }

    fn report(&self, report: &mut Report) {
        report.findable_rooms.insert(self.game.clone(), self.rooms.len());
    }
}
