//! Who gets a seat or may watch, and how that ends.

use std::collections::BTreeMap;

use ahash::AHashMap;
use indexmap::IndexMap;
use uuid::Uuid;

use super::transaction::Rejection;
use super::{Connect, Room};
use crate::ConnId;
use crate::room::budget::Budgets;
use crate::room::link::{Flow, Link};
use crate::room::once::{Maker, Origin};
use crate::room::record::RoomMeta;
use crate::room::rules::Hook;
use crate::room::seat::{CommandRecord, Seat};
use crate::room::{Close, Player, json};
use crate::sync::Encoding;

/// Who is connected.
pub(super) struct Connections {
    /// The index of each connection's seat.
    pub seated: AHashMap<ConnId, usize>,
    pub spectators: Spectators,
    /// The connections of players who are being handed over, and since when. They hear nothing until that is done.
    pub departing: BTreeMap<String, (ConnId, u64)>,
    pub budgets: Budgets,
}

pub(super) type Spectators = IndexMap<ConnId, Spectator, ahash::RandomState>;

pub(super) struct Spectator {
    pub id: String,
    pub link: Link,
}

impl Connections {
    pub(crate) fn new(commands_per_second: u32) -> Self {
        let (seated, spectators, departing) = Default::default();
        Self { seated, spectators, departing, budgets: Budgets::new(commands_per_second) }
    }
}

impl Room {
    /// Whether it has had a seat or a reservation.
    pub fn exists(&self) -> bool {
        self.meta.exists
    }

    /// Whether this player is in the match already: they have a seat, or one is promised to them.
    pub fn expects(&self, player: &str) -> bool {
        let RoomMeta { seats, handovers, invited, .. } = &self.meta;
        seats.contains_key(player)
            || handovers.carries(player).next().is_some()
            || handovers.is_leaving(player)
            || self.meta.entrance.holds(player)
            || invited.iter().flatten().any(|invited| invited == player)
    }

    pub(super) fn connect(&mut self, conn: ConnId, connect: Connect) {
        if let Err(close) = self.admit(conn, connect) {
            self.gate.out().close(conn, close);
        }
    }

    fn admit(&mut self, conn: ConnId, connect: Connect) -> Result<(), Close> {
        let (id, is_deleted) = (&connect.player, self.meta.deleted_ms.is_some());
        if !self.conns.budgets.spend(id, self.now_ms) {
            return Err(Close::RATE_LIMITED);
        }
        if connect.spectate {
            return if is_deleted { Err(Close::ROOM_DELETED) } else { self.watch(conn, connect) };
        }
        if self.meta.handovers.carries(id).next().is_some() {
            // The arrival holds for the room that follows this one.
            return if is_deleted { Err(Close::RESTARTING) } else { self.arrive(conn, connect) };
        }
        if let Some(seat) = self.meta.seats.get_index_of(id).filter(|_| !is_deleted) {
            self.come_back(conn, connect, seat);
            return Ok(());
        }
        if self.meta.handovers.is_leaving(id) {
            self.hold_open(connect.player, conn);
            return Ok(());
        }
        if let Some(to) = self.meta.handovers.redirect(id, self.now_ms) {
            self.saves.unsaved = true;
            Err(Close::moved(to))
        } else if is_deleted {
            Err(Close::ROOM_DELETED)
        } else if self.meta.entrance.holds(id) {
            self.join(Some(conn), &connect)
        } else if !self.meta.exists && !self.kind.declared.makes_rooms_by_url() {
            Err(Close::NO_SUCH_ROOM)
        } else if self.meta.invited.as_ref().is_some_and(|invited| !invited.contains(id)) {
            Err(Close::NOT_INVITED)
        } else if self.meta.entrance.closed {
            Err(Close::ROOM_CLOSED)
        } else if self.free_seats() == 0 {
            Err(Close::ROOM_FULL)
        } else {
            self.join(Some(conn), &connect)
        }
    }

    /// An arrival is always a new seat. So a seat that the player has here ends first, and so do those of any earlier
    /// handovers that they never followed: the game gets every carry.
    fn arrive(&mut self, conn: ConnId, connect: Connect) -> Result<(), Close> {
        let id = &connect.player;
        for later in (0..self.meta.handovers.carries(id).count()).rev() {
            if self.meta.seats.contains_key(id) {
                self.expel(id, Close::REPLACED);
            }
            self.join((later == 0).then_some(conn), &connect)?;
        }
        Ok(())
    }

