use serde_json::json;

use super::*;
use crate::script::fetch::{Answer, STAND_IN};

#[test]
fn parse_with_takes_any_standard_schema() {
    let top = "const schema = { '~standard': { validate: (raw) =>
        raw === 'add' ? { value: [raw] } : { issues: [{ message: 'Too odd', path: ['a', { key: 0 }] }] } } };";
    let mut room = room(top, "parseCommand(raw) { return parseWith(schema, raw); }");
    assert_eq!(room.send("ann", "add"), Ok(()));
    assert_eq!(room.send("ann", 7), Err("invalid_command: Too odd (at a.0)".into()));
}

#[test]
fn seeded_random_is_mulberry32() {
    let mut room = room(
        "",
        "go() { const random = seededRandom(1), first = random();
        this.state.n = [first, seededRandom(random.state)()].map((n) => n * 2 ** 32); }",
    );
    room.send("ann", "go").unwrap();
    assert_eq!(room.view("ann")["n"], json!([2693262067u32, 11749833]));
}

#[test]
fn timers_seats_and_results() {
    let members = "go() { this.state.n = this.setTimer('end', 50) - Date.now(); } bad() { this.setTimer('end', NaN); }
        long() { this.setTimer('x'.repeat(300), 1); }
        onTimer(name) { this.removePlayer('bob'); this.finishMatch({ name, left: this.players }); }
        onLeave() { this.state.n = -1; reject('stay'); }";
    let mut room = room("", members);
    room.join("bob").unwrap();
    assert_has(&fault(&mut room, "bad"), "must be a number from 0 up, and is NaN at game.ts:2");
    assert_has(&fault(&mut room, "long"), "256 bytes at game.ts:3");
    room.send("ann", "go").unwrap();
    assert_eq!(room.leave("ann"), Err("stay".into()));
    room.advance_ms(50);
    assert_eq!((room.closed("bob"), &room.view("ann")["n"]), (Some("removed"), &json!(50)));
    assert_eq!(room.results(), [json!({ "name": "end", "left": [{ "id": "ann", "connected": true }] })]);
}

#[test]
fn a_task_fetches_and_acts_in_transactions_of_its_own() {
    STAND_IN.set(Some(Box::new(|request| match &*request.url {
        "/price" => Answer::Response { status: 200, headers: Vec::new(), body: "7".into() },
        _ => Answer::Error("no route".into()),
    })));
    let members = "go(keeps) {
          this.defer(async () => {
            const price = await (await fetch('/price')).json();
            const refused = this.act(() => { this.state.n = -1; this.broadcast('never'); reject('no'); });
            const done = this.act(() => { this.state.n += price; });
            this.act(() => this.broadcast([refused, done]));
            await fetch('/other');
          });
          keeps || reject('no');
        }";
    let mut room = room("", members);
    room.allow_panics();
    assert!(room.send("ann", json!(["go", false])).is_err());
    room.send("ann", json!(["go", true])).unwrap();
    assert_eq!(room.view("ann")["n"], 7);
    assert_eq!(room.messages("ann"), [json!([{ "ok": false, "reason": "no" }, { "ok": true }])]);
    assert_eq!(room.panics(), ["defer: TypeError: fetch failed: no route at game.ts:8"]);
}

#[test]
fn a_helper_lasts_until_an_undo_or_a_load() {
    let members = "createHelper() { return new Map([['uses', 0]]); }
        use(keeps) { this.helper.set('uses', this.helper.get('uses') + 1); keeps || reject('no'); this.state.n = this.helper.get('uses'); }";
    let mut room = room("", members);
    let mut uses = |keeps: bool| room.send("ann", json!(["use", keeps])).map(|()| room.view("ann")["n"].clone()).ok();
    assert_eq!([true, true, false, true].map(&mut uses), [Some(json!(1)), Some(json!(2)), None, Some(json!(1))]);
}

#[test]
fn inputs_rewind_and_replays() {
    let members = "tickRate = 20; inputs = { x: 0, fire: false }; rewindMs = 200; historyTicks = 3;
        replays = { audience: 'players', lifetimeMs: 60_000 };
        history() { return { n: this.state.n }; }
        onTick() { this.state.n += this.input('ann').x; }
        shoot(_, { id }) { this.broadcast([this.state.n, this.seenBy(id).n, this.stateAt(this.tick - 2).n, this.stateAt(this.tick - 3)]); }
        end() { this.finishMatch(null); }";
    let mut room = room("", members);
    room.hold("ann", json!({ "x": 2 }));
    while room.tick() < 10 {
        room.advance_ms(1);
    }
    room.lag_ms("ann", 75);
    room.send("ann", "shoot").unwrap();
    room.lag_ms("ann", 5_000);
    room.send("ann", "shoot").unwrap();
    assert_eq!(room.messages("ann"), [json!([20, 17, 16, null]), json!([22, 14, 18, null])]);
    room.send("ann", "end").unwrap();
    let replay = room.replay().unwrap();
    assert!(replay.len() > 10 && replay.is_sorted_by_key(|(_, view)| view["n"].as_u64()));
}

#[test]
fn near_things_in_views_and_hooks() {
    let members = "initialState() { return { dots: { a: { x: 0, y: 0 }, b: { x: 12, y: 0 } }, list: [{ at: { x: 9, y: 9 } }] }; }
        move(x) { this.state.dots.b.x = x; this.broadcast(Object.keys(WALLS.find({ x, y: 0 }, 1))); }
        view() {
          const { dots, list } = this.state, box = { halfWidth: 9, halfHeight: 9, at: 'at' };
          return { ids: Object.keys(this.near(dots, dots.a, { radius: 10, margin: 5 })), boxed: this.near(list, dots.a, box).length };
        }";
    let top = "import { NearIndex } from 'tickshard/room'; const WALLS = new NearIndex({ east: { x: 15, y: 0 } });";
    let mut room = room(top, members);
    assert_eq!(room.view("ann"), &json!({ "ids": ["a"], "boxed": 1 }));
    for (x, is_shown) in [(10, true), (15, true), (16, false), (11, false)] {
        room.send("ann", json!(["move", x])).unwrap();
        assert_eq!(room.view("ann")["ids"][1] == "b", is_shown, "{x}");
    }
    assert_eq!(room.messages("ann"), [json!([]), json!(["east"]), json!(["east"]), json!([])]);
}
