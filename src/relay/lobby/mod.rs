//! One relay room. Its methods are grouped by subject in the files of this folder.

mod admission;
mod departure;
mod history;
mod inspect;
mod matches;
mod moderation;
mod plan;
mod readiness;
mod record;
mod saving;
mod snapshot;
mod spectators;
mod traffic;

use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use self::history::History;
use self::matches::Starting;
pub(crate) use self::moderation::Sanction;
use self::plan::PlanKind;
pub(crate) use self::record::Unreadable;
use self::saving::Saves;
use super::action::{Identity, Match};
use super::context::Context;
use super::frame::Frame;
use super::secrets::Hashed;
use super::session::{Capabilities, Meter};
use super::timers::NEVER;
use super::wire::{ConnectionInfo, Event, LobbyState, PlayerInfo, SpectatorInfo, Transport, Version};
use crate::ConnId;
use crate::limits::Permit;

/// What is saved of a lobby, apart from its seats. The names of the fields are part of the stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LobbyMeta {
    pub id: Uuid,
    pub game: String,
    pub code: String,
    pub app: Option<String>,
    max_players: u8,
    supports_authority: bool,
    password: Option<Hashed>,
    state: LobbyState,
    /// The topology and transport, chosen when the game starts.
    #[serde(rename = "shape")]
    plan_kind: Option<PlanKind>,
    r#match: Option<Match>,
    bans: Vec<Uuid>,
    /// How many players have joined, which is the `rank` of the latest.
    joins: u64,
}

/// What is saved of a player, and outlives their connection.
#[derive(Clone, Serialize, Deserialize)]
struct Seat {
    id: Uuid,
    name: String,
    joined_ms: u64,
    /// The order of joining, which a reconnect keeps.
    rank: u64,
    epoch: u32,
    /// Any of these reconnects. After a `Reconnect`, the token that it used comes first, until the answer has arrived.
    tokens: Vec<Hashed>,
    /// Whether the player is ready. Once the game has started, whether they were one of its starters.
    ready: bool,
    /// Whether the player holds authority. For one who is away, whether they held it when their connection ended.
    authority: bool,
    /// From the join token that the player showed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<Box<Identity>>,
}

struct Player {
    conn: ConnId,
    capabilities: Capabilities,
    seat: Seat,
    seq: u64,
    connection_info: Option<ConnectionInfo>,
    transport_status: Option<(Transport, bool)>,
}

/// A player whose connection ended, or who was kicked and may not know it. Nothing is reserved for them.
struct Away {
    seat: Seat,
    left_ms: u64,
    kicked: bool,
    /// The number of the first event in the history that the player missed. Unset after a restart.
    missed_from: Option<u64>,
}

struct Spectator {
    conn: ConnId,
    capabilities: Capabilities,
    info: SpectatorInfo,
}

pub(crate) struct Lobby {
    pub meta: LobbyMeta,
    pub slot: u16,
    /// When a member last sent a message.
    pub active_ms: u64,
    pub armed_ms: u64,
    players: Vec<Player>,
    spectators: Vec<Spectator>,
    /// The players who may still try to reconnect, in the order in which they left.
    away: Vec<Away>,
    host: Option<Uuid>,
    starting: Option<Starting>,
    history: History,
    saves: Saves,
    spent_bytes: Meter,
    /// When the last member left.
    emptied_ms: u64,
    _permit: Permit,
}

impl Lobby {
    fn new(meta: LobbyMeta, slot: u16, permit: Permit, now_ms: u64) -> Self {
        Self {
            meta,
            slot,
            active_ms: now_ms,
            armed_ms: NEVER,
            players: Vec::new(),
            spectators: Vec::new(),
            away: Vec::new(),
            host: None,
            starting: None,
            history: History::default(),
            saves: Saves::default(),
            spent_bytes: Meter::default(),
            emptied_ms: now_ms,
            _permit: permit,
        }
    }

    fn is_empty(&self) -> bool {
        self.players.is_empty() && self.spectators.is_empty()
    }

    fn is_finalized(&self) -> bool {
        self.meta.state == LobbyState::Finalized
    }

    /// The index in `players` of a connection whose `Location` says that it is seated here.
    fn index_of(&self, conn: ConnId) -> usize {
        self.players.iter().position(|player| player.conn == conn).expect("the connection is seated here")
    }

    fn player(&self, id: Uuid) -> Option<&Player> {
        self.players.iter().find(|player| player.seat.id == id)
    }

    fn authority(&self) -> Option<Uuid> {
        self.players.iter().find(|player| player.seat.authority).map(|player| player.seat.id)
    }

    fn ready_players(&self) -> Vec<Uuid> {
        self.players.iter().filter(|player| player.seat.ready).map(|player| player.seat.id).collect()
    }

    fn player_infos(&self, version: Version) -> Vec<PlayerInfo> {
        let mut infos: Vec<_> = self.players.iter().map(Player::info).collect();
        infos.iter_mut().for_each(|info| info.trim_for(version));
        infos
    }

    /// Players, then spectators.
    fn members(&self) -> impl Iterator<Item = (ConnId, Capabilities, Uuid)> {
        let players = self.players.iter().map(|player| (player.conn, player.capabilities, player.seat.id));
        players
            .chain(self.spectators.iter().map(|spectator| (spectator.conn, spectator.capabilities, spectator.info.id)))
    }

    /// Tells every member but `except`, and keeps the event for those who are away.
    fn announce(&mut self, cx: &mut Context, event: Event, except: Option<ConnId>) {
        let mut shared = [None, None];
        for (conn, Capabilities { version, .. }, id) in self.members().filter(|&(conn, ..)| Some(conn) != except) {
            let build = || Frame::control(&event.clone().seen_by(version, id), cx.now_ms);
            let frame = match event {
                Event::AuthorityChanged { authority_player, .. } if authority_player == Some(id) => build(),
                _ => shared[version as usize].get_or_insert_with(build).clone(),
            };
            cx.push(conn, frame);
        }
        let capacity = if self.away.is_empty() { 0 } else { cx.config.limits.replay_events };
        self.history.push(event, capacity);
    }

    fn announce_authority(&mut self, cx: &mut Context) {
        self.announce(
            cx,
            Event::AuthorityChanged { authority_player: self.authority(), you_are_authority: false },
            None,
        );
    }
}

impl Seat {
    /// A v2 player gets none, and so cannot reconnect.
    fn has_token(&self) -> bool {
        !self.tokens.is_empty()
    }
}

impl Player {
    /// With the fields of both versions.
    fn info(&self) -> PlayerInfo {
        PlayerInfo {
            id: self.seat.id,
            name: self.seat.name.clone(),
            is_authority: self.seat.authority,
            is_ready: self.seat.ready,
            connected_at: Some(timestamp(self.seat.joined_ms)),
            connection_info: self.connection_info.clone(),
            epoch: Some(self.seat.epoch),
            seq: Some(self.seq),
        }
    }
}

fn timestamp(unix_ms: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(unix_ms)).to_string()
}
