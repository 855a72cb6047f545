//! Runs one hook so that all of it happens, or none.

use std::borrow::Cow;

use super::{Finished, Room};
use crate::room::guard::guard;
use crate::room::journal::Entry;
use crate::room::rules::Hook;
use crate::room::{Close, Cx, Data, Effect, Moment, Output, SaveError};

const MAX_TIMERS: usize = 16_384;
const MAX_TASKS: usize = 256;

/// Why a hook did not commit.
pub(super) struct Refusal {
    pub reason: Cow<'static, str>,
    /// It had to be undone, which costs the size of the state.
    pub undone: bool,
}

/// What a player is told, and what the log is.
struct Failure(&'static str, String);

impl Room {
    pub(super) fn transact(&mut self, hook: Hook) -> Result<(), Refusal> {
        let (name, entry) = (hook.name(), Entry::of(&hook));
        if entry.is_none() {
            self.journal.flush(&mut *self.rules);
        }
        if !matches!(hook, Hook::Tick) {
            self.failed_ticks = 0;
        }
        let before = Moment {
            now_ms: self.now_ms,
            tick: self.ledger.tick,
            spectators: self.spectators.len(),
            dice: self.ledger.dice,
        };
        let mut after = before;
        let durable = hook.is_durable() || self.clock.is_none();

        self.effects.clear();
        let cx = Cx { address: &self.address, ledger: &self.ledger, moment: &mut after, effects: &mut self.effects };
        let ran = guard(|| self.rules.run(hook, cx)).map_err(|message| Failure("internal_error", message));
        if let Some(reason) = self.effects.refusal.take() {
            return Err(Refusal { reason, undone: false });
        }
        let encoded = ran.and_then(|()| self.vet(durable)).map_err(|Failure(reason, message)| {
            self.journal.undo(&mut *self.rules, &self.address, &self.ledger);
            self.gate.out().fault(name, message);
            Refusal { reason: reason.into(), undone: true }
        })?;

        self.ledger.dice = after.dice;
        self.ledger.seq += u64::from(encoded.is_none() || encoded != self.encoded);
        (self.unsaved, self.unsent) = (true, true);
        match entry {
            Some(entry) if encoded.is_none() => self.journal.push(before, entry),
            _ => self.journal.mark(&mut *self.rules),
        }
        if encoded.is_some() {
            self.save_first();
        }
        self.encoded = encoded;
        self.apply_effects(matches!(entry, Some(Entry::Command { .. })));
        Ok(())
    }

    /// Checks a hook's work against the limits. Gives the encoded state if it must be saved at once, so that a state
    /// that cannot be saved undoes the hook that made it.
    fn vet(&self, durable: bool) -> Result<Option<Data>, Failure> {
        let (mut timers, mut tasks) = (self.ledger.timers.len(), self.tasks.len());
        for effect in &self.effects.list {
            match effect {
                Effect::SetTimer { name, .. } => timers += usize::from(self.ledger.timers.due_ms(name).is_none()),
                Effect::Defer(..) => tasks += 1,
                _ => {}
            }
        }
        if timers > MAX_TIMERS {
            return Err(Failure("too_many_timers", format!("a room may have {MAX_TIMERS} timers")));
        }
        if tasks > MAX_TASKS {
            return Err(Failure("too_many_tasks", format!("a room may have {MAX_TASKS} deferred tasks running")));
        }
        (durable || self.effects.need_saving()).then(|| self.encode_state()).transpose().map_err(|error| {
            let reason = if matches!(error, SaveError::TooLarge { .. }) { "state_too_large" } else { "internal_error" };
            Failure(reason, error.to_string())
        })
    }

    fn apply_effects(&mut self, of_command: bool) {
        let mut effects = std::mem::take(&mut self.effects);
        if of_command && self.clock.is_some() {
            self.deliver(&effects.messages, false);
        } else {
            self.held.append(&effects.messages);
        }
        for effect in effects.list.drain(..) {
            match effect {
                Effect::SetTimer { name, due_ms } => self.ledger.timers.set(name, due_ms),
                Effect::ClearTimer(name) => self.ledger.timers.clear(&name),
                Effect::Remove { player, reason } => self.remove(&player, Close::removed(reason)),
                Effect::Move(departure) => self.begin_move(departure),
                Effect::Finish { id, json } => self.results.push(Finished { id, ended_at_ms: self.now_ms, json }),
                Effect::Defer(task, resume) => {
                    self.last_task += 1;
                    self.tasks.insert(self.last_task, resume);
                    self.gate.out().items.push(Output::Task(self.last_task, task));
                }
                Effect::SaveNow => {}
                Effect::Delete => _ = self.ledger.deleted_ms.get_or_insert(self.now_ms),
            }
        }
        self.effects = effects;
    }
}
