//! The feed: replays, and spectators who watch with a delay.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::rig::{Rig, conn, connect, outline, start};
use crate::Audience;
use crate::prelude::*;
use crate::room::{Connect, GameKind, Input, Parked};
use crate::sync::{Encoding, Frame, Replica};

/// Each tick changes about a kilobyte, so that parts end soon.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Show<const DELAY_MS: u64> {
    tick: u64,
    text: String,
    replay: Option<String>,
}

impl<const DELAY_MS: u64> Game for Show<DELAY_MS> {
    type Command = String;
    const SETTINGS: Settings =
        Settings::ticking(20).max_spectators(2).spectator_delay_ms(DELAY_MS).replays(Audience::Players, 600_000);

    fn tick(&mut self, cx: &mut Cx, _: f64) {
        (self.tick, self.text) = (cx.tick(), format!("{:01000}", cx.tick()));
    }

    fn command(room: Ask<Self>, _: &Player, command: String) -> Verdict {
        room.accept(|show, cx| match &*command {
            "finish" => {
                show.replay = cx.replay_id();
                cx.finish_match("done");
            }
            "delete" => cx.delete_room(),
            _ => cx.broadcast(&command),
        })
    }

    fn view(_: See<Self>, _: &Player) -> impl Serialize {
        "for players"
    }

    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        Some(see.share(see.game))
    }
}

/// The records of replays, by name.
type Stored = BTreeMap<String, Value>;

fn save(rig: &mut Rig, stored: &mut Stored) {
    if rig.save() {
        for change in rig.saved.as_mut().unwrap().replays.drain(..) {
            match change.record {
                Some((json, _)) => stored.insert(change.name, serde_json::from_slice(&json).unwrap()),
                None => stored.remove(&change.name),
            };
        }
    }
}

fn say(rig: &mut Rig, id: u32, command: &str) {
    rig.text(0, &json!({ "t": "cmd", "id": id, "data": command }).to_string());
}

fn watch(rig: &mut Rig, spectator: u32) {
    rig.input(Input::Connect(
        conn(spectator),
        Connect { spectate: true, ..connect(&format!("s{spectator}"), Encoding::Json) },
    ));
}

/// The views that these frames give, one after another.
fn views<'a>(frames: impl IntoIterator<Item = &'a Value>) -> Vec<Value> {
    let mut replica = Replica::default();
    let pictures = frames.into_iter().filter(|frame| frame["t"] == "state" || frame["t"] == "patch");
    let mut apply = |frame: &Value| {
        replica.receive(Frame { binary: false, payload: frame.to_string().as_bytes() }).unwrap();
        replica.view().clone()
    };
    let mut views: Vec<_> = pictures.map(&mut apply).collect();
    views.dedup();
    views
}

#[test]
fn a_replay_is_what_a_spectator_saw_but_for_what_a_crash_took_back() {
    let (mut rig, mut stored, mut seen) = (Rig::of::<Show<0>>(1), Stored::new(), Vec::new());
    watch(&mut rig, 9);
    for tick in 1..=160 {
        rig.wake_after(50);
        save(&mut rig, &mut stored);
        seen.extend(rig.released(9));
        if tick == 95 {
            rig.room = start::<Show<0>>("a", rig.saved.take().unwrap().record, Parked::default(), rig.now_ms).unwrap();
            rig.input(Input::Timeout);
            rig.join(0);
            watch(&mut rig, 9);
        }
    }
    assert!(stored.keys().all(|name| name.contains('/')), "there is no summary before the match has finished");
    say(&mut rig, 1, "finish");
    save(&mut rig, &mut stored);
    seen.extend(rig.released(9));

    let result: Value = serde_json::from_slice(&rig.saved.unwrap().results[0].json).unwrap();
    let id = result["replay"].as_str().unwrap();
    assert_eq!(stored[id]["players"], json!(["p0"]));
    let parts: Vec<_> = (0..stored[id]["parts"].as_array().unwrap().len())
        .map(|part| stored[&format!("{id}/{part}")].as_array().unwrap())
        .collect();
    assert!(parts.len() > 3 && parts.iter().all(|part| part[0][1]["t"] == "presence" && part[1][1]["t"] == "state"));
    let mut seen = views(&seen);
    let back = seen.windows(2).position(|pair| pair[1]["tick"].as_u64() < pair[0]["tick"].as_u64()).unwrap();
    let restored = seen[back + 1]["tick"].as_u64().unwrap() as usize;
    seen.drain(restored..=back);
    assert_eq!(seen.last().unwrap()["replay"], id);
    assert_eq!(views(parts.into_iter().flatten().map(|timed| &timed[1])), seen);
}

