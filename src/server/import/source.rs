//! The JSON being imported. Reading a key takes it out, so what remains is exactly what was not carried over.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) struct Source {
    json: Value,
    /// For the operator. No note has a value in it, since any may be a secret.
    pub notes: Vec<String>,
}

impl Source {
    pub(crate) fn read(file: &Path) -> Result<Self, String> {
        Self::parse(&read_text(file)?).map_err(|why| format!("{}: {why}", file.display()))
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        match serde_json::from_str(text) {
            Ok(json @ Value::Object(_)) => Ok(Self { json, notes: Vec::new() }),
            Ok(_) => Err("it is not a JSON object".into()),
            Err(error) => Err(format!("it is not JSON: {error}")),
        }
    }

    /// `key` is dotted, and may index a list. `null` counts as absent.
    pub(crate) fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, String> {
        let Some(value) = self.json.pointer_mut(&pointer(key)).map(Value::take) else { return Ok(None) };
        serde_json::from_value(value).map_err(|error| {
            let text = error.to_string();
            let expected = text.rsplit_once(", expected ").map(|(_, expected)| expected);
            if let Some((least, most)) = expected.and_then(integer_range) {
                return format!("{key} must be a whole number from {least} to {most}");
            }
            let cause = expected.map(|expected| format!(": expected {expected}"));
            format!("{key} has the wrong kind of value{}", cause.unwrap_or_default())
        })
    }

    pub(crate) fn set<T: DeserializeOwned>(&mut self, key: &str, target: &mut T) -> Result<(), String> {
        self.set_as::<T, T>(key, target)
    }

    /// Reads the value as an `N`, which may admit fewer values than the target's type.
    pub(crate) fn set_as<N: DeserializeOwned + Into<T>, T>(&mut self, key: &str, target: &mut T) -> Result<(), String> {
        self.take::<N>(key).map(|value| value.into_iter().for_each(|value| *target = value.into()))
    }

    pub(crate) fn set_seconds(&mut self, key: &str, target_ms: &mut u64) -> Result<(), String> {
        self.take::<u64>(key).map(|value| value.into_iter().for_each(|secs| *target_ms = secs.saturating_mul(1000)))
    }

    /// The keys of a list's items.
    pub(crate) fn items(&self, key: &str) -> Vec<String> {
        let count = self.json.pointer(&pointer(key)).and_then(Value::as_array).map_or(0, Vec::len);
        (0..count).map(|index| format!("{key}.{index}")).collect()
    }

    /// Puts another file's contents at `key`, whose parent exists.
    pub(crate) fn graft(&mut self, key: &str, other: Self) {
        if let Some(place) = self.json.pointer_mut(&pointer(key)) {
            *place = other.json;
        }
    }

    pub(crate) fn skip(&mut self, key: &str, reason: &str) {
        let mark = if key.starts_with("security") { "SECURITY, " } else { "" };
        self.notes.push(format!("{mark}not carried over: {} ({reason})", key.escape_debug()));
    }

    pub(crate) fn remaining_keys(&self) -> Vec<String> {
        let mut keys = Vec::new();
        collect_keys(&self.json, "", &mut keys);
        keys
    }
}

pub(crate) fn read_text(file: &Path) -> Result<String, String> {
    let text = fs::read_to_string(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// The range of what serde calls `u8`, `a nonzero u32` and so on.
fn integer_range(expected: &str) -> Option<(u64, u64)> {
    let (least, name) = expected.strip_prefix("a nonzero ").map_or((0, expected), |name| (1, name));
    let bits = if name == "usize" { usize::BITS } else { name.strip_prefix('u')?.parse().ok()? };
    Some((least, u64::MAX >> u64::BITS.checked_sub(bits)?))
}

fn pointer(key: &str) -> String {
    format!("/{}", key.replace('.', "/"))
}

fn collect_keys(value: &Value, key: &str, keys: &mut Vec<String>) {
    let inner = |name: &str| if key.is_empty() { name.into() } else { format!("{key}.{name}") };
    match value {
        Value::Null => {}
        Value::Object(fields) => fields.iter().for_each(|(name, value)| collect_keys(value, &inner(name), keys)),
        Value::Array(items) if items.iter().all(|item| item.is_object() || item.is_null()) => {
            items.iter().enumerate().for_each(|(index, item)| collect_keys(item, &inner(&index.to_string()), keys));
        }
        _ => keys.push(key.into()),
    }
}
