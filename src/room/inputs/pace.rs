//! Sizes a player's buffer: tells their client when to send, so that its slowest input still comes just before its tick.

/// The slowest input is to come this early, plus a quarter of the jitter.
const MARGIN_MS: i64 = 10;
/// A buffer shrinks only after this long, and only if it holds this much more than it needs.
const WINDOW_MS: u64 = 4_000;
const SLACK_MS: i64 = 30;
/// A client needs this long to follow advice, so the inputs that come meanwhile are not judged.
const QUIET_MS: u64 = 500;
/// One stall must not make a buffer so large that it takes a minute to shrink.
const MAX_STEP_MS: i64 = 150;

#[derive(Default)]
pub(in crate::room) struct Pace {
    judges_from_ms: u64,
    window: Option<Window>,
}

/// How early inputs have come since some time.
struct Window {
    until_ms: u64,
    /// The stamp of the slowest.
    tick: u64,
    least_ms: i64,
    most_ms: i64,
}

impl Pace {
    /// Notes that the input with this stamp came `early_ms` before its tick. May return a stamp, and how much earlier that
    /// input should have been sent.
    pub(crate) fn note(&mut self, tick: u64, early_ms: i64, now_ms: u64) -> Option<(u64, i64)> {
        if (now_ms..=now_ms + QUIET_MS).contains(&self.judges_from_ms) {
            return None;
        }
        let new = Window { until_ms: now_ms + WINDOW_MS, tick, least_ms: early_ms, most_ms: early_ms };
        let window = self.window.get_or_insert(new);
        window.most_ms = window.most_ms.max(early_ms);
        if early_ms <= window.least_ms {
            (window.tick, window.least_ms) = (tick, early_ms);
        }
        let is_late = early_ms < MARGIN_MS / 2;
        let window = self.window.take_if(|window| is_late || window.until_ms <= now_ms)?;
        let wanted_ms = MARGIN_MS + (window.most_ms - window.least_ms).min(MAX_STEP_MS) / 4;
        let advice = match wanted_ms - window.least_ms {
            lack_ms if is_late => lack_ms.min(MAX_STEP_MS),
            lack_ms if lack_ms < -SLACK_MS => lack_ms + SLACK_MS / 2,
            _ => return None,
        };
        self.judges_from_ms = now_ms + QUIET_MS;
        Some((window.tick, advice))
    }
}