#[test]
fn a_delayed_spectator_sees_the_end_of_a_room_that_is_deleted() {
    let mut rig = Rig::of::<Show<1_000>>(1);
    watch(&mut rig, 9);
    (0..30).for_each(|_| rig.wake_after(50));
    say(&mut rig, 1, "delete");
    assert_eq!(outline(&rig.save_and_read(0)).last().unwrap(), "close room_deleted");
    rig.wake_after(1_000);
    let frames = rig.save_and_read(9);
    assert_eq!(
        (frames[frames.len() - 2]["tick"].as_u64(), &frames[frames.len() - 1]["reason"]),
        (Some(30), &json!("room_deleted"))
    );
}

#[test]
fn a_swap_to_another_delay_begins_the_feed_again() {
    for (from, to) in [
        (GameKind::of::<Show<0>>("lab"), GameKind::of::<Show<100>>("lab")),
        (GameKind::of::<Show<100>>("lab"), GameKind::of::<Show<0>>("lab")),
    ] {
        let mut rig = Rig::of::<Show<0>>(1);
        for kind in [from, to] {
            rig.wake_after(50);
            rig.input(Input::Swap(kind.into()));
        }
        watch(&mut rig, 9);
        (0..4).for_each(|_| rig.wake_after(50));
        assert!(!views(&rig.save_and_read(9)).is_empty() && rig.room.deadline_ms() > Some(rig.now_ms));
    }
}

#[test]
fn a_match_that_never_finishes_leaves_no_replay() {
    let (mut rig, mut stored) = (Rig::of::<Show<0>>(1), Stored::new());
    for _ in 0..80 {
        rig.wake_after(50);
        save(&mut rig, &mut stored);
    }
    assert!(stored.len() > 1);
    say(&mut rig, 1, "delete");
    save(&mut rig, &mut stored);
    assert_eq!(stored, Stored::new());
}

#[test]
fn delayed_spectators_hear_of_nothing_newer_than_the_delay() {
    let mut rig = Rig::of::<Show<1_000>>(1);
    let mut frames = BTreeMap::<u32, Vec<Value>>::new();
    for tick in 1..=150 {
        match tick {
            1 => watch(&mut rig, 8),
            50 => say(&mut rig, 1, "hello"),
            60 => rig.join(1),
            75 => watch(&mut rig, 9),
            90 => rig.input(Input::Stalled(conn(8))),
            120 => rig.input(Input::Drained(conn(8))),
            _ => {}
        }
        rig.wake_after(50);
        rig.save();
        for (to, frame) in rig.released_for_all().into_iter().filter(|(to, _)| to.index >= 8) {
            assert!(frame["tick"].as_u64().is_none_or(|shown| shown + 20 <= tick), "{frame} came at {tick}");
            assert!(frame["t"] != "msg" || tick >= 69);
            assert!(!frame["players"].to_string().contains("p1") || tick >= 79);
            frames.entry(to.index).or_default().push(frame);
        }
    }
    assert_eq!(outline(&frames[&9][..3]), ["spectating", "presence", "state"]);
    assert_eq!([8, 9].map(|spectator| frames[&spectator].iter().filter(|frame| frame["t"] == "msg").count()), [1, 0]);
    assert!(frames.values().all(|frames| views(frames).last().unwrap()["tick"] == 130));
}
