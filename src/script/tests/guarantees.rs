//! Whatever a hook has written is undone, or refused.

use serde_json::json;

use super::*;

/// Each changes `this.state`, which is `{ n: 0, list: [2, 1], deep: { a: 1 } }`.
const WRITES: [&str; 17] = [
    "s.n = 5",
    "s.n++",
    "s['deep'].a ||= 0, s.deep.b ??= 1",
    "[s.n, s.list[0]] = [7, 8]",
    "({ a: s.n } = s.deep)",
    "for (s.n of [3]);",
    "delete s.deep.a",
    "delete s?.deep.a",
    "delete s.nothing?.a['b']; s.list.length = 0",
    "s.list.push(3)",
    "s.list.sort()",
    "Array.prototype.reverse.call(s.list)",
    "assign(s.deep, { a: 2 })",
    "Reflect.set(s, 'n', 1)",
    "this.dice.shuffle(s.list); this.dice.shuffle(s.list); this.dice.shuffle(s.list)",
    "this.state = { other: true }",
    "this.act(() => s.n++)",
];

#[test]
fn a_refusal_or_a_throw_undoes_every_kind_of_write() {
    let methods = WRITES.iter().enumerate().map(|(index, write)| {
        format!("w{index}(throws) {{ const s = this.state; {write}; this.broadcast(1); if (throws) throw Error(); reject('no'); }}")
    });
    let members = format!(
        "initialState() {{ return {{ n: 0, list: [2, 1], deep: {{ a: 1 }} }}; }} look() {{}} {}",
        methods.collect::<String>()
    );
    for tick_rate in [0, 20] {
        let mut room = room("const { assign } = Object;", &format!("tickRate = {tick_rate}; {members}"));
        room.allow_panics();
        for (index, write) in WRITES.iter().enumerate() {
            for (throws, reason) in [(false, "no"), (true, "internal_error")] {
                room.advance_ms(1_000);
                assert_eq!(room.send("ann", json!([format!("w{index}"), throws])), Err(reason.into()), "{write}");
                room.send("ann", "look").unwrap();
                assert_eq!(room.view("ann"), &json!({ "n": 0, "list": [2, 1], "deep": { "a": 1 } }), "{write}");
            }
        }
        assert_eq!(room.messages("ann"), [] as [u8; 0]);
    }
}

/// An undo costs a fifth of the player's budget, so thirty refusals at once show that there was none.
#[test]
fn a_refusal_that_wrote_only_to_its_own_objects_needs_no_undo() {
    let members = "initialState() { return { n: 0, large: 'a'.repeat(1e5) }; }
        no() { const seen = []; seen.push(this.state.n); seen[1] = 2; reject('no'); }
        late() { this.state.n++; reject('no'); }";
    let mut room = room("", members);
    assert!((0..25).all(|_| room.send("ann", "no") == Err("no".into())));
    room.advance_ms(1_000);
    assert!((0..25).any(|_| room.send("ann", "late") == Err("rate_limited".into())));
}

