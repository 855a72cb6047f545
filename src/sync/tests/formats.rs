//! The bytes on the wire.

use std::collections::BTreeMap;

use serde_json::json;

use super::*;

fn hex(text: &str) -> Vec<u8> {
    text.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

fn frame_between(encoding: Encoding, before: &str, after: &str) -> Received {
    let mut room = Room::default();
    let mut client = room.join(encoding, &parse(before));
    let received = room.send(&mut client, &parse(after)).unwrap();
    assert_eq!(*client.view(), parse(after));
    received
}

#[test]
fn negotiation() {
    let asked = [(1, None), (2, None), (1, Some("b1")), (5, Some("b1")), (1, Some("b2"))];
    assert_eq!(asked.map(|(version, patches)| Encoding::negotiate(version, patches)), ENCODINGS);
    assert_eq!(Encoding::negotiate(5, Some("b9")), Encoding::Json);
}

#[test]
fn operations() {
    for [before, after, patch] in [
        [r#"{"a":1,"b":2}"#, r#"{"a":0,"c":null}"#, r#"{"a":[0],"c":[null],"b":0}"#],
        [
            r#"{"m":{"k":{"x":1,"y":1}}}"#,
            r#"{"m":{"k":{"x":2,"y":1},"j":{"x":9}}}"#,
            r#"{"m":{"k":{"x":[2]},"j":[{"x":9}]}}"#,
        ],
        [r#"{"l":[5,6]}"#, r#"{"l":[5,6,7]}"#, r#"{"l":[{"2":[7]},3]}"#],
        [r#"{"l":[5,6,7]}"#, r#"{"l":[5]}"#, r#"{"l":[{},1]}"#],
        [r#"{"l":[5,6,7]}"#, r#"{"l":[6,7]}"#, r#"{"l":[[6,7]]}"#],
        [r#"{"l":[{"h":3},[1,2]]}"#, r#"{"l":[{"h":2},[1,4]]}"#, r#"{"l":[{"0":{"h":[2]},"1":[{"1":[4]},2]},2]}"#],
    ] {
        for encoding in [Encoding::Json, Encoding::B1, Encoding::B2] {
            assert_eq!(frame_between(encoding, before, after).json["p"], parse(patch), "{encoding:?}");
        }
    }
}

#[test]
fn version_1_sets_arrays_whole() {
    for encoding in [Encoding::JsonV1, Encoding::B1V1] {
        let received = frame_between(encoding, r#"{"a":[1,2],"b":[1,2],"c":[3]}"#, r#"{"a":[1,2,3],"b":[1],"c":[3]}"#);
        assert_eq!(received.json["p"], json!({ "a": [[1, 2, 3]], "b": [[1]] }));
    }
}

#[test]
fn only_objects_are_patched() {
    for encoding in ENCODINGS {
        for (before, after) in [("{}", "[]"), ("[1,2,3]", "[1,2,4]"), ("null", "{}"), ("1", "2")] {
            assert_eq!(frame_between(encoding, before, after).json["t"], "state");
        }
    }
}

#[test]
fn from_goes_only_in_patches() {
    for encoding in ENCODINGS {
        let (mut room, mut client) = (Room::default(), Client::new(encoding));
        room.head = Head { seq: 4, tick: 299, from: Some(5), c: Some(3) };
        let state = room.send(&mut client, &json!({ "n": 1 })).unwrap();
        assert_eq!(state.bytes, br#"{"t":"state","seq":5,"tick":300,"c":3,"state":{"n":1}}"#);
        let patch = room.send(&mut client, &json!({ "n": 2 })).unwrap();
        assert_eq!(patch.json, json!({ "t": "patch", "seq": 6, "tick": 301, "from": 5, "c": 3, "p": { "n": [2] } }));
    }
}

#[test]
fn b1_bytes() {
    let mut room = Room::default();
    let mut client = room.join(Encoding::B1, &json!({ "cars": { "red": {}, "blue": {} }, "grid": [0, 0, 0] }));
    let view = |v: f64, grid: Value| json!({ "cars": { "red": { "lap": 2, "v": v } }, "grid": [0, grid, 0] });
    room.head = Head { seq: 4, tick: 199, from: None, c: Some(3) };
    assert_eq!(
        room.send(&mut client, &view(-4.5, json!(0))).unwrap().bytes,
        hex("b1 06 05 c8 01 03  04 04 63 61 72 73 03 72 65 64 03 6c 61 70 01 76
             01 01 0e 02  02 0e 02 03 03 02 04 06 2d  00 04 62 6c 75 65 0d")
    );
    room.head.c = None;
    assert_eq!(
        room.send(&mut client, &view(0.25, json!("x"))).unwrap().bytes,
        hex("b1 00 06 c9 01 01 04 67 72 69 64  02 01 0e 01 02 0e 01 04 07 19  05 0f 03 01 01 0a 01 78")
    );
}

#[test]
fn b2_example_in_the_manual() {
    let example = include_str!("../../../docs/patches.md").split_once("### Example").unwrap().1;
    let mut views = example.split('`').filter(|quoted| quoted.starts_with('{')).map(parse);
    let listings = example.split("\n\n").filter(|paragraph| paragraph.starts_with("    b2"));
    let frames = listings.map(|listing| listing.lines().flat_map(|line| hex(&line[..36])).collect::<Vec<_>>());

    let mut room = Room::default();
    let mut client = room.join(Encoding::B2, &views.next().unwrap());
    for (view, frame) in views.zip(frames) {
        assert_eq!(room.send(&mut client, &view).unwrap().bytes, frame);
        assert_eq!(*client.view(), view);
        room.head.c = Some(7);
    }
    assert_eq!(room.head.seq, 2);
}

#[test]
fn a_moving_dot_in_a_crowd_takes_under_five_bytes_in_b2() {
    #[derive(Serialize, Clone, Copy)]
    struct Dot {
        x: f64,
        y: f64,
        tx: f64,
        ty: f64,
    }
    const WEBSOCKET_HEADER_BYTES: usize = 4;
    const ACK_BYTES: usize = 2 + r#"{"t":"ack","id":100,"seq":10000,"tick":10000}"#.len();

    let mut random = fastrand::Rng::with_seed(1);
    let start = Dot { x: 200.0, y: 200.0, tx: 200.0, ty: 200.0 };
    let mut dots: BTreeMap<_, _> = (0..200).map(|i| (format!("p{i}"), start)).collect();
    let mut room = Room::default();
    let mut client = room.join(Encoding::B2, &BTreeMap::from([("dots", &dots)]));
    let (mut bytes, mut moves) = (0, 0);
    for tick in 0..100 {
        let counts = usize::from(tick >= 20);
        for (i, dot) in dots.values_mut().enumerate() {
            if i % 20 == tick % 20 {
                let (sin, cos) = (random.f64() * std::f64::consts::TAU).sin_cos();
                (dot.tx, dot.ty) = ((200.0 + 300.0 * cos).round(), (200.0 + 300.0 * sin).round());
            }
            let distance = (dot.tx - dot.x).hypot(dot.ty - dot.y);
            let walk = |from: f64, to: f64| ((from + (to - from) * (6.0 / distance).min(1.0)) * 10.0).round() / 10.0;
            (dot.x, dot.y) = (walk(dot.x, dot.tx), walk(dot.y, dot.ty));
            moves += counts * usize::from(distance > 0.0);
        }
        let patch = room.send(&mut client, &BTreeMap::from([("dots", &dots)])).unwrap();
        bytes += counts * (WEBSOCKET_HEADER_BYTES + patch.bytes.len() + usize::from(tick % 20 == 0) * ACK_BYTES);
    }
    let bytes_per_move = bytes as f64 / moves as f64;
    println!("{bytes_per_move:.2} bytes per moving dot");
    assert!(bytes_per_move < 5.0, "{bytes_per_move}");
}

#[test]
fn replica_refuses_bad_frames() {
    for (bytes, error) in [
        ("b3 00 00 00 00 00", "unknown binary format"),
        ("b1 00 00 00 00", "missing bytes"),
        ("b1 00 00 00 00 00 00", "surplus bytes"),
        ("b1 00 00 00 00 01 01 00", "unknown key number"),
        ("b1 00 00 00 01 01 ff 00", "bad UTF-8"),
        ("b1 00 00 00 00 01 00 00 10 02", "unknown tag"),
        ("b1 00 ff ff ff ff ff ff ff 1f 00 00 00", "beyond 2^53"),
        ("b1 00 00 00 00 01 00 00 0f ff ff ff ff 0f 00", "bad array length"),
        ("b1 01 02 00 01 00 00", "does not follow"),
        ("b2 04 00 00 01 00 01 78 0e 01 01 02", "no steps to repeat"),
        ("b2 04 00 00 01 00 01 78 14 01 00 02", "no number"),
        (&format!("b1 00 00 00 00 01 00 00 {}", "0b 01 ".repeat(100_000)), "nested too deeply"),
    ] {
        let refusal = Replica::default().receive(Frame { binary: true, payload: &hex(bytes) }).unwrap_err();
        assert!(refusal.to_string().contains(error), "{refusal} is not {error}");
    }
    let deep = "[".repeat(2_000) + &"]".repeat(2_000);
    for text in ["", "{", r#"{"t":"state"}"#, r#"{"t":"patch","p":{"a":1}}"#, &deep] {
        assert!(Replica::default().receive(Frame { binary: false, payload: text.as_bytes() }).is_err());
    }
}
