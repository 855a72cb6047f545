//! One core's timers, in buckets of a millisecond.

use std::collections::BTreeSet;

use slab::Slab;

const BUCKETS: usize = 256;

/// Cancels a timer. It is harmless once the timer has fired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimerId {
    key: usize,
    serial: u64,
}

/// Ticks come round within a quarter of a second, and cost a push and a pop. Timeouts mostly get cancelled long
/// before they are due, and wait in a tree.
pub(crate) struct Wheel<T> {
    timers: Slab<Timer<T>>,
    /// The next millisecond to expire. The buckets cover the `BUCKETS` from here on.
    cursor_ms: u64,
    buckets: Vec<Vec<usize>>,
    later: BTreeSet<(u64, usize)>,
    serial: u64,
}

struct Timer<T> {
    value: T,
    due_ms: u64,
    /// Its index in its bucket; `None` in the tree.
    position: Option<usize>,
    serial: u64,
}

impl<T> Wheel<T> {
    pub(crate) fn new(now_ms: u64) -> Self {
        Self {
            timers: Slab::new(),
            cursor_ms: now_ms,
            buckets: vec![Vec::new(); BUCKETS],
            later: BTreeSet::new(),
            serial: 0,
        }
    }

    /// A time that has passed counts as the next millisecond.
    pub(crate) fn set(&mut self, due_ms: u64, value: T) -> TimerId {
        let due_ms = due_ms.max(self.cursor_ms);
        let key = self.timers.vacant_key();
        let position = if due_ms - self.cursor_ms < BUCKETS as u64 {
            let bucket = &mut self.buckets[bucket_of(due_ms)];
            bucket.push(key);
            Some(bucket.len() - 1)
        } else {
            self.later.insert((due_ms, key));
            None
        };
        self.serial += 1;
        self.timers.insert(Timer { value, due_ms, position, serial: self.serial });
        TimerId { key, serial: self.serial }
    }

    pub(crate) fn cancel(&mut self, id: TimerId) {
        if self.timers.get(id.key).is_none_or(|timer| timer.serial != id.serial) {
            return;
        }
        let timer = self.timers.remove(id.key);
        let Some(position) = timer.position else {
            self.later.remove(&(timer.due_ms, id.key));
            return;
        };
        let bucket = &mut self.buckets[bucket_of(timer.due_ms)];
        bucket.swap_remove(position);
        if let Some(&moved) = bucket.get(position) {
            self.timers[moved].position = Some(position);
        }
    }

    #[cfg(test)]
    pub(crate) fn len(&self) -> usize {
        self.timers.len()
    }

    pub(crate) fn next_ms(&self) -> Option<u64> {
        let soon = (self.cursor_ms..).take(BUCKETS).find(|&ms| !self.buckets[bucket_of(ms)].is_empty());
        soon.into_iter().chain(self.later.first().map(|&(due_ms, _)| due_ms)).min()
    }

    /// Moves every timer that is due to `expired`.
    pub(crate) fn expire(&mut self, now_ms: u64, expired: &mut Vec<T>) {
        for ms in (self.cursor_ms..=now_ms).take(BUCKETS) {
            expired.extend(self.buckets[bucket_of(ms)].drain(..).map(|key| self.timers.remove(key).value));
        }
        while let Some(&(_, key)) = self.later.first().filter(|&&(due_ms, _)| due_ms <= now_ms) {
            self.later.pop_first();
            expired.push(self.timers.remove(key).value);
        }
        self.cursor_ms = self.cursor_ms.max(now_ms + 1);
    }
}

fn bucket_of(ms: u64) -> usize {
    (ms % BUCKETS as u64) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut now_ms, mut wheel) = (1_000, Wheel::new(1_001));
        let (mut ids, mut pending) = (Vec::new(), Vec::new());
        for _ in 0..20_000 {
            let span = [3, 300, 3_000][random.usize(..3)];
            match random.u8(..4) {
                0 | 1 => {
                    let due_ms = now_ms + random.u64(..span) - 1;
                    pending.push((due_ms.max(now_ms + 1), ids.len()));
                    ids.push(wheel.set(due_ms, ids.len()));
                }
                2 if !ids.is_empty() => {
                    let number = ids.len() - 1 - random.usize(..ids.len().min(20));
                    wheel.cancel(ids[number]);
                    pending.retain(|&(_, other)| other != number);
                }
                _ => {
                    now_ms += random.u64(..span / 3 + 1);
                    let mut expired = Vec::new();
                    wheel.expire(now_ms, &mut expired);
                    expired.sort();
                    let due = pending.extract_if(.., |(due_ms, _)| *due_ms <= now_ms);
                    assert_eq!(expired, due.map(|(_, number)| number).collect::<Vec<_>>());
                }
            }
            assert_eq!(wheel.next_ms(), pending.iter().map(|&(due_ms, _)| due_ms).min());
        }
    }
}
