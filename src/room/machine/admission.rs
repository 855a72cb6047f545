//! Who gets a seat or may watch, and how that ends.

use super::transaction::Refusal;
use super::{Connect, Room, Spectator};
use crate::ConnId;
use crate::room::guard::guard;
use crate::room::link::{Flow, Link};
use crate::room::record::Ledger;
use crate::room::rules::Hook;
use crate::room::seat::{CommandRecord, Seat};
use crate::room::{Close, Output, Player, Ticket};
use crate::sync::Encoding;

impl Room {
    /// Whether it has had a seat or a reservation.
    pub fn exists(&self) -> bool {
        self.ledger.exists
    }

    /// Whether this player is in the match already: they have a seat, or one is promised to them.
    pub fn expects(&self, player: &str) -> bool {
        let Ledger { seats, handovers, invited, .. } = &self.ledger;
        seats.contains_key(player)
            || handovers.carries(player).next().is_some()
            || handovers.is_leaving(player)
            || invited.iter().flatten().any(|invited| invited == player)
    }

    pub(super) fn connect(&mut self, conn: ConnId, connect: Connect) {
        if let Err(close) = self.admit(conn, connect) {
            self.gate.out().close(conn, close);
        }
    }

    fn admit(&mut self, conn: ConnId, connect: Connect) -> Result<(), Close> {
        let (id, is_deleted) = (&connect.player, self.ledger.deleted_ms.is_some());
        if !self.budgets.spend(id, self.now_ms) {
            return Err(Close::RATE_LIMITED);
        }
        if connect.spectate {
            return if is_deleted { Err(Close::ROOM_DELETED) } else { self.watch(conn, connect) };
        }
        if self.ledger.handovers.carries(id).next().is_some() {
            // The arrival holds for the room that follows this one.
            return if is_deleted { Err(Close::RESTARTING) } else { self.arrive(conn, connect) };
        }
        if let Some(seat) = self.ledger.seats.get_index_of(id).filter(|_| !is_deleted) {
            self.come_back(conn, connect, seat);
            return Ok(());
        }
        if self.ledger.handovers.is_leaving(id) {
            self.hold_open(connect.player, conn);
            return Ok(());
        }
        if let Some(to) = self.ledger.handovers.redirect(id, self.now_ms) {
            self.unsaved = true;
            Err(Close::moved(to))
        } else if is_deleted {
            Err(Close::ROOM_DELETED)
        } else if self.ledger.invited.as_ref().is_some_and(|invited| !invited.contains(id)) {
            Err(Close::NOT_INVITED)
        } else if self.ledger.seats.len() >= self.kind.settings.max_players {
            Err(Close::ROOM_FULL)
        } else {
            self.join(Some(conn), &connect)
        }
    }

    /// An arrival is always a new seat. So a seat that the player has here ends first, and so do those of any earlier
    /// handovers that they never followed: the game gets every carry.
    fn arrive(&mut self, conn: ConnId, connect: Connect) -> Result<(), Close> {
        let id = &connect.player;
        for later in (0..self.ledger.handovers.carries(id).count()).rev() {
            if self.ledger.seats.contains_key(id) {
                self.leave(id, Close::REPLACED).map_err(|refusal| Close::refused(refusal.reason))?;
            }
            self.join((later == 0).then_some(conn), &connect)?;
        }
        Ok(())
    }

    /// Gives a new seat, with the player's oldest carry if they have one.
    fn join(&mut self, conn: Option<ConnId>, connect: &Connect) -> Result<(), Close> {
        let id = &connect.player;
        let carry = self.ledger.handovers.carries(id).next().cloned();
        let player = Player { id: id.clone(), name: connect.name.clone(), connected: conn.is_some() };
        let (seat, _) = self.ledger.seats.insert_full(id.clone(), Seat { player, commands: None, link: None });
        if let Some(conn) = conn {
            self.attach(conn, connect.clone(), seat);
        }
        let hook = carry.as_ref().map_or(Hook::Join(seat), |carry| Hook::Arrive(seat, carry));
        if let Err(refusal) = self.transact(hook) {
            self.ledger.seats.pop();
            conn.inspect(|conn| _ = self.seated.remove(conn));
            return Err(Close::refused(refusal.reason));
        }
        self.ledger.exists = true;
        self.ledger.handovers.arrived(id);
        self.ledger.handovers.forget_redirect(id);
        // The hook may have removed the player again.
        if self.ledger.seats.contains_key(id) {
            self.seat_changes.set(id);
        }
        conn.inspect(|&conn| self.welcome(conn, false));
        Ok(())
    }

