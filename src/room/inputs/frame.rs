//! An input's bytes. A frame holds only what differs from the one before it.

use std::mem::discriminant;
use std::sync::Arc;

use serde_json::{Number, Value};

const MAX_FIELDS: usize = 32;
const MAX_STRING_BYTES: usize = 64;

const FALSE: u8 = 0;
const TRUE: u8 = 1;
const WHOLE: u8 = 2;
const THOUSANDTHS: u8 = 3;
const DOUBLE: u8 = 4;
const STRING: u8 = 5;

pub(crate) struct Malformed;

/// Whether frames can carry inputs of this shape.
pub(crate) fn check_neutral(neutral: &Value) -> Result<(), String> {
    let fields = neutral.as_object().filter(|fields| (1..=MAX_FIELDS).contains(&fields.len()));
    let fields = fields.ok_or(format!("an input must be an object with 1 to {MAX_FIELDS} fields"))?;
    match fields.iter().find(|(_, value)| !(value.is_boolean() || value.is_number() || value.is_string())) {
        Some((name, _)) => Err(format!("the input's field {name:?} must be a boolean, a number or a string")),
        None => Ok(()),
    }
}

/// Applies a frame to `fields`. Returns how far the stamp has risen, and the eighths of a tick by which the drawn world was
/// behind it.
pub(super) fn read(mut bytes: &[u8], fields: &mut Arc<Value>) -> Result<(u64, u64), Malformed> {
    let head = (read_varint(&mut bytes)?, read_varint(&mut bytes)?);
    for _ in 0..MAX_FIELDS {
        let Some(&tag) = bytes.split_off_first() else { break };
        let new = read_value(tag & 7, &mut bytes)?;
        let field = Arc::make_mut(fields).as_object_mut().and_then(|fields| fields.values_mut().nth((tag >> 3).into()));
        let field = field.filter(|old| discriminant(*old) == discriminant(&new)).ok_or(Malformed)?;
        *field = new;
    }
    if bytes.is_empty() { Ok(head) } else { Err(Malformed) }
}

fn read_value(kind: u8, bytes: &mut &[u8]) -> Result<Value, Malformed> {
    let signed = |number: u64| (number >> 1).cast_signed() ^ -(number & 1).cast_signed();
    let value = match kind {
        FALSE | TRUE => Some((kind == TRUE).into()),
        WHOLE => Some(signed(read_varint(bytes)?).into()),
        THOUSANDTHS => Some((signed(read_varint(bytes)?) as f64 / 1_000.0).into()),
        DOUBLE => {
            let double = bytes.split_off(..8).and_then(|double| double.try_into().ok()).map(f64::from_le_bytes);
            double.and_then(Number::from_f64).map(Value::Number)
        }
        STRING => {
            let length = usize::try_from(read_varint(bytes)?).ok().filter(|&length| length <= MAX_STRING_BYTES);
            length.and_then(|length| str::from_utf8(bytes.split_off(..length)?).ok()).map(Into::into)
        }
        _ => None,
    };
    value.ok_or(Malformed)
}

fn read_varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    let mut number = 0;
    for shift in (0..63).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(Malformed)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Malformed)
}

/// The frame that takes an input from `old` to `new`, as a client writes it. `step` and `lag` are what [`read`] returns.
pub(crate) fn write_input(step: u64, lag: u64, old: &Value, new: &Value) -> Vec<u8> {
    fn varint(mut number: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        while number >= 0x80 {
            bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        bytes.push(number as u8);
        bytes
    }

    let mut bytes = [varint(step), varint(lag)].concat();
    for (index, (name, old)) in old.as_object().into_iter().flatten().enumerate() {
        let (kind, rest) = match &new[name] {
            new if new == old => continue,
            &Value::Bool(held) => (if held { TRUE } else { FALSE }, Vec::new()),
            Value::String(text) => (STRING, [varint(text.len() as u64), text.clone().into_bytes()].concat()),
            new if let Some(whole) = new.as_i64() => (WHOLE, varint((whole << 1 ^ whole >> 63).cast_unsigned())),
            new if let Some(double) = new.as_f64() => (DOUBLE, double.to_le_bytes().into()),
            _ => continue,
        };
        bytes.push((index as u8) << 3 | kind);
        bytes.extend(rest);
    }
    bytes
}
