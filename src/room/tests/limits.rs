use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::game::{Do, Lab, note};
use super::rig::{Rig, conn, outline};
use crate::room::Input;
use crate::room::once::{Action, Message, Owner, Step};
use crate::testing::TestRoom;

fn answer_to(text: &str) -> String {
    let mut rig = Rig::new(1);
    rig.text(0, text);
    outline(&rig.save_and_read(0)).pop().unwrap()
}

#[test]
fn depth() {
    let nested =
        |depth| format!(r#"{{"t":"cmd","id":1,"data":"Roll","x":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    assert_eq!(answer_to(&nested(63)), "ack");
    assert_eq!(answer_to(&nested(64)), "error invalid_json");
    assert_eq!(answer_to(&nested(8_000)), "error invalid_json");
}

#[test]
fn every_number_is_a_double() {
    assert_eq!(answer_to(r#"{"t":"cmd","id":1.0,"data":{"Fill":1e2}}"#), "ack");
    assert_eq!(answer_to(r#"{"t":"cmd","id":7,"data":{"Fill":-0.0}}"#), "ack");
    assert!(answer_to(r#"{"t":"cmd","id":1,"data":{"Fill":1.5}}"#).starts_with("reject invalid_command"));
    assert_eq!(answer_to(r#"{"t":"cmd","id":-9223372036854775808}"#), "error invalid_message");
}

#[test]
fn keys_that_serde_json_reserves() {
    assert_eq!(
        answer_to(r#"{"t":"cmd","id":1,"data":{"$serde_json::private::RawValue":"{"}}"#),
        "error invalid_message"
    );
}

#[test]
fn any_text_gets_exactly_one_answer() {
    let token = prop::sample::select(vec![
        "{",
        "}",
        "[",
        "]",
        ":",
        ",",
        "\"t\"",
        "\"cmd\"",
        "\"id\"",
        "\"data\"",
        "\"Note\"",
        "1",
        "-0",
        "1e999",
        "null",
        "\"\\ud800\"",
        "\"",
        "\\",
        " ",
        "é",
        r#"{"t":"cmd","id":1,"data":"#,
        r#"{"Timers":"#,
    ]);
    let mut runner =
        TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2_000, ..Default::default() });
    let check = |tokens: Vec<&str>| {
        let mut rig = Rig::new(1);
        rig.text(0, &tokens.concat());
        let frames = outline(&rig.save_and_read(0));
        prop_assert!(frames.iter().filter(|frame| *frame != "patch").count() == 1, "{frames:?}");
        prop_assert!(!frames.contains(&"reject internal_error".into()));
        Ok(())
    };
    runner.run(&prop::collection::vec(token, 0..8), check).unwrap();
}

#[test]
fn joins_spend_the_budget_and_leaving_does_not_refill_it() {
    let mut room = TestRoom::<Lab>::new();
    for _ in 0..15 {
        room.join("ann").unwrap();
        room.leave("ann").unwrap();
    }
    assert_eq!(room.join("ann"), Err("rate_limited".into()));
    assert_eq!(room.join("bob"), Ok(()));
    room.advance_ms(34);
    assert_eq!(room.join("ann"), Ok(()));
}

#[test]
fn a_hook_that_passes_a_limit_is_undone() {
    let mut room = TestRoom::<Lab>::new();
    room.allow_panics();
    room.join("ann").unwrap();
    assert_eq!(room.send("ann", Do::Fill(1 << 20)), Err("state_too_large".into()));
    assert_eq!(room.send("ann", Do::Timers { count: 16_385, after_ms: 1 }), Err("too_many_timers".into()));
    room.send("ann", note("small")).unwrap();
    room.advance_ms(10);
    assert_eq!(room.state().notes, ["small"]);
}

#[test]
fn a_slow_readers_messages_are_bounded() {
    let mut rig = Rig::new(2);
    rig.input(Input::Stalled(conn(1)));
    for _ in 0..70 {
        rig.wake_after(50);
        rig.command(0, Do::Say("x".repeat(16_000)));
        rig.save();
    }
    assert_eq!(outline(&rig.released(1)), ["close slow_reader"]);
}

#[test]
fn a_slow_disk_congests_the_room_until_it_confirms() {
    let mut rig = Rig::new(1);
    let mut commands = 0;
    while !rig.room.is_congested() {
        rig.wake_after(50);
        rig.command(0, Do::Say("x".repeat(16_000)));
        commands += 1;
    }
    assert!((200..300).contains(&commands), "{commands}");
    assert_eq!((rig.save_and_read(0).len(), rig.room.is_congested()), (2 * commands, false));
}

#[test]
fn a_reserved_room_takes_only_its_players() {
    let mut rig = Rig::new(0);
    let step = Step::Request { action: Action::Reserve(vec!["p1".into()]), nonce: None };
    let (from, to) = (Owner::Lobbies(0), Owner::room("lab", &"a".parse().unwrap()));
    rig.input(Input::Message(Box::new(Message { from, to, id: Default::default(), step })));
    rig.join(2);
    assert_eq!(outline(&rig.save_and_read(2)), ["close not_invited"]);
    rig.join(1);
    assert_eq!(outline(&rig.save_and_read(1)), ["welcome"]);
}

#[test]
fn an_id_that_is_not_known_to_have_run_is_never_acked() {
    let mut rig = Rig::new(1);
    let mut answer = |id: i64| {
        rig.text(0, &serde_json::json!({ "t": "cmd", "id": id, "data": { "Note": "x" } }).to_string());
        outline(&rig.save_and_read(0)).pop().unwrap()
    };
    let answers = [0, -1, 5, 5, 4, 1].map(&mut answer);
    let (invalid, unknown) = ("reject invalid_id", "reject outcome_unknown");
    assert_eq!(answers, [invalid, invalid, "ack", "ack", unknown, unknown]);
    assert_eq!(rig.game().notes.len(), 1);
}