    /// Gives a new seat, with the player's oldest carry if they have one.
    fn join(&mut self, conn: Option<ConnId>, connect: &Connect) -> Result<(), Close> {
        let id = &connect.player;
        let carry = self.meta.handovers.carries(id).next().cloned();
        let options = self.meta.handovers.options(id).cloned();
        if !self.meta.exists && (self.kind.declared.has_creation_hook || options.is_some()) {
            let origin =
                Origin { id: Uuid::nil(), options: options.unwrap_or_else(json::no_options), maker: Maker::Player };
            self.create(origin, &[]).map_err(|rejection| Close::refused(rejection.reason))?;
        }
        self.game.flush();
        // A player who is refused gives up their held seat too.
        if self.meta.entrance.holds(id) {
            self.meta.entrance.held.clear(id);
            self.save_seats();
        }
        connect.identity.profile.iter().for_each(|profile| self.meta.keep_profile(id, profile));
        // Someone who is refused is no player of the replay.
        self.ensure_recording();
        let player = Player { id: id.clone(), name: connect.name.clone(), connected: conn.is_some() };
        let (seat, _) = self.meta.seats.insert_full(
            id.clone(),
            Seat { player, commands: None, claims: connect.identity.claims.clone(), link: None },
        );
        if let Some(conn) = conn {
            self.attach(conn, connect.clone(), seat);
        }
        let hook = carry.as_ref().map_or(Hook::Join(seat), |carry| Hook::Arrive(seat, carry));
        if let Err(rejection) = self.transact(hook) {
            self.meta.seats.pop();
            conn.inspect(|conn| _ = self.conns.seated.remove(conn));
            return Err(Close::refused(rejection.reason));
        }
        (self.meta.exists, self.meta.entrance.is_unused, self.meta.seq) = (true, false, self.meta.seq.max(1));
        self.meta.recording.iter_mut().for_each(|recording| recording.add_player(id));
        self.meta.handovers.arrived(id);
        self.meta.handovers.forget_redirect(id);
        // The hook may have removed the player again.
        if self.meta.seats.contains_key(id) {
            self.sends.seat_changes.set(id);
        }
        if let Some(conn) = conn {
            self.hold_seat(conn);
            self.welcome(conn, false);
        }
        Ok(())
    }

    /// Has a change of seats saved. In a running simulation, the other players do not wait for that.
    pub(super) fn save_seats(&mut self) {
        self.saves.unsaved = true;
        if self.ticker.clock.is_some() { self.gate.want_save_lazily() } else { self.gate.hold() }
    }

    /// Tells this player nothing more until all that has happened so far is saved. In event mode that holds for everyone.
    pub(super) fn hold_seat(&mut self, conn: ConnId) {
        if self.ticker.clock.is_some() {
            self.gate.hold_conn(conn);
        }
    }

    fn come_back(&mut self, conn: ConnId, connect: Connect, seat: usize) {
        // The welcome shows the state, and the player's name may change.
        self.game.flush();
        let id = connect.player.clone();
        connect.identity.profile.iter().for_each(|profile| self.meta.keep_profile(&id, profile));
        if let Some(mut older) = self.meta.seats[seat].link.take() {
            self.conns.seated.remove(&older.conn);
            older.cut(Close::REPLACED, self.gate.out());
        }
        let known_client = self.attach(conn, connect, seat);
        if !known_client {
            self.save_seats();
        }
        // What the older connection sent may not be saved yet, and the welcome shows it.
        self.hold_seat(conn);
        if !std::mem::replace(&mut self.meta.seats[seat].player.connected, true) {
            self.save_seats();
            self.meta.away.clear(&id);
            self.sends.seat_changes.set(&id);
            _ = self.transact(Hook::Reconnect(seat));
        }
        self.welcome(conn, known_client);
    }

