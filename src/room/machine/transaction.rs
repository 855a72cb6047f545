//! Runs one hook so that all of it happens, or none.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::timing::MAX_TIMER_BATCH;
use super::{Finished, Room};
use crate::room::guard::guard;
use crate::room::once::Message;
use crate::room::rules::{Hook, Rules};
use crate::room::undo_log::{Entry, UndoLog};
use crate::room::{Close, Data, Effect, Effects, Moment, Output, SaveError, Surroundings, Unsaved};

const MAX_TIMERS: usize = 16_384;
const MAX_TASKS: usize = 256;
/// Awards that have no receipt yet, and signals from one hook.
const MAX_AWARDS: usize = 32_768;
const MAX_SIGNALS: usize = 256;

/// The game's own state, and what it takes to undo a hook.
pub(super) struct GameState {
    pub rules: Box<dyn Rules>,
    pub unsaved: Unsaved,
    undo_log: UndoLog,
    /// What the hook that is running has asked for. Every hook uses the same buffers.
    effects: Effects,
    /// The state as it would be saved. It is `None` once a running simulation has changed it.
    pub encoded: Option<Data>,
    /// The most timers that one transaction may run. It is small for a while after one has failed.
    pub timer_batch: usize,
}

impl GameState {
    pub(crate) fn new(rules: Box<dyn Rules>, encoded: Option<Data>) -> Self {
        let (unsaved, undo_log, effects) = Default::default();
        Self { rules, unsaved, undo_log, effects, encoded, timer_batch: MAX_TIMER_BATCH }
    }

    /// Goes on with other rules, and forgets all that followed from the old ones.
    pub(crate) fn replace(&mut self, rules: Box<dyn Rules>) {
        let has_game = self.unsaved.has_game.take();
        *self = Self::new(rules, None);
        self.unsaved.has_game = has_game;
    }

    /// What the last hook has replied to the backend.
    pub(crate) fn take_reply(&mut self) -> Option<String> {
        self.effects.reply.take()
    }

    /// Makes sure that no hook so far is run again to undo a later one.
    pub(crate) fn flush(&mut self) {
        self.undo_log.flush(&mut *self.rules);
    }
}

/// Why a hook did not commit.
pub(super) struct Rejection {
    pub reason: Cow<'static, str>,
    /// It had to be undone, which costs the size of the state.
    pub undone: bool,
    /// It failed, where otherwise the game would have refused it.
    pub is_fault: bool,
}

impl Rejection {
    /// A refusal for which no hook has run.
    pub(crate) fn plain(reason: &'static str) -> Self {
        Self { reason: reason.into(), undone: false, is_fault: false }
    }
}

