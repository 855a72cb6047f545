//! serde's complaints, in an operator's words.

use crate::limits::Limits;
use crate::placement::SLOTS;

/// `message`, without the value that it quotes.
pub(crate) fn cause(key: &str, message: &str) -> String {
    let expected = message.rsplit_once(", expected ").map(|(_, expected)| expected.trim());
    let is = |kind| message.starts_with(kind);
    match expected {
        Some(expected) if is("unknown field") => format!("no such key; expected {expected}"),
        Some(expected) if is("invalid ") || is("unknown variant") => match range(key, expected) {
            Some((least, most)) => {
                let hint = if is("invalid type: string") { ", without quotes or a unit" } else { "" };
                format!("expected a whole number from {least} to {most}{hint}")
            }
            None => format!("expected {}", in_plain_words(expected)),
        },
        _ if message == "invalid socket address syntax" => format!("expected {}", in_plain_words("socket address")),
        _ => message.trim().into(),
    }
}

/// The least and the most that a key takes, if it takes a whole number. A few take less than their type holds.
fn range(key: &str, expected: &str) -> Option<(u64, u64)> {
    let (least, type_name) = expected.strip_prefix("a nonzero ").map_or((0, expected), |name| (1, name));
    let most = match type_name {
        "u8" => u8::MAX.into(),
        "u16" => u16::MAX.into(),
        "u32" => u32::MAX.into(),
        "u64" | "usize" => u64::MAX,
        _ => return None,
    };
    let mut narrower = Limits::RANGES.into_iter().chain([("cores", 1, SLOTS.into())]);
    Some(narrower.find(|range| range.0 == key).map_or((least, most), |(_, least, most)| (least.into(), most.into())))
}

fn in_plain_words(expected: &str) -> &str {
    match expected {
        "a boolean" => "true or false, without quotes",
        "a string" | "path string" => "text in quotes",
        "a sequence" => "a list in square brackets",
        "socket address" => "an IP address and port in quotes, such as \"127.0.0.1:3536\" or \"0.0.0.0:3536\"",
        _ if expected.starts_with("struct ") || expected == "a map" => "a table",
        _ => expected,
    }
}
