//! Undoes a hook without copying the state for each: go back to the last mark, and run the hooks since then again.
//!
//! The room marks at every send, so nothing that a player was told is run again. It also marks around every hook
//! but commands and ticks, so the seats are the same throughout.

use std::ops::Range;

use super::request;
use super::rules::{Hook, Rules};
use super::{Effects, Moment, Surroundings};

#[derive(Default)]
pub(super) struct UndoLog {
    entries: Vec<(Moment, Option<Command>)>,
    texts: Vec<u8>,
}

struct Command {
    seat: usize,
    text: Range<usize>,
}

/// A hook that can be run again.
#[derive(Clone, Copy)]
pub(super) enum Entry<'a> {
    Command { seat: usize, text: &'a [u8] },
    Tick,
}

impl<'a> Entry<'a> {
    pub(crate) fn of(hook: &Hook<'a, '_>) -> Option<Self> {
        match *hook {
            Hook::Command { seat, text, .. } => Some(Self::Command { seat, text }),
            Hook::Tick => Some(Self::Tick),
            _ => None,
        }
    }
}

impl UndoLog {
    pub(crate) fn push(&mut self, moment: Moment, entry: Entry) {
        let command = match entry {
            Entry::Tick => None,
            Entry::Command { seat, text } => {
                let start = self.texts.len();
                self.texts.extend_from_slice(text);
                Some(Command { seat, text: start..self.texts.len() })
            }
        };
        self.entries.push((moment, command));
    }

    /// Marks the state as it is now.
    pub(crate) fn mark(&mut self, rules: &mut dyn Rules) {
        rules.mark();
        self.entries.clear();
        self.texts.clear();
    }

    /// Marks, unless the mark is up to date.
    pub(crate) fn flush(&mut self, rules: &mut dyn Rules) {
        if !self.entries.is_empty() {
            self.mark(rules);
        }
    }

    /// Brings the state back to how the last committed hook left it.
    pub(crate) fn undo(&mut self, rules: &mut dyn Rules, room: Surroundings) {
        rules.rewind();
        room.unsaved.helper.take();
        let mut effects = Effects::default();
        for (moment, command) in &mut self.entries {
            let cx = room.cx(moment, &mut effects);
            match command {
                None => rules.run(Hook::Tick, cx),
                Some(Command { seat, text }) => request::parse(&self.texts[text.clone()], |request| {
                    let data = request.ok().and_then(|request| request.command).expect("it ran as a command before");
                    rules.run(Hook::Command { seat: *seat, data, text: &[], seen: None }, cx);
                }),
            }
            assert!(effects.refusal.is_none(), "a command was refused when run again: hooks must be deterministic");
            effects.clear();
        }
        self.flush(rules);
    }
}
