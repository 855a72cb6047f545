//! Decodes Tickflare's published b1 test vectors: `binary-patches.json` in the folder that `TICKSHARD_VECTORS` names.

use std::error::Error;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use tickshard::internals::sync::{Frame, Replica, write_json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    name: String,
    frames: Vec<Expected>,
    #[serde(default)]
    keys_of_an_earlier_table: usize,
}

#[derive(Deserialize)]
struct Expected {
    hex: String,
    frame: Value,
    keys: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::var_os("TICKSHARD_VECTORS").ok_or("set TICKSHARD_VECTORS to the folder of test vectors")?;
    let cases: Vec<Case> = serde_json::from_slice(&std::fs::read(Path::new(&folder).join("binary-patches.json"))?)?;
    assert!(!cases.is_empty(), "the file has no cases");
    for case in &cases {
        check(case).map_err(|error| format!("{}: {error}", case.name))?;
    }
    println!("{} b1 cases decode correctly", cases.len());
    Ok(())
}

fn check(case: &Case) -> Result<(), Box<dyn Error>> {
    let mut replica = Replica::default();
    for _ in 0..case.keys_of_an_earlier_table {
        // An empty patch that defines the name "?".
        replica.receive(Frame { binary: true, payload: b"\xb1\0\0\0\x01\x01?\0" })?;
    }
    for expected in &case.frames {
        if let Some(from) = expected.frame.get("from") {
            let state = format!(r#"{{"t":"state","seq":{from},"state":{{}}}}"#);
            replica.receive(Frame { binary: false, payload: state.as_bytes() })?;
        }
        let bytes = (0..expected.hex.len()).step_by(2).map(|i| u8::from_str_radix(&expected.hex[i..i + 2], 16));
        let frame = replica.receive(Frame { binary: true, payload: &bytes.collect::<Result<Vec<_>, _>>()? })?;
        assert_eq!(as_doubles(&frame)?, as_doubles(&expected.frame)?, "{}", case.name);
        assert_eq!(replica.key_table().collect::<Vec<_>>(), expected.keys, "{}", case.name);
    }
    Ok(())
}

/// JSON text in which numbers that are the same double look the same.
fn as_doubles(value: &Value) -> Result<String, Box<dyn Error>> {
    let mut text = Vec::new();
    write_json(value, &mut text)?;
    Ok(String::from_utf8(text)?)
}
