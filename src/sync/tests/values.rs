//! How Rust values become JSON.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde_json::json;
use serde_json::value::RawValue;

use super::*;

/// The value reaches every kind of client as `expected`, whole or in a patch, and then causes no more patches.
#[track_caller]
fn assert_seen_as(value: impl Serialize, expected: &str) {
    let (view, expected) = (BTreeMap::from([("v", value)]), json!({ "v": parse(expected) }));
    for encoding in ENCODINGS {
        let mut room = Room::default();
        assert_eq!(*room.join(encoding, &view).view(), expected);
        let mut client = room.join(encoding, &json!({ "v": 7 }));
        room.send(&mut client, &view).unwrap();
        assert_eq!(*client.view(), expected, "{encoding:?}");
        assert!(room.send(&mut client, &view).is_none());
    }
}

#[track_caller]
fn assert_seen_in_messages_too(value: impl Serialize, expected: &str) {
    let mut out = Vec::new();
    write_json(&value, &mut out).unwrap();
    assert_eq!(String::from_utf8(out).unwrap(), expected);
    assert_seen_as(value, expected);
}

#[test]
fn keys_that_are_nearly_alike_stay_apart() {
    // Every name of up to ten letters from two, one of them the byte that pads a word.
    let name = |len: u32, bits: u32| (0..len).map(|i| if bits >> i & 1 == 0 { '\0' } else { '1' }).collect::<String>();
    let names: BTreeMap<_, _> =
        (0..=10).flat_map(|len| (0..1 << len).map(move |bits| name(len, bits))).zip(0..).collect();
    assert_seen_as(&names, &serde_json::to_string(&names).unwrap());
}

#[test]
fn a_field_a_name_and_a_number_can_be_one_key() {
    #[derive(Serialize)]
    struct Fields {
        #[serde(rename = "7")]
        seven: u8,
    }
    let mut room = Room::default();
    let mut client = room.join(Encoding::B2, &Fields { seven: 1 });
    assert!(room.send(&mut client, &Pairs(vec![(7, 1)])).is_none());
    assert!(room.send(&mut client, &Pairs(vec![("7", 1)])).is_none());
    assert!(room.send(&mut client, &Fields { seven: 1 }).is_none());
}

#[test]
fn floats() {
    assert_seen_in_messages_too([f64::NAN, f64::INFINITY, f64::NEG_INFINITY], "[null,null,null]");
    assert_seen_in_messages_too([f32::NAN, f32::INFINITY, f32::NEG_INFINITY], "[null,null,null]");
    assert_seen_in_messages_too((-0.0, -0.0f32, 200.0, -3.0f32), "[0,0,200,-3]");
    assert_seen_in_messages_too([0.1 + 0.2, 1e300, 5e-324, -0.125], "[0.30000000000000004,1e300,5e-324,-0.125]");
    assert_seen_in_messages_too([0.1f32, -12.34, 1.0 / 3.0, 1e20, 70_000.1], "[0.1,-12.34,0.33333334,1e20,70000.1]");
}

#[test]
fn an_f32_is_its_shortest_decimal() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        for x in [f32::from_bits(random.u32(..0x7f80_0000)), random.i32(-5_000_000..5_000_000) as f32 / 100.0] {
            assert_eq!(number::widen(x), ryu::Buffer::new().format(x).parse::<f64>().unwrap());
        }
    }
}

#[test]
fn large_integers_become_the_nearest_double() {
    assert_seen_in_messages_too((1u64 << 53) - 1, "9007199254740991");
    assert_seen_in_messages_too(-(1i64 << 53) - 1, "-9007199254740992");
    assert_seen_in_messages_too(u64::MAX, "1.8446744073709552e19");
    assert_seen_in_messages_too((i128::MIN, 5u128), "[-1.7014118346046923e38,5]");
}

#[test]
fn text_and_bytes() {
    assert_seen_in_messages_too(
        ("a\"\\\n\u{0}é😀", 'c', Ipv4Addr::LOCALHOST),
        r#"["a\"\\\n\u0000é😀","c","127.0.0.1"]"#,
    );
    assert_seen_in_messages_too(serde_bytes::Bytes::new(&[0, 255]), "[0,255]");
    assert_seen_in_messages_too(format_args!("{}!", 1), r#""1!""#);
}

#[test]
fn map_keys() {
    assert_seen_in_messages_too(Pairs(vec![(u64::MAX, 1)]), r#"{"18446744073709551615":1}"#);
    assert_seen_in_messages_too(Pairs(vec![(-1i128, 1)]), r#"{"-1":1}"#);
    assert_seen_in_messages_too(Pairs(vec![(true, 1)]), r#"{"true":1}"#);
    assert_seen_in_messages_too(Pairs(vec![('"', 1)]), r#"{"\"":1}"#);
    assert_seen_in_messages_too(Pairs(vec![(format_args!("#{}", 1), 1)]), r##"{"#1":1}"##);
    assert_seen_as(Pairs(vec![("a", 1), ("", 2), ("a", 3), ("b", 4), ("", 5)]), r#"{"a":3,"":5,"b":4}"#);
    assert_seen_as(Pairs(vec![("__proto__", 1), ("constructor", 2)]), r#"{"constructor":2}"#);
}

#[test]
fn structs_and_enums_are_as_in_serde_json() {
    #[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
    enum External {
        Unit,
        Newtype(u8),
        Tuple(u8, u8),
        Struct { a: Option<u8> },
    }
    #[derive(Serialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Card { rank: Id },
    }
    #[derive(Serialize)]
    struct Id(u8);
    #[derive(Serialize)]
    struct All {
        variants: [External; 4],
        by_variant: BTreeMap<External, ()>,
        #[serde(flatten)]
        tagged: Tagged,
        raw: Box<RawValue>,
    }
    let all = All {
        variants: [External::Unit, External::Newtype(1), External::Tuple(2, 3), External::Struct { a: None }],
        by_variant: BTreeMap::from([(External::Unit, ())]),
        tagged: Tagged::Card { rank: Id(4) },
        raw: RawValue::from_string(r#"{"a": [1]}"#.into()).unwrap(),
    };
    assert_seen_in_messages_too(&all, &serde_json::to_string(&all).unwrap());
}
