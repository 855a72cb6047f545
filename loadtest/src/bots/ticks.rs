//! How late each tick arrives, by the room's own fixed clock.

pub struct TickClock {
    period_us: f64,
    /// Names the stretch of time in which the room has kept to its clock. `None` while it does not tick.
    epoch: Option<i64>,
    /// When tick 0 would have arrived, going by the most punctual frame so far.
    origin_us: f64,
    last_tick: u64,
    last_lateness_us: f64,
}

impl TickClock {
    pub fn new(tick_rate: f64) -> Self {
        Self { period_us: 1e6 / tick_rate.max(1.0), epoch: None, origin_us: 0.0, last_tick: 0, last_lateness_us: 0.0 }
    }

    /// A `welcome` or `clock` frame. `running` is its epoch, and the milliseconds since `tick` was due.
    pub fn read(&mut self, tick: u64, running: Option<(i64, u64)>, now_us: u64, late: impl FnMut(u64)) {
        let Some((epoch, ms)) = running else { return self.epoch = None };
        let origin_us = self.origin_by(tick, now_us) - ms as f64 * 1e3;
        if self.epoch == Some(epoch) {
            self.origin_us = self.origin_us.min(origin_us);
        } else {
            // A room that fell behind moves its clock. The time that it lost counts first.
            self.arrive(tick, now_us, late);
            (self.epoch, self.origin_us, self.last_tick, self.last_lateness_us) = (Some(epoch), origin_us, tick, 0.0);
        }
    }

    /// A frame of this tick came. Calls `late` for it, and for each tick that a silence before it swallowed.
    pub fn arrive(&mut self, tick: u64, now_us: u64, mut late: impl FnMut(u64)) {
        if self.epoch.is_none() || tick <= self.last_tick {
            return;
        }
        let origin_us = self.origin_by(tick, now_us);
        self.origin_us = self.origin_us.min(origin_us);
        let lateness_us = origin_us - self.origin_us;
        let swallowed = ((lateness_us - self.last_lateness_us) / self.period_us) as u64;
        (0..=swallowed).for_each(|ticks| late((lateness_us - ticks as f64 * self.period_us) as u64));
        (self.last_tick, self.last_lateness_us) = (tick, lateness_us);
    }

    /// When a frame of tick 0 would have arrived, and the time between ticks. `None` while the room does not tick.
    pub fn schedule_us(&self) -> Option<(f64, f64)> {
        self.epoch.map(|_| (self.origin_us, self.period_us))
    }

    fn origin_by(&self, tick: u64, now_us: u64) -> f64 {
        now_us as f64 - tick as f64 * self.period_us
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 20 Hz. Tick 100 was due at 1,000 ms.
    fn clock() -> TickClock {
        let mut clock = TickClock::new(20.0);
        clock.read(100, Some((1, 10)), 1_010_000, |_| panic!("a welcome is not late"));
        clock
    }

    fn lateness_ms(clock: &mut TickClock, arrivals: &[(u64, u64)]) -> Vec<u64> {
        let mut all = Vec::new();
        arrivals.iter().for_each(|&(tick, ms)| clock.arrive(tick, ms * 1_000, |us| all.push(us / 1_000)));
        all
    }

    #[test]
    fn steady_lateness_shows() {
        assert_eq!(lateness_ms(&mut clock(), &[(101, 1_057), (102, 1_107), (102, 1_120), (103, 1_150)]), [7, 7, 0]);
    }

    #[test]
    fn an_unchanged_view_is_not_late() {
        assert_eq!(lateness_ms(&mut clock(), &[(140, 3_001)]), [1]);
    }

    #[test]
    fn a_stall_counts_for_every_tick_it_swallowed() {
        assert_eq!(lateness_ms(&mut clock(), &[(101, 1_220), (102, 1_270)]), [170, 120, 70, 20, 170]);
    }

    #[test]
    fn a_moved_clock_counts_the_lost_time_once() {
        let (mut clock, mut lost) = (clock(), Vec::new());
        clock.read(101, Some((2, 0)), 1_160_000, |us| lost.push(us / 1_000));
        assert_eq!(lost, [110, 60, 10]);
        assert_eq!(lateness_ms(&mut clock, &[(101, 1_160), (102, 1_212)]), [2]);
    }

    #[test]
    fn a_pause_is_not_late() {
        let mut clock = clock();
        clock.read(100, None, 1_020_000, |_| panic!("stopping is not late"));
        assert_eq!(lateness_ms(&mut clock, &[(101, 5_000)]), [0; 0]);
        clock.read(101, Some((2, 0)), 9_000_000, |_| panic!("starting is not late"));
        assert_eq!(lateness_ms(&mut clock, &[(102, 9_053)]), [3]);
    }
}
