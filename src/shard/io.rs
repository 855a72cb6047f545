//! A host's real I/O.

use std::sync::Arc;

use super::mail::Mail;
use super::node::Node;
use crate::conn::{ConnMap, Incoming};
use crate::host::{Io, JoinRequest, StoreTag, TaskId};
use crate::limits::Client;
use crate::net::Net;
use crate::room::Task;
use crate::room::once::{Answer, Message};
use crate::store::{self, Reply, Request, Space};
use crate::{ConnId, front};

pub(super) struct ShardIo {
    pub index: usize,
    pub node: Arc<Node>,
    pub net: Net,
    /// Each request has the host's tag, and whether it saves a match result.
    pub store: store::Client<(StoreTag, bool)>,
    /// The WebSockets that are not with the host.
    pub in_transit: ConnMap<Transit>,
}

pub(super) enum Transit {
    /// It is being detached from this core, to go to the core of its slot.
    HandingOff(Box<JoinRequest>),
    /// A client whose room is on another node, or its link there. The number is its key among the forwards.
    Forwarded(usize),
    /// Another node's client, whose unread bytes are going back there.
    HandedBack,
}

impl ShardIo {
    /// The store's next reply, if one has come.
    pub(crate) fn receive_reply(&mut self) -> Option<(StoreTag, Reply)> {
        let ((tag, has_results), reply) = self.store.receive()?;
        if has_results {
            self.node.result_sender.wake();
        }
        Some((tag, reply))
    }
}

impl Io for ShardIo {
    fn now_us(&self) -> u64 {
        self.node.clock.now_us()
    }

    fn client(&self, conn: ConnId) -> Client {
        front::client_of(&self.net, conn)
    }

    fn read(&mut self, conn: ConnId, payload: &mut Vec<u8>) -> Option<Incoming> {
        self.net.read_message(conn, payload)
    }

    fn set_paused(&mut self, conn: ConnId, paused: bool) {
        if paused { self.net.pause(conn) } else { self.net.resume(conn) }
    }

    fn send(&mut self, conn: ConnId, binary: bool, payload: &[u8], share: Option<u64>) {
        self.net.send(conn, binary, payload, share);
    }

    fn ping(&mut self, conn: ConnId, payload: &[u8]) {
        self.net.ping(conn, payload);
    }

    fn is_backed_up(&mut self, conn: ConnId, above_bytes: usize) -> bool {
        let is_backed_up = self.net.backlog_bytes(conn) > above_bytes;
        if is_backed_up {
            self.net.watch_drain(conn);
        }
        is_backed_up
    }

    fn close(&mut self, conn: ConnId, code: Option<u16>, reason: &str) {
        self.net.close(conn, code, reason);
    }

    fn respond(&mut self, conn: ConnId, answer: Answer) {
        self.net.respond(conn, front::response(answer));
    }

    fn hand_off(&mut self, conn: ConnId, request: JoinRequest) {
        self.in_transit.insert(conn, Transit::HandingOff(Box::new(request)));
        self.net.detach(conn);
    }

    fn post(&mut self, message: Message) -> bool {
        let slot = self.node.setup.slot_of(&message.to);
        self.node.mailbox_of(slot).try_post(Mail::Message(Box::new(message))).is_ok()
    }

    fn store_has_capacity(&self) -> bool {
        self.store.has_capacity()
    }

    fn store(&mut self, tag: StoreTag, request: Request) {
        let is_result = |change: &store::Change| change.key().space == Space::MatchResult;
        let has_results = matches!(&request, Request::Commit(changes) if changes.iter().any(is_result));
        self.store.queue((tag, has_results), request);
    }

    fn defer(&mut self, id: TaskId, task: Task) -> bool {
        let mailbox = self.node.mailboxes[self.index].clone();
        self.node.workers.try_run(move || mailbox.post(Mail::TaskDone(Box::new((id, task.run())))))
    }
}
