//! JSON that is kept as it came: options, claims, a room's info and a profile's data.

use serde_json::{Map, Value};

/// The most that a room's options or info, a seat's data or a token's claims may take as JSON.
pub(crate) const MAX_SMALL_BYTES: usize = 2 << 10;
const MAX_DEPTH: usize = 16;
/// serde_json reads an object with such a key as something else, so a record that held one would not load.
pub(super) const RESERVED_PREFIX: &str = "$serde_json::private::";

/// The error begins with `what`.
pub(crate) fn check(what: &str, value: &Value, max_bytes: usize) -> Result<(), String> {
    if !fits(value, MAX_DEPTH) {
        return Err(format!("{what} may be nested {MAX_DEPTH} deep, and no key may begin with {RESERVED_PREFIX}"));
    }
    match value.to_string().len() {
        bytes if bytes > max_bytes => Err(format!("{what} may take {max_bytes} bytes as JSON, and this takes {bytes}")),
        _ => Ok(()),
    }
}

fn fits(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|item| fits(item, depth - 1)),
        Value::Object(fields) => {
            depth > 0 && fields.iter().all(|(key, field)| !key.starts_with(RESERVED_PREFIX) && fits(field, depth - 1))
        }
        _ => true,
    }
}

/// A room's options, in the form that is the same for all that are equal. Null stands for none.
pub(crate) fn options(mut value: Value) -> Result<Value, String> {
    match value {
        Value::Null => return Ok(no_options()),
        Value::Object(_) => check("the options", &value, MAX_SMALL_BYTES)?,
        _ => return Err("the options must be an object".into()),
    }
    value.sort_all_objects();
    Ok(value)
}

pub(crate) fn no_options() -> Value {
    Map::new().into()
}
