//! Starting an authoritative room. It is reserved, then the lobby is saved as started, and only then are the players
//! told. The lobby goes on meanwhile, so the checks of `StartGame` run again after each step.

use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::Lobby;
use super::saving::Waiter;
use crate::ConnId;
use crate::relay::action::{Action, Match};
use crate::relay::context::Context;
use crate::relay::wire::{ErrorCode, MatchTicket};

pub(crate) struct Starting {
    /// Whose `StartGame` this is.
    pub conn: ConnId,
    pub room: Match,
    pub reserved: bool,
    /// Whom the room is reserved for: those who are present, and those who are expected back.
    pub players: Vec<Uuid>,
}

impl Lobby {
    pub(super) fn reserve(&mut self, cx: &mut Context, conn: ConnId, game: String) {
        let room = Match { game, id: cx.random.uuid().simple().to_string() };
        let absent = self.expected_back(cx).into_iter().map(|away| away.seat.id);
        let ids: Vec<_> = self.players.iter().map(|player| player.seat.id).chain(absent).collect();
        let players = ids.iter().copied().map(match_player_id).collect();
        cx.actions.push_back(Action::Reserve { lobby: self.meta.id, slot: self.slot, room: room.clone(), players });
        cx.peer(conn).awaits_answer = true;
        self.starting = Some(Starting { conn, room, reserved: false, players: ids });
    }

    /// Takes the next step of a start, once the reservation or the save after it has ended.
    pub(crate) fn continue_start(&mut self, cx: &mut Context, succeeded: bool) {
        let Some(starting) = self.starting.take() else { return };
        let conn = starting.conn;
        if self.players.iter().all(|player| player.conn != conn) {
            return;
        }
        if starting.reserved {
            // The last save says that the game has started. The checks below may yet refuse, so save the outcome.
            self.saves.now();
        }
        let made = ErrorCode::InternalError.unless(succeeded, "the match could not be created; try again");
        match made.and_then(|()| self.check_start(conn)) {
            Err(refusal) => cx.refuse(conn, refusal),
            Ok(()) if self.players.iter().any(|player| !starting.players.contains(&player.seat.id)) => {
                return self.reserve(cx, conn, starting.room.game);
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
        let (room, player_id) = (self.meta.r#match.as_ref()?, match_player_id(player));
        // A room limits a name's code points, and a decomposed name has up to three times as many.
        let name: String = self.player(player)?.seat.name.nfc().collect();
        let token = (cx.mint_token)(room, &player_id, &name, cx.wall_ms());
        Some(MatchTicket { path: format!("/rooms/{}/{}", room.game, room.id), token, player_id })
    }
}

fn match_player_id(player: Uuid) -> String {
    format!("lobby-{player}")
}
