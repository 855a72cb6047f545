//! All that a host can do to the world.

use super::{JoinRequest, StoreTag, TaskId};
use crate::ConnId;
use crate::conn::Incoming;
use crate::limits::Client;
use crate::room::Task;
use crate::room::once::{Answer, Message};
use crate::store::Request;

/// A host's clock, sockets, store and neighbours. No call waits, and answers come back as [`Event`](super::Event)s.
/// A call about a connection that has ended does nothing.
pub(crate) trait Io {
    /// Unix time in microseconds. It never goes back.
    fn now_us(&self) -> u64;

    /// Whose limits the connection counts against.
    fn client(&self, conn: ConnId) -> Client;

    /// Replaces `payload` with that of the connection's next message, if one has come.
    fn read(&mut self, conn: ConnId, payload: &mut Vec<u8>) -> Option<Incoming>;

    /// While a connection is paused, it raises no event, not even its close.
    fn set_paused(&mut self, conn: ConnId, paused: bool);

    /// Queues a message. Within a turn, messages with the same `share` key have the same payload.
    fn send(&mut self, conn: ConnId, binary: bool, payload: &[u8], share: Option<u64>);

    /// Queues a WebSocket ping.
    fn ping(&mut self, conn: ConnId, payload: &[u8]);

    /// Whether the connection has more than this to write. If it has, [`Event::Drained`](super::Event::Drained) follows.
    fn is_backed_up(&mut self, conn: ConnId, above_bytes: usize) -> bool;

    /// Closes the connection after what is queued.
    fn close(&mut self, conn: ConnId, code: Option<u16>, reason: &str);

    /// Answers an HTTP request, and closes its connection.
    fn respond(&mut self, conn: ConnId, answer: Answer);

    /// Takes the connection to whichever host serves the request's slot, or closes it with a code to retry on.
    fn hand_off(&mut self, conn: ConnId, request: JoinRequest);

    /// Sends a message to whichever host serves its slot. It may be lost, late or repeated. Returns false if it is
    /// known to be lost.
    fn post(&mut self, message: Message) -> bool;

    /// While this is false, requests that can wait must wait: nothing else bounds the store's queue.
    fn store_has_capacity(&self) -> bool;

    /// Sends a request to the store. The tag comes back with the reply.
    fn store(&mut self, tag: StoreTag, request: Request);

    /// Runs deferred work on another thread. Returns false if too much is waiting.
    fn defer(&mut self, id: TaskId, task: Task) -> bool;
}
