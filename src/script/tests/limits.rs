use super::*;
use crate::script::bundle::{Bundle, Files};
use crate::script::engine::{Engine, HOOK_TIME};
use crate::script::on_large_stack;

#[test]
fn a_runaway_hook_ends_alone_and_names_its_line() {
    let runaways = [
        ("for (;;) try { this.state.n++; } catch {}", "more than 100 ms"),
        ("for (;;) new Promise(() => { for (;;); });", "more than 100 ms"),
        ("const fork = () => { Promise.resolve().then(fork); Promise.resolve().then(fork); }; fork();", "it "),
        ("const board = []; board[4e9] = 1; board.shift();", "an array may have"),
        ("const all = Array(1e5).fill(0.5); for (;;) this.broadcast(all);", "more than 100 ms"),
        ("this.state.all = Array(1e5).fill(0.5); for (;;) this.act(() => this.state.n++);", "more than 100 ms"),
        ("/(a+)+b/.test('a'.repeat(60));", "more than 100 ms"),
        ("const dive = (n) => dive(n + 1) + 1; dive(0);", "call stack"),
        ("try { new ArrayBuffer(1e9); } catch {}", "more than 128 MiB"),
        ("const all = []; for (;;) all.push(new ArrayBuffer(50e6));", "more than 128 MiB"),
        ("for (;;) 'ab'.repeat(1e6).toUpperCase();", "more than 100 ms"),
    ];
    let methods: String =
        runaways.iter().enumerate().map(|(index, (code, _))| format!("\nr{index}() {{ {code} }}")).collect();
    let tested = on_large_stack(|| {
        let kind = game("", &methods);
        let [mut room, mut neighbour] = [0, 1].map(|seed| TestRoom::of(kind.clone(), seed));
        room.join("ann")?;
        neighbour.join("bob")?;
        for (index, (code, why)) in runaways.iter().enumerate() {
            let fault = fault(&mut room, &format!("r{index}"));
            assert!(fault.contains(why), "{code}: {fault}");
            // These end with no error to tell the place.
            if !code.contains("fork") && !code.starts_with("try") {
                assert_has(&fault, &format!("game.ts:{}", index + 3));
            }
            room.send("ann", "add")?;
            neighbour.send("bob", "add")?;
        }
        Ok(neighbour.view("bob")["n"].clone())
    });
    assert_eq!(tested, Ok(runaways.len().into()));
}

#[test]
fn an_endless_view_is_not_run_for_every_player() {
    let mut room =
        room("", "onJoin({ id }) { this.state.last = id; } view() { while (this.state.last === 'bob'); return {}; }");
    room.allow_panics();
    assert!(room.join("bob").is_err());
    assert_has(&room.panics()[0], "more than 100 ms");
    assert_has(&room.panics()[1], "it was not run");
    room.advance_ms(2_000);
    room.join("cy").unwrap();
}

#[test]
fn garbage_with_cycles_is_collected() {
    let files = Files::Embedded(&[("a.ts", "")]);
    let engine = Engine::new(Bundle::collect(&files, "a.ts".as_ref(), &mut Vec::new()).unwrap().into()).unwrap();
    for _ in 0..25 {
        let litter = "{ const loop = { data: new ArrayBuffer(4e6) }; loop.self = loop; }";
        assert!(engine.run(HOOK_TIME * 10, |ctx| ctx.eval::<(), _>(litter)).is_ok());
        assert!(engine.meter.live_bytes() < 20 << 20);
    }
}

#[test]
fn there_is_no_way_out() {
    let members = "evaluate() { eval('1'); } make() { (() => {}).constructor('1'); } wait() { setTimeout(() => {}); }
        get() { fetch('http://127.0.0.1/'); } look() { this.state.n = [typeof process, typeof require, typeof native]; }";
    let mut room = room("", members);
    assert_has(&fault(&mut room, "evaluate"), "cannot make code from text");
    assert_has(&fault(&mut room, "make"), "cannot make code from text");
    assert_has(&fault(&mut room, "wait"), "use this.setTimer()");
    assert_has(&fault(&mut room, "get"), "only inside this.defer()");
    room.send("ann", "look").unwrap();
    assert_eq!(room.view("ann")["n"], serde_json::json!(["undefined", "undefined", "undefined"]));
}
