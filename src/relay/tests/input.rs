use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::relay::fanout::{Fanout, Payload};
use crate::relay::frame::{DataStream, Stamp};
use crate::relay::input::{Input, parse};
use crate::relay::session::Capabilities;
use crate::relay::wire::{Class, ConnectionInfo, Encoding, Notice, Request, Version};

const STAMP: Stamp =
    Stamp { stream: DataStream { sender: Uuid::max(), epoch: 2 }, seq: 7, class: Some(Class::Latest), key: Some(3) };

fn message(payload: &str) -> String {
    format!(r#"{{"data":{{"data":{payload}}},"type":"GameData"}}"#)
}

fn passes(payload: &str) -> bool {
    matches!(parse(&message(payload)), Ok(Input::GameData(data)) if data.data.get() == payload.trim())
}

fn converted(packed: &[u8]) -> Option<Value> {
    let fanout = Fanout::new(Payload::Binary(Encoding::MessagePack, packed), STAMP, 0);
    let frame = fanout.frame_for(Capabilities::new(Version::V2))?;
    Some(serde_json::from_slice::<Value>(&frame.bytes).unwrap()["data"]["data"].take())
}

#[test]
fn a_payload_passes_byte_for_byte_unless_recipients_could_not_parse_it() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for good in [r#"{"b": 1.50, "a":1e3}"#, r#""\ud83d\udc1f""#, "1e-999", &nested(125), &"9".repeat(305)] {
        assert!(passes(good), "{good}");
    }
    for bad in ["1e999", "[1E+999]", r#""\ud800""#, r#"{"\uDC00":1}"#, &nested(126), &nested(30_000), &"9".repeat(310)]
    {
        assert!(!passes(bad), "{bad}");
    }
}

#[test]
fn an_opaque_value_is_never_rewritten_whatever_its_keys() {
    const KEY: &str = "$serde_json::private::RawValue";
    let read = |kind: &str, data: Value| match parse(&json!({ "type": kind, "data": data }).to_string()) {
        Ok(Input::Request(Request::Signal { signal, .. })) => Some(signal),
        Ok(Input::Request(Request::ProvideConnectionInfo { connection_info: ConnectionInfo::Custom { data } })) => {
            Some(data)
        }
        _ => None,
    };
    let signal =
        |value: &Value| read("Signal", json!({ "to": Uuid::nil(), "generation": Uuid::nil(), "signal": value }));
    let info = |value: &Value| {
        read("ProvideConnectionInfo", json!({ "connection_info": { "type": "custom", "data": value } }))
    };
    let deep = "[".repeat(127) + &"]".repeat(127);
    for inner in [json!("[1]"), json!("{"), json!(deep), json!([null, true, -1, u64::MAX, 0.5])] {
        let value = json!([{ KEY: inner }, "1e9"]);
        assert_eq!([signal(&value), info(&value)], [Some(value.clone()), Some(value.clone())]);
        // Game data is read as a `RawValue`, which refuses that key.
        assert!(!passes(&value.to_string()));
        let packed = rmp_serde::to_vec(&value).unwrap();
        let fanout = Fanout::new(Payload::Binary(Encoding::MessagePack, &packed), STAMP, 0);
        let frame = fanout.frame_for(Capabilities::new(Version::V2)).unwrap();
        assert!(frame.bytes.ends_with(format!(":{value}}}}}").as_bytes()));
    }
    let too_deep = (0..126).fold(json!(1), |inner, _| json!({ KEY: inner }));
    assert_eq!([signal(&too_deep), info(&too_deep)], [None, None]);
    assert!(!passes(&too_deep.to_string()));
}

#[test]
fn a_parse_error_does_not_quote_the_input() {
    let reason = |text| parse(text).err().unwrap().reason;
    assert!(reason(r#"{"type":"JoinRoom","data":{"game_name":"g"}}"#).contains("player_name"));
    assert!(!reason(r#"{"type":"Reconnect","data":"hunter2"}"#).contains("hunter2"));
}

#[test]
fn a_frame_is_built_once_and_matches_its_wire_type() {
    let fanout = Fanout::new(Payload::Json("[1]"), STAMP, 0);
    for version in [Version::V2, Version::V3] {
        let frame = fanout.frame_for(Capabilities::new(version)).unwrap();
        let packed_reader = Capabilities { format: Encoding::MessagePack, ..Capabilities::new(version) };
        assert!(Rc::ptr_eq(frame, fanout.frame_for(packed_reader).unwrap()));
        let (seq, epoch, class, key) = (version.v3(7), version.v3(2), version.v3(Class::Latest), version.v3(3));
        let typed = Notice::GameData { from_player: Uuid::max(), data: json!([1]), seq, epoch, class, key };
        assert_eq!(frame.bytes, serde_json::to_vec(&typed).unwrap());
    }
}

#[test]
fn only_message_pack_that_maps_to_json_is_converted() {
    assert_eq!(converted(&[0x81, 0xa1, b'a', 0x92, 1, 0xc0]), Some(json!({ "a": [1, null] })));
    let deep = [&[0x91; 5000][..], &[1]].concat();
    for bad in [&[][..], &[1, 2], &[0xc4, 1, 0], &[0xd4, 1, 0], &[0x81, 1, 1], &[0xdd, 255, 255, 255, 255], &deep] {
        assert_eq!(converted(bad), None, "{bad:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_quick_check_agrees_with_a_full_parse(
        payload in r#"-?[0-9]{1,3}(\.[0-9])?([eE][-+]?[0-9]{1,4})?|"(\\u[dD][0-9a-fA-F]{3}|\\\\|\\u00e9|1e9|a){0,3}""#,
    ) {
        prop_assert_eq!(passes(&payload), serde_json::from_str::<Value>(&message(&payload)).is_ok());
    }
}
