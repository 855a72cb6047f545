//! Inputs, the history and the helper.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::rig::{Rig, conn, outline};
use crate::Features;
use crate::prelude::*;
use crate::room::Input;
use crate::room::inputs::write_input;

/// Ticks are 50 ms apart. `x` rises by one in each, and `walked` by the first player's input.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Track {
    x: f64,
    walked: Vec<i32>,
    seen: Option<(f64, usize)>,
    /// How many commands the helper has counted.
    counted: u32,
}

#[derive(Default, Serialize, Deserialize)]
struct Keys {
    step: i32,
}

impl Game for Track {
    type Command = String;
    const SETTINGS: Settings = Settings::ticking(20).patch_rate(5);

    fn features(features: Features<Self>) -> Features<Self> {
        features.inputs::<Keys>().history(200, |track| (track.x, track.walked.len()))
    }

    fn tick(&mut self, cx: &mut Cx, _: f64) {
        self.x += 1.0;
        self.walked.push(cx.input::<Keys>("p0").step);
    }

    fn command(room: Ask<Self>, who: &Player, command: String) -> Verdict {
        room.accept(|track, cx| {
            let mut helper = cx.helper(|| track.counted);
            *helper += 1;
            assert_ne!(command, "panic");
            (track.seen, track.counted) = (cx.seen_by(&who.id), *helper);
        })
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.game.x
    }
}

struct Walker {
    rig: Rig,
    last: (u64, Value),
    commands: u32,
}

impl Walker {
    fn new() -> Self {
        Self { rig: Rig::of::<Track>(1), last: (0, json!({ "step": 0 })), commands: 0 }
    }

    fn hold(&mut self, tick: u64, step: i32) {
        let input = json!({ "step": step });
        let frame = write_input(tick - self.last.0, 0, &self.last.1, &input);
        self.last = (tick, input);
        self.rig.input(Input::Binary(conn(0), frame.into()));
    }

    fn ticks(&mut self, count: usize) {
        (0..count).for_each(|_| self.rig.wake_after(50));
    }

    fn command(&mut self, data: &str, seen: Value) -> &Track {
        self.commands += 1;
        self.rig.text(0, &json!({ "t": "cmd", "id": self.commands, "seen": seen, "data": data }).to_string());
        self.track()
    }

    fn track(&self) -> &Track {
        self.rig.room.state().downcast_ref().unwrap()
    }

    fn frames(&mut self, kind: &str) -> Vec<Value> {
        self.rig.save_and_read(0).into_iter().filter(|frame| frame["t"] == kind).collect()
    }
}

#[test]
fn each_tick_has_its_own_input_and_a_missing_one_repeats_and_then_goes_neutral() {
    let mut walker = Walker::new();
    [(2, 7), (3, 8), (5, 9)].into_iter().for_each(|(tick, step)| walker.hold(tick, step));
    walker.ticks(12);
    assert_eq!(walker.track().walked, [0, 7, 8, 8, 9, 9, 9, 9, 9, 9, 0, 0]);
}

#[test]
fn late_inputs_and_those_for_far_ticks_gain_nothing() {
    let mut walker = Walker::new();
    walker.ticks(3);
    [(1, 1), (2, 2), (3, 3), (3, 4), (100, 5)].into_iter().for_each(|(tick, step)| walker.hold(tick, step));
    walker.ticks(100);
    assert_eq!(walker.track().walked[..5], [0, 0, 0, 3, 3]);
    assert!(!walker.track().walked.contains(&5));
}

#[test]
fn a_player_who_is_away_holds_nothing() {
    let mut walker = Walker::new();
    walker.rig.join(1);
    (1..=4).for_each(|tick| walker.hold(tick, 1));
    walker.ticks(1);
    walker.rig.input(Input::Disconnect(conn(0)));
    walker.ticks(2);
    assert_eq!(walker.track().walked, [1, 0, 0]);
}

#[test]
fn an_undo_keeps_the_inputs_that_ticks_had_and_rebuilds_the_helper() {
    let mut walker = Walker::new();
    (1..=3).for_each(|tick| walker.hold(tick, tick as i32));
    walker.command("count", Value::Null);
    walker.ticks(3);
    walker.command("count", Value::Null);
    walker.command("panic", Value::Null);
    let track = walker.command("count", Value::Null);
    assert_eq!((&track.walked[..], track.counted), (&[1, 2, 3][..], 3));
}

#[test]
fn a_command_sees_the_past_within_the_cap() {
    let mut walker = Walker::new();
    assert_eq!(walker.command("look", json!(0)).seen, None);
    walker.ticks(10);
    for (stamp, seen) in [
        (json!(8.25), (8.25, 8)),
        (json!(6), (6.0, 6)),
        (json!(-1e300), (6.0, 6)),
        (json!(99), (10.0, 10)),
        (json!("x"), (10.0, 10)),
    ] {
        assert_eq!(walker.command("look", stamp).seen, Some(seen));
    }
}

#[test]
fn steady_inputs_get_no_frame_and_late_or_early_ones_get_advice() {
    let advice = |ahead: u64| {
        let mut walker = Walker::new();
        walker.ticks(2);
        for tick in 2..100 {
            walker.rig.now_ms += 25;
            walker.hold(tick + ahead, 1);
            walker.rig.wake_after(25);
        }
        walker.frames("pace").first().map(|frame| frame["ms"].as_i64().unwrap())
    };
    assert_eq!([0, 1, 5].map(advice), [Some(35), None, Some(-200)]);
}

#[test]
fn a_flood_of_inputs_is_closed() {
    let mut walker = Walker::new();
    (0..2_500).for_each(|_| walker.hold(1, 1));
    assert_eq!(outline(&walker.frames("close")), ["close rate_limited"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_bytes_are_an_input_or_close_the_connection(bytes in prop::collection::vec(prop_oneof![0..8u8, any::<u8>()], 0..14)) {
        let mut walker = Walker::new();
        walker.rig.input(Input::Binary(conn(0), bytes.into()));
        walker.ticks(2);
        prop_assert_eq!(walker.track().x, 2.0);
        prop_assert!(outline(&walker.frames("close")).iter().all(|close| close == "close invalid_input"));
    }
}
