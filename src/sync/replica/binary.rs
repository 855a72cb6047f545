//! Turns a b1 or b2 frame into the JSON patch that it stands for.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::ReplicaError::{self, Malformed};
use crate::sync::number::{self, MAX_SAFE_INTEGER, SCALES};
use crate::sync::wire::{flag, tag};
use crate::sync::{MAX_DEPTH, b1, b2};

pub(super) type KeyNames = BTreeMap<u64, String>;

type Decoded<T> = Result<T, ReplicaError>;

/// b2's differences are added to the numbers in `view`.
pub(super) fn decode(bytes: &[u8], keys: &mut KeyNames, view: &Value) -> Decoded<Value> {
    let [format @ (b1::FORMAT | b2::FORMAT), flags, bytes @ ..] = bytes else {
        return Err(Malformed("unknown binary format"));
    };
    let mut reader = Reader { bytes, keys, is_b2: *format == b2::FORMAT };
    let mut frame = json!({ "t": "patch", "seq": reader.uint()?, "tick": reader.uint()? });
    for (name, flag) in [("from", flag::FROM), ("c", flag::C)] {
        if flags & flag != 0 {
            frame[name] = reader.uint()?.into();
        }
    }
    let clear_keys = flags & flag::CLEAR_KEYS != 0;
    if clear_keys {
        reader.keys.clear();
    }
    frame["p"] = if reader.is_b2 { reader.b2_body(clear_keys, view)? } else { reader.b1_body()? };
    if reader.bytes.is_empty() { Ok(frame) } else { Err(Malformed("surplus bytes")) }
}

/// The decimals and keys of a `STEPS` op.
struct Shape {
    decimals: u8,
    keys: Vec<String>,
}

struct Reader<'a> {
    bytes: &'a [u8],
    keys: &'a mut KeyNames,
    is_b2: bool,
}

