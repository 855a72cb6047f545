//! A state comes back as it was, or the hook that made it fails.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

#[test]
fn what_is_not_data_fails_its_hook_with_the_path() {
    let cases = [
        ("{ cards: new Map() }", "state.it.cards is an instance of Map"),
        ("[0, new Box()]", "state.it[1] is an instance of Box"),
        ("{ 'a b': new Date(0) }", r#"state.it["a b"] is an instance of Date"#),
        ("{ back: this.state }", "state.it.back refers to an object that holds it"),
        ("() => 1", "state.it is a function"),
        ("Object.assign([1], { [-1]: 2 })", r#"state.it["-1"] is no index of its array"#),
        ("1n", "state.it is a bigint"),
        ("[1, , 3]", "state.it[1] is undefined"),
        ("{ get x() { return 1; } }", "state.it.x is a getter"),
        ("new Proxy({}, {})", "state.it is a Proxy"),
        ("'😀'.slice(1)", "state.it has half of a character"),
        ("Array(200).fill().reduce((inner) => [inner], 0)", "... is nested more than 128 deep"),
    ];
    let methods: String =
        cases.iter().enumerate().map(|(index, (it, _))| format!("p{index}() {{ this.state.it = {it}; }}")).collect();
    for tick_rate in [0, 20] {
        let mut room = room("class Box {}", &format!("tickRate = {tick_rate}; {methods}"));
        for (index, (_, why)) in cases.iter().enumerate() {
            assert_has(&fault(&mut room, &format!("p{index}")), why);
        }
    }
}

#[test]
fn a_state_past_its_limit_is_refused_even_if_it_would_never_end() {
    let members = "maxStateBytes = 1000; grow() { this.state.it = 'a'.repeat(1000); }
        explode() { this.state.it = Array(60).fill().reduce((inner) => [inner, inner], 0); }";
    let mut room = room("", members);
    assert_has(&fault(&mut room, "explode"), "takes the whole past");
    assert_eq!(room.send("ann", "grow"), Err("state_too_large".into()));
}

#[test]
fn what_json_would_lose_comes_back() {
    let members = "make() {
          const piece = { at: [1] }, bare = Object.create(null);
          Object.assign(this.state, { pieces: [piece], held: piece, bare, again: bare, odd: [NaN, -0, -Infinity, 2 ** 60] });
          this.state.parsed = JSON.parse('{\"__proto__\": {\"x\": 1}, \"y\": 2}');
        }
        check() {
          const { pieces, held, bare, again, odd, parsed } = this.state;
          const same = [NaN, -0, -Infinity, 2 ** 60].every((number, index) => Object.is(number, odd[index]));
          this.state.n = [pieces[0] === held, bare === again, !('constructor' in bare), same, !parsed.x, Object.keys(parsed)];
        }";
    let mut room = room("", members);
    room.send("ann", "make").unwrap();
    room.crash();
    room.send("ann", "check").unwrap();
    assert_eq!(room.view("ann")["n"], json!([true, true, true, true, true, ["__proto__", "y"]]));
    assert_eq!((&room.view("ann")["held"], &room.view("ann")["parsed"]), (&json!({ "at": [1] }), &json!({ "y": 2 })));
    assert_eq!(room.saved_state().unwrap().read::<Value>().unwrap()["held"], json!({ "at": [1] }));
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..54u32, any::<i64>()).prop_map(|(bits, number)| Value::from(number >> (bits + 10))),
        any::<i32>().prop_map(|number| (f64::from(number) + 0.25).into()),
        "\\PC{0,40}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 60, 20, |inner| {
        let object = prop::collection::vec(("[a-zé]{0,3}|[0-9]{1,2}", inner.clone()), 0..20).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..20).prop_map(Value::from), object]
    })
}

#[test]
fn any_json_passes_through_a_command_a_save_and_a_view() {
    let members = "maxMessageLength = 1e6; set({ it }) { this.state = { gone: undefined, it }; this.broadcast(it); }
        view() { return { shared: this.state, copy: structuredClone(this.state) }; }";
    let kind = game("", members);
    let config = ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() };
    proptest!(config, |(it in any_json())| {
        let mut room = TestRoom::<()>::of(kind.clone(), 0);
        room.join("ann").unwrap();
        room.send("ann", json!(["set", { "it": it }])).unwrap();
        prop_assert_eq!(&room.messages("ann")[0], &it);
        room.crash();
        prop_assert_eq!(room.view("ann"), &json!({ "shared": { "it": it }, "copy": { "it": it } }));
    });
}
