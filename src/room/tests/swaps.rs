//! New rules for a room that is running.

use serde_json::json;

use super::rig::{Rig, outline};
use crate::prelude::*;
use crate::room::{GameKind, Input};

/// Version 2 reads the state of version 1, and version 3 cannot.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Counter<const VERSION: u32>(u32);

impl<const VERSION: u32> Game for Counter<VERSION> {
    type Command = ();
    const SETTINGS: Settings = Settings::ticking(10 * VERSION);
    const VERSION: u32 = VERSION;

    fn tick(&mut self, _: &mut Cx, _: f64) {
        self.0 += VERSION;
    }

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.accept(|counter, _| counter.0 += 100)
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.game.0
    }

    fn migrate(_: u32, saved: &Data) -> Result<Self, DataError> {
        if VERSION == 2 { saved.read() } else { Err("too old".into()) }
    }
}

fn swapped<const VERSION: u32>() -> (Vec<String>, serde_json::Value) {
    let mut rig = Rig::of::<Counter<1>>(1);
    rig.text(0, &json!({ "t": "cmd", "id": 1 }).to_string());
    rig.input(Input::Swap(Box::new(GameKind::of::<Counter<VERSION>>("lab"))));
    rig.wake_after(100);
    let frames = rig.save_and_read(0);
    (outline(&frames), frames.last().unwrap()["state"].clone())
}

#[test]
fn new_rules_take_over_with_the_socket_open_and_no_command_lost() {
    let frames = ["state", "ack", "rules", "clock", "clock", "state"].map(String::from).into();
    assert_eq!(swapped::<2>(), (frames, json!(104)));
}

#[test]
fn rules_that_cannot_read_the_state_leave_the_old_ones_running() {
    assert_eq!(swapped::<3>(), (["state", "ack", "state"].map(String::from).into(), json!(101)));
}