impl Reader<'_> {
    fn b1_body(&mut self) -> Decoded<Value> {
        for _ in 0..self.uint()? {
            let name = self.string()?;
            self.keys.insert(self.keys.len() as u64, name);
        }
        self.op(tag::PATCH, &Value::Null, &mut None, 0)
    }

    fn b2_body(&mut self, has_names: bool, view: &Value) -> Decoded<Value> {
        if has_names {
            for _ in 0..self.uint()? {
                self.key()?;
            }
        }
        let tag = self.byte()?;
        self.op(tag, view, &mut None, 0)
    }

    fn op(&mut self, tag: u8, old: &Value, shape: &mut Option<Shape>, depth: usize) -> Decoded<Value> {
        Ok(match tag {
            tag::REMOVE => json!(0),
            tag::PATCH => self.list(false, old, deeper(depth)?)?,
            tag::ARRAY_PATCH => {
                let length = self.uint()?;
                vec![self.list(true, old, deeper(depth)?)?, length.into()].into()
            }
            tag::STEP..tag::STEPS if self.is_b2 => self.step(tag - tag::STEP, old)?,
            tag::STEPS..tag::ADD if self.is_b2 => {
                let keys = (0..self.uint()?).map(|_| self.uint().and_then(|n| self.name(n))).collect::<Decoded<_>>()?;
                self.steps(shape.insert(Shape { decimals: tag - tag::STEPS, keys }), old)?
            }
            _ => vec![self.value(tag, depth)?].into(),
        })
    }

    fn list(&mut self, is_array: bool, old: &Value, depth: usize) -> Decoded<Value> {
        let (mut ops, mut shape) = (Map::new(), None);
        for _ in 0..self.uint()? {
            let (place, same_shape) = match self.uint()? {
                n if self.is_b2 => (n / 2, n % 2 == 1),
                n => (n, false),
            };
            let (name, old) = if is_array {
                (place.to_string(), &old[place as usize])
            } else {
                let name = if self.is_b2 { self.b2_place(place, same_shape)? } else { self.b1_key(place)? };
                let old = &old[&name];
                (name, old)
            };
            let op = if same_shape {
                self.steps(shape.as_ref().ok_or(Malformed("no steps to repeat"))?, old)?
            } else {
                let tag = self.byte()?;
                self.op(tag, old, &mut shape, depth)?
            };
            ops.insert(name, op);
        }
        Ok(ops.into())
    }

    fn steps(&mut self, shape: &Shape, old: &Value) -> Decoded<Value> {
        shape.keys.iter().map(|key| Ok((key.as_str(), self.step(shape.decimals, &old[key])?))).collect()
    }

    fn step(&mut self, decimals: u8, old: &Value) -> Decoded<Value> {
        let old = old.as_f64().ok_or(Malformed("a difference to something that is no number"))?;
        let zigzag = self.uint()? as i64;
        let (scale, difference) = (SCALES[usize::from(decimals)], (zigzag >> 1) ^ -(zigzag & 1));
        Ok(vec![double(((old * scale).round() + difference as f64) / scale)].into())
    }

    fn value(&mut self, tag: u8, depth: usize) -> Decoded<Value> {
        Ok(match tag {
            tag::NULL => Value::Null,
            tag::FALSE => false.into(),
            tag::TRUE => true.into(),
            tag::DECIMAL..tag::DOUBLE => {
                let kind = usize::from(tag - tag::DECIMAL);
                let magnitude = self.uint()? as f64 / SCALES[kind / 2];
                double(if kind % 2 == 1 { -magnitude } else { magnitude })
            }
            tag::DOUBLE => double(f64::from_be_bytes(self.take(8)?.try_into().expect("eight bytes were taken"))),
            tag::STRING => self.string()?.into(),
            tag::ARRAY => {
                let depth = deeper(depth)?;
                (0..self.uint()?).map(|_| self.tagged_value(depth)).collect::<Decoded<_>>()?
            }
            tag::OBJECT => {
                let depth = deeper(depth)?;
                (0..self.uint()?).map(|_| Ok((self.key()?, self.tagged_value(depth)?))).collect::<Decoded<_>>()?
            }
            _ => return Err(Malformed("unknown tag")),
        })
    }

    fn tagged_value(&mut self, depth: usize) -> Decoded<Value> {
        let tag = self.byte()?;
        self.value(tag, depth)
    }

    /// A key inside a value.
    fn key(&mut self) -> Decoded<String> {
        let number = self.uint()?;
        if self.is_b2 { self.define(number) } else { self.b1_key(number) }
    }

    fn b1_key(&mut self, number: u64) -> Decoded<String> {
        if number == 0 { self.string() } else { self.name(number - 1) }
    }

    fn b2_place(&mut self, number: u64, same_shape: bool) -> Decoded<String> {
        match self.bytes {
            [tag::ADD, rest @ ..] if !same_shape => {
                self.bytes = rest;
                self.define(number)
            }
            _ => self.name(number),
        }
    }

    fn define(&mut self, number: u64) -> Decoded<String> {
        let name = self.string()?;
        self.keys.insert(number, name.clone());
        Ok(name)
    }

    fn name(&self, number: u64) -> Decoded<String> {
        self.keys.get(&number).cloned().ok_or(Malformed("unknown key number"))
    }

    fn string(&mut self) -> Decoded<String> {
        let length = self.uint()? as usize;
        String::from_utf8(self.take(length)?.to_vec()).map_err(|_| Malformed("bad UTF-8"))
    }

    fn uint(&mut self) -> Decoded<u64> {
        let mut n = 0;
        for shift in (0..8).map(|i| 7 * i) {
            let byte = self.byte()?;
            n |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 && n <= MAX_SAFE_INTEGER {
                return Ok(n);
            }
        }
        Err(Malformed("an integer beyond 2^53"))
    }

    fn byte(&mut self) -> Decoded<u8> {
        Ok(self.take(1)?[0])
    }

    fn take(&mut self, length: usize) -> Decoded<&[u8]> {
        self.bytes.split_off(..length).ok_or(Malformed("missing bytes"))
    }
}

fn deeper(depth: usize) -> Decoded<usize> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(Malformed("nested too deeply")) }
}

/// The same `Value` as the number's JSON text gives.
fn double(x: f64) -> Value {
    number::whole(x).map_or_else(|| x.into(), Value::from)
}
