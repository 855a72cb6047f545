//! This core's lobbies, by id and by code, and how a connection gets into one.

use ahash::AHashMap;
use uuid::Uuid;

use super::Hub;
use crate::ConnId;
use crate::relay::address;
use crate::relay::context::{Asker, Context, New};
use crate::relay::entry::{self, Entry, Way};
use crate::relay::lobby::Lobby;
use crate::relay::wire::{ErrorCode, JoinRoom, Moderation, Refusal};

/// A game name and a room code.
type Name = (String, String);

#[derive(Default)]
pub struct Directory {
    by_id: AHashMap<Uuid, Box<Lobby>>,
    by_name: AHashMap<Name, Uuid>,
}

impl Directory {
    pub fn get(&self, id: Uuid) -> Option<&Lobby> {
        self.by_id.get(&id).map(|lobby| &**lobby)
    }

    pub fn get_mut(&mut self, id: Uuid) -> Option<&mut Lobby> {
        self.by_id.get_mut(&id).map(|lobby| &mut **lobby)
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = &Lobby> {
        self.by_id.values().map(|lobby| &**lobby)
    }

    fn find(&self, game: &str, code: &str) -> Option<Uuid> {
        self.by_name.get(&(game.to_owned(), code.to_owned())).copied()
    }

    pub fn insert(&mut self, lobby: Lobby) {
        // A crash while a code changed hands can leave two stored lobbies with it. The later save has it.
        let holder = self.by_name.entry(name_of(&lobby)).or_insert(lobby.facts.id);
        if self.by_id.get(holder).is_some_and(|other| other.active_ms < lobby.active_ms) {
            *holder = lobby.facts.id;
        }
        self.by_id.insert(lobby.facts.id, Box::new(lobby));
    }

    pub fn remove(&mut self, id: Uuid) -> Option<Lobby> {
        let lobby = *self.by_id.remove(&id)?;
        let name = name_of(&lobby);
        if self.by_name.get(&name) == Some(&id) {
            self.by_name.remove(&name);
        }
        Some(lobby)
    }

    /// An unused code that leads to a slot that `will_do`.
    fn free_code(&self, cx: &mut Context, game: &str, will_do: impl Fn(u16) -> bool) -> Result<String, Refusal> {
        let fits =
            |code: &str| will_do(address::slot_of_code(&cx.placement, game, code)) && self.find(game, code).is_none();
        let code = address::mint_code(cx.config.room_code_length, &mut cx.random, fits);
        code.ok_or_else(|| ErrorCode::RoomCreationFailed.because("no room code is free"))
    }
}

fn name_of(lobby: &Lobby) -> Name {
    (lobby.facts.game.clone(), lobby.facts.code.clone())
}

impl Hub {
    /// Takes the request, and with it the connection, to the core of the room.
    pub(super) fn enter(&mut self, asker: Asker, mut way: Way) {
        let slot = match way.vet(&mut self.cx, asker.conn) {
            Ok(slot) if matches!(&way, Way::Join(request) if request.room_code.is_none()) => self.slots.at_hand(slot),
            Ok(slot) => slot,
            Err(refusal) => return self.cx.turn_away(asker, way.failure()(refusal)),
        };
        let entry = Entry { operation: asker.operation, way };
        if self.slots.contains(slot) {
            return self.arrive(asker.conn, entry);
        }
        let peer = self.cx.peer(asker.conn);
        peer.leaving = Some(Box::new((slot, entry)));
        if peer.writing {
            self.cx.flush(asker.conn);
        } else {
            self.depart(asker.conn);
        }
    }

    pub(super) fn arrive(&mut self, conn: ConnId, Entry { operation, way }: Entry) {
        let (asker, failure) = (Asker { conn, operation }, way.failure());
        if !matches!(way, Way::Return(_))
            && let Err(refusal) = self.cx.admit(New::Member, conn)
        {
            return self.cx.turn_away(asker, failure(refusal));
        }
        let outcome = match way {
            Way::Join(request) => self.join(asker, request),
            Way::Watch(request) => {
                let found = self.lobbies.find(&request.game_name, &request.room_code);
                let outcome = found.and_then(|id| self.with_lobby(id, |lobby, cx| lobby.watch(cx, asker, request)));
                outcome.unwrap_or_else(|| Err(Lobby::no_such_room()))
            }
            Way::Return(request) => {
                let outcome = self.with_lobby(request.room_id, |lobby, cx| lobby.reconnect(cx, asker, &request));
                outcome.unwrap_or_else(|| Err(Lobby::no_such_seat()))
            }
        };
        if let Err(refusal) = outcome {
            self.cx.turn_away(asker, failure(refusal));
        }
    }

    fn join(&mut self, asker: Asker, mut request: JoinRoom) -> Result<(), Refusal> {
        let code = request.room_code.take();
        if let Some(id) = code.as_ref().and_then(|code| self.lobbies.find(&request.game_name, code)) {
            let outcome = self.with_lobby(id, |lobby, cx| lobby.join(cx, asker, request));
            return outcome.unwrap_or_else(|| Err(Lobby::no_such_room()));
        }
        if request.join_only == Some(true) {
            return Err(Lobby::no_such_room());
        }
        entry::not_draining(&self.cx)?;
        self.cx.admit(New::Lobby, asker.conn)?;
        let is_ours = |slot| self.slots.contains(slot);
        let code = code.map_or_else(|| self.lobbies.free_code(&mut self.cx, &request.game_name, is_ours), Ok)?;
        let lobby = Lobby::create(&mut self.cx, asker, request, code)?;
        self.touched.push(lobby.facts.id);
        self.lobbies.insert(lobby);
        Ok(())
    }

    pub(super) fn regenerate_code(&mut self, conn: ConnId, id: Uuid) -> Result<Moderation, Refusal> {
        // Finding a code in the room's slot takes thousands of tries, so it has a budget.
        entry::charge_attempt(&mut self.cx, conn, false)?;
        let lobby = self.lobbies.by_id.get(&id).ok_or_else(Lobby::no_such_room)?;
        let room_code = self.lobbies.free_code(&mut self.cx, &lobby.facts.game, |slot| slot == lobby.slot)?;
        let mut lobby = self.lobbies.remove(id).ok_or_else(Lobby::no_such_room)?;
        lobby.facts.code = room_code.clone();
        self.lobbies.insert(lobby);
        Ok(Moderation::RoomCodeRegenerated { room_code })
    }
}
