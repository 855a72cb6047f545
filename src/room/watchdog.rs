//! Which room and hook a thread is running, so that the watchdog can name them if it never comes back.
//!
//! Recording that takes a few plain stores to memory that only this thread changes. A reader could see half of a name, but
//! not once the thread is stuck.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use super::names::Address;

thread_local! {
    static ACTIVITY: OnceCell<Arc<Activity>> = const { OnceCell::new() };
}

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Activity {
    steps: AtomicU64,
    game: Word,
    room: Word,
    hook: Word,
}

impl Activity {
    /// Makes this the calling thread's activity. A thread with none records nothing.
    pub(crate) fn adopt(self: Arc<Self>) {
        ACTIVITY.with(|activity| _ = activity.set(self));
    }

    /// Stays the same only while the thread makes no progress.
    /// Shows that the thread has made progress.
    pub(crate) fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    /// The game's name and the room's id.
    pub(crate) fn room(&self) -> Option<(String, String)> {
        self.game.read().zip(self.room.read())
    }

    pub(crate) fn hook(&self) -> Option<String> {
        self.hook.read()
    }
}

/// Clears the name of the room or the hook when it is dropped.
#[must_use]
pub(crate) struct Running(fn(&Activity) -> &Word);

impl Drop for Running {
    fn drop(&mut self) {
        with(|activity| self.0(activity).write(""));
    }
}

/// Shows that the thread has made progress.
pub(crate) fn step() {
    with(|activity| activity.steps.store(activity.steps() + 1, Relaxed));
}

pub(crate) fn room(address: &Address) -> Running {
    step();
    with(|activity| {
        activity.game.write(address.game);
        activity.room.write(&address.id);
    });
    Running(|activity| &activity.room)
}

pub(crate) fn hook(name: &str) -> Running {
    with(|activity| activity.hook.write(name));
    Running(|activity| &activity.hook)
}

fn with(write: impl FnOnce(&Activity)) {
    ACTIVITY.with(|activity| activity.get().map(|activity| write(activity)));
}

/// Up to 64 ASCII characters, and then a zero.
struct Word([AtomicU8; 65]);

impl Default for Word {
    fn default() -> Self {
        Self([const { AtomicU8::new(0) }; 65])
    }
}

impl Word {
    fn write(&self, text: &str) {
        self.0.iter().zip(text.bytes().chain([0])).for_each(|(cell, byte)| cell.store(byte, Relaxed));
    }

    fn read(&self) -> Option<String> {
        let text: String =
            self.0.iter().map(|cell| char::from(cell.load(Relaxed))).take_while(|&c| c != '\0').collect();
        (!text.is_empty()).then_some(text)
    }
}
