//! Which room and hook a thread is running, for another thread to read if it never comes back.
//!
//! Writing a note is a few plain stores to memory that only this thread changes. A reader could see half of one, but
//! not once the thread is stuck.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use super::names::Address;

thread_local! {
    static NOTE: OnceCell<Arc<Note>> = const { OnceCell::new() };
}

#[derive(Default)]
#[repr(align(128))]
pub struct Note {
    steps: AtomicU64,
    game: Word,
    room: Word,
    hook: Word,
}

impl Note {
    /// Makes this the calling thread's note. A thread with none notes nothing.
    pub fn adopt(self: Arc<Self>) {
        NOTE.with(|note| _ = note.set(self));
    }

    /// Stays the same only while the thread makes no progress.
    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    /// The game's name and the room's id.
    pub fn room(&self) -> Option<(String, String)> {
        self.game.read().zip(self.room.read())
    }

    pub fn hook(&self) -> Option<String> {
        self.hook.read()
    }
}

/// Takes its word off the note when it is dropped.
#[must_use]
pub struct Noted(fn(&Note) -> &Word);

impl Drop for Noted {
    fn drop(&mut self) {
        with(|note| self.0(note).write(""));
    }
}

pub fn step() {
    with(|note| note.steps.store(note.steps() + 1, Relaxed));
}

pub fn room(address: &Address) -> Noted {
    step();
    with(|note| {
        note.game.write(address.game);
        note.room.write(&address.id);
    });
    Noted(|note| &note.room)
}

pub fn hook(name: &str) -> Noted {
    with(|note| note.hook.write(name));
    Noted(|note| &note.hook)
}

fn with(write: impl FnOnce(&Note)) {
    NOTE.with(|note| note.get().map(|note| write(note)));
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
