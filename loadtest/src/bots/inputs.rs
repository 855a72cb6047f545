//! A bot's input stream: one frame for each tick, sent as far ahead of it as the room asks.

use std::mem::discriminant;

use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::ticks::TickClock;
use crate::scenario::Input;

/// How long before a tick's frame would arrive its input is sent, until the room sets the pace.
const FIRST_LEAD_US: f64 = 50e3;
/// A room ignores stamps that are a second ahead.
const MAX_LEAD_US: f64 = 900e3;
/// A page draws the others about this far behind the frames that it has.
const DRAWING_DELAY_US: f64 = 100e3;
const MAX_STRING_BYTES: usize = 64;

const WHOLE: u8 = 2;
const THOUSANDTHS: u8 = 3;
const STRING: u8 = 5;

pub struct InputStream {
    /// Each field as the room has it, or will with the next frame.
    fields: Vec<(String, Value)>,
    /// The changes that the next frame carries.
    changes: Vec<u8>,
    change_due_us: f64,
    rewinds: bool,
    last_tick: u64,
    lead_us: f64,
    /// The last tick that was sent with an earlier lead.
    paced_after: u64,
    rng: Rng,
}

#[derive(Deserialize)]
struct Welcome {
    input: Option<Vec<(String, Value)>>,
    rewind: Option<f64>,
}

impl InputStream {
    /// Fails if the scenario's input does not suit the game.
    pub fn new(wanted: &Input, welcome: &[u8]) -> Result<Self, String> {
        let Welcome { input, rewind } = serde_json::from_slice(welcome).or(Err("an unreadable frame"))?;
        let mut stream = Self {
            fields: input.ok_or("the scenario has [input], but the game takes no inputs")?,
            changes: Vec::new(),
            change_due_us: 0.0,
            rewinds: rewind.is_some(),
            last_tick: 0,
            lead_us: FIRST_LEAD_US,
            paced_after: 0,
            rng: Rng::new(),
        };
        stream.draw(wanted).map(|()| stream)
    }

    /// The frame that is due, if one is, and when the next will be. Ticks that a stall has swallowed get none.
    pub fn poll(&mut self, wanted: &Input, clock: &TickClock, now_us: u64) -> Result<(Option<Vec<u8>>, u64), String> {
        let Some((origin_us, period_us)) = clock.schedule_us() else { return Ok((None, u64::MAX)) };
        let (now_us, origin_us) = (now_us as f64, origin_us - self.lead_us);
        let (tick, mut frame) = (((now_us - origin_us) / period_us) as u64, None);
        if tick > self.last_tick {
            let eighths = if self.rewinds { (self.lead_us + DRAWING_DELAY_US) / period_us * 8.0 } else { 0.0 };
            let changes = std::mem::take(&mut self.changes);
            frame = Some([varint(tick - self.last_tick), varint(eighths as u64), changes].concat());
            self.last_tick = tick;
            if now_us >= self.change_due_us && wanted.changes_per_s.0 > 0.0 {
                self.change_due_us = now_us + (0.5 + self.rng.f64()) * 1e6 / wanted.changes_per_s.0 - period_us / 2.0;
                self.draw(wanted)?;
            }
        }
        Ok((frame, (origin_us + (self.last_tick as f64 + 1.0) * period_us).ceil() as u64))
    }

    /// The room says that the input of `tick` should have been sent so much earlier.
    pub fn pace(&mut self, tick: u64, earlier_ms: f64) {
        if tick > self.paced_after {
            self.lead_us = (self.lead_us + earlier_ms * 1e3).clamp(0.0, MAX_LEAD_US);
            self.paced_after = self.last_tick;
        }
    }

    /// The tick that a page would be drawing, if the game rewinds.
    pub fn seen_tick(&self, clock: &TickClock, now_us: u64) -> Option<f64> {
        let (origin_us, period_us) = clock.schedule_us().filter(|_| self.rewinds)?;
        Some(((now_us as f64 - DRAWING_DELAY_US - origin_us) / period_us).max(0.0))
    }

