//! Timers in their thousands, timers through outages, and rooms that end by themselves.

use std::cell::Cell;

use serde_json::json;

use super::rig::{Rig, T0, outline};
use crate::prelude::*;
use crate::room::once::{Action, Message, Owner, Step};
use crate::room::{Input, TooLarge};
use crate::testing::TestRoom;

const DAY_MS: u64 = 24 * 3_600_000;

thread_local! {
    static COPIES: Cell<usize> = const { Cell::new(0) };
}

/// A timer's name says what it does.
#[derive(Default, Serialize, Deserialize)]
struct Bells {
    rung: Vec<String>,
    restores: u32,
    turn_ends_ms: Option<u64>,
}

impl Clone for Bells {
    fn clone(&self) -> Self {
        COPIES.set(COPIES.get() + 1);
        Self { rung: self.rung.clone(), ..*self }
    }
}

#[derive(Serialize, Deserialize)]
enum Set {
    Many(usize),
    Named(Vec<String>),
    Turn(u64),
}

impl Game for Bells {
    type Command = Set;
    const SETTINGS: Settings = Settings::events().empty_lifetime_ms(60_000).list_players(false);

    fn command(room: Ask<Self>, _: &Player, command: Set) -> Verdict {
        room.accept(|bells, cx| match command {
            Set::Many(count) => (0..count).for_each(|number| _ = cx.set_timer(number.to_string(), 1_000)),
            Set::Named(names) => names.into_iter().for_each(|name| _ = cx.set_timer(name, 1_000)),
            Set::Turn(ms) => bells.turn_ends_ms = Some(cx.set_uptime_timer("turn", ms)),
        })
    }

    fn timer(&mut self, cx: &mut Cx, name: &str) {
        self.rung.push(name.into());
        assert_eq!(cx.timer_due_ms(name), None);
        match name.split_once(' ') {
            Some(("panic", _)) => std::panic::resume_unwind(Box::new("broken")),
            Some(("bloat", _)) => self.rung.push("x".repeat(9 << 20)),
            Some(("clear", other)) => cx.clear_timer(other),
            Some(("delay", other)) => _ = cx.set_timer(other, 5_000),
            Some(("remove", player)) => cx.remove_player(player, "removed"),
            Some(("count", _)) => self.rung.push(format!("{} players", cx.players().len())),
            Some(("finish", _)) => {
                let Err(TooLarge { limit_bytes, .. }) = cx.try_finish_match(&"x".repeat(2 << 20)) else { panic!() };
                cx.finish_match(&limit_bytes);
            }
            _ => {}
        }
    }

    fn restore(&mut self, cx: &mut Cx) {
        self.restores += 1;
        self.turn_ends_ms = cx.timer_due_ms("turn");
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        json!({ "rung": see.game.rung.len() })
    }
}

fn room() -> TestRoom<Bells> {
    let mut room = TestRoom::new();
    room.join("ann").unwrap();
    room
}

fn named(names: &[&str]) -> Set {
    Set::Named(names.iter().map(|&name| name.into()).collect())
}

#[test]
fn timers_that_fall_due_together_share_their_copies_of_the_state() {
    let mut room = room();
    room.send("ann", Set::Many(16_000)).unwrap();
    COPIES.set(0);
    room.advance_ms(1_000);
    assert_eq!(room.state().rung, (0..16_000).map(|number| number.to_string()).collect::<Vec<_>>());
    assert!(COPIES.get() < 100, "{} copies", COPIES.get());
}

#[test]
fn a_batch_of_timers_does_what_they_would_do_one_by_one() {
    let mut room = room();
    room.allow_panics();
    room.join("bob").unwrap();
    let names = ["panic 1", "clear a", "delay b", "a", "b", "bloat 1", "remove bob", "count 1", "panic 2", "c"];
    room.send("ann", named(&names)).unwrap();
    room.send("ann", Set::Many(3_000)).unwrap();
    room.advance_ms(1_000);
    assert_eq!(room.state().rung[..7], ["clear a", "delay b", "remove bob", "count 1", "1 players", "c", "0"]);
    room.advance_ms(5_000);
    assert_eq!(room.state().rung[3_005..], ["2999", "b"]);
    let lost: Vec<_> = room.panics().iter().map(|fault| fault.split_once("; ").unwrap().1).collect();
    assert_eq!(lost, ["panic 1", "bloat 1", "panic 2"].map(|name| format!("the timer {name:?} is lost")));
}

