//! The latest events of a room, for players who come back.

use std::collections::VecDeque;

use crate::relay::wire::Event;

#[derive(Default)]
pub(crate) struct History {
    events: VecDeque<Event>,
    /// The number of the next event.
    pub next: u64,
}

impl History {
    pub(crate) fn push(&mut self, event: Event, capacity: usize) {
        self.next += 1;
        if capacity == 0 {
            self.events = VecDeque::new();
            return;
        }
        if self.events.len() == capacity {
            self.events.pop_front();
        }
        self.events.push_back(event);
    }

    /// The events from number `from` on, and whether that is all of them.
    pub(crate) fn since(&self, from: u64) -> (impl Iterator<Item = &Event>, bool) {
        let first = self.next - self.events.len() as u64;
        (self.events.iter().skip(from.saturating_sub(first) as usize), from >= first)
    }
}
