//! What players send each other: game data, signals and transport status.

use serde_json::Value;
use uuid::Uuid;

use super::Lobby;
use crate::ConnId;
use crate::relay::context::Context;
use crate::relay::fanout::{Fanout, Payload};
use crate::relay::frame::{DataStream, Frame, Stamp};
use crate::relay::wire::{Class, ErrorCode, Notice, RelayError, Transport, Version};

impl Lobby {
    pub(crate) fn relay(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        payload: Payload,
        class: Option<Class>,
        key: Option<u32>,
    ) -> Result<(), RelayError> {
        let (size_bytes, now_ms) = (payload.size_bytes() as u64, cx.now_ms);
        let (room_bytes, window_ms) = (cx.config.budgets.room_bytes, cx.config.budgets.window_ms);
        let peer = cx.peer(conn);
        let within = peer.session.spent.bytes.spend(size_bytes, peer.sender_bytes, window_ms, now_ms)
            && self.spent_bytes.spend(size_bytes, room_bytes, window_ms, now_ms);
        ErrorCode::RateLimitExceeded.unless(within, "too much game data; wait a while")?;

        self.active_ms = now_ms;
        let index = self.index_of(conn);
        let sender = &mut self.players[index];
        sender.seq += 1;
        let stream = DataStream { sender: sender.seat.id, epoch: sender.seat.epoch };
        let stamp = Stamp { stream, seq: sender.seq, class, key };
        let fanout = Fanout::new(payload, stamp, now_ms);
        for (recipient, capabilities, _) in self.members().filter(|&(recipient, ..)| recipient != conn) {
            match fanout.frame_for(capabilities) {
                Some(frame) => cx.push(recipient, frame.clone()),
                None => cx.skip_unreadable(recipient, &stamp),
            }
        }
        Ok(())
    }

    pub(crate) fn signal(
        &self,
        cx: &mut Context,
        conn: ConnId,
        to: Uuid,
        generation: Uuid,
        signal: Value,
    ) -> Result<(), RelayError> {
        let no_target = || ErrorCode::SignalTargetNotFound.because("no other player with WebRTC has that id here");
        let sender = &self.players[self.index_of(conn)];
        let target = self.player(to).filter(|target| target.conn != conn).ok_or_else(no_target)?;
        ErrorCode::UnsupportedTransport
            .unless(sender.capabilities.webrtc, "signals need v3 and the webrtc transport")?;
        if !target.capabilities.webrtc {
            return Err(no_target());
        }
        ErrorCode::SignalRateLimited.unless(charge_signal(cx, conn), "too many signals; wait a while")?;
        cx.send(target.conn, &Notice::Signal { from: sender.seat.id, generation, signal });
        Ok(())
    }

    pub(crate) fn report_transport(&mut self, cx: &mut Context, conn: ConnId, transport: Transport, connected: bool) {
        let index = self.index_of(conn);
        let sender = &mut self.players[index];
        let is_news = sender.transport_status != Some((transport, connected));
        let may_report = sender.capabilities.version == Version::V3 && sender.capabilities.has_transport(transport);
        if !(is_news && may_report && charge_signal(cx, conn)) {
            return;
        }
        sender.transport_status = Some((transport, connected));
        let frame =
            Frame::control(&Notice::PeerTransportStatus { peer_id: sender.seat.id, transport, connected }, cx.now_ms);
        for player in
            self.players.iter().filter(|player| player.conn != conn && player.capabilities.version == Version::V3)
        {
            cx.push(player.conn, frame.clone());
        }
    }
}

fn charge_signal(cx: &mut Context, conn: ConnId) -> bool {
    let (signals, window_ms, now_ms) = (cx.config.budgets.signals, cx.config.budgets.window_ms, cx.now_ms);
    cx.peer(conn).session.spent.signals.spend(1, signals, window_ms, now_ms)
}
