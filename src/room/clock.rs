use serde::Serialize;

/// How often players are told the time while the simulation runs.
const REPORT_INTERVAL_MS: u64 = 5_000;
/// Clocks start on multiples of this, so that a core wakes once for many rooms. A wake-up costs more than a small tick.
const GRID_MS: u64 = 5;
/// Rooms take turns within this much of a tick, and so it is the most by which a first tick comes early.
const MAX_CYCLE_MS: u64 = 50;

/// One run of the simulation. Tick k is due k / rate seconds after the start, so lateness does not add up.
pub(super) struct Clock {
    rate: u64,
    phase: Option<u64>,
    started_ms: u64,
    ticks_run: u64,
    pub epoch: u64,
    report_ms: u64,
}

/// The time since the last tick was due, and the run that it belongs to.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Reading {
    ms: u64,
    epoch: u64,
}

impl Clock {
    /// The epoch is the time, so that it also differs from those before a restart.
    ///
    /// The start is put back to the grid, and there to the place that `phase` numbers. Otherwise rooms that start or
    /// stall together would tick together from then on, and the last would always be late.
    pub(crate) fn start(rate: u32, phase: Option<u64>, now_ms: u64, last_epoch: u64) -> Self {
        let rate = u64::from(rate);
        let grid_ms = GRID_MS.min(1_000 / rate);
        let (step, places) = (now_ms / grid_ms, MAX_CYCLE_MS.min(1_000 / rate) / grid_ms);
        let steps_back = phase.map_or(0, |phase| (step + phase % places) % places);
        let started_ms = step.saturating_sub(steps_back) * grid_ms;
        let epoch = started_ms.max(last_epoch + 1);
        Self { rate, phase, started_ms, ticks_run: 0, epoch, report_ms: now_ms + REPORT_INTERVAL_MS }
    }

    fn due_ms(&self, tick: u64) -> u64 {
        self.started_ms + (tick * 1_000).div_ceil(self.rate)
    }

    pub(crate) fn next_tick_ms(&self) -> u64 {
        self.due_ms(self.ticks_run + 1)
    }

    /// When the tick is due that comes this many after the last one, or before it if that is negative.
    pub(crate) fn due_in_ms(&self, ticks: i64) -> i64 {
        self.started_ms.cast_signed() + (self.ticks_run.cast_signed() + ticks) * 1_000 / self.rate.cast_signed()
    }

    /// Counts the next tick as run, if it is due.
    pub(crate) fn take_tick(&mut self, now_ms: u64) -> bool {
        let due = self.next_tick_ms() <= now_ms;
        self.ticks_run += u64::from(due);
        due
    }

    /// Gives up on ticks that are still due. Returns whether players need a new reading.
    pub(crate) fn end_catch_up(&mut self, now_ms: u64) -> bool {
        if self.next_tick_ms() <= now_ms {
            *self = Self::start(self.rate as u32, self.phase, now_ms, self.epoch);
            return true;
        }
        let report = self.report_ms <= now_ms;
        if report {
            self.report_ms = now_ms + REPORT_INTERVAL_MS;
        }
        report
    }

    /// The time has been corrected by this much, and the ticks are to stay as they were.
    pub(crate) fn shift(&mut self, by_ms: i64) {
        self.started_ms = self.started_ms.saturating_add_signed(by_ms);
        self.report_ms = self.report_ms.saturating_add_signed(by_ms);
    }

    pub(crate) fn reading(&self, now_ms: u64) -> Reading {
        Reading { ms: now_ms.saturating_sub(self.due_ms(self.ticks_run)), epoch: self.epoch }
    }
}
