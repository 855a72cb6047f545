//! What a room asks its host to do.

use super::Task;
use super::once::Message;
use super::wire::{self, Close};
use crate::ConnId;
use crate::sync::{FrameId, Frames};

/// One thing that a room wants done.
pub enum Output {
    /// The frame is in the same [`Outbox`], and many connections may get the same one.
    Frame(ConnId, FrameId),
    /// Follow it with [`Input::Disconnect`](super::Input::Disconnect).
    Close(ConnId, Close),
    /// For another owner. It may be lost on the way.
    Message(Box<Message>),
    /// Run it elsewhere, and answer with [`Input::TaskDone`](super::Input::TaskDone).
    Task(u64, Task),
    /// For the log and the dashboard.
    Fault(Fault),
    /// The kick is saved; or, with false, there was no such player.
    Kicked(bool),
}

/// A hook failed, and was undone.
#[derive(Clone, Debug)]
pub struct Fault {
    pub hook: &'static str,
    pub message: String,
}

/// Output in order.
#[derive(Default)]
pub struct Outbox {
    pub frames: Frames,
    pub items: Vec<Output>,
}

impl Outbox {
    pub(super) fn send(&mut self, conn: ConnId, frame: FrameId) {
        self.items.push(Output::Frame(conn, frame));
    }

    pub(super) fn write(&mut self, frame: &wire::Frame) -> FrameId {
        self.frames.text(|out| frame.write(out))
    }

    pub(super) fn tell(&mut self, conn: ConnId, frame: &wire::Frame) {
        let frame = self.write(frame);
        self.send(conn, frame);
    }

    pub(super) fn close(&mut self, conn: ConnId, close: Close) {
        self.items.push(Output::Close(conn, close));
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.frames.size_bytes() + size_of_val(self.items.as_slice())
    }

    pub(super) fn clear(&mut self) {
        self.items.clear();
        self.frames.clear();
    }

    pub(super) fn post(&mut self, message: Message) {
        self.items.push(Output::Message(Box::new(message)));
    }

    pub(super) fn fault(&mut self, hook: &'static str, message: String) {
        self.items.push(Output::Fault(Fault { hook, message }));
    }
}
