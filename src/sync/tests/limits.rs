//! Views that cannot be sent, and bounds on memory.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::json;

use super::*;

struct Broken {
    panics: bool,
}

impl Serialize for Broken {
    fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        assert!(!self.panics, "a bug in the game");
        Err(serde::ser::Error::custom("broken"))
    }
}

/// An object around arrays, `levels` deep in all.
fn nested(levels: usize, innermost: u8) -> Value {
    json!({ "a": (1..levels).fold(json!(innermost), |inner, _| Value::Array(vec![inner, json!(0)])) })
}

#[test]
fn a_failed_capture_harms_no_other_view() {
    let mut room = Room::default();
    let mut client = room.join(Encoding::B2, &json!({ "part": { "n": 0 } }));
    let (part, failing) = (json!({ "n": 1 }), (1, Broken { panics: false }));
    room.begin_send();
    for _ in 0..2 {
        let error = room.views.capture(&(Shared::new(&part), Shared::new(&failing))).unwrap_err();
        assert_eq!(error.to_string(), "broken");
    }
    assert_eq!(room.views.capture(&Pairs(vec![((1, 2), 3)])).unwrap_err(), ViewError::BadKey);
    catch_unwind(AssertUnwindSafe(|| room.views.capture(&[(1, [Broken { panics: true }])]))).unwrap_err();
    let received = room.show(&mut client, &Pairs(vec![("part", Shared::new(&part))])).unwrap();
    assert_eq!(received.json["p"], json!({ "part": { "n": [1] } }));
}

#[test]
fn a_failed_message_leaves_the_buffer_alone() {
    let mut out = b"before".to_vec();
    assert_eq!(write_json(&(1, Broken { panics: false }), &mut out).unwrap_err().to_string(), "broken");
    assert_eq!(write_json(&nested(MAX_DEPTH + 1, 0), &mut out), Err(ViewError::TooDeep));
    assert_eq!(out, b"before");
    write_json(&nested(MAX_DEPTH, 0), &mut out).unwrap();
}

#[test]
fn the_deepest_view_is_patched_and_a_deeper_one_refused() {
    for encoding in ENCODINGS {
        let mut room = Room::default();
        let mut client = room.join(encoding, &nested(MAX_DEPTH, 1));
        room.send(&mut client, &nested(MAX_DEPTH, 2));
        assert_eq!(*client.view(), nested(MAX_DEPTH, 2));
        assert_eq!(room.views.capture(&nested(MAX_DEPTH + 1, 2)).unwrap_err(), ViewError::TooDeep);
    }
}

#[test]
fn a_shared_part_counts_toward_the_depth_wherever_it_is() {
    let (mut views, part) = (Views::default(), nested(MAX_DEPTH - 1, 0));
    let outer = [Shared::new(&part)];
    views.capture(&Shared::new(&part)).unwrap();
    views.capture(&Shared::new(&outer)).unwrap();
    assert_eq!(views.capture(&[Shared::new(&outer)]).unwrap_err(), ViewError::TooDeep);
}

#[test]
fn a_flood_of_welcomes_keeps_few_baselines() {
    let view = |n: u32| json!({ "map": "#".repeat(100_000), "n": n });
    let mut room = Room::default();
    let mut clients: Vec<_> = (0..30).map(|n| room.join(Encoding::B2, &view(n))).collect();
    let last = view(30);
    room.begin_send();
    let received: Vec<_> = clients.iter_mut().map(|client| room.show(client, &Shared::new(&last)).unwrap()).collect();
    assert!(received[..10].iter().all(|frame| frame.json["p"] == json!({ "n": [30] })));
    assert!(received[12..].iter().all(|frame| frame.json["t"] == "state" && frame.id == received[12].id));
    assert!(clients.iter().all(|client| *client.view() == last));
}

#[test]
fn baselines_survive_the_release_of_memory_after_a_spike() {
    for encoding in [Encoding::B1, Encoding::B2] {
        let mut room = Room::default();
        let mut client = room.join(encoding, &json!({}));
        room.send(&mut client, &Pairs((0..5000).map(|key| (key, key)).collect()));
        for n in 0..200 {
            let view = json!({ "4000": n, format!("new {n}"): n });
            assert_eq!(room.send(&mut client, &view).unwrap().json["t"], "patch");
            assert_eq!(*client.view(), view);
        }
    }
}

#[test]
fn a_spike_is_over_only_after_a_whole_window_of_little_use() {
    let mut spike = spike::Spike::<3>::default();
    let over = [1 << 20, 0, 0, 0, 1 << 19, 0, 10, 10, 10].map(|used_bytes| spike.is_over(used_bytes, 1 << 20));
    assert_eq!(over, [false, false, false, false, false, false, false, false, true]);
}
