//! The connections of players and spectators.

use super::lifecycle::Source;
use super::{RoomRef, Rooms, State};
use crate::ConnId;
use crate::conn::Incoming;
use crate::host::Io;
use crate::host::core::{BACKED_UP_BYTES, Core, Session, Timer};
use crate::host::quiet::ping_ms;
use crate::host::wheel::TimerId;
use crate::limits::Client;
use crate::room::names::Address;
use crate::room::{Close, Connect, Input, Settings};

/// The most patches that may queue behind a whole view. A write queue takes 4 MiB beside its largest frame.
const MAX_PATCHES_BYTES: usize = 2 << 20;

/// The session of a connection that is with its room.
pub(in crate::host) struct PlayerSession {
    room: RoomRef,
    pub player: Box<str>,
    client: Client,
    /// When the client last sent something, or was pinged.
    quiet_since_ms: u64,
    /// When the client last sent something other than a pong, or the room last was not listening.
    silent_since_ms: u64,
    /// Its [`Timer::Quiet`].
    pub timer: TimerId,
    /// The largest frame that it was sent since it fell behind.
    largest_frame_bytes: usize,
    /// The room has been told to skip its views.
    stalled: bool,
}

impl PlayerSession {
    /// Follows a frame that has left the connection behind. Returns whether the room should now skip its views.
    ///
    /// Skipping them ends with a whole view, so it pays only once the patches behind the last whole view outweigh one.
    pub(super) fn stalls(&mut self, io: &mut dyn Io, conn: ConnId, frame_bytes: usize) -> bool {
        self.largest_frame_bytes = self.largest_frame_bytes.max(frame_bytes);
        let allowed_bytes =
            BACKED_UP_BYTES + self.largest_frame_bytes + self.largest_frame_bytes.min(MAX_PATCHES_BYTES);
        io.is_backed_up(conn, allowed_bytes) && !std::mem::replace(&mut self.stalled, true)
    }
}

impl Rooms {
    pub(crate) fn join(&mut self, core: &mut Core, conn: ConnId, address: Address, connect: Connect) {
        let (client, now_ms) = (core.io.client(conn), core.now_ms);
        let room = match self.open(core, address, Source::Client(client)) {
            Ok(room) => room,
            Err(close) => return core.close(conn, &close),
        };
        let entry = &mut self.entries.slab[room.index];
        entry.conns.insert(conn);
        entry.bill.add_sender(client, 1);
        let timer = core.wheel.set(ping_ms(now_ms).min(silent_ms(&entry.kind.settings, now_ms)), Timer::Quiet(conn));
        let player = PlayerSession {
            room,
            player: connect.player.as_str().into(),
            client,
            quiet_since_ms: now_ms,
            silent_since_ms: now_ms,
            timer,
            largest_frame_bytes: 0,
            stalled: false,
        };
        core.sessions.insert(conn, Session::Player(player));
        entry.active_ms = now_ms;
        entry.joins.push(conn, connect);
        self.advance(core, room);
        if self.entries.get(room).is_some_and(|entry| entry.joins.pause_last(conn)) {
            core.io.set_paused(conn, true);
        }
        // Messages may have come with the handshake.
        self.read(core, conn);
    }

