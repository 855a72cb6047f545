//! Following corrections of the system clock. The host's own time never steps, so that ticks and timeouts stay even.

use super::services::Services;
use super::{Host, Io};

const CHECK_INTERVAL_MS: u64 = 1_000;
/// A smaller difference between the two clocks is left alone.
const MIN_STEP_MS: u64 = 500;
const MAX_STANDSTILL_MS: i64 = 2_000;
/// If reading the system clock took longer than this, the thread was paused, and the reading says nothing.
const MAX_READING_MS: u64 = 50;

impl<I: Io + 'static> Host<I> {
    pub(super) fn follow_system_clock(&mut self) {
        if self.core.now_ms < self.clock_check_ms {
            return;
        }
        self.clock_check_ms = self.core.now_ms + CHECK_INTERVAL_MS;
        let (core, rooms, _) = self.parts();
        let (before_ms, wall_ms) = (core.now_ms, (core.setup.wall_ms)(core.now_ms));
        let step_ms = wall_ms.cast_signed() - core.to_room_ms(before_ms).cast_signed();
        if step_ms.unsigned_abs() < MIN_STEP_MS || core.read_clock() > before_ms + MAX_READING_MS {
            return;
        }
        tracing::info!(core = core.index, step_ms, "the system clock was corrected, and rooms follow it");
        core.correction_ms += step_ms;
        core.slots.serve_anew(wall_ms);
        rooms.follow_clock(core, step_ms);
        // Services would stand still for as long as the clock has gone back, so they begin again from their records.
        if step_ms < -MAX_STANDSTILL_MS {
            self.services.drop_all(&mut self.core);
            let slots = self.core.slots.list();
            Services::find_busy_profiles(&mut self.core, slots);
        }
    }
}
