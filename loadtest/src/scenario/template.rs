//! A command with random values in it, compiled once so that sending one is a few appends.

use std::fmt::{self, Write};

use fastrand::Rng;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

const MAX_TEXT_CHARS: u64 = 1 << 20;
/// Up to here, a double holds every hundredth.
const MAX_FLOAT: f64 = 1e12;
/// The one key of the table that the toml crate presents a date as.
const DATE_KEY: &str = "$__toml_private_datetime";

#[derive(Clone, Debug)]
pub struct Template(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Json(String),
    Int(i64, i64),
    Float(f64, f64),
    Text(u64),
    Pick(Vec<String>),
}

impl Template {
    /// One instance, as JSON text.
    pub fn render(&self, rng: &mut Rng) -> String {
        let mut out = String::with_capacity(128);
        for piece in &self.0 {
            match piece {
                Piece::Json(text) => out.push_str(text),
                Piece::Int(min, max) => _ = write!(out, "{}", rng.i64(min..=max)),
                Piece::Float(min, max) => {
                    let hundredths = ((min + rng.f64() * (max - min)) * 100.0).round() / 100.0;
                    // Adding zero turns -0 into 0.
                    _ = write!(out, "{}", hundredths.clamp(*min, *max) + 0.0);
                }
                Piece::Text(chars) => {
                    out.push('"');
                    out.extend((0..*chars).map(|_| rng.lowercase()));
                    out.push('"');
                }
                Piece::Pick(choices) => out.push_str(&choices[rng.usize(..choices.len())]),
            }
        }
        out
    }

    pub fn is_table(&self) -> bool {
        matches!(self.0.first(), Some(Piece::Json(text)) if text == "{")
    }

    fn literal(value: impl Into<Value>) -> Self {
        Self(vec![Piece::Json(value.into().to_string())])
    }

    fn enclose(open: &str, members: Vec<Vec<Piece>>, close: &str) -> Self {
        let json = |text: &str| Piece::Json(text.into());
        Self([vec![json(open)], members.join(&json(",")), vec![json(close)]].concat())
    }
}

/// `call` is what follows the `$`. Its arguments are JSON.
fn random_value(call: &str) -> Option<Piece> {
    let (name, arguments) = call.trim_end().strip_suffix(')')?.split_once('(')?;
    let arguments: Vec<Value> = serde_json::from_str(&format!("[{arguments}]")).ok()?;
    match (name.trim_end(), &arguments[..]) {
        ("int", [min, max]) => {
            let (min, max) = (min.as_i64()?, max.as_i64()?);
            (min <= max).then_some(Piece::Int(min, max))
        }
        ("float", [min, max]) => {
            let (min, max) = (min.as_f64()?, max.as_f64()?);
            [-MAX_FLOAT, min, max, MAX_FLOAT].is_sorted().then_some(Piece::Float(min, max))
        }
        ("text", [chars]) => chars.as_u64().filter(|&chars| chars <= MAX_TEXT_CHARS).map(Piece::Text),
        ("pick", [_, ..]) => Some(Piece::Pick(arguments.iter().map(Value::to_string).collect())),
        _ => None,
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Compiler)
    }
}

/// Working as a visitor lets the TOML reader name the line of a bad value.
struct Compiler;

impl<'de> Visitor<'de> for Compiler {
    type Value = Template;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value that JSON can hold")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Template, E> {
        Ok(Template::literal(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Template, E> {
        Ok(Template::literal(value))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Template, E> {
        value.is_finite().then(|| Template::literal(value)).ok_or_else(|| E::custom("JSON has no inf or nan"))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Template, E> {
        match text.strip_prefix('$') {
            None => Ok(Template::literal(text)),
            Some(escaped) if escaped.starts_with('$') => Ok(Template::literal(escaped)),
            Some(call) => random_value(call).map(|piece| Template(vec![piece])).ok_or_else(|| {
                E::custom(format!(
                    "expected $int(MIN, MAX), $float(MIN, MAX) within ±{MAX_FLOAT:e}, $text(LENGTH) up to \
                     {MAX_TEXT_CHARS}, or $pick(JSON, ...), with MIN at most MAX. Write $$ for a leading dollar sign"
                ))
            }),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Template, A::Error> {
        let mut elements = Vec::new();
        while let Some(Template(pieces)) = array.next_element()? {
            elements.push(pieces);
        }
        Ok(Template::enclose("[", elements, "]"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Template, A::Error> {
        let mut members = Vec::new();
        while let Some(key) = table.next_key::<String>()? {
            if key == DATE_KEY {
                return Err(Error::custom("JSON has no dates: put this one in quotes"));
            }
            let Template(value) = table.next_value()?;
            members.push([vec![Piece::Json(format!("{}:", Value::from(key)))], value].concat());
        }
        Ok(Template::enclose("{", members, "}"))
    }
}