    pub(crate) fn read(&mut self, core: &mut Core, conn: ConnId) {
        let Some(&mut Session::Player(PlayerSession { room, client, .. })) = core.sessions.get(conn) else { return };
        let (mut payload, mut sent_bytes, mut heard) = (std::mem::take(&mut self.payload), 0, false);
        while let Some(incoming) = core.io.read(conn, &mut payload) {
            heard |= incoming != Incoming::Pong;
            let input = match incoming {
                Incoming::Text if payload == b"ping" => {
                    core.io.send(conn, false, b"pong", None);
                    continue;
                }
                Incoming::Text => {
                    sent_bytes += payload.len();
                    Input::Text(conn, payload.as_slice().into())
                }
                Incoming::Binary => Input::Binary(conn, payload.as_slice().into()),
                // No input is so large. An empty one is malformed too, and gets the same answer.
                Incoming::TooLarge { binary: true } => Input::Binary(conn, Vec::new().into()),
                Incoming::TooLarge { binary: false } => Input::Unreadable(conn, "message_too_large"),
                Incoming::Ping | Incoming::Pong => continue,
            };
            if !self.push_input(core, room, input) {
                if let Some(entry) = self.entries.get(room) {
                    core.io.set_paused(conn, true);
                    entry.paused.push(conn);
                }
                break;
            }
        }
        self.payload = payload;
        if heard && let Some(Session::Player(player)) = core.sessions.get(conn) {
            (player.quiet_since_ms, player.silent_since_ms) = (core.now_ms, core.now_ms);
        }
        if sent_bytes > 0
            && let Some(entry) = self.entries.get(room)
        {
            entry.bill.add_sender(client, sent_bytes);
        }
        self.advance(core, room);
    }

    pub(crate) fn on_drained(&mut self, core: &mut Core, conn: ConnId) {
        if let Some(Session::Player(player)) = core.sessions.get(conn) {
            player.largest_frame_bytes = 0;
            let room = player.room;
            if std::mem::take(&mut player.stalled) {
                self.handle(core, room, Input::Drained(conn));
            }
        }
    }

    pub(crate) fn on_closed(&mut self, core: &mut Core, conn: ConnId, player: &PlayerSession) {
        core.wheel.cancel(player.timer);
        self.disconnect(core, player.room, conn);
    }

    /// Closes a connection, and frees its player's seat.
    pub(crate) fn expel(&mut self, core: &mut Core, conn: ConnId, close: &Close) {
        let Some(Session::Player(PlayerSession { room, player, .. })) = core.sessions.get(conn) else { return };
        let (room, kick) = (*room, Input::Kick(player.to_string()));
        core.close(conn, close);
        self.disconnect(core, room, conn);
        self.entries.get(room).into_iter().for_each(|entry| entry.kicks.push_back(Box::new(|_| {})));
        self.handle(core, room, kick);
    }

    /// Whether anyone is connected to the room.
    pub(crate) fn is_watched(&self, address: &Address) -> bool {
        self.entries.find(address).is_some_and(|entry| !entry.conns.is_empty())
    }

    fn disconnect(&mut self, core: &mut Core, room: RoomRef, conn: ConnId) {
        if let Some(entry) = self.entries.get(room) {
            entry.conns.swap_remove(&conn);
            self.handle(core, room, Input::Disconnect(conn));
        }
    }

    /// Pings a connection that has been quiet for a while, and closes one that has been silent for too long.
    pub(crate) fn check_quiet(&mut self, core: &mut Core, conn: ConnId) {
        let Some(Session::Player(player)) = core.sessions.get(conn) else { return };
        let Some(entry) = self.entries.get(player.room) else { return };
        if ping_ms(player.quiet_since_ms) <= core.now_ms {
            core.io.ping(conn, b"");
            player.quiet_since_ms = core.now_ms;
        }
        // Silence counts only while the simulation runs and the room listens.
        if !matches!(&entry.state, State::Awake(machine) if machine.next_tick_ms().is_some() && !machine.is_congested())
        {
            player.silent_since_ms = core.now_ms;
        }
        let silent_ms = silent_ms(&entry.kind.settings, player.silent_since_ms);
        if silent_ms > core.now_ms {
            let due_ms = ping_ms(player.quiet_since_ms).min(silent_ms);
            player.timer = core.wheel.set(due_ms, Timer::Quiet(conn));
            return;
        }
        let room = player.room;
        core.close(conn, &Close::SILENT);
        self.disconnect(core, room, conn);
    }
}

/// When a connection that is silent from `since_ms` is closed.
fn silent_ms(settings: &Settings, since_ms: u64) -> u64 {
    let applies = settings.tick_rate > 0 && settings.silent_after_ms > 0;
    if applies { since_ms.saturating_add(settings.silent_after_ms) } else { u64::MAX }
}
