//! A request for `/rooms/<game>/<room id>`.

use super::denial::{Denial, Reason};
use super::query::query;
use super::routes::DEMOS_ARE_OFF;
use super::{Front, Health, Route};
use crate::host::JoinRequest;
use crate::net::{Request, Upgrade};
use crate::room::names::{self, RoomId};
use crate::room::{Connect, Identity};
use crate::sync::Encoding;
use crate::token::{Claims, scope_opens};

const PROTOCOL_VERSION: u8 = 5;
/// An oversized message up to this much larger is skipped and answered. A larger one ends the connection.
const MAX_SKIPPED_BYTES: usize = 1 << 20;
/// A small buffer keeps the kernel from hoarding megabytes of old views for a slow reader.
const SEND_BUFFER_BYTES: usize = 128 << 10;

impl Front {
    /// `room` is the rest of the path.
    pub(super) fn join_room(
        &self,
        request: &Request,
        room: &str,
        health: Health,
        now_ms: u64,
    ) -> Result<Route, Denial> {
        if !self.exposure.includes_game(room.split('/').next().and_then(|game| self.setup.game(game)), request) {
            return Err(Reason::DemosOff.because(DEMOS_ARE_OFF));
        }
        let (game, id) =
            room.split_once('/').ok_or_else(|| Reason::BadAddress.because("a room is at /rooms/<game>/<room id>"))?;
        let kind = self.setup.game(game).ok_or_else(|| Reason::NoSuchGame.because("this server has no such game"))?;
        let id: RoomId = id.parse().map_err(|why| Reason::BadAddress.because(why))?;
        if !request.is_upgrade() && request.method != "POST" {
            return Err(Denial::not_an_upgrade());
        }
        let claims = self.verify_token(request, now_ms, |scope| scope_opens(Some(scope), game, &id))?;
        health.require_able()?;
        if !request.is_upgrade() {
            return Err(Denial::not_an_upgrade());
        }

        let max_message_bytes = kind.settings.max_message_bytes();
        let upgrade = Upgrade {
            deflate: true,
            max_message_bytes,
            max_skipped_bytes: max_message_bytes.saturating_add(MAX_SKIPPED_BYTES),
            send_buffer_bytes: Some(SEND_BUFFER_BYTES),
            headers: Vec::new(),
        };
        Ok(Route::Room(upgrade, JoinRequest::Player { game: game.into(), id, connect: connect(request, claims) }))
    }
}

fn connect(request: &Request, claims: Claims) -> Connect {
    let asked = query(request, "v").and_then(|version| version.parse::<u64>().ok());
    let version = asked.map_or(1, |version| version.clamp(1, PROTOCOL_VERSION.into()) as u8);
    Connect {
        player: claims.player,
        name: claims.name,
        version,
        encoding: Encoding::negotiate(version, query(request, "patches").as_deref()),
        client: query(request, "client").filter(|client| version >= 5 && names::is_word(client)),
        spectate: query(request, "spectate").is_some_and(|value| value == "1"),
        identity: Identity { claims: claims.custom, profile: None },
    }
}
