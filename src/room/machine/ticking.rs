//! Starting, running and stopping the simulation.

use std::rc::Rc;

use super::Room;
use crate::room::clock::Clock;
use crate::room::guard::guard;
use crate::room::rules::{Hook, Rules};
use crate::room::{HasGame, Outlook};

/// Ticks in a row that may fail before the simulation pauses until the next hook.
const MAX_FAILED_TICKS: u8 = 5;

/// With the journal, the most of a simulation that a crash can take back, besides the save that is in flight.
const JOURNAL_INTERVAL_MS: u64 = 500;

const FEW_COMMANDS: u32 = 2;

/// The state of the simulation.
#[derive(Default)]
pub(super) struct Ticker {
    /// Unset while the simulation is stopped.
    pub clock: Option<Clock>,
    /// The room's place within a tick, among those of its core.
    pub phase: Option<u64>,
    /// The epoch of the clock that last stopped.
    last_epoch: u64,
    /// How many ticks in a row have failed.
    pub failed_ticks: u8,
    /// How many commands have come since the last tick, and how many in the tick before.
    pub commands: u32,
    last_commands: u32,
}

impl Room {
    /// Says where the room is. Rooms that share a core are given successive phases, which spread their ticks evenly over time.
    pub fn placed(mut self, slot: u16, phase: u64) -> Self {
        (self.slot, self.ticker.phase) = (slot, Some(phase));
        self
    }

    /// Lets hooks be stopped from handing players over to a game that the server lacks.
    pub(crate) fn among(mut self, has_game: Rc<HasGame>) -> Self {
        self.game.unsaved.has_game = Some(has_game);
        self
    }

    /// Starts or stops the simulation as the game says. While it is stopped, every change is sent at once.
    pub(super) fn steer_simulation(&mut self) {
        match (self.ticker.clock.is_some(), self.should_run()) {
            // A replay ends with the view that the match's last hook left, and is saved with its result.
            (true, true) if self.sends.ends_recording => self.send(),
            (true, true) => {}
            (false, false) => self.send(),
            (false, true) => {
                self.send();
                self.ticker.clock = Some(Clock::start(
                    self.kind.settings.tick_rate,
                    self.ticker.phase,
                    self.now_ms,
                    self.ticker.last_epoch,
                ));
                self.plan_save(1 + self.saves.phase % self.save_interval());
                self.announce_clock();
            }
            (true, false) => {
                self.gate.hold();
                self.send();
                self.stop_clock();
            }
        }
    }

    pub(super) fn stop_clock(&mut self) {
        self.ticker.last_epoch = self.ticker.clock.take().map_or(0, |clock| clock.epoch);
        self.forget_ticks();
        self.announce_clock();
    }

    fn should_run(&mut self) -> bool {
        self.kind.settings.tick_rate > 0
            && self.meta.exists
            && self.ticker.failed_ticks < MAX_FAILED_TICKS
            && self.meta.deleted_ms.is_none()
            && self.ask("should_tick", |rules, room| rules.should_tick(room))
            && (!self.conns.seated.is_empty() || self.ticks_while_empty())
    }

    pub(super) fn ticks_while_empty(&mut self) -> bool {
        self.ask("ticks_while_empty", |rules, room| rules.ticks_while_empty(room))
    }

    fn ask(&mut self, hook: &'static str, question: fn(&dyn Rules, Outlook) -> bool) -> bool {
        guard(|| question(&*self.game.rules, self.outlook()))
            .map_err(|message| self.gate.out().fault(hook, message))
            .unwrap_or(false)
    }

    /// Runs the ticks that are due, up to the limit, and then sends once.
    pub(super) fn run_ticks(&mut self) {
        let (first, seats, now_ms) = (self.meta.tick, self.meta.seats.len(), self.now_ms);
        let mut going = true;
        for _ in 0..self.kind.settings.max_catch_up_ticks {
            if !going || !self.ticker.clock.as_mut().is_some_and(|clock| clock.take_tick(now_ms)) {
                break;
            }
            self.meta.tick += 1;
            self.ticker.last_commands = std::mem::take(&mut self.ticker.commands);
            (self.saves.unsaved, self.sends.unsent) = (true, true);
            self.take_inputs();
            self.ticker.failed_ticks = if self.transact(Hook::Tick).is_ok() { 0 } else { self.ticker.failed_ticks + 1 };
            self.keep_history();
            going = !self.sends.ends_recording && self.should_run();
        }
        let last = self.meta.tick;
        if last == first || !going {
            return;
        }

        let (tick_rate, patch_rate) =
            (u64::from(self.kind.settings.tick_rate), u64::from(self.kind.settings.patch_rate));
        if last * patch_rate / tick_rate > first * patch_rate / tick_rate || self.meta.seats.len() < seats {
            self.send();
        }
        if last >= self.saves.ticks.1 {
            self.save_early();
        }
        if self.ticker.clock.as_mut().is_some_and(|clock| clock.end_catch_up(now_ms)) {
            self.announce_clock();
        }
    }

    /// Whether the room's next save is near enough to go with another room's: a commit costs far more than a small save.
    ///
    /// A command needs one by the next tick. But where commands are many, another is likely to come first.
    pub fn may_save_early(&self) -> bool {
        let Ticker { commands, last_commands, .. } = self.ticker;
        let has_command = self.gate.is_save_awaited() && commands.max(last_commands) <= FEW_COMMANDS;
        self.ticker.clock.is_some() && (has_command || self.meta.tick >= self.saves.ticks.0) && !self.shut_down
    }

    /// Asks for a save that nobody waits for yet.
    pub fn save_early(&mut self) {
        self.gate.want_save();
        self.plan_periodic_save();
    }

    /// Counts the interval to the next periodic save from now.
    pub(super) fn plan_periodic_save(&mut self) {
        self.plan_save(self.save_interval());
    }

    fn plan_save(&mut self, ticks_from_now: u64) {
        let due = self.meta.tick.saturating_add(ticks_from_now);
        self.saves.ticks = (due.saturating_sub(self.save_interval() / 10), due);
    }

    /// The ticks between two periodic saves.
    fn save_interval(&self) -> u64 {
        let settings = &self.kind.settings;
        let interval_ms = settings.save_interval_ms.min(if settings.journal { JOURNAL_INTERVAL_MS } else { u64::MAX });
        (interval_ms.saturating_mul(settings.tick_rate.into()) / 1_000).max(1)
    }
}
