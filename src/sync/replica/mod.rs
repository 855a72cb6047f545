//! The client's side of patches, for tests and tools. Plain rather than fast.

mod binary;

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Frame, MAX_DEPTH};

/// A patch takes two levels for each array that it enters, and its frame and a set take one each.
const MAX_FRAME_DEPTH: usize = 2 * MAX_DEPTH + 2;

/// An array patch may leave this many slots unfilled. Ours leave none.
const MAX_UNFILLED_SLOTS: usize = 1024;

/// Why a frame cannot be used. A client would reconnect.
#[derive(Debug, thiserror::Error)]
pub enum ReplicaError {
    #[error("the frame is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("malformed frame: {0}")]
    Malformed(&'static str),
    #[error("the patch does not follow the last view received")]
    OutOfSequence,
}

use ReplicaError::Malformed;

/// The view as one connection holds it.
#[derive(Debug, Default)]
pub struct Replica {
    view: Value,
    seq: Option<u64>,
    keys: binary::KeyNames,
}

impl Replica {
    /// Decodes any server frame to its JSON form, and applies `welcome`, `state` and `patch` to the view. The text
    /// `pong` comes back as that string.
    pub fn receive(&mut self, frame: Frame<'_>) -> Result<Value, ReplicaError> {
        let frame = match frame {
            Frame { binary: true, payload } => binary::decode(payload, &mut self.keys, &self.view)?,
            Frame { payload: b"pong", .. } => "pong".into(),
            Frame { payload, .. } => parse(payload, 0)?,
        };
        match frame["t"].as_str() {
            Some("welcome" | "state") => self.view = frame.get("state").ok_or(Malformed("no state"))?.clone(),
            Some("patch") => {
                if frame.get("from").is_some_and(|from| from.as_u64() != self.seq) {
                    return Err(ReplicaError::OutOfSequence);
                }
                patch_object(&mut self.view, frame["p"].as_object().ok_or(Malformed("no patch"))?)?;
            }
            _ => return Ok(frame),
        }
        self.seq = frame["seq"].as_u64();
        Ok(frame)
    }

    /// `null` before the first view. Whole numbers are integers, in every encoding.
    pub fn view(&self) -> &Value {
        &self.view
    }

    /// The b1 key table.
    pub fn key_table(&self) -> impl Iterator<Item = &str> {
        self.keys.values().map(String::as_str)
    }
}

/// A patch of the deepest view is too deep for serde_json, so then its outer levels are taken apart one by one.
fn parse(text: &[u8], depth: usize) -> Result<Value, ReplicaError> {
    let inner = |raw: &RawValue| parse(raw.get().as_bytes(), depth + 1);
    match (serde_json::from_slice(text), text.first()) {
        (Ok(value), _) => Ok(value),
        (Err(_), Some(b'[')) if depth < MAX_FRAME_DEPTH => {
            serde_json::from_slice::<Vec<&RawValue>>(text)?.into_iter().map(inner).collect()
        }
        (Err(_), Some(b'{')) if depth < MAX_FRAME_DEPTH => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_slice(text)?;
            members.into_iter().map(|(key, raw)| Ok((key, inner(raw)?))).collect()
        }
        (Err(error), _) => Err(error.into()),
    }
}

fn patch_object(target: &mut Value, patch: &Map<String, Value>) -> Result<(), ReplicaError> {
    let mut members = if let Value::Object(members) = target.take() { members } else { Map::new() };
    for (key, op) in patch.iter().filter(|(key, _)| *key != "__proto__") {
        if op == 0 {
            members.remove(key);
        } else {
            apply(members.entry(key).or_insert(Value::Null), op)?;
        }
    }
    *target = members.into();
    Ok(())
}

fn patch_array(target: &mut Value, patch: &Map<String, Value>, length: &Value) -> Result<(), ReplicaError> {
    let mut elements = if let Value::Array(elements) = target.take() { elements } else { Vec::new() };
    let longest = elements.len() + patch.len() + MAX_UNFILLED_SLOTS;
    let length = length.as_u64().filter(|&n| n <= longest as u64).ok_or(Malformed("bad array length"))?;
    elements.resize(length as usize, Value::Null);
    for (index, op) in patch {
        let index = index.parse().ok().filter(|n: &usize| itoa::Buffer::new().format(*n) == index);
        if let Some(element) = index.and_then(|index| elements.get_mut(index)) {
            apply(element, op)?;
        }
    }
    *target = elements.into();
    Ok(())
}

fn apply(target: &mut Value, op: &Value) -> Result<(), ReplicaError> {
    match (op, op.as_array().map(Vec::as_slice)) {
        (Value::Object(patch), _) => patch_object(target, patch),
        (_, Some([Value::Object(patch), length])) => patch_array(target, patch, length),
        (_, Some([value])) => {
            target.clone_from(value);
            Ok(())
        }
        _ => Err(Malformed("unknown operation")),
    }
}
