use std::collections::VecDeque;

use super::Task;
use super::once::Message;
use super::wire::{self, Close};
use crate::ConnId;
use crate::sync::{FrameId, Frames};

/// Output that may wait for the disk before the room stops taking input.
const MAX_HELD_BYTES: usize = 4 << 20;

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

    pub(super) fn post(&mut self, message: Message) {
        self.items.push(Output::Message(Box::new(message)));
    }

    pub(super) fn fault(&mut self, hook: &'static str, message: String) {
        self.items.push(Output::Fault(Fault { hook, message }));
    }
}

/// All of a room's output passes here in order, and waits for the save that it tells of.
///
/// Saves are numbered from 1. At most one is in flight, so there are never more than three batches.
#[derive(Default)]
pub(super) struct Gate {
    batches: VecDeque<Batch>,
    /// The save that new output waits for.
    awaited: u64,
    wanted: u64,
    started: u64,
    confirmed: u64,
}

#[derive(Default)]
struct Batch {
    save: u64,
    outbox: Outbox,
}

impl Gate {
    /// Asks for a save that nothing waits for.
    pub fn want_save(&mut self) {
        self.wanted = self.started + 1;
    }

    /// Asks for a save, and holds all output from here on until it is confirmed.
    pub fn hold(&mut self) {
        self.want_save();
        self.awaited = self.wanted;
    }

    pub fn can_start_save(&self) -> bool {
        self.wanted > self.started && self.started == self.confirmed
    }

    pub fn start_save(&mut self) {
        self.started += 1;
    }

    pub fn confirm_save(&mut self) {
        self.confirmed = self.started;
    }

    pub fn is_saved(&self) -> bool {
        self.wanted == self.confirmed
    }

    pub fn is_congested(&self) -> bool {
        let size = |outbox: &Outbox| outbox.frames.size_bytes() + size_of_val(outbox.items.as_slice());
        let held = self.batches.iter().filter(|batch| batch.save > self.confirmed);
        held.map(|batch| size(&batch.outbox)).sum::<usize>() > MAX_HELD_BYTES
    }

    pub fn out(&mut self) -> &mut Outbox {
        match self.batches.back_mut() {
            Some(last) if last.save == self.awaited || last.outbox.items.is_empty() => last.save = self.awaited,
            _ => self.batches.push_back(Batch { save: self.awaited, ..Batch::default() }),
        }
        &mut self.batches.back_mut().expect("just made sure").outbox
    }

    /// Hands out what waits for nothing any more. The last batch is kept, so that a steady tick allocates nothing.
    pub fn release(&mut self, mut deliver: impl FnMut(&mut Outbox)) {
        while let Some(batch) = self.batches.front_mut().filter(|batch| batch.save <= self.confirmed) {
            if !batch.outbox.items.is_empty() {
                deliver(&mut batch.outbox);
            }
            batch.outbox.items.clear();
            batch.outbox.frames.clear();
            if self.batches.len() == 1 {
                break;
            }
            self.batches.pop_front();
        }
    }
}
