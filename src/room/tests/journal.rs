//! Who waits for which save while the simulation runs.

use serde_json::json;

use super::game::{Do, Lab, note};
use super::rig::{Rig, conn, outline, start};
use crate::prelude::*;
use crate::room::{Input, Output, Parked};
use crate::testing::TestRoom;

/// What has been released for each of the first three players, but for readings of the clock.
fn released(rig: &mut Rig) -> [String; 3] {
    let mut frames = rig.released_for_all();
    frames.retain(|(_, frame)| frame["t"] != "clock");
    let of = |player| {
        frames.iter().filter(|(to, _)| *to == conn(player)).map(|(_, frame)| frame.clone()).collect::<Vec<_>>()
    };
    [0, 1, 2].map(|player| outline(&of(player)).join(", "))
}

fn tick(rig: &mut Rig) -> [String; 3] {
    rig.wake_after(50);
    released(rig)
}

fn confirm(rig: &mut Rig) -> [String; 3] {
    assert!(rig.save(), "no save was wanted");
    released(rig)
}

#[test]
fn only_the_sender_of_a_command_waits_and_gets_everything_in_order() {
    let mut rig = Rig::running(2);
    rig.command(0, Do::Say("hello".into()));
    rig.command(0, Do::Refuse);
    assert_eq!(released(&mut rig), ["", "msg", ""]);
    assert_eq!([tick(&mut rig), tick(&mut rig)], [["", "patch", ""]; 2]);
    assert_eq!(confirm(&mut rig), ["msg, reject no, patch, ack, patch", "", ""]);
    assert_eq!(tick(&mut rig), ["patch", "patch", ""]);
}

#[test]
fn the_commands_of_a_tick_share_one_save_and_a_later_one_waits_for_the_next() {
    let mut rig = Rig::running(2);
    rig.command(0, note("first"));
    released(&mut rig);
    assert!(!rig.room.wants_save());
    tick(&mut rig);
    assert!(rig.room.poll_save().unwrap().is_some());
    rig.command(1, note("second"));
    assert_eq!(tick(&mut rig), ["", "", ""]);
    rig.room.confirm_save();
    assert_eq!(released(&mut rig), ["patch, ack, patch", "", ""]);
    assert_eq!(confirm(&mut rig), ["", "patch, ack", ""]);
}

#[test]
fn a_takeover_and_a_repeated_id_wait_for_the_command() {
    let mut rig = Rig::running(1);
    let command = r#"{"t":"cmd","id":2,"data":"Roll"}"#;
    rig.text(0, command);
    rig.input(Input::Connect(conn(1), super::rig::connect("p0", crate::sync::Encoding::Json)));
    rig.text(1, command);
    assert_eq!(released(&mut rig), ["", "", ""]);
    assert_eq!(confirm(&mut rig), ["close replaced", "welcome, ack", ""]);
}

