//! From a lobby to an authoritative room: the reservation, and the players' tokens.

use std::sync::Arc;

use serde_json::Value;
use uuid::Uuid;

use super::Lobbies;
use crate::host::Setup;
use crate::host::core::Core;
use crate::relay::{Identity, Match, MintToken, ReadToken};
use crate::room::json::{self, MAX_SMALL_BYTES};
use crate::room::names::{Address, is_display_name, is_player_id};
use crate::room::once::{Action, Finder, HeldSeat, Maker, Message, Origin, Owner, Pending, Refused, Step};
use crate::token::Claims;

/// How long a lobby waits for its room, before it tells its players to try again.
const RESERVATION_TIMEOUT_MS: u64 = 10_000;
/// Clients reconnect with the same token, so it must outlast the match.
const TOKEN_LIFETIME_S: u64 = 24 * 3_600;

/// A lobby's request for a room. It is not saved: after a crash, nobody has been told of the room.
pub(crate) struct Reservation {
    id: Uuid,
    lobby: Uuid,
    slot: u16,
    room: Address,
    players: Vec<String>,
    options: Value,
    until_ms: u64,
}

impl Pending for Reservation {
    fn id(&self) -> Uuid {
        self.id
    }

    fn action(&self) -> Action {
        // A node of release 0.1 understands only this action.
        if self.options == json::no_options() {
            return Action::Reserve(self.players.clone());
        }
        let seat = |player: &String| HeldSeat { player: player.clone(), data: Value::Null, profile: None };
        let origin = Origin { id: self.id, options: self.options.clone(), maker: Maker::Lobby };
        Action::Hold {
            seats: self.players.iter().map(seat).collect(),
            origin: Some(origin.into()),
            finder: Finder::Choice,
        }
    }
}

impl Reservation {
    fn request(&self) -> Message {
        Message::request(Owner::Lobbies(self.slot), (&self.room).into(), self)
    }
}

pub(crate) fn minter(setup: Arc<Setup>) -> MintToken {
    Box::new(move |room, Identity { player, name, claims }, wall_ms| {
        setup.tokens.sign(&Claims {
            player,
            expires_s: wall_ms / 1_000 + TOKEN_LIFETIME_S,
            name: name.filter(|name| is_display_name(name)),
            custom: claims,
            scope: Some(format!("{}/{}", room.game, room.id)),
            ..Claims::default()
        })
    })
}

/// Bans need no check here: the match's room turns a banned id away, as every room does.
pub(crate) fn reader(setup: Arc<Setup>) -> ReadToken {
    Box::new(move |token, wall_ms| {
        let Claims { player, name, scope, custom, .. } = setup.tokens.verify(token, wall_ms / 1_000)?;
        let is_well_formed = is_player_id(&player)
            && name.as_deref().is_none_or(is_display_name)
            && custom.as_ref().is_none_or(|claims| json::check("claims", claims, MAX_SMALL_BYTES).is_ok());
        (is_well_formed && scope.is_none()).then_some(Identity { player, name, claims: custom })
    })
}

impl Lobbies {
    pub(super) fn reserve(
        &mut self,
        core: &mut Core,
        lobby: Uuid,
        slot: u16,
        room: Match,
        players: Vec<String>,
        options: Value,
    ) {
        let Some(room) = core.setup.address(&room.game, &room.id) else {
            return self.hub.handle_reserved(lobby, false, core.now_ms);
        };
        let (id, until_ms) = (core.random.uuid(), core.now_ms + RESERVATION_TIMEOUT_MS);
        let reservation = Reservation { id, lobby, slot, room, players, options, until_ms };
        core.post(reservation.request());
        self.reservations.add(reservation, core.now_ms);
    }

    pub(crate) fn on_message(&mut self, core: &mut Core, message: &Message) {
        if !message.is_for_sender() {
            return;
        }
        let (done, answer) = self.reservations.handle(message);
        answer.into_iter().for_each(|answer| core.post(answer));
        if let Some(Reservation { lobby, .. }) = done {
            self.with_hub(core, |hub, now_ms| match &message.step {
                Step::Refused(Refused::ByGame(reason)) => hub.handle_refused(lobby, reason, now_ms),
                step => hub.handle_reserved(lobby, matches!(step, Step::Receipt), now_ms),
            });
        }
    }

    /// Gives up on the reservations whose time is over, and repeats the others if it is time for that.
    pub(super) fn repeat_reservations(&mut self, core: &mut Core) {
        for Reservation { lobby, room, .. } in self.reservations.extract(|one| one.until_ms <= core.now_ms) {
            tracing::warn!(%room, "a lobby's match was not created in time");
            self.hub.handle_reserved(lobby, false, core.now_ms);
        }
        self.reservations.take_repeats(core.now_ms).into_iter().flatten().for_each(|one| core.post(one.request()));
    }

    /// Their lobbies have gone with their slots.
    pub(super) fn forget_unserved_reservations(&mut self, core: &Core) {
        self.reservations.extract(|one| !core.slots.contains(one.slot));
    }
}