#[test]
fn a_hook_can_handle_a_result_that_is_too_large() {
    let mut room = room();
    room.send("ann", named(&["finish 1"])).unwrap();
    room.advance_ms(1_000);
    assert_eq!(room.results(), [json!(1 << 20)]);
}

#[test]
fn an_uptime_timer_never_counts_an_outage_and_gains_little_from_one() {
    for (turn_ms, played_ms) in [(30_000, 0), (30_000, 17_000), (30_000, 29_999), (DAY_MS, DAY_MS / 2)] {
        let mut room = room();
        room.send("ann", Set::Turn(turn_ms)).unwrap();
        room.advance_ms(played_ms);
        room.crash_for_ms(2 * DAY_MS);
        let (left_ms, fair_ms) = (room.state().turn_ends_ms.unwrap() - room.now_ms(), turn_ms - played_ms);
        assert!((fair_ms..=fair_ms + (fair_ms / 4).max(5_000)).contains(&left_ms), "{left_ms} for {fair_ms}");
        room.advance_ms(left_ms - 1);
        assert_eq!((room.state().rung.len(), room.state().restores), (0, 1));
        room.advance_ms(1);
        assert_eq!(room.state().rung, ["turn"]);
    }
}

#[test]
fn a_deploy_moves_no_uptime_timer_by_more_than_it_takes() {
    let mut room = room();
    room.send("ann", Set::Turn(30_000)).unwrap();
    let ends_ms = room.state().turn_ends_ms;
    room.advance_ms(3_000);
    room.restart();
    assert_eq!((room.state().turn_ends_ms, room.state().restores), (ends_ms, 1));
}

#[test]
fn a_corrected_clock_disturbs_no_tick_and_no_uptime_timer() {
    for step_ms in [-900_000_i64, 900_000] {
        let mut rig = Rig::running(1);
        let tick_ms = rig.room.next_tick_ms().unwrap();
        rig.now_ms = T0.strict_add_signed(step_ms);
        rig.input(Input::ClockStep(step_ms));
        assert_eq!((rig.room.next_tick_ms(), rig.game().ticks), (tick_ms.checked_add_signed(step_ms), 0));

        let mut rig = Rig::of::<Bells>(1);
        rig.text(0, r#"{"t":"cmd","id":1,"data":{"Turn":30000}}"#);
        rig.now_ms = T0.strict_add_signed(step_ms);
        rig.input(Input::ClockStep(step_ms));
        let bells: &Bells = rig.room.state().downcast_ref().unwrap();
        assert_eq!((bells.turn_ends_ms, bells.rung.len()), (Some(rig.now_ms + 30_000), 0));
    }
}

#[test]
fn a_room_is_deleted_once_it_has_been_empty_for_its_lifetime() {
    let mut room = room();
    room.send("ann", Set::Many(1)).unwrap();
    for (empty_ms, rung) in [(59_999, 1), (59_999, 1), (60_000, 0)] {
        room.leave("ann").unwrap();
        room.crash_for_ms(1_000);
        room.advance_ms(empty_ms - 1_000);
        room.join("ann").unwrap();
        assert_eq!(room.state().rung.len(), rung);
    }
    room.send("ann", Set::Many(1)).unwrap();
    room.disconnect("ann");
    room.advance_ms(DAY_MS);
    assert_eq!(room.state().rung.len(), 1, "a player who is away keeps the room");
}

#[test]
fn a_reserved_room_that_nobody_enters_is_erased_after_a_day() {
    let mut rig = Rig::new(0);
    let (from, to) = (Owner::Lobbies(0), Owner::room("lab", &"a".parse().unwrap()));
    for step in [Step::Request { action: Action::Reserve(vec!["p1".into()]), nonce: None }, Step::Forget] {
        rig.input(Input::Message(Box::new(Message {
            from: from.clone(),
            to: to.clone(),
            id: Default::default(),
            step,
        })));
    }
    rig.wake_after(2_000);
    assert!(rig.save());
    assert_eq!(rig.saved.as_ref().unwrap().wake_ms, Some(T0 + DAY_MS));
    rig.wake_after(DAY_MS);
    assert!(rig.save() && rig.saved.unwrap().record.is_none());
}

#[test]
fn a_room_can_do_without_its_list_of_players() {
    let mut rig = Rig::of::<Bells>(2);
    rig.join(2);
    let welcome = rig.save_and_read(2).remove(0);
    assert_eq!(
        (&welcome["players"], &welcome["gameVersion"]),
        (&json!([{ "id": "p2", "connected": true }]), &json!(1))
    );
    rig.join(3);
    assert_eq!(outline(&rig.save_and_read(0)), [""; 0]);
}