#[test]
fn a_change_of_seats_holds_up_no_bystander() {
    let mut rig = Rig::running(2);
    rig.join(2);
    assert_eq!(tick(&mut rig), ["presence, patch", "presence, patch", ""]);
    assert_eq!(confirm(&mut rig), ["", "", "welcome, patch"]);
    rig.text(2, r#"{"t":"leave","id":1}"#);
    rig.input(Input::Disconnect(conn(1)));
    assert_eq!(tick(&mut rig), ["presence, presence, patch", "presence", ""]);
    assert_eq!(confirm(&mut rig), ["", "", "ack, close left"]);
}

#[test]
fn a_result_holds_up_everyone() {
    let mut rig = Rig::running(2);
    rig.command(0, Do::Finish);
    assert_eq!(tick(&mut rig), ["", "", ""]);
    assert_eq!(confirm(&mut rig), ["patch, ack", "patch", ""]);
}

#[test]
fn a_large_room_pauses_between_saves() {
    let mut rig = Rig::running(1);
    rig.command(0, Do::Fill(1_000_000));
    tick(&mut rig);
    confirm(&mut rig);
    rig.command(0, Do::Say("at once".into()));
    released(&mut rig);
    assert!(!rig.room.wants_save());
    tick(&mut rig);
    assert_eq!(confirm(&mut rig)[0], "msg, patch, ack");
}

#[test]
fn a_welcome_says_when_the_simulation_last_went_back() {
    let rollback_after = |end: Option<Input>| {
        let mut rig = Rig::running(1);
        rig.command(0, note("kept"));
        tick(&mut rig);
        confirm(&mut rig);
        tick(&mut rig);
        end.into_iter().for_each(|end| (rig.input(end), rig.save()).0);
        rig.room = start::<Lab>("a", rig.saved.take().unwrap().record, Parked::default(), 2_000_000).unwrap();
        rig.now_ms = 2_000_000;
        rig.join(0);
        rig.save_and_read(0)[0].get("rollback").cloned()
    };
    assert_eq!(rollback_after(None), Some(json!({ "at": 2_000_000, "tick": 1 })));
    assert_eq!(rollback_after(Some(Input::Shutdown)), None);
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Counter<const JOURNAL: bool> {
    commands: u64,
    ticks: u64,
}

impl<const JOURNAL: bool> Game for Counter<JOURNAL> {
    type Command = ();
    const SETTINGS: Settings = Settings::ticking(20).journal(JOURNAL).save_interval_ms(3_600_000);

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.accept(|counter, _| counter.commands += 1)
    }

    fn tick(&mut self, _: &mut Cx, _: f64) {
        self.ticks += 1;
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

#[test]
fn a_crash_takes_back_no_ack_and_half_a_second_at_most_unless_the_game_opts_out() {
    fn play<G: Game<Command = ()>>() -> TestRoom<G> {
        let mut room = TestRoom::new();
        room.join("ann").unwrap();
        room.send("ann", ()).unwrap();
        room.advance_ms(4_950);
        room.crash();
        room
    }
    let (with, without) = (play::<Counter<true>>(), play::<Counter<false>>());
    assert!(with.state().commands == 1 && (91..=100).contains(&with.state().ticks));
    assert_eq!((without.state().commands, without.state().ticks), (0, 0));
}

#[test]
fn a_room_that_is_congested_does_not_put_its_save_off() {
    let mut rig = Rig::running(1);
    rig.command(0, Do::Fill(1_000_000));
    tick(&mut rig);
    confirm(&mut rig);
    for player in 1..=5 {
        assert!(!rig.room.wants_save());
        rig.join(player);
        released(&mut rig);
    }
    assert!(rig.room.is_congested() && rig.room.wants_save());
}

#[test]
fn a_save_that_is_put_off_does_not_wait_for_the_next_tick() {
    let mut rig = Rig::running(1);
    rig.command(0, Do::Fill(1 << 18));
    tick(&mut rig);
    confirm(&mut rig);
    rig.join(1);
    released(&mut rig);
    assert_eq!((rig.room.wants_save(), rig.room.deadline_ms()), (false, Some(rig.now_ms + 10)));
    rig.wake_after(10);
    assert!(rig.room.wants_save());
    assert_eq!(rig.room.deadline_ms(), rig.room.next_tick_ms());
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Payout {}

impl Game for Payout {
    type Command = ();
    const SETTINGS: Settings = Settings::ticking(20);

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.refuse("no")
    }

    fn leave(&mut self, cx: &mut Cx, _: &Player) {
        cx.defer(|| (), |_: &mut Self, _, _| {});
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

#[test]
fn work_that_a_change_of_seats_defers_waits_for_its_save() {
    let mut rig = Rig::of::<Payout>(2);
    rig.text(0, r#"{"t":"leave","id":1}"#);
    let tasks = |rig: &mut Rig| {
        let mut count = 0;
        rig.room.release(|outbox| count += outbox.items.iter().filter(|item| matches!(item, Output::Task(..))).count());
        count
    };
    assert_eq!((tasks(&mut rig), rig.save(), tasks(&mut rig)), (0, true, 1));
}