    fn come_back(&mut self, conn: ConnId, connect: Connect, seat: usize) {
        // The welcome shows the state, and the player's name may change.
        self.journal.flush(&mut *self.rules);
        let id = connect.player.clone();
        if let Some(mut older) = self.ledger.seats[seat].link.take() {
            self.seated.remove(&older.conn);
            older.cut(Close::REPLACED, self.gate.out());
        }
        let known_client = self.attach(conn, connect, seat);
        if !known_client {
            self.save_first();
        }
        if !std::mem::replace(&mut self.ledger.seats[seat].player.connected, true) {
            self.save_first();
            self.ledger.away.clear(&id);
            self.seat_changes.set(&id);
            _ = self.transact(Hook::Reconnect(seat));
        }
        self.welcome(conn, known_client);
    }

    /// Returns whether the seat's record of commands is this client's.
    fn attach(&mut self, conn: ConnId, connect: Connect, seat: usize) -> bool {
        let seat = &mut self.ledger.seats[seat];
        seat.player.name = connect.name;
        seat.link = Some(Link::new(conn, connect.version, connect.encoding, self.held.len()));
        self.seated.insert(conn, connect.player);

        let client = connect.client.filter(|_| self.kind.settings.remember_commands);
        let known = client.is_some() && seat.commands.as_ref().map(|record| &record.client) == client.as_ref();
        if !known {
            self.ledger.forgotten.add(std::mem::replace(&mut seat.commands, client.map(CommandRecord::new)));
        }
        known
    }

    fn watch(&mut self, conn: ConnId, connect: Connect) -> Result<(), Close> {
        let places = self.kind.settings.max_spectators;
        self.views.begin_welcome();
        if places == 0 || matches!(guard(|| self.rules.spectator_view(&mut self.views)), Ok(None)) {
            return Err(Close::NO_SPECTATORS);
        }
        let older = self.spectators.values().position(|spectator| spectator.id == connect.player);
        if older.is_none() && self.spectators.len() >= places {
            return Err(Close::SPECTATORS_FULL);
        }
        let mut link = Link::new(conn, connect.version, Encoding::Json, self.held.len());
        link.spectator = true;
        let who = Player { id: connect.player, name: connect.name, connected: true };
        self.transact(Hook::Spectate(&who)).map_err(|refusal| Close::refused(refusal.reason))?;

        if let Some((_, mut older)) = older.and_then(|index| self.spectators.swap_remove_index(index)) {
            older.link.cut(Close::REPLACED, self.gate.out());
        }
        self.spectators.insert(conn, Spectator { id: who.id, link });
        self.welcome_spectator(conn);
        Ok(())
    }

    pub(super) fn disconnect(&mut self, conn: ConnId) {
        self.spectators.swap_remove(&conn);
        self.departing.retain(|_, (departing, _)| *departing != conn);
        let Some(id) = self.seated.remove(&conn) else { return };
        let (index, _, seat) = self.ledger.seats.get_full_mut(&id).expect("a seated connection has a seat");
        // Earlier commands must not be run again with the player away.
        self.journal.flush(&mut *self.rules);
        seat.link = None;
        seat.player.connected = false;
        self.seat_changes.set(&id);
        if let Some(timeout_ms) = self.kind.settings.seat_timeout_ms {
            self.ledger.away.set(id, self.now_ms.saturating_add(timeout_ms));
        }
        self.save_first();
        _ = self.transact(Hook::Disconnect(index));
    }

    /// Runs the leave hook, and frees the seat if it commits.
    pub(super) fn leave(&mut self, player: &str, close: Close) -> Result<(), Refusal> {
        let seat = self.ledger.seats.get_index_of(player).expect("only a seated player leaves");
        self.transact(Hook::Leave(seat))?;
        self.remove(player, close);
        Ok(())
    }

    pub(super) fn remove(&mut self, player: &str, close: Close) {
        if let Some(mut link) = self.unseat(player) {
            link.cut(close, self.gate.out());
        }
    }

    /// Frees a seat, and gives its connection what it is still owed. Only for after a hook that is saved at once.
    pub(super) fn unseat(&mut self, player: &str) -> Option<Link> {
        let seat = self.ledger.seats.shift_remove(player)?;
        self.ledger.forgotten.add(seat.commands);
        self.ledger.away.clear(player);
        self.seat_changes.gone(player);
        self.vacated = true;

        let mut link = seat.link?;
        self.seated.remove(&link.conn);
        if matches!(link.flow, Flow::Open | Flow::Stalled) {
            self.say_farewell(player, &mut link);
        }
        Some(link)
    }

    pub(super) fn reserve(&mut self, ticket: Ticket, players: Vec<String>) {
        if !self.ledger.exists {
            self.ledger.exists = true;
            self.ledger.invited = Some(players);
            self.save_first();
        }
        self.gate.out().items.push(Output::Reserved(ticket));
    }
}
