use serde_json::json;

use super::game::{Do, Lab, note};
use super::rig::{Rig, T0, conn, outline};
use crate::room::Input;
use crate::testing::TestRoom;

#[test]
fn lateness_does_not_add_up() {
    let mut rig = Rig::running(1);
    for tick in 1..=20 {
        assert_eq!(rig.room.deadline_ms(), Some(T0 + 50 * tick));
        rig.wake_after(T0 + 50 * tick + 30 - rig.now_ms);
    }
    assert_eq!(rig.game().ticks, 20);
}

#[test]
fn rooms_that_start_close_together_tick_together() {
    let first_tick_ms = |after_ms| {
        let mut rig = Rig::new(1);
        rig.wake_after(after_ms);
        rig.command(0, Do::Run(true));
        rig.room.deadline_ms().unwrap() - T0
    };
    assert_eq!([0, 4, 5, 9].map(first_tick_ms), [50, 50, 55, 55]);
}

#[test]
fn a_late_room_catches_up_and_sends_once() {
    let mut rig = Rig::running(1);
    rig.wake_after(5 * 50 + 49);
    assert_eq!(rig.save_and_read(0), [json!({ "t": "patch", "seq": 7, "tick": 5, "p": { "ticks": [5] } })]);
    assert_eq!(rig.room.deadline_ms(), Some(T0 + 300));
}

#[test]
fn a_stalled_room_slows_down_and_skips_no_number() {
    let mut rig = Rig::running(1);
    rig.wake_after(2_000);
    let frames = rig.save_and_read(0);
    assert_eq!(outline(&frames), ["patch", "clock"]);
    assert_eq!(frames[1], json!({ "t": "clock", "tick": 5, "ms": 0, "epoch": T0 + 2_000 }));
    rig.wake_after(50);
    assert_eq!((rig.game().ticks, &rig.save_and_read(0)[0]["tick"]), (6, &json!(6)));
}

#[test]
fn rooms_that_start_or_stall_together_tick_apart() {
    let mut rigs: Vec<_> = (7..17)
        .map(|phase| {
            let mut rig = Rig::new(1);
            rig.room = rig.room.placed(0, phase);
            rig.now_ms += 3;
            rig.command(0, Do::Run(true));
            rig
        })
        .collect();
    let waits = |rigs: &[Rig]| {
        let mut waits: Vec<_> = rigs.iter().map(|rig| rig.room.next_tick_ms().unwrap() - rig.now_ms).collect();
        waits.sort();
        waits
    };
    assert_eq!(waits(&rigs), [2, 7, 12, 17, 22, 27, 32, 37, 42, 47]);
    rigs.iter_mut().for_each(|rig| rig.wake_after(2_012));
    assert_eq!(waits(&rigs), [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]);
}

#[test]
fn at_any_rate_a_first_tick_is_never_overdue_nor_far_ahead_of_its_time() {
    for (rate, phase, now_ms) in (1..=1_000).flat_map(|rate| (0..60).map(move |n| (rate, n * n, T0 + 7 * n))) {
        let wait_ms = crate::room::clock::Clock::start(rate, Some(phase), now_ms, 0).next_tick_ms() - now_ms;
        let tick_ms = 1_000u64.div_ceil(rate.into());
        assert!((1..=tick_ms).contains(&wait_ms) && tick_ms - wait_ms < 50, "{rate} Hz waits {wait_ms} ms");
    }
}

#[test]
fn sends_less_often_than_it_ticks() {
    let mut rig = Rig::of::<Lab<5>>(1);
    rig.command(0, Do::Run(true));
    rig.save_and_read(0);
    rig.command(0, note("shown later"));
    let mut sends = Vec::new();
    for _ in 0..8 {
        rig.wake_after(50);
        sends.push(outline(&rig.save_and_read(0)).join("+"));
    }
    assert_eq!(sends, ["", "", "", "patch+ack", "", "", "", "patch"]);
}

#[test]
fn many_due_timers_run_a_few_at_a_time() {
    let mut rig = Rig::new(1);
    rig.command(0, Do::Timers { count: 20, after_ms: 1 });
    let mut fired = || {
        rig.wake_after(1);
        (rig.game().notes.len(), rig.room.deadline_ms())
    };
    assert_eq!([fired(), fired(), fired()], [(8, Some(T0 + 1)), (16, Some(T0 + 1)), (20, None)]);
}

#[test]
fn stops_with_its_last_connection() {
    let mut room = TestRoom::<Lab>::new();
    room.join("ann").unwrap();
    room.watch("sam").unwrap();
    room.send("ann", Do::Run(true)).unwrap();
    room.advance_ms(500);
    room.disconnect("ann");
    room.advance_ms(10_000);
    room.join("ann").unwrap();
    room.advance_ms(100);
    assert_eq!(room.view("sam")["ticks"], 12);
}

#[test]
fn five_failed_ticks_pause_it_until_the_next_hook() {
    let mut room = TestRoom::<Lab>::new();
    room.allow_panics();
    room.join("ann").unwrap();
    room.send("ann", Do::BreakTick(true)).unwrap();
    room.send("ann", Do::Run(true)).unwrap();
    room.advance_ms(10_000);
    assert_eq!((room.panics().len(), room.state().ticks), (5, 0));
    room.send("ann", Do::BreakTick(false)).unwrap();
    room.advance_ms(100);
    assert_eq!(room.view("ann")["ticks"], 2);
}

#[test]
fn a_slow_reader_skips_patches_and_gets_one_fresh_view() {
    let mut rig = Rig::running(2);
    rig.input(Input::Stalled(conn(1)));
    rig.command(1, Do::Say("hello".into()));
    rig.join(2);
    for _ in 0..10 {
        rig.wake_after(50);
    }
    assert_eq!(rig.save_and_read(1), [json!(null); 0]);

    rig.input(Input::Drained(conn(1)));
    rig.wake_after(50);
    let frames = rig.save_and_read(1);
    assert_eq!(outline(&frames), ["presence", "state", "ack", "msg"]);
    assert_eq!((frames[0]["players"].as_array().unwrap().len(), &frames[1]["state"]["ticks"]), (3, &json!(11)));
}

#[test]
fn seat_changes_are_merged_in_a_crowd() {
    let mut rig = Rig::new(70);
    rig.wake_after(100);
    rig.save_and_read(0);
    rig.join(70);
    rig.input(Input::Disconnect(conn(5)));
    rig.text(6, r#"{"t":"leave","id":1}"#);
    assert_eq!(rig.save_and_read(0), [json!(null); 0]);
    rig.wake_after(100);
    let set = json!([{ "id": "p70", "connected": true }, { "id": "p5", "connected": false }]);
    assert_eq!(rig.save_and_read(0), [json!({ "t": "presence", "set": set, "gone": ["p6"] })]);
}