/// What a player is told, and what the log is.
struct Failure(&'static str, String);

impl Room {
    pub(super) fn transact(&mut self, hook: Hook) -> Result<(), Rejection> {
        let (name, entry) = (hook.name(), Entry::of(&hook));
        self.ensure_recording();
        if entry.is_none() {
            self.game.flush();
        }
        if !matches!(hook, Hook::Tick) {
            self.ticker.failed_ticks = 0;
        }
        let before = Moment {
            now_ms: self.now_ms,
            tick: self.meta.tick,
            spectators: self.conns.spectators.len(),
            dice: self.meta.dice,
            seen: if let Hook::Command { seat, seen: Some(tick), .. } = hook { Some((seat, tick)) } else { None },
        };
        let mut after = before;
        let (is_urgent, changes_seats) =
            (matches!(hook, Hook::Timers(_) | Hook::Restore | Hook::Call(_)), hook.changes_seats());
        let timers = if let Hook::Timers(names) = hook { names } else { &[] };

        let GameState { rules, effects, unsaved, undo_log, .. } = &mut self.game;
        effects.clear();
        let room = Surroundings { address: &self.address, meta: &self.meta, declared: &self.kind.declared, unsaved };
        let ran = guard(|| rules.run(hook, room.cx(&mut after, effects)));
        let ran = ran.map_err(|message| Failure("internal_error", message));
        if let Some(reason) = effects.refusal.take() {
            if effects.must_undo {
                undo_log.undo(&mut **rules, room);
            }
            return Err(Rejection { reason, undone: effects.must_undo, is_fault: false });
        }
        let effects = &self.game.effects;
        let changes_seats = changes_seats || effects.changes_seats();
        // Work such as paying a player who leaves must not start while a crash could still bring their seat back.
        let defers_seat_work = changes_seats && effects.has_deferred_work();
        let holds_everyone =
            self.ticker.clock.is_none() || is_urgent || effects.must_hold_everyone() || defers_seat_work;
        let is_saved_at_once = holds_everyone || changes_seats;
        let encoded = ran.and_then(|()| self.check_limits(is_saved_at_once)).map_err(|Failure(reason, message)| {
            let (GameState { rules, unsaved, undo_log, .. }, declared) = (&mut self.game, &*self.kind.declared);
            undo_log.undo(&mut **rules, Surroundings { address: &self.address, meta: &self.meta, declared, unsaved });
            match timers {
                [] => self.gate.out().fault(name, message),
                [lost] => self.gate.out().fault(name, format!("{message}; the timer {lost:?} is lost")),
                // They are tried again in smaller batches.
                _ => {}
            }
            Rejection { reason: reason.into(), undone: true, is_fault: true }
        })?;

        self.meta.dice = after.dice;
        self.meta.seq += u64::from(encoded.is_none() || encoded != self.game.encoded);
        (self.saves.unsaved, self.sends.unsent) = (true, true);
        match entry {
            Some(entry) if encoded.is_none() => self.game.undo_log.push(before, entry),
            _ => self.game.undo_log.mark(&mut *self.game.rules),
        }
        if holds_everyone {
            self.gate.hold();
        } else if is_saved_at_once {
            self.gate.want_save_lazily();
        }
        self.game.encoded = encoded;
        self.apply_effects(matches!(entry, Some(Entry::Command { .. })));
        Ok(())
    }

    /// Checks a hook's work against the limits. Gives the encoded state if it must be saved at once, so that a state
    /// that cannot be saved undoes the hook that made it.
    fn check_limits(&self, is_saved_at_once: bool) -> Result<Option<Data>, Failure> {
        let (mut timers, mut tasks) = (self.meta.timers.len(), self.tasks.len());
        let (mut awards, mut signals) = (self.meta.requests.len(), 0);
        let mut is_set = BTreeMap::new();
        for effect in &self.game.effects.list {
            tasks += usize::from(matches!(effect, Effect::Defer(..)));
            awards += usize::from(matches!(effect, Effect::Award { .. }));
            signals += usize::from(matches!(effect, Effect::Notify(..)));
            if let Some((name, due_ms)) = effect.timer() {
                let was_set = is_set.insert(name, due_ms.is_some());
                let was_set = was_set.unwrap_or_else(|| self.meta.timers.due_ms(name).is_some());
                timers = timers + usize::from(due_ms.is_some()) - usize::from(was_set);
            }
        }
        if timers > MAX_TIMERS {
            return Err(Failure("too_many_timers", format!("a room may have {MAX_TIMERS} timers")));
        }
        if tasks > MAX_TASKS {
            return Err(Failure("too_many_tasks", format!("a room may have {MAX_TASKS} deferred tasks running")));
        }
        if awards > MAX_AWARDS.max(self.meta.requests.len()) {
            return Err(Failure("too_many_awards", format!("a room may have {MAX_AWARDS} awards on their way")));
        }
        if signals > MAX_SIGNALS {
            return Err(Failure("too_many_signals", format!("a hook may send {MAX_SIGNALS} signals")));
        }
        is_saved_at_once.then(|| self.encode_state()).transpose().map_err(|error| {
            let reason = if matches!(error, SaveError::TooLarge { .. }) { "state_too_large" } else { "internal_error" };
            Failure(reason, error.to_string())
        })
    }

    fn apply_effects(&mut self, of_command: bool) {
        let mut effects = std::mem::take(&mut self.game.effects);
        if of_command && self.ticker.clock.is_some() {
            self.deliver(&effects.messages, false);
        } else {
            self.sends.held.append(&effects.messages);
        }
        for effect in effects.list.drain(..) {
            match effect {
                Effect::SetTimer { name, due_ms, counts_uptime } => self.meta.set_timer(name, due_ms, counts_uptime),
                Effect::ClearTimer(name) => self.meta.clear_timer(&name),
                Effect::Remove { player, reason } => self.remove(&player, Close::removed(reason)),
                Effect::Move(departure) => self.begin_move(departure),
                Effect::Finish { id, json } => {
                    self.saves.results.push(Finished { id, ended_at_ms: self.now_ms, json });
                    self.sends.ends_recording = self.meta.recording.is_some();
                }
                Effect::Defer(task, resume) => {
                    let number = self.tasks.add(resume);
                    self.gate.out().items.push(Output::Task(number, task));
                }
                Effect::Entrance(change) => self.meta.entrance.apply(change),
                Effect::Award { player, award } => self.send_award(player, award),
                Effect::Notify(to, notice) => self.gate.out().post(Message::notice((&self.address).into(), to, notice)),
                Effect::SaveNow => {}
                Effect::Delete => _ = self.meta.deleted_ms.get_or_insert(self.now_ms),
            }
        }
        self.game.effects = effects;
    }
}
