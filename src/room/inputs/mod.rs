//! One connection's inputs: what its player holds in each tick. `docs/room-protocol.md` has the format.

mod frame;
mod pace;

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::frame::check_neutral;
pub(crate) use self::frame::write_input;
use self::pace::Pace;

/// One input, for the tick with this number.
struct Stamped {
    tick: u64,
    /// The tick that the client was drawing, if it says.
    seen: Option<f64>,
    fields: Arc<Value>,
}

pub(super) struct InputStream {
    /// The last frame's stamp and fields, which the next frame builds on.
    last_tick: u64,
    last_fields: Arc<Value>,
    /// The inputs that no tick has taken yet, by rising stamps.
    waiting: VecDeque<Stamped>,
    /// The input in use, and the tick that took it.
    current: Option<(Stamped, u64)>,
    pub pace: Pace,
}

impl InputStream {
    pub(crate) fn new(neutral: &Value) -> Self {
        let (waiting, current, pace) = Default::default();
        Self { last_tick: 0, last_fields: Arc::new(neutral.clone()), waiting, current, pace }
    }

    /// Reads a frame, and keeps its input if the stamp has risen and `is_timely` holds for it. Returns the stamp of an input
    /// that is kept.
    pub(crate) fn read(
        &mut self,
        bytes: &[u8],
        is_timely: impl FnOnce(u64) -> bool,
    ) -> Result<Option<u64>, frame::Malformed> {
        let (step, lag) = frame::read(bytes, &mut self.last_fields)?;
        let tick = self.last_tick.saturating_add(step);
        self.last_tick = tick;
        if step == 0 || !is_timely(tick) {
            return Ok(None);
        }
        let seen = (lag > 0).then(|| tick as f64 - lag as f64 / 8.0);
        self.waiting.push_back(Stamped { tick, seen, fields: self.last_fields.clone() });
        Ok(Some(tick))
    }

    /// Takes the input of this tick, or else the newest that came too late for its own. Without either, the last one is
    /// repeated up to `max_repeats` times.
    pub(crate) fn advance(&mut self, tick: u64, max_repeats: u64) {
        while let Some(input) = self.waiting.pop_front_if(|input| input.tick <= tick) {
            self.current = Some((input, tick));
        }
        self.current.take_if(|&mut (_, taken_at)| tick > taken_at + max_repeats);
    }

    /// The simulation has stopped.
    pub(crate) fn clear(&mut self) {
        (self.waiting, self.current, self.pace) = Default::default();
    }

    pub(crate) fn current(&self) -> Option<&Value> {
        self.current.as_ref().map(|(input, _)| &*input.fields)
    }

    pub(crate) fn seen(&self) -> Option<f64> {
        self.current.as_ref()?.0.seen
    }
}
