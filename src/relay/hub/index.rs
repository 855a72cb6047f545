//! This core's lobbies, by id and by code, and how a connection gets into one.

use ahash::AHashMap;
use uuid::Uuid;

use super::Hub;
use crate::ConnId;
use crate::relay::address;
use crate::relay::context::{Context, New, ReplyTo};
use crate::relay::enter::{self, EnterKind, EnterRequest};
use crate::relay::lobby::Lobby;
use crate::relay::wire::{ErrorCode, JoinRoom, Moderation, RelayError};

/// A game name and a room code.
type Name = (String, String);

#[derive(Default)]
pub(crate) struct LobbyIndex {
    by_id: AHashMap<Uuid, Box<Lobby>>,
    by_name: AHashMap<Name, Uuid>,
}

impl LobbyIndex {
    pub(crate) fn get(&self, id: Uuid) -> Option<&Lobby> {
        self.by_id.get(&id).map(|lobby| &**lobby)
    }

    pub(crate) fn get_mut(&mut self, id: Uuid) -> Option<&mut Lobby> {
        self.by_id.get_mut(&id).map(|lobby| &mut **lobby)
    }

    pub(crate) fn all(&self) -> impl ExactSizeIterator<Item = &Lobby> {
        self.by_id.values().map(|lobby| &**lobby)
    }

    fn find(&self, game: &str, code: &str) -> Option<Uuid> {
        self.by_name.get(&(game.to_owned(), code.to_owned())).copied()
    }

    pub(crate) fn insert(&mut self, lobby: Lobby) {
        // A crash just as a code passed to another lobby can leave two records with that code. The later one keeps it.
        let holder = self.by_name.entry(name_of(&lobby)).or_insert(lobby.meta.id);
        if self.by_id.get(holder).is_some_and(|other| other.active_ms < lobby.active_ms) {
            *holder = lobby.meta.id;
        }
        self.by_id.insert(lobby.meta.id, Box::new(lobby));
    }

    pub(crate) fn remove(&mut self, id: Uuid) -> Option<Lobby> {
        let lobby = *self.by_id.remove(&id)?;
        let name = name_of(&lobby);
        if self.by_name.get(&name) == Some(&id) {
            self.by_name.remove(&name);
        }
        Some(lobby)
    }

    /// An unused code that leads to a slot for which `accepts` is true.
    fn free_code(&self, cx: &mut Context, game: &str, accepts: impl Fn(u16) -> bool) -> Result<String, RelayError> {
        let fits =
            |code: &str| accepts(address::slot_of_code(&cx.placement, game, code)) && self.find(game, code).is_none();
        let code = address::mint_code(cx.config.room_code_length, &mut cx.random, fits);
        code.ok_or_else(|| ErrorCode::RoomCreationFailed.because("no room code is free"))
    }
}

fn name_of(lobby: &Lobby) -> Name {
    (lobby.meta.game.clone(), lobby.meta.code.clone())
}

impl Hub {
    /// Checks a request to enter a room. If the room is on another core, the connection moves there with the request.
    pub(super) fn enter(&mut self, reply_to: ReplyTo, mut kind: EnterKind) {
        let slot = match kind.check(&mut self.cx, reply_to.conn) {
            Ok(slot) if matches!(&kind, EnterKind::Join(request) if request.room_code.is_none()) => {
                self.slots.local_slot(slot)
            }
            Ok(slot) => slot,
            Err(refusal) => return self.cx.refuse_entry(reply_to, kind.failure()(refusal)),
        };
        let entry = EnterRequest { operation: reply_to.operation, kind };
        if self.slots.contains(slot) {
            return self.enter_here(reply_to.conn, entry);
        }
        let peer = self.cx.peer(reply_to.conn);
        peer.moving_to = Some(Box::new((slot, entry)));
        if peer.writing {
            self.cx.flush(reply_to.conn);
        } else {
            self.hand_off(reply_to.conn);
        }
    }

    pub(super) fn enter_here(&mut self, conn: ConnId, EnterRequest { operation, kind }: EnterRequest) {
        let (reply_to, failure) = (ReplyTo { conn, operation }, kind.failure());
        if !matches!(kind, EnterKind::Return(_))
            && let Err(refusal) = self.cx.admit(New::Member, conn)
        {
            return self.cx.refuse_entry(reply_to, failure(refusal));
        }
        let outcome = match kind {
            EnterKind::Join(request) => self.join(reply_to, request),
            EnterKind::Watch(request) => {
                let found = self.lobbies.find(&request.game_name, &request.room_code);
                let outcome = found.and_then(|id| self.with_lobby(id, |lobby, cx| lobby.watch(cx, reply_to, request)));
                outcome.unwrap_or_else(|| Err(Lobby::no_such_room()))
            }
            EnterKind::Return(request) => {
                let outcome = self.with_lobby(request.room_id, |lobby, cx| lobby.reconnect(cx, reply_to, &request));
                outcome.unwrap_or_else(|| Err(Lobby::no_such_seat()))
            }
        };
        if let Err(refusal) = outcome {
            self.cx.refuse_entry(reply_to, failure(refusal));
        }
    }

    fn join(&mut self, reply_to: ReplyTo, mut request: JoinRoom) -> Result<(), RelayError> {
        let code = request.room_code.take();
        if let Some(id) = code.as_ref().and_then(|code| self.lobbies.find(&request.game_name, code)) {
            let outcome = self.with_lobby(id, |lobby, cx| lobby.join(cx, reply_to, request));
            return outcome.unwrap_or_else(|| Err(Lobby::no_such_room()));
        }
        if request.join_only == Some(true) {
            return Err(Lobby::no_such_room());
        }
        enter::not_draining(&self.cx)?;
        self.cx.admit(New::Room, reply_to.conn)?;
        let is_ours = |slot| self.slots.contains(slot);
        let code = code.map_or_else(|| self.lobbies.free_code(&mut self.cx, &request.game_name, is_ours), Ok)?;
        let lobby = Lobby::create(&mut self.cx, reply_to, request, code)?;
        self.changed_lobbies.push(lobby.meta.id);
        self.lobbies.insert(lobby);
        Ok(())
    }

    pub(super) fn regenerate_code(&mut self, conn: ConnId, id: Uuid) -> Result<Moderation, RelayError> {
        // Finding a code in the room's slot takes thousands of tries, so it has a budget.
        enter::charge_attempt(&mut self.cx, conn, false)?;
        let lobby = self.lobbies.by_id.get(&id).ok_or_else(Lobby::no_such_room)?;
        let room_code = self.lobbies.free_code(&mut self.cx, &lobby.meta.game, |slot| slot == lobby.slot)?;
        let mut lobby = self.lobbies.remove(id).ok_or_else(Lobby::no_such_room)?;
        lobby.meta.code = room_code.clone();
        self.lobbies.insert(lobby);
        Ok(Moderation::RoomCodeRegenerated { room_code })
    }
}
