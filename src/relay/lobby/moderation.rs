//! What the authority may do to its room. Each change applies at once, and is confirmed when it is durable.

use uuid::Uuid;

use super::Lobby;
use super::saving::Waiter;
use crate::ConnId;
use crate::relay::context::{Context, ReplyTo};
use crate::relay::names;
use crate::relay::peer::Location;
use crate::relay::secrets::Hashed;
use crate::relay::wire::{Close, ErrorCode, Moderation, RelayError};

/// Past this many, a room forgets its oldest ban.
const MAX_BANS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sanction {
    Kick,
    Ban,
}

impl Lobby {
    pub(crate) fn check_moderator(&self, conn: ConnId) -> Result<(), RelayError> {
        ErrorCode::NotRoomAuthority.unless(self.players[self.index_of(conn)].seat.authority, "only the authority may")
    }

    pub(crate) fn confirm(&mut self, cx: &mut Context, reply_to: ReplyTo, result: Moderation) {
        cx.peer(reply_to.conn).awaits_answer = true;
        self.saves.after_next(Waiter::Answer(reply_to, result));
    }

    fn check_other(&self, target: Uuid) -> Result<(), RelayError> {
        ErrorCode::InvalidInput.unless(self.authority() != Some(target), "that player is you")
    }

    pub(crate) fn expel(
        &mut self,
        cx: &mut Context,
        player_id: Uuid,
        sanction: Sanction,
    ) -> Result<Moderation, RelayError> {
        self.check_other(player_id)?;
        let found = self.remove_player(cx, player_id, Close::KickedByAuthority);
        ErrorCode::KickTargetNotFound.unless(found, "no such player")?;
        if sanction == Sanction::Kick {
            return Ok(Moderation::PlayerKicked { player_id });
        }
        self.unban(player_id);
        if self.meta.bans.len() >= MAX_BANS {
            self.meta.bans.remove(0);
        }
        self.meta.bans.push(player_id);
        Ok(Moderation::PlayerBanned { player_id })
    }

    /// Returns false if the player is neither here nor able to come back.
    pub(super) fn remove_player(&mut self, cx: &mut Context, player_id: Uuid, why: Close) -> bool {
        if let Some(index) = self.players.iter().position(|player| player.seat.id == player_id) {
            let conn = self.players[index].conn;
            cx.peer(conn).location = Location::Nowhere;
            cx.close(conn, why);
            self.mark_away(cx, index, true);
            return true;
        }
        let away =
            self.away.iter_mut().find(|away| away.seat.id == player_id && !away.kicked && away.window_left_ms(cx) > 0);
        away.map(|away| away.kicked = true).is_some()
    }

    pub(crate) fn unban(&mut self, player_id: Uuid) -> Moderation {
        self.meta.bans.retain(|&banned| banned != player_id);
        Moderation::PlayerUnbanned { player_id }
    }

    pub(crate) fn transfer_authority(&mut self, cx: &mut Context, player_id: Uuid) -> Result<Moderation, RelayError> {
        self.check_other(player_id)?;
        ErrorCode::TransferTargetNotFound.unless(self.player(player_id).is_some(), "no such player")?;
        self.players.iter_mut().for_each(|player| player.seat.authority = player.seat.id == player_id);
        self.announce_authority(cx);
        Ok(Moderation::AuthorityTransferred { player_id })
    }

    pub(crate) fn set_access(&mut self, cx: &mut Context, password: Option<&str>) -> Result<Moderation, RelayError> {
        names::check_password(password)?;
        self.meta.password = password.map(|password| Hashed::new(password, &mut cx.random));
        Ok(Moderation::RoomAccessUpdated { requires_password: password.is_some() })
    }
}
