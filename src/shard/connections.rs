//! A socket's way from being accepted to the host that has its room.

use super::Shard;
use super::io::Transit;
use super::mail::Mail;
use crate::ConnId;
use crate::front::{self, Route};
use crate::host::{Asker, Event, Io, JoinRequest};
use crate::limits::LimitReached;
use crate::net::{self, Request, Transport};
use crate::room::Close;

impl Shard {
    pub(super) fn on_socket_event(&mut self, event: net::Event) {
        let io = self.host.io_mut();
        match event {
            net::Event::Accepted(conn) => self.handshakes.add(&io.node.front, &mut io.net, conn, self.now_ms),
            net::Event::Readable(conn) if self.handshakes.contains(conn) => self.read_request(conn),
            net::Event::Readable(conn) => self.pass_on(conn, Event::Readable(conn)),
            net::Event::Drained(conn) => self.pass_on(conn, Event::Drained(conn)),
            net::Event::Closed(conn) => {
                self.handshakes.remove(conn);
                match io.in_transit.remove(conn) {
                    Some(Transit::Forwarded(key)) => self.pump_forward(key),
                    Some(Transit::HandingOff(_) | Transit::HandedBack) => {}
                    None => self.host.handle(Event::Closed(conn)),
                }
            }
            net::Event::Detached(conn, transport) => match io.in_transit.remove(conn) {
                Some(Transit::HandingOff(request)) => self.post_connection(transport, *request),
                _ => io.node.front.on_download_detached(transport),
            },
        }
    }

    /// Tells whoever has the WebSocket that it can be read or written.
    fn pass_on(&mut self, conn: ConnId, event: Event) {
        let io = self.host.io_mut();
        match io.in_transit.get(conn) {
            Some(&mut Transit::Forwarded(key)) => self.pump_forward(key),
            Some(Transit::HandedBack) => io.net.return_unread(conn),
            Some(Transit::HandingOff(_)) => {}
            None => self.host.handle(event),
        }
    }

    fn read_request(&mut self, conn: ConnId) {
        let Some(request) = self.host.io_mut().net.read_request(conn) else { return };
        self.handshakes.remove(conn);
        if let Err(reached) = self.answer(conn, &request) {
            self.host.io_mut().net.respond(conn, front::refuse_at_limit(reached));
        }
    }

    fn answer(&mut self, conn: ConnId, request: &Request) -> Result<(), LimitReached> {
        let io = self.host.io_mut();
        let (front, net) = (&io.node.front, &mut io.net);
        let Some(peer) = net.peer(conn) else { return Ok(()) };
        let client = front.identify(request, peer.ip(), self.now_ms)?;
        let (upgrade, event) = match front.route(request, client, io.node.health(), self.now_ms) {
            Route::Answer(response) => {
                net.respond(conn, response);
                return Ok(());
            }
            Route::Ask { to, question, player } => {
                match player.is_some_and(|player| self.host.is_banned(&player)) {
                    true => self.host.io_mut().respond(conn, front::banned()),
                    false => self.host.handle(Event::Ask(to, question, Asker::Http(conn))),
                }
                return Ok(());
            }
            Route::File => return front.begin_download(net, conn, request, client, self.now_ms),
            Route::Room(upgrade, join) => (upgrade, Event::Join(conn, join)),
            Route::Relay(upgrade, version) => (upgrade, Event::OpenRelay(conn, version)),
        };
        front.admit(net, conn, client, self.now_ms)?;
        if net.upgrade(conn, request, upgrade) {
            if let Event::OpenRelay(..) = event {
                self.use_relay_close_policy(conn);
            }
            self.host.handle(event);
        }
        Ok(())
    }

    pub(super) fn use_relay_close_policy(&mut self, conn: ConnId) {
        let io = self.host.io_mut();
        if let Some(config) = &io.node.setup.relay {
            io.net.set_close_policy(conn, front::relay_close_policy(config));
        }
    }

    /// Sends a detached connection to the core of its slot.
    fn post_connection(&mut self, transport: Transport, request: JoinRequest) {
        let io = self.host.io_mut();
        let mailbox = io.node.mailbox_of(request.slot(&io.node.setup));
        if let Err(Mail::Connection(returned)) = mailbox.try_post(Mail::Connection(Box::new((transport, request)))) {
            let (transport, request) = *returned;
            let conn = io.net.attach(transport);
            request.turn_away(io, conn, &Close::OVERLOADED);
            self.host.stats_mut().full_mailboxes += 1;
        }
    }

    /// Takes a connection that has been handed off. If its slot is this core's but another node's, it is forwarded.
    pub(super) fn on_handed_off(&mut self, conn: ConnId, request: JoinRequest) {
        let io = self.host.io();
        let slot = request.slot(&io.node.setup);
        if io.node.setup.core_of(slot) == io.index && !self.host.serves(slot) {
            self.forward(conn, request);
        } else {
            self.host.handle(Event::Join(conn, request));
        }
    }
}
