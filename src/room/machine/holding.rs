//! How a room is made for certain players, keeps seats for them, and tells its directory or its queue of its free seats.

use uuid::Uuid;

use super::Room;
use super::transaction::Rejection;
use crate::room::entrance::{Entrance, HOLD_MS};
use crate::room::once::{
    Action, Backfill, Finder, HeldSeat, Listing, Maker, Message, Notice, Origin, Owner, Refused, Request,
};
use crate::room::rules::Hook;

/// How often a room tells its queue that it wants players.
const BACKFILL_INTERVAL_MS: u64 = 1_000;
/// With this many players invited, a room takes no more backfill.
const MAX_INVITED: usize = 4_096;

impl Room {
    pub(super) fn max_players(&self) -> usize {
        self.meta.entrance.max_players.unwrap_or(self.kind.settings.max_players)
    }

    pub(super) fn free_seats(&self) -> usize {
        self.max_players().saturating_sub(self.meta.seats.len() + self.meta.entrance.held.len())
    }

    /// Brings the room into being, unless its creation hook refuses. The hook sees the seats.
    pub(super) fn create(&mut self, origin: Origin, seats: &[HeldSeat]) -> Result<(), Rejection> {
        let options = origin.options.clone();
        let (invites, holds) = match origin.maker {
            Maker::Player => (false, false),
            Maker::Directory { .. } => (false, true),
            Maker::Queue(_) => (true, true),
            Maker::Lobby => (true, false),
            Maker::Backend { invites } => (invites, false),
        };
        let max_players = if let Maker::Queue(made) = &origin.maker { Some(made.seats) } else { None };
        self.meta.entrance =
            Entrance { origin: Some(origin.into()), is_unused: true, max_players, ..Entrance::default() };
        self.meta.invited = invites.then(Vec::new);
        seats.iter().for_each(|seat| self.promise(seat, holds));
        if self.kind.declared.has_creation_hook
            && let Err(rejection) = self.transact(Hook::Create(&options))
        {
            (self.meta.entrance, self.meta.invited, self.meta.profiles) = Default::default();
            return Err(rejection);
        }
        self.meta.exists = true;
        self.gate.hold();
        Ok(())
    }

    fn promise(&mut self, HeldSeat { player, data, profile }: &HeldSeat, holds: bool) {
        self.meta.invited.iter_mut().for_each(|invited| invited.push(player.clone()));
        if holds {
            self.meta.entrance.held.set(player.clone(), self.now_ms + HOLD_MS);
        }
        if !data.is_null() {
            self.meta.entrance.seat_data.insert(player.clone(), data.clone());
        }
        profile.iter().for_each(|profile| self.meta.keep_profile(player, profile));
    }

    /// Does [`Action::Hold`].
    pub(super) fn hold(&mut self, seats: &[HeldSeat], origin: Option<&Origin>, finder: Finder) -> Result<(), Refused> {
        // Earlier hooks must not be run again with other seats held.
        self.game.flush();
        match (origin, &self.meta.entrance.origin) {
            (None, _) if !self.meta.exists => return Err(Refused::Missing),
            (Some(origin), _) if !self.meta.exists => {
                return self
                    .create(origin.clone(), seats)
                    .map_err(|rejection| Refused::ByGame(rejection.reason.into()));
            }
            (Some(asked), own) if own.as_ref().is_none_or(|own| own.id != asked.id) => return Err(Refused::Exists),
            _ => {}
        }
        let is_seated = |seat: &HeldSeat| self.meta.seats.contains_key(&seat.player);
        // Asking again does not hold a seat for longer.
        let new: Vec<_> =
            seats.iter().filter(|seat| !is_seated(seat) && !self.meta.entrance.holds(&seat.player)).collect();
        if finder != Finder::Choice && seats.iter().any(is_seated) {
            return Err(Refused::Seated);
        }
        // A room that asks for backfill wants those players, even if it is closed to others.
        if self.meta.deleted_ms.is_some()
            || (!new.is_empty() && self.meta.entrance.closed && finder != Finder::Backfill)
        {
            return Err(Refused::Closed);
        }
        if new.len() > self.free_seats() || (finder == Finder::Backfill && !self.take_backfill(seats)) {
            return Err(Refused::Full);
        }
        new.into_iter().for_each(|seat| self.promise(seat, true));
        Ok(())
    }