    /// Returns whether the seat's record of commands is this client's.
    fn attach(&mut self, conn: ConnId, connect: Connect, seat: usize) -> bool {
        self.conns.seated.insert(conn, seat);
        let seat = &mut self.meta.seats[seat];
        (seat.player.name, seat.claims) = (connect.name, connect.identity.claims);
        seat.link = Some(Link::new(conn, connect.version, connect.encoding, self.sends.held.len()));

        let client = connect.client.filter(|_| self.kind.settings.remember_commands);
        let known = client.is_some() && seat.commands.as_ref().map(|record| &record.client) == client.as_ref();
        if !known {
            self.meta.forgotten.add(std::mem::replace(&mut seat.commands, client.map(CommandRecord::new)));
        }
        known
    }

    fn watch(&mut self, conn: ConnId, connect: Connect) -> Result<(), Close> {
        if !self.meta.exists && self.kind.declared.has_creation_hook {
            return Err(Close::NO_SUCH_ROOM);
        }
        let places = self.kind.settings.max_spectators;
        if places == 0 || !self.has_spectator_view() {
            return Err(Close::NO_SPECTATORS);
        }
        let older = self.conns.spectators.values().position(|spectator| spectator.id == connect.player);
        if older.is_none() && self.conns.spectators.len() >= places {
            return Err(Close::SPECTATORS_FULL);
        }
        let mut link = Link::new(conn, connect.version, Encoding::Json, self.sends.held.len());
        link.spectator = true;
        let who = Player { id: connect.player, name: connect.name, connected: true };
        self.game.flush();
        self.game.unsaved.spectator = Some((who.id.clone(), connect.identity.claims));
        let allowed = self.transact(Hook::Spectate(&who));
        self.game.unsaved.spectator = None;
        allowed.map_err(|rejection| Close::refused(rejection.reason))?;

        if let Some((_, mut older)) = older.and_then(|index| self.conns.spectators.swap_remove_index(index)) {
            older.link.cut(Close::REPLACED, self.gate.out());
        }
        self.conns.spectators.insert(conn, Spectator { id: who.id, link });
        self.welcome_spectator(conn);
        Ok(())
    }

    pub(super) fn disconnect(&mut self, conn: ConnId) {
        self.conns.spectators.swap_remove(&conn);
        let Some(index) = self.conns.seated.remove(&conn) else {
            return self.conns.departing.retain(|_, (departing, _)| *departing != conn);
        };
        let seat = &mut self.meta.seats[index];
        let id = seat.player.id.clone();
        // Earlier commands must not be run again with the player away.
        self.game.flush();
        seat.link = None;
        seat.player.connected = false;
        self.sends.seat_changes.set(&id);
        if let Some(timeout_ms) = self.kind.settings.seat_timeout_ms {
            self.meta.away.set(id, self.now_ms.saturating_add(timeout_ms));
        }
        self.save_seats();
        _ = self.transact(Hook::Disconnect(index));
    }

    /// Runs the leave hook, and frees the seat if it commits.
    pub(super) fn leave(&mut self, player: &str, close: Close) -> Result<(), Rejection> {
        let seat = self.meta.seats.get_index_of(player).expect("only a seated player leaves");
        self.transact(Hook::Leave(seat))?;
        self.remove(player, close);
        Ok(())
    }

    /// Frees a seat that must go, even if the leave hook fails.
    pub(super) fn expel(&mut self, player: &str, close: Close) {
        if self.leave(player, close.clone()).is_err() {
            self.save_seats();
            self.remove(player, close);
        }
    }

    pub(super) fn remove(&mut self, player: &str, close: Close) {
        if let Some(mut link) = self.unseat(player) {
            link.cut(close, self.gate.out());
        }
    }

    /// Frees a seat, and gives its connection what it is still owed. Only for after a hook whose state is encoded.
    pub(super) fn unseat(&mut self, player: &str) -> Option<Link> {
        let (index, _, seat) = self.meta.seats.shift_remove_full(player)?;
        self.conns.seated.values_mut().for_each(|other| *other -= usize::from(*other > index));
        self.meta.forgotten.add(seat.commands);
        self.meta.away.clear(player);
        self.game.rules.forget_viewer(player);
        self.sends.seat_changes.gone(player);
        self.vacated = true;

        let mut link = seat.link?;
        self.conns.seated.remove(&link.conn);
        self.hold_seat(link.conn);
        if matches!(link.flow, Flow::Open | Flow::Stalled) {
            self.say_farewell(player, &mut link);
        }
        Some(link)
    }
}
