use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::game::{Do, Lab, note};
use super::rig::{Rig, outline};
use crate::prelude::*;
use crate::testing::TestRoom;

#[test]
fn a_panic_leaves_the_room_as_if_it_never_came() {
    let play = |panics: bool| {
        let mut rig = Rig::of::<Lab<5>>(2);
        rig.command(0, Do::Run(true));
        for round in 0..6 {
            rig.command(0, Do::Roll);
            rig.wake_after(50);
            rig.command(0, note("quote \" and \\ escapes"));
            if panics && round % 2 == 0 {
                rig.command(1, Do::Panic);
            }
        }
        rig.wake_after(100);
        let frames = rig.save_and_read(0);
        (rig.room.state().downcast_ref::<Lab<5>>().unwrap().clone(), outline(&frames))
    };
    assert_eq!(play(true), play(false));
}

#[test]
fn three_panics_in_a_row_close_the_connection() {
    let mut rig = Rig::new(1);
    for command in [Do::Panic, Do::Panic, note("fine"), Do::Panic, Do::Panic] {
        rig.command(0, command);
    }
    assert!(!outline(&rig.save_and_read(0)).contains(&"close internal_error".into()));
    rig.wake_after(1_000);
    rig.command(0, Do::Panic);
    rig.command(0, note("ignored"));
    assert_eq!(outline(&rig.save_and_read(0)), ["reject internal_error", "close internal_error"]);
    assert_eq!(rig.game().notes, ["fine"]);
}

#[test]
fn panics_use_up_the_budget() {
    let mut rig = Rig::new(1);
    for _ in 0..10 {
        rig.command(0, Do::Panic);
        rig.command(0, Do::Say(String::new()));
    }
    assert_eq!(outline(&rig.save_and_read(0)).iter().filter(|frame| *frame == "reject internal_error").count(), 4);
}

#[test]
fn a_broken_view_affects_only_its_player() {
    let mut rig = Rig::new(2);
    rig.command(0, Do::BreakView(Some("p1".into())));
    rig.command(0, note("seen"));
    assert_eq!(outline(&rig.save_and_read(0)), ["ack", "patch", "ack"]);
    rig.command(1, note("acked once it is shown"));
    assert_eq!(rig.save_and_read(1), [json!(null); 0]);
    rig.command(0, Do::BreakView(None));
    assert_eq!(outline(&rig.save_and_read(1)), ["state", "ack"]);
}

#[test]
fn deferred_work_comes_back_as_a_hook() {
    let mut room = TestRoom::<Lab>::new();
    room.join("ann").unwrap();
    room.send("ann", Do::Defer { panics: false }).unwrap();
    room.send("ann", Do::Defer { panics: true }).unwrap();
    assert_eq!(room.view("ann")["notes"], json!(["42", "failed"]));
}

#[test]
fn a_removed_player_gets_the_hooks_messages() {
    let mut rig = Rig::running(2);
    rig.command(1, note("owed"));
    rig.command(0, Do::Kick("p1".into()));
    assert_eq!(outline(&rig.save_and_read(1)), ["msg", "ack", "close kicked"]);
}

#[test]
fn commands_never_copy_the_state_of_a_running_room() {
    static COPIES: AtomicUsize = AtomicUsize::new(0);

    #[derive(Default, Serialize, Deserialize)]
    struct Counted(u32);

    impl Clone for Counted {
        fn clone(&self) -> Self {
            COPIES.fetch_add(1, Ordering::Relaxed);
            Self(self.0)
        }
    }

    impl Game for Counted {
        type Command = Do;
        const SETTINGS: Settings = Settings::ticking(20);

        fn command(room: Ask<Self>, _: &Player, command: Do) -> Verdict {
            if let Do::Refuse = command { room.refuse("no") } else { room.accept(|game, _| game.0 += 1) }
        }

        fn view(see: See<Self>, _: &Player) -> impl Serialize {
            see.game.0
        }
    }

    let mut rig = Rig::of::<Counted>(1);
    COPIES.store(0, Ordering::Relaxed);
    for _ in 0..10 {
        rig.command(0, Do::Roll);
        rig.command(0, Do::Refuse);
    }
    assert_eq!((COPIES.load(Ordering::Relaxed), rig.save()), (0, false));
    rig.wake_after(50);
    assert_eq!((COPIES.load(Ordering::Relaxed), &rig.save_and_read(0)[10]["state"]), (1, &json!(10)));
}
