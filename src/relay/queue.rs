//! Frames in order, of which the lossy ones can be found and taken out without a search.

use std::collections::VecDeque;
use std::rc::Rc;

use ahash::AHashMap;

use super::frame::{DataStream, Frame, FrameKind, Stamp};
use super::wire::Class;

/// An empty queue gives back the memory of a burst.
const IDLE_CAPACITY: usize = 32;

#[derive(Default)]
pub(crate) struct Queue {
    /// The frames, each with a serial number. The numbers rise, so a binary search finds one.
    frames: VecDeque<(u64, Rc<Frame>)>,
    /// How many frames there are, not counting `FrameKind::End`.
    messages: usize,
    bytes: usize,
    /// Made for the first lossy frame, since most connections never get one.
    lossy: Option<Box<Index>>,
}

/// The serial numbers of the lossy frames.
#[derive(Default)]
struct Index {
    latest: AHashMap<(DataStream, Option<u32>), u64>,
    volatile: VecDeque<u64>,
}

impl Queue {
    pub(crate) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(crate) fn size_bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn exceeds(&self, messages: usize, bytes: usize) -> bool {
        self.messages > messages || self.bytes > bytes
    }

    pub(crate) fn front(&self) -> Option<&Rc<Frame>> {
        self.frames.front().map(|(_, frame)| frame)
    }

    pub(crate) fn back(&self) -> Option<&Rc<Frame>> {
        self.frames.back().map(|(_, frame)| frame)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rc<Frame>> {
        self.frames.iter().map(|(_, frame)| frame)
    }

    pub(crate) fn push(&mut self, frame: Rc<Frame>) {
        let serial = self.frames.back().map_or(0, |(last, _)| last + 1);
        if let Some(stamp) = frame.lossy() {
            let index = self.lossy.get_or_insert_default();
            match stamp.class {
                Some(Class::Latest) => _ = index.latest.insert((stamp.stream, stamp.key), serial),
                _ => index.volatile.push_back(serial),
            }
        }
        self.messages += usize::from(!matches!(frame.kind, FrameKind::End(_)));
        self.bytes += frame.bytes.len();
        self.frames.push_back((serial, frame));
    }

    pub(crate) fn pop(&mut self) -> Option<Rc<Frame>> {
        let (_, frame) = self.frames.pop_front()?;
        self.forget(&frame);
        Some(frame)
    }

    /// Takes out the `latest` message that one with this stamp supersedes.
    pub(crate) fn take_latest(&mut self, stamp: &Stamp) -> Option<Stamp> {
        self.take(*self.lossy.as_ref()?.latest.get(&(stamp.stream, stamp.key))?)
    }

    /// Takes out the oldest `volatile` message.
    pub(crate) fn take_volatile(&mut self) -> Option<Stamp> {
        self.take(*self.lossy.as_ref()?.volatile.front()?)
    }

    fn take(&mut self, serial: u64) -> Option<Stamp> {
        let at = self.frames.binary_search_by_key(&serial, |&(serial, _)| serial).ok()?;
        let (_, frame) = self.frames.remove(at)?;
        self.forget(&frame);
        frame.lossy().copied()
    }

    fn forget(&mut self, frame: &Frame) {
        self.messages -= usize::from(!matches!(frame.kind, FrameKind::End(_)));
        self.bytes -= frame.bytes.len();
        if let (Some(stamp), Some(index)) = (frame.lossy(), &mut self.lossy) {
            match stamp.class {
                Some(Class::Latest) => _ = index.latest.remove(&(stamp.stream, stamp.key)),
                _ => _ = index.volatile.pop_front(),
            }
        }
        if self.frames.is_empty() && self.frames.capacity() > IDLE_CAPACITY {
            self.frames.shrink_to(IDLE_CAPACITY);
            self.lossy = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    #[test]
    fn agrees_with_a_list() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut queue, mut list) = (Queue::default(), Vec::<Stamp>::new());
        for seq in 0..20_000 {
            let class = [Class::Reliable, Class::Latest, Class::Volatile][random.usize(..3)];
            let stream = DataStream { sender: Uuid::from_u128(random.u128(..2)), epoch: random.u32(..2) };
            let stamp =
                Stamp { stream, seq, class: Some(class), key: (class == Class::Latest).then(|| random.u32(..9)) };
            let mut take = |wanted: &dyn Fn(&Stamp) -> bool| list.iter().position(wanted).map(|at| list.remove(at).seq);
            // It fills and empties in turns.
            if random.u64(..1_000) < seq % 1_000 {
                let first =
                    queue.pop().map(|frame| if let FrameKind::Data(stamp) = frame.kind { stamp.seq } else { u64::MAX });
                assert_eq!(first, take(&|_| true));
            } else if random.u8(..10) == 0 {
                assert_eq!(queue.take_volatile().map(|old| old.seq), take(&|old| old.class == Some(Class::Volatile)));
            } else {
                if class == Class::Latest {
                    let superseded = take(&|old| (old.stream, old.key) == (stream, stamp.key));
                    assert_eq!(queue.take_latest(&stamp).map(|old| old.seq), superseded);
                }
                queue.push(Rc::new(Frame {
                    bytes: vec![0; 3],
                    binary: false,
                    kind: FrameKind::Data(stamp),
                    made_ms: 0,
                }));
                list.push(stamp);
            }
            assert_eq!((queue.messages, queue.size_bytes()), (list.len(), 3 * list.len()));
        }
    }
}
