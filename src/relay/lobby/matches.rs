//! Starting an authoritative room. It is reserved, then the lobby is saved as started, and only then are the players
//! told. The lobby goes on meanwhile, so the checks of `StartGame` run again after each step.

use indexmap::IndexSet;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::saving::Waiter;
use super::{Lobby, Seat};
use crate::ConnId;
use crate::relay::action::{Action, Identity, Match};
use crate::relay::context::Context;
use crate::relay::wire::{MatchTicket, RelayError};

pub(crate) struct Starting {
    /// Whose `StartGame` this is.
    pub conn: ConnId,
    pub room: Match,
    pub reserved: bool,
    /// Whom the room is reserved for: those who are present, and those who are expected back.
    pub players: Vec<Uuid>,
    /// Their ids in the room, each once. One account may have two seats, as when it has lost its way back to the first.
    invited: Vec<String>,
    options: Value,
}

impl Starting {
    fn includes(&self, seat: &Seat) -> bool {
        self.players.contains(&seat.id) && self.invited.contains(&seat.match_id())
    }
}

impl Lobby {
    pub(super) fn reserve(&mut self, cx: &mut Context, conn: ConnId, game: String, options: Value) {
        let room = Match { game, id: cx.random.uuid().simple().to_string() };
        let absent = self.expected_back(cx).into_iter().map(|away| &away.seat);
        let seats = self.players.iter().map(|player| &player.seat).chain(absent);
        let (ids, invited): (Vec<_>, IndexSet<_>) = seats.map(|seat| (seat.id, seat.match_id())).unzip();
        let (lobby, slot, invited) = (self.meta.id, self.slot, Vec::from_iter(invited));
        let players = invited.clone();
        cx.actions.push_back(Action::Reserve { lobby, slot, room: room.clone(), players, options: options.clone() });
        cx.peer(conn).awaits_answer = true;
        self.starting = Some(Starting { conn, room, reserved: false, players: ids, invited, options });
    }

    /// Takes the next step of a start, once the reservation or the save after it has ended.
    pub(crate) fn continue_start(&mut self, cx: &mut Context, made: Result<(), RelayError>) {
        let Some(starting) = self.starting.take() else { return };
        let conn = starting.conn;
        if self.players.iter().all(|player| player.conn != conn) {
            return;
        }
        if starting.reserved {
            // The last save says that the game has started. The checks below may yet refuse, so save the outcome.
            self.saves.now();
        }
        match made.and_then(|()| self.check_start(conn)) {
            Err(refusal) => cx.refuse(conn, refusal),
            Ok(()) if self.players.iter().any(|player| !starting.includes(&player.seat)) => {
                return self.reserve(cx, conn, starting.room.game, starting.options);
            }
            Ok(()) if !starting.reserved => {
                self.starting = Some(Starting { reserved: true, ..starting });
                return self.saves.after_next(Waiter::Start(conn));
            }
            Ok(()) => {
                self.meta.r#match = Some(starting.room);
                self.finalize(cx, &starting.players);
            }
        }
        cx.peer(conn).awaits_answer = false;
        cx.answered.push(conn);
    }

    pub(super) fn match_ticket(&self, cx: &Context, player: Uuid) -> Option<MatchTicket> {
        let (room, seat) = (self.meta.r#match.as_ref()?, &self.player(player)?.seat);
        let (player_id, shown) = (seat.match_id(), seat.identity.as_deref());
        // A room limits a name's code points, and a decomposed name has up to three times as many.
        let name = shown.and_then(|shown| shown.name.clone()).unwrap_or_else(|| seat.name.nfc().collect());
        let claims = shown.and_then(|shown| shown.claims.clone());
        let token =
            (cx.mint_token)(room, Identity { player: player_id.clone(), name: Some(name), claims }, cx.wall_ms());
        Some(MatchTicket { path: format!("/rooms/{}/{}", room.game, room.id), token, player_id })
    }
}

impl Seat {
    fn match_id(&self) -> String {
        self.identity.as_ref().map_or_else(|| format!("lobby-{}", self.id), |identity| identity.player.clone())
    }
}