    fn draw(&mut self, wanted: &Input) -> Result<(), String> {
        let drawn: Map<_, _> =
            serde_json::from_str(&wanted.data.render(&mut self.rng)).map_err(|why| why.to_string())?;
        for (name, new) in drawn {
            let Some(index) = self.fields.iter().position(|(known, _)| *known == name) else {
                let names: Vec<_> = self.fields.iter().map(|(name, _)| name.as_str()).collect();
                return Err(format!("the game's input has no field {name:?}, only {}", names.join(", ")));
            };
            let old = &mut self.fields[index].1;
            let (kind, bytes) = encode(&new).filter(|_| discriminant(&new) == discriminant(old)).ok_or_else(|| {
                format!("input.data.{name} must have the type that it has in the game, and a string {MAX_STRING_BYTES} bytes at most")
            })?;
            if *old != new {
                self.changes.extend([(index as u8) << 3 | kind].into_iter().chain(bytes));
                *old = new;
            }
        }
        Ok(())
    }
}

/// A value's kind and bytes. Numbers are rounded to thousandths, as the JavaScript client rounds them.
fn encode(value: &Value) -> Option<(u8, Vec<u8>)> {
    let zigzag = |number: f64| {
        let whole = (number.round() as i64).clamp(-1 << 53, 1 << 53);
        varint((whole << 1 ^ whole >> 63).cast_unsigned())
    };
    match value {
        &Value::Bool(held) => Some((held.into(), Vec::new())),
        Value::String(text) if text.len() <= MAX_STRING_BYTES => {
            Some((STRING, [varint(text.len() as u64), text.clone().into_bytes()].concat()))
        }
        _ => value.as_f64().map(|number| match number.fract() {
            0.0 => (WHOLE, zigzag(number)),
            _ => (THOUSANDTHS, zigzag(number * 1e3)),
        }),
    }
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    const WELCOME: &[u8] = br#"{"input":[["fire",false],["gun",""],["x",0],["y",0]],"rewind":200}"#;

    /// At 20 Hz, the frame of tick 100 arrives at 1,000 ms.
    fn start(data: &str) -> Result<(InputStream, Input, TickClock), String> {
        let (wanted, mut clock) = (toml::from_str(&format!("data = {data}")).unwrap(), TickClock::new(20.0));
        clock.read(100, Some((1, 0)), 1_000_000, |_| {});
        Ok((InputStream::new(&wanted, WELCOME)?, wanted, clock))
    }

    #[test]
    fn one_frame_a_tick_with_only_what_has_changed() {
        let (mut stream, wanted, clock) = start(r#"{ fire = true, gun = "é", x = -1, y = 0.25 }"#).unwrap();
        let mut at = |ms: u64| stream.poll(&wanted, &clock, ms * 1_000).unwrap();
        assert_eq!(at(1_000), (Some(vec![101, 24, 1, 13, 2, 0xc3, 0xa9, 18, 1, 27, 0xf4, 3]), 1_050_000));
        assert_eq!(at(1_049), (None, 1_050_000));
        assert_eq!(at(1_050), (Some(vec![1, 24]), 1_100_000));
        assert_eq!(at(1_510), (Some(vec![9, 24]), 1_550_000));
    }

    #[test]
    fn a_pace_counts_once_and_a_stopped_room_gets_nothing() {
        let (mut stream, wanted, mut clock) = start("{ x = 1 }").unwrap();
        stream.poll(&wanted, &clock, 1_000_000).unwrap();
        (0..2).for_each(|_| stream.pace(101, 20.0));
        assert_eq!(stream.poll(&wanted, &clock, 1_001_000), Ok((None, 1_030_000)));
        assert_eq!(stream.seen_tick(&clock, 1_025_000), Some(98.5));
        clock.read(100, None, 1_010_000, |_| {});
        assert_eq!(stream.poll(&wanted, &clock, 2_000_000), Ok((None, u64::MAX)));
    }

    #[test]
    fn an_input_that_does_not_suit_the_game() {
        let fault = |data| start(data).err().unwrap();
        assert_eq!(fault("{ z = 1 }"), r#"the game's input has no field "z", only fire, gun, x, y"#);
        for data in ["{ x = true }", "{ x = [] }", r#"{ gun = "$text(65)" }"#] {
            assert!(fault(data).contains("must have the type"), "{data}");
        }
    }
}
