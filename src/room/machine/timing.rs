//! What is due in a room apart from its ticks: timers and seat timeouts. Also what a restart, or a correction of the
//! system clock, does to them.

use super::Room;
use crate::room::Close;
use crate::room::budget::Budgets;
use crate::room::rules::Hook;

/// Thousands can be due at once. After this many the rest stay due, and other rooms get their turn in between.
const HOOKS_PER_TIMEOUT: usize = 8;
/// A transaction costs the size of the room, so a large room runs many timers in one: one for each so many bytes.
const RECORD_BYTES_PER_TIMER: usize = 256;
pub(super) const MAX_TIMER_BATCH: usize = 1_024;

impl Room {
    pub(super) fn run_due(&mut self) {
        if std::mem::take(&mut self.needs_restore) {
            _ = self.transact(Hook::Restore);
            self.conclude();
        }
        let mut hooks = 0;
        while hooks < HOOKS_PER_TIMEOUT && !self.is_congested() {
            let until_ms = self.meta.away.next_ms().map_or(self.now_ms, |away_ms| away_ms.min(self.now_ms));
            if self.meta.timers.next_ms().is_some_and(|due_ms| due_ms <= until_ms) {
                hooks += self.run_timers(until_ms);
            } else if let Some(player) = self.meta.away.pop_due(self.now_ms) {
                self.expel(&player, Close::AWAY);
                hooks += 1;
            } else if self.give_up_held_seat() {
                hooks += 1;
            } else {
                break;
            }
            self.conclude();
        }
        self.run_ticks();
        self.repeat_messages();
        self.repeat_requests();
        self.ask_for_backfill();
        if self.uptime_save_ms().is_some_and(|due_ms| due_ms <= self.now_ms) {
            self.gate.want_save();
        }
    }

    /// Tries the earliest timers as one transaction, and returns how many it has tried. If that fails, the next try has
    /// half as many, until the timer at fault is alone.
    fn run_timers(&mut self, until_ms: u64) -> usize {
        let most = (self.saves.record_bytes / RECORD_BYTES_PER_TIMER).clamp(1, self.game.timer_batch);
        let names: Vec<String> = self.meta.timers.due(until_ms).take(most).map(Into::into).collect();
        self.gate.hold();
        let succeeded = self.transact(Hook::Timers(&names)).is_ok();
        self.game.timer_batch =
            if succeeded { MAX_TIMER_BATCH.min(2 * self.game.timer_batch) } else { names.len().div_ceil(2) };
        if !succeeded && let [lost] = &names[..] {
            self.meta.clear_timer(lost);
        }
        names.len()
    }

    /// When the room must save, only to record that the server is still up. Nothing records the moment of a crash, so an
    /// uptime timer is put back by all the time since the last save. This keeps that to 5 s, or a fifth of its time.
    pub(super) fn uptime_save_ms(&self) -> Option<u64> {
        let left_ms = self.meta.uptime_timers.next_ms()?.saturating_sub(self.meta.saved_ms);
        Some(self.meta.saved_ms.saturating_add((left_ms / 5).max(5_000)))
    }

    /// The system clock has been corrected by this much. Ticks, seat timeouts and uptime timers go on as they were.
    pub(super) fn follow_clock(&mut self, step_ms: i64) {
        self.ticker.clock.iter_mut().for_each(|clock| clock.shift(step_ms));
        self.conns.budgets = Budgets::new(self.kind.settings.max_commands_per_second);
        self.sends.seat_changes.announce_at_once();
        self.meta.handovers.hurry(self.now_ms);
        self.meta.away.shift(step_ms);
        self.meta.entrance.held.shift(step_ms);
        self.meta.entrance.backfill_due_ms = 0;
        self.meta.requests.hurry(self.now_ms);
        self.sends.feed.iter_mut().for_each(|feed| feed.delayed.shift(step_ms));
        self.meta.shift_uptime_timers(step_ms);
        self.saves.not_before_ms = 0;
        if !self.meta.uptime_timers.is_empty() {
            self.needs_restore = true;
            self.run_due();
        }
    }
}
