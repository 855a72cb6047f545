//! Reads a client's text message. Game data is checked in place, and never parsed into values.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::wire::{ErrorCode, GameData, Opaque, RelayError, Request};

/// Recipients' parsers stop at this depth.
const MAX_DEPTH: usize = 127;
/// A number with more digits than this may not fit a double.
const MAX_DIGITS: usize = 300;

pub(crate) enum Input<'a> {
    GameData(GameData<&'a RawValue>),
    Request(Request),
}

/// A tagged enum would buffer the payload whenever `data` precedes `type`, so game data has a struct to itself.
#[derive(Deserialize)]
struct DataMessage<'a> {
    #[serde(rename = "type")]
    _type: DataType,
    #[serde(borrow)]
    data: GameData<&'a RawValue>,
}

#[derive(Deserialize)]
enum DataType {
    GameData,
}

pub(crate) fn parse(text: &str) -> Result<Input<'_>, RelayError> {
    if let Ok(DataMessage { data, .. }) = serde_json::from_str(text) {
        let readable = is_readable(data.data.get());
        ErrorCode::InvalidInput.unless(readable, "the data is too deep, or has an impossible number or character")?;
        return Ok(Input::GameData(data));
    }
    serde_json::from_str(text).map(Input::Request).map_err(|error| {
        // Other causes quote the input, which may be long or secret.
        let cause = Some(error.to_string()).filter(|cause| cause.starts_with("missing field"));
        let (line, column) = (error.line(), error.column());
        let cause = cause.unwrap_or_else(|| format!("not a valid message, at line {line} column {column}"));
        ErrorCode::InvalidInput.because(cause)
    })
}

/// Whether a recipient can parse this well-formed JSON, two levels down in a message.
pub(crate) fn is_readable(payload: &str) -> bool {
    !may_be_unreadable(payload.as_bytes()) || serde_json::from_str::<Opaque>(&format!("[[{payload}]]")).is_ok()
}

/// A quick scan for deep nesting, huge numbers and escaped surrogates, so that few payloads are parsed twice.
fn may_be_unreadable(json: &[u8]) -> bool {
    let (mut opened, mut digits) = (0, 0);
    for (at, &byte) in json.iter().enumerate() {
        let suspect = match byte {
            b'0'..=b'9' => {
                digits += 1;
                continue;
            }
            b'[' | b'{' => {
                opened += 1;
                opened + 2 > MAX_DEPTH
            }
            b'e' | b'E' => digits > 0 && json.get(at + 1).is_some_and(|&next| next == b'+' || next.is_ascii_digit()),
            b'\\' => matches!(json[at + 1..], [b'u', b'd' | b'D', ..]),
            _ => false,
        };
        if suspect || digits > MAX_DIGITS {
            return true;
        }
        digits = 0;
    }
    digits > MAX_DIGITS
}
