//! What [`Cx`] offers a room that players find: its options, held seats, listing and backfill.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cx, Effect};
use crate::room::entrance::Change;
use crate::room::json::{self, MAX_SMALL_BYTES};
use crate::room::once::Maker;

const MAX_BACKFILL: usize = 256;

impl<'a> Cx<'a> {
    /// The options that the room was made with, if they are a `T`.
    pub fn options<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(self.options_json()?).ok()
    }

    pub(crate) fn options_json(&self) -> Option<&'a Value> {
        self.meta.entrance.origin.as_ref().map(|origin| &origin.options)
    }

    /// The short code by which friends can join, if the room was made by a quick join or by a player's request.
    pub fn code(&self) -> Option<&'a str> {
        if let Maker::Directory { code } = self.meta.entrance.maker()? { Some(code) } else { None }
    }

    /// The queue that made the room, if one did.
    pub fn queue(&self) -> Option<&'a str> {
        if let Maker::Queue(made) = self.meta.entrance.maker()? { Some(&made.queue) } else { None }
    }

    /// The players for whom a seat is held, and who have not come yet.
    pub fn held_seats(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.meta.entrance.held.iter().map(|(player, _)| player)
    }

    /// The data that came with this player's reserved seat, if that is a `T`.
    pub fn seat_data<T: DeserializeOwned>(&self, player_id: &str) -> Option<T> {
        T::deserialize(self.seat_data_json(player_id)?).ok()
    }

    pub(crate) fn seat_data_json(&self, player_id: &str) -> Option<&'a Value> {
        self.meta.entrance.seat_data.get(player_id)
    }

    /// The player's team, counted from 0, if a queue has given them one. It is the `team` of their seat's data.
    pub fn team(&self, player_id: &str) -> Option<usize> {
        self.seat_data_json(player_id)?["team"].as_u64()?.try_into().ok()
    }

    /// Gives this room its own number of seats. Nobody loses a seat that they have.
    pub fn set_max_players(&mut self, seats: usize) {
        self.change_entrance(Change::MaxPlayers(seats));
    }

    /// Opens or closes the room to newcomers. Those who have a seat, or for whom one is held, can still come.
    pub fn set_open(&mut self, open: bool) {
        self.change_entrance(Change::Closed(!open));
    }

    /// Replaces what the list of rooms shows as this one's `info`: 2 KiB of JSON at most. Anyone can read it.
    #[track_caller]
    pub fn set_info(&mut self, info: &(impl Serialize + ?Sized)) {
        let info = serde_json::to_value(info).expect("a room's info must serialise to JSON");
        json::check("a room's info", &info, MAX_SMALL_BYTES).unwrap_or_else(|why| panic!("{why}"));
        self.change_entrance(Change::Info(info));
    }

    /// Asks the queue that made this room for another player, for this team, or 0 if the queue has no teams. It does
    /// nothing in other rooms.
    pub fn backfill(&mut self, team: usize) {
        assert!(self.meta.entrance.backfill.len() < MAX_BACKFILL, "a room may ask for {MAX_BACKFILL} players at once");
        if self.queue().is_some() {
            self.change_entrance(Change::Backfill(team));
        }
    }

    /// Stops asking for the players that [`Cx::backfill`] has not brought yet.
    pub fn cancel_backfill(&mut self) {
        self.change_entrance(Change::CancelBackfill);
    }

    /// A change is saved at once, so one that changes nothing is left out: a tick may then repeat it for free.
    fn change_entrance(&mut self, change: Change) {
        let follows_another = self.effects.list.iter().any(|effect| matches!(effect, Effect::Entrance(_)));
        if follows_another || self.meta.entrance.is_changed_by(&change) {
            self.effects.list.push(Effect::Entrance(change));
        }
    }
}
