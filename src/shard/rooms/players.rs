//! Players' connections: from the upgrade, across cores, to the room.

use super::{Life, MAX_INBOX, RoomRef, Rooms};
use crate::ConnId;
use crate::net::{Incoming, Request, Transport, Upgrade};
use crate::room::names::Address;
use crate::room::{Close, Connect, Input, Kind};
use crate::shard::cluster::{self, Traveller};
use crate::shard::core::{Core, Session, Timer};
use crate::shard::door::Client;
use crate::shard::mail::Mail;
use crate::shard::wheel::TimerId;

/// An oversized message up to this much larger is skipped and answered. A larger one ends the connection.
const MAX_SKIPPED_BYTES: usize = 1 << 20;
/// Keeps the kernel from hoarding megabytes of old views for a slow reader.
const SEND_BUFFER_BYTES: usize = 128 << 10;

/// A connection that has shown a valid token, as plain data.
pub struct Joining {
    pub kind: Kind,
    pub address: Address,
    pub connect: Connect,
}

/// The session of a connection that is with its room.
pub struct Player {
    room: RoomRef,
    client: Client,
    heard_ms: u64,
    silence: Option<TimerId>,
    pub(super) stalled: bool,
}

impl Rooms {
    pub fn upgrade(&mut self, core: &mut Core, conn: ConnId, request: &Request, joining: Joining) {
        let max_message_bytes = joining.kind.settings.max_message_bytes();
        let options = Upgrade {
            deflate: true,
            max_message_bytes,
            max_skipped_bytes: max_message_bytes.saturating_add(MAX_SKIPPED_BYTES),
            send_buffer_bytes: Some(SEND_BUFFER_BYTES),
            headers: Vec::new(),
        };
        if !core.net.upgrade(conn, request, options) {
            return;
        }
        if self.shutting_down || core.node.core_of(core.node.slot_of(&joining.address)) == core.index {
            self.join(core, conn, joining);
        } else {
            core.sessions.insert(conn, Session::Moving(Box::new(joining)));
            core.net.detach(conn);
        }
    }

    pub fn join(&mut self, core: &mut Core, conn: ConnId, Joining { kind, address, connect }: Joining) {
        if self.shutting_down {
            return close(core, conn, &Close::RESTARTING);
        }
        if core.holding.is_some() && !core.serves(core.node.slot_of(&address)) {
            return cluster::forward(core, conn, Traveller::Player(Box::new(Joining { kind, address, connect })));
        }
        if core.node.set_aside.contains(&address) {
            return close(core, conn, &Close::ROOM_SET_ASIDE);
        }
        let client = core.client(conn);
        if !self.by_address.contains_key(&address)
            && let Err(refusal) = core.node.door.wake_room(client, core.now_ms)
        {
            return close(core, conn, &refusal.close());
        }
        let room = self.reside(core, kind, address);
        let resident = &mut self.residents[room.index];
        if resident.pass.client.is_none() && client.is_some() {
            resident.pass = core.node.door.hold_room(client);
        }
        if resident.inbox.len() >= MAX_INBOX {
            core.stats.full_inboxes += 1;
            return close(core, conn, &Close::OVERLOADED);
        }
        resident.conns.insert(conn);
        resident.note_sender(client, 1);
        let limit_ms = kind.settings.silent_after_ms;
        let silence = (kind.settings.tick_rate > 0 && limit_ms > 0)
            .then(|| core.wheel.set(core.now_ms.saturating_add(limit_ms), Timer::Silence(conn)));
        core.sessions
            .insert(conn, Session::Player(Player { room, client, heard_ms: core.now_ms, silence, stalled: false }));
        self.feed(core, room, Input::Connect(conn, connect));
        // Messages may have come with the handshake.
        self.read(core, conn);
    }

    pub fn read(&mut self, core: &mut Core, conn: ConnId) {
        let Some(Session::Player(player)) = core.sessions.get(conn) else { return };
        player.heard_ms = core.now_ms;
        let (room, client, mut sent_bytes) = (player.room, player.client, 0);
        let mut payload = std::mem::take(&mut self.payload);
        while let Some(incoming) = core.net.read_message(conn, &mut payload) {
            let input = match incoming {
                Incoming::Text if payload == b"ping" => {
                    core.net.send(conn, false, b"pong", None);
                    continue;
                }
                Incoming::Text => {
                    sent_bytes += payload.len();
                    Input::Text(conn, payload.as_slice().into())
                }
                Incoming::Binary | Incoming::TooLarge { binary: true } => {
                    Input::Unreadable(conn, "binary_not_supported")
                }
                Incoming::TooLarge { binary: false } => Input::Unreadable(conn, "message_too_large"),
                Incoming::Ping | Incoming::Pong => continue,
            };
            if !self.feed(core, room, input) {
                if let Some(resident) = self.get(room) {
                    core.net.pause(conn);
                    resident.paused.push(conn);
                }
                break;
            }
        }
        self.payload = payload;
        if sent_bytes > 0
            && let Some(resident) = self.get(room)
        {
            resident.note_sender(client, sent_bytes);
        }
        self.settle(core, room);
    }

    pub fn on_drained(&mut self, core: &mut Core, conn: ConnId) {
        if let Some(Session::Player(player)) = core.sessions.get(conn) {
            player.stalled = false;
            let room = player.room;
            self.tell(core, room, Input::Drained(conn));
        }
    }

    pub fn on_closed(&mut self, core: &mut Core, conn: ConnId, player: &Player) {
        player.silence.into_iter().for_each(|timer| core.wheel.cancel(timer));
        if let Some(resident) = self.get(player.room) {
            resident.conns.remove(&conn);
            self.tell(core, player.room, Input::Disconnect(conn));
        }
    }

    pub fn check_silence(&mut self, core: &mut Core, conn: ConnId) {
        let Some(Session::Player(player)) = core.sessions.get(conn) else { return };
        let room = player.room;
        let Some(resident) = self.get(room) else { return };
        // Silence counts only while the simulation runs and the room listens.
        if !matches!(&resident.life, Life::Awake(machine) if machine.next_tick_ms().is_some() && !machine.is_congested())
        {
            player.heard_ms = core.now_ms;
        }
        let due_ms = player.heard_ms.saturating_add(resident.kind.settings.silent_after_ms);
        if due_ms > core.now_ms {
            player.silence = Some(core.wheel.set(due_ms, Timer::Silence(conn)));
            return;
        }
        resident.conns.remove(&conn);
        close(core, conn, &Close::SILENT);
        self.tell(core, room, Input::Disconnect(conn));
    }
}

/// Sends a detached connection to the core of its room.
pub fn forward(core: &mut Core, transport: Transport, joining: Joining) {
    let owner = core.node.core_of(core.node.slot_of(&joining.address));
    if let Err(Mail::Player(returned)) =
        core.node.mailboxes[owner].try_post(Mail::Player(Box::new((transport, joining))))
    {
        core.stats.full_mailboxes += 1;
        let conn = core.net.attach(returned.0);
        close(core, conn, &Close::OVERLOADED);
    }
}

pub(super) fn close(core: &mut Core, conn: ConnId, close: &Close) {
    if let Some(Session::Player(Player { silence: Some(timer), .. })) = core.sessions.remove(conn) {
        core.wheel.cancel(timer);
    }
    core.net.close(conn, Some(close.code), &close.reason);
}
