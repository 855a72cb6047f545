//! Holds a room's output back until what it tells of is saved.

use std::collections::VecDeque;

use ahash::AHashMap;

use super::once::Message;
use super::output::{Outbox, Output};
use crate::ConnId;
use crate::sync::FrameId;

/// All of a room's output passes here in order. A change can make everything after it wait for its save, or only what
/// goes to one connection.
///
/// Saves are numbered from 1, and at most one is in flight. So output waits for that one or for the next, and neither
/// queue has more than three batches.
#[derive(Default)]
pub(super) struct Gate {
    /// All output, by the save that everyone waits for.
    batches: VecDeque<Batch>,
    /// The save that new output waits for.
    awaited: u64,
    /// The save that each of some connections waits for besides.
    waits: AHashMap<ConnId, u64>,
    /// The last save that any of them has waited for.
    last_wait: u64,
    /// What has passed `batches`, and waits only for the sake of its own connection.
    delayed: VecDeque<Batch>,
    /// The outboxes of delayed batches that have gone, so that a steady tick allocates nothing.
    spare: Vec<Outbox>,
    /// For each frame of the batch that is passing: the save of the delayed batch that has a copy, and that copy.
    copies: Vec<Option<(u64, FrameId)>>,
    /// The last save that is wanted at once, and the last that is wanted when the room can spare the time.
    wanted: u64,
    wanted_lazily: u64,
    started: u64,
    confirmed: u64,
    /// Messages that wait for a save, though nothing else may.
    messages: VecDeque<(u64, Message)>,
}

struct Batch {
    save: u64,
    outbox: Outbox,
}

impl Gate {
    /// Asks for a save that nothing waits for.
    pub(crate) fn want_save(&mut self) {
        self.wanted = self.started + 1;
    }

    /// The same, but a large room may put it off.
    pub(crate) fn want_save_lazily(&mut self) {
        self.wanted_lazily = self.started + 1;
    }

    /// Asks for a save, and holds all output from here on until it is confirmed.
    pub(crate) fn hold(&mut self) {
        self.want_save();
        self.awaited = self.wanted;
    }

    /// Holds this connection's output until the next save is confirmed. That save is asked for only once there is such
    /// output, so all the commands of a tick share one.
    pub(crate) fn hold_conn(&mut self, conn: ConnId) {
        self.last_wait = self.started + 1;
        self.waits.insert(conn, self.last_wait);
    }

    /// Whether some connection waits for a save that has not begun.
    pub(crate) fn is_save_awaited(&self) -> bool {
        self.last_wait > self.started
    }

    /// Holds only this message until the next save is confirmed.
    pub(crate) fn post_after_next_save(&mut self, message: Message) {
        self.want_save();
        self.messages.push_back((self.wanted, message));
    }

    /// Holds only this message until the save in flight is confirmed, and the next too if that is wanted.
    pub(crate) fn post_after_saves(&mut self, message: Message) {
        self.messages.push_back((self.wanted.max(self.started), message));
    }

    /// Whether a save is wanted and none is in flight. One that is only wanted lazily counts if the room `has_time`.
    pub(crate) fn can_start_save(&self, has_time: bool) -> bool {
        self.started == self.confirmed
            && (self.wanted > self.started || (has_time && self.wanted_lazily > self.started))
    }

    pub(crate) fn start_save(&mut self) {
        self.started += 1;
    }

    pub(crate) fn confirm_save(&mut self) {
        self.confirmed = self.started;
        self.waits.retain(|_, save| *save > self.started);
    }

    pub(crate) fn is_saved(&self) -> bool {
        self.wanted.max(self.wanted_lazily) <= self.confirmed
    }

    /// How much output waits for the disk.
    pub(crate) fn held_bytes(&self) -> usize {
        let held = self.batches.iter().chain(&self.delayed).filter(|batch| batch.save > self.confirmed);
        held.map(|batch| batch.outbox.size_bytes()).sum()
    }

    /// Where new output goes.
    pub(crate) fn out(&mut self) -> &mut Outbox {
        match self.batches.back_mut() {
            Some(last) if last.save == self.awaited || last.outbox.items.is_empty() => last.save = self.awaited,
            _ => self.batches.push_back(Batch { save: self.awaited, outbox: Outbox::default() }),
        }
        &mut self.batches.back_mut().expect("just made sure").outbox
    }

    /// Hands out what waits for nothing any more.
    pub(crate) fn release(&mut self, mut deliver: impl FnMut(&mut Outbox)) {
        while let Some(Batch { mut outbox, .. }) = self.delayed.pop_front_if(|batch| batch.save <= self.confirmed) {
            deliver(&mut outbox);
            outbox.clear();
            self.spare.push(outbox);
        }
        while self.batches.front().is_some_and(|batch| batch.save <= self.confirmed) {
            if !self.waits.is_empty() && !self.batches[0].outbox.items.is_empty() {
                self.delay_waiting_conns();
            }
            let outbox = &mut self.batches[0].outbox;
            if !outbox.items.is_empty() {
                deliver(outbox);
            }
            outbox.clear();
            // The last batch is kept, so that a steady tick allocates nothing.
            if self.batches.len() == 1 {
                break;
            }
            self.batches.pop_front();
        }
        while let Some((_, message)) = self.messages.pop_front_if(|&mut (save, _)| save <= self.confirmed) {
            let mut outbox = Outbox::default();
            outbox.post(message);
            deliver(&mut outbox);
        }
    }

    /// Moves what is for connections that wait out of the first batch.
    fn delay_waiting_conns(&mut self) {
        let Outbox { frames, items } = &mut self.batches[0].outbox;
        self.copies.clear();
        self.copies.resize(frames.len(), None);
        items.retain(|item| {
            let (Output::Frame(conn, _) | Output::Close(conn, _)) = *item else { return true };
            let Some(&save) = self.waits.get(&conn) else { return true };
            let place = self.delayed.partition_point(|batch| batch.save < save);
            if self.delayed.get(place).is_none_or(|batch| batch.save != save) {
                self.delayed.insert(place, Batch { save, outbox: self.spare.pop().unwrap_or_default() });
                self.wanted_lazily = self.wanted_lazily.max(save);
            }
            let delayed = &mut self.delayed[place].outbox;
            match item {
                Output::Frame(_, id) => {
                    let (copy, frame) = (&mut self.copies[id.index()], frames.get(*id));
                    copy.take_if(|&mut (copied_for, _)| copied_for != save);
                    let copy = copy.get_or_insert_with(|| (save, delayed.frames.push(frame.binary, frame.payload)));
                    delayed.send(conn, copy.1);
                }
                Output::Close(_, close) => delayed.close(conn, close.clone()),
                _ => unreachable!("nothing else is for a connection"),
            }
            false
        });
    }
}
