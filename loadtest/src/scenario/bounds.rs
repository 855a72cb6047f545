//! Values that check their own range, so that a scenario file and the command line refuse the same things.

use std::str::FromStr;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use tickshard::internals::room::is_word;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Number<const MIN: u32, const MAX: u32>(pub f64);

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Whole<const MIN: u32, const MAX: u32>(pub usize);

pub type Share = Number<0, 1>;
pub type Seconds = Number<0, 86_400>;
pub type Span = Number<1, 86_400>;
pub type Millis = Number<0, 600_000>;
pub type Rate = Number<0, 1_000>;
pub type Churn = Number<0, 600>;
pub type Percentile = Number<50, 100>;
pub type Players = Whole<1, 1_000_000>;
pub type RoomSize = Whole<1, 10_000>;

#[derive(Clone, Copy)]
struct Range {
    min: u32,
    max: u32,
    whole: bool,
}

impl Range {
    fn check(self, value: f64) -> Option<f64> {
        let fits = (self.min.into()..=self.max.into()).contains(&value) && (!self.whole || value.fract() == 0.0);
        fits.then_some(value)
    }

    fn parse(self, text: &str) -> Result<f64, String> {
        let value = text.parse().ok().and_then(|value| self.check(value));
        value.ok_or_else(|| format!("expected {}", &self as &dyn serde::de::Expected))
    }
}

impl Visitor<'_> for Range {
    type Value = f64;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "a {}number from {} to {}", if self.whole { "whole " } else { "" }, self.min, self.max)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<f64, E> {
        self.check(value as f64).ok_or_else(|| E::invalid_value(Unexpected::Signed(value), &self))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<f64, E> {
        self.check(value).ok_or_else(|| E::invalid_value(Unexpected::Float(value), &self))
    }
}

macro_rules! in_range {
    ($name:ident, whole: $whole:expr) => {
        impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for $name<MIN, MAX> {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_f64(Range { min: MIN, max: MAX, whole: $whole }).map(|value| Self(value as _))
            }
        }

        impl<const MIN: u32, const MAX: u32> FromStr for $name<MIN, MAX> {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Range { min: MIN, max: MAX, whole: $whole }.parse(text).map(|value| Self(value as _))
            }
        }
    };
}
in_range!(Number, whole: false);
in_range!(Whole, whole: true);

impl<const MIN: u32, const MAX: u32> Number<MIN, MAX> {
    pub fn seconds_as_us(self) -> u64 {
        (self.0 * 1e6) as u64
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct GameName(pub String);

impl TryFrom<String> for GameName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        is_word(&name)
            .then_some(Self(name))
            .ok_or("the name of a game or queue is 1 to 64 ASCII letters, digits, _ or -")
    }
}