    /// Stops asking for players for these seats' teams. Returns false, and changes nothing, unless it has asked for them all.
    fn take_backfill(&mut self, seats: &[HeldSeat]) -> bool {
        let mut rest = self.meta.entrance.backfill.clone();
        for seat in seats {
            let team = seat.data["team"].as_u64().unwrap_or(0);
            let Some(place) = rest.iter().position(|&wanted| wanted as u64 == team) else { return false };
            rest.remove(place);
        }
        self.meta.entrance.backfill = rest;
        true
    }

    /// Gives up the held seat whose time has run out, if there is one. Returns whether there was.
    pub(super) fn give_up_held_seat(&mut self) -> bool {
        if self.meta.entrance.held.next_ms().is_none_or(|due_ms| due_ms > self.now_ms) {
            return false;
        }
        self.game.flush();
        let Some(player) = self.meta.entrance.held.pop_due(self.now_ms) else { return false };
        // Nobody may have been told of a room that nobody has come to.
        if !self.meta.entrance.is_unused {
            _ = self.transact(Hook::NoShow(&player));
        }
        self.meta.entrance.seat_data.remove(&player);
        self.meta.invited.iter_mut().for_each(|invited| invited.retain(|invited| *invited != player));
        self.save_seats();
        true
    }

    /// Tells the directory, if the room is not as that was last told. The message leaves with the next save.
    pub(super) fn update_listing(&mut self, deleted: bool) {
        let Some(Maker::Directory { .. }) = self.meta.entrance.maker() else { return };
        let (entrance, max_players) = (&self.meta.entrance, self.max_players());
        let version = entrance.listing.as_ref().map_or(0, |last| last.version);
        let (players, open) =
            (self.meta.seats.len() + entrance.held.len(), !entrance.closed && self.meta.deleted_ms.is_none());
        let mut listing = Listing { version, players, max_players, open, info: entrance.info.clone(), deleted };
        if entrance.listing.as_deref() == Some(&listing) {
            return;
        }
        listing.version += 1;
        self.meta.entrance.listing = Some(listing.clone().into());
        self.meta.requests.retain(|request| !matches!(request.action, Action::List(_)));
        // The room's dice are for hooks, and the directory goes by the version.
        let id = Uuid::from_u64_pair(0, listing.version);
        let request = Request { id, to: Owner::Directory(self.address.game.into()), action: Action::List(listing) };
        self.gate.post_after_next_save(request.message((&self.address).into()));
        self.meta.requests.add(request, self.now_ms);
    }

    pub(super) fn backfill_due_ms(&self) -> Option<u64> {
        let is_playing = !self.conns.seated.is_empty() && self.meta.deleted_ms.is_none();
        (!self.meta.entrance.backfill.is_empty() && is_playing).then_some(self.meta.entrance.backfill_due_ms)
    }

    pub(super) fn ask_for_backfill(&mut self) {
        if self.backfill_due_ms().is_none_or(|due_ms| due_ms > self.now_ms) {
            return;
        }
        self.meta.entrance.backfill_due_ms = self.now_ms + BACKFILL_INTERVAL_MS;
        let (entrance, invited) = (&self.meta.entrance, self.meta.invited.clone().unwrap_or_default());
        let Some(Origin { options, maker: Maker::Queue(made), .. }) = entrance.origin.as_deref().cloned() else {
            return;
        };
        let teams: Vec<_> = entrance.backfill.iter().copied().take(self.free_seats()).collect();
        if !teams.is_empty() && invited.len() < MAX_INVITED {
            let notice =
                Notice::Backfill(Backfill { room: self.address.id.clone(), made, options, teams, invited }.into());
            self.gate.out().post(Message::notice((&self.address).into(), Owner::Queues, notice));
        }
    }
}