#[test]
fn nothing_outside_the_state_can_change() {
    let top = "let count = 0; const list = [{ a: 1 }]; const map = new Map([[1, { a: 1 }]]); const set = new Set();
        const next = (() => { let n = 0; return () => n++; })(); const from = (n) => () => n++; const later = from(1);
        const remember = (() => { const seen = {}; return (key) => (seen[key] = true); })();
        const random = seededRandom(1); const grid = new Uint8Array(4); const day = new Date(0); const ids = [1].values();
        class Box { #n = 0; #items = []; static made = 0; add() { this.#n++; } put() { this.#items.push(1); } }
        const box = new Box(); count++; list.push({ a: next() }); grid[0] = 1; box.add();";
    let writes = [
        "count++",
        "[count] = [1]",
        "list.push(1)",
        "list[0].a = 2",
        "delete list[0].a",
        "map.set(2, 2)",
        "map.get(1).a++",
        "set.add(1)",
        "next()",
        "later()",
        "remember('a')",
        "random()",
        "grid[1] = 1",
        "grid.fill(1)",
        "day.setTime(1)",
        "box.add()",
        "box.put()",
        "Box.made++",
        "this.score = 1",
        "this.cache.a = 1",
        "this.#secret = 2",
        "this.tickRate = 5",
        "globalThis.n = 1",
        "Math.n = 1",
        "this.state['constructor'].keys = 1",
        "this.state['__proto__'].toString = 1",
        "this.state['toString'].gold = 1",
        "[]['__proto__'].push = 1",
        "ids.next()",
        "for (count of [1]);",
        "this.state['__proto__'].n = 1",
    ];
    let methods: String =
        writes.iter().enumerate().map(|(index, write)| format!("\nw{index}() {{ {write}; }}")).collect();
    let mut room = room(top, &format!("cache = {{}}; #secret = 1; {methods}"));
    for (index, write) in writes.iter().enumerate() {
        let fault = fault(&mut room, &format!("w{index}"));
        assert!(fault.contains("keep what changes in this.state"), "{write}: {fault}");
        assert_has(&fault, &format!("game.ts:{}", index + 8));
    }
}

#[test]
fn a_hook_may_change_its_own_variables_and_objects() {
    let top = "const START = { at: [1] }; const sum = (items) => { let total = 0; items.forEach((n) => (total += n)); return total; };
        const atLoad = sum([1, 2]); const make = (n) => () => ({ n: ++n }); class Box { #n = 0; add() { return ++this.#n; } }
        enum Kind { A = 4 }";
    let members = "initialState() { return START; }
        go() { this.state.at.push(sum([atLoad, 4]), make(1)().n, new Box().add(), Kind.A, structuredClone(START).at.push(0)); }";
    let mut room = room(top, members);
    room.send("ann", "go").unwrap();
    assert_eq!(room.view("ann"), &json!({ "at": [1, 7, 2, 1, 4, 2] }));
}

#[test]
fn built_in_names_can_be_fields_and_a_pattern_forgets_its_last_match() {
    let members = "go() { const error = new TypeError(); error.name = 'Mine'; this.state.toString = error.name;
        this.state.n = WORD.test('a'); }";
    let mut room = room("const WORD = /a/g;", members);
    for _ in 0..2 {
        room.send("ann", "go").unwrap();
        assert_eq!(room.view("ann"), &json!({ "n": true, "toString": "Mine" }));
    }
}

#[test]
fn async_code_that_a_hook_starts_is_part_of_it() {
    let members = "async no() { this.state.n = 5; await 0; reject('no'); } async bad() { this.state.n = 5; null.x; }
        caught() { this.no().catch(() => {}); }";
    let mut room = room("", members);
    assert_eq!((room.send("ann", "no"), &room.view("ann")["n"]), (Err("no".into()), &json!(0)));
    assert_has(&fault(&mut room, "bad"), "game.ts:2");
    room.send("ann", "caught").unwrap();
}

#[test]
fn time_and_randomness_are_the_rooms() {
    let members = "initialState() { return { first: Math.random(), id: this.roomId }; }
        draw(keeps) { this.state.drawn = [Math.random(), crypto.randomUUID(), Date.now(), +new Date()]; keeps || reject('no'); }";
    let (mut plain, mut troubled) = (room("", members), room("", members));
    assert!(troubled.send("ann", json!(["draw", false])).is_err());
    troubled.crash();
    for room in [&mut plain, &mut troubled] {
        room.send("ann", json!(["draw", true])).unwrap();
    }
    assert_eq!(plain.view("ann"), troubled.view("ann"));
    assert_eq!(
        (&plain.view("ann")["drawn"][2], &plain.view("ann")["drawn"][3]),
        (&json!(plain.now_ms()), &json!(plain.now_ms()))
    );
    let mut other = TestRoom::<()>::of(game("", members), 1);
    other.join("ann").unwrap();
    assert_ne!(other.view("ann")["first"], plain.view("ann")["first"]);
}

#[test]
fn a_view_may_only_read() {
    let members = "set(mode) { this.state.mode = mode; }
        view(player) {
          const { mode } = this.state, view = {};
          view.seats = this.players.map(({ id }) => id).sort();
          if (mode === 'write') delete this.state.n;
          if (mode === 'roll') Math.random();
          if (mode === 'send') this.broadcast(1);
          return view;
        }
        onJoin(player) { this.state.mode = player.id; }";
    let mut room = room("", members);
    assert_eq!(room.view("ann"), &json!({ "seats": ["ann"] }));
    room.allow_panics();
    for (mode, why) in
        [("write", "may not change the state at game.ts:6"), ("roll", "may only read"), ("send", "may only read")]
    {
        assert!(room.join(mode).is_err());
        assert_has(room.panics().last().unwrap(), why);
    }
}

#[test]
fn views_share_the_states_objects_and_never_each_others() {
    let members = "initialState() { return { hands: {}, table: [1] }; } onJoin({ id }) { this.state.hands[id] = { id }; }
        view({ id }) { return { table: this.state.table, hand: this.state.hands[id], own: { id } }; } maxSpectators = 1;";
    let mut room = room("", members);
    room.join("bob").unwrap();
    room.join("cy").unwrap();
    for id in ["ann", "bob", "cy"] {
        assert_eq!(room.view(id), &json!({ "table": [1], "hand": { "id": id }, "own": { "id": id } }));
    }
    assert_eq!(room.watch("dee"), Err("no_spectators".into()));
}
