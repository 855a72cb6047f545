//! The last ticks of a simulation, as far as the game keeps them, for judging a shot by what its player saw.

use std::collections::VecDeque;

use serde_json::Value;

use super::DataError;

const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct History {
    /// What successive ticks left, as JSON, the oldest first.
    ticks: VecDeque<Vec<u8>>,
    last_tick: u64,
    /// How many ticks it may look back.
    reach: f64,
}

impl History {
    /// Adds what `tick` left, and drops what is more than `reach` ticks older.
    pub(crate) fn push(&mut self, tick: u64, kept: Vec<u8>, reach: f64) -> Result<(), DataError> {
        let length = reach.ceil() as usize + 1;
        if kept.len() > MAX_BYTES / length {
            return Err(format!("a history of {length} ticks may keep {} bytes of each", MAX_BYTES / length).into());
        }
        if tick != self.last_tick + 1 {
            self.ticks.clear();
        }
        self.ticks.drain(..self.ticks.len().saturating_sub(length - 1));
        self.ticks.push_back(kept);
        (self.last_tick, self.reach) = (tick, reach);
        Ok(())
    }

    /// What it was at this fractional tick, or at the nearest one within reach.
    pub(crate) fn at(&self, tick: f64) -> Option<Value> {
        let newest = self.ticks.len().checked_sub(1)? as f64;
        let place = newest - (self.last_tick as f64 - tick).clamp(0.0, self.reach.min(newest));
        let read = |index: usize| serde_json::from_slice(&self.ticks[index]).ok();
        let mut value = read(place as usize)?;
        if place.fract() > 0.0 {
            blend(&mut value, &read(place as usize + 1)?, place.fract());
        }
        Some(value)
    }
}

/// Moves each float of `earlier` toward the one in the same place of `later`.
fn blend(earlier: &mut Value, later: &Value, share: f64) {
    match (earlier, later) {
        (Value::Number(number), Value::Number(to)) if number.is_f64() => {
            let blended = number.as_f64().zip(to.as_f64()).map(|(from, to)| from + (to - from) * share);
            blended.and_then(serde_json::Number::from_f64).into_iter().for_each(|blended| *number = blended);
        }
        (Value::Object(fields), Value::Object(later)) => {
            for (key, field) in fields {
                later.get(key).inspect(|later| blend(field, later, share));
            }
        }
        // In lists of different lengths, the same place may hold different things.
        (Value::Array(items), Value::Array(later)) if items.len() == later.len() => {
            items.iter_mut().zip(later).for_each(|(item, later)| blend(item, later, share));
        }
        _ => {}
    }
}
