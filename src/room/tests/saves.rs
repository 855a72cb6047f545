use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;

use serde_json::json;

use super::game::{Do, Lab, note};
use super::rig::{Rig, T0, conn, outline, start};
use crate::prelude::*;
use crate::room::{Input, LoadError, Parked};
use crate::testing::TestRoom;

#[test]
fn nothing_is_told_before_its_own_save() {
    let mut rig = Rig::new(1);
    rig.command(0, note("first"));
    assert!(rig.room.poll_save().unwrap().is_some());
    rig.command(0, Do::Refuse);
    rig.command(0, note("second"));
    assert!(rig.room.poll_save().unwrap().is_none(), "one save at a time");
    assert!(rig.released(0).is_empty());
    rig.room.confirm_save();
    assert_eq!(outline(&rig.released(0)), ["patch", "ack", "reject no"]);
    assert_eq!(outline(&rig.save_and_read(0)), ["patch", "ack"]);
}

#[test]
fn periodic_saves_hold_nothing_up_and_are_spread_out() {
    let first_saves = (0..40).map(|offset_ms| {
        let mut rig = Rig::new(0);
        rig.room = start::<Lab>("a", None, Parked::default(), T0 - offset_ms).unwrap();
        rig.join(0);
        rig.command(0, Do::Run(true));
        rig.save_and_read(0);
        let ticks = (1..=20).filter(|_| {
            rig.wake_after(50);
            assert_eq!(outline(&rig.released(0)), ["patch"]);
            rig.save()
        });
        let [first, second] = ticks.collect::<Vec<_>>()[..] else { panic!("not two saves in two intervals") };
        assert_eq!(second - first, 10);
        first
    });
    assert!(first_saves.collect::<std::collections::BTreeSet<_>>().len() > 5);
}

#[test]
fn an_early_save_never_lengthens_the_time_between_two() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut rig, mut gaps, mut last) = (Rig::running(1), std::collections::BTreeSet::new(), None);
    for tick in 0..2_000 {
        rig.wake_after(50);
        if rig.room.may_save_early() && random.u8(..3) == 0 {
            rig.room.save_early();
        }
        if rig.save() {
            gaps.extend(last.replace(tick).map(|last| tick - last));
        }
        rig.released(0);
    }
    assert_eq!(gaps, [9, 10].into());
    rig.command(0, Do::Run(false));
    assert!(!rig.room.may_save_early());
}

#[test]
fn a_timer_is_saved_at_once_while_ticking() {
    let mut rig = Rig::running(1);
    rig.command(0, Do::Timers { count: 1, after_ms: 10 });
    assert!(rig.save());
    rig.wake_after(50);
    assert!(rig.released(0).is_empty());
    assert_eq!(rig.save_and_read(0)[0]["p"]["notes"], json!([["t0"]]));
}

#[test]
fn wake_times() {
    let mut rig = Rig::new(1);
    let wake_ms = |rig: &mut Rig| (rig.save(), rig.saved.as_ref().unwrap().wake_ms);
    assert_eq!(wake_ms(&mut rig), (false, Some(0)), "a crash would start a seat's timeout");
    rig.command(0, Do::Timers { count: 1, after_ms: 900_000 });
    rig.input(Input::Disconnect(conn(0)));
    assert_eq!(wake_ms(&mut rig), (true, Some(T0 + 600_000)));
    rig.wake_after(600_000);
    assert_eq!(wake_ms(&mut rig), (true, Some(T0 + 900_000)));
    rig.wake_after(300_000);
    assert_eq!(wake_ms(&mut rig), (true, None));
    rig.join(0);
    rig.command(0, Do::Unattended);
    rig.text(0, r#"{"t":"leave","id":9}"#);
    assert_eq!(wake_ms(&mut rig), (true, Some(0)), "it plays on");
}

#[test]
fn sleeps_with_its_connections_open() {
    let mut rig = Rig::new(2);
    rig.command(0, Do::Refuse);
    assert!(!rig.room.prepare_to_sleep(), "the refusal is not saved");
    rig.save_and_read(0);
    assert!(rig.room.prepare_to_sleep());
    rig.room = start::<Lab>("a", rig.saved.take().unwrap().record, rig.room.park(), T0).unwrap();
    rig.text(0, r#"{"t":"cmd","id":1,"data":"Roll"}"#);
    rig.command(0, note("awake"));
    let frames = rig.save_and_read(0);
    assert_eq!(outline(&frames), ["reject no", "state", "ack"]);
    assert_eq!(frames[1]["state"]["notes"], json!(["awake"]));
}

#[test]
fn a_client_that_missed_the_loss_of_its_record_resends_nothing() {
    let mut rig = Rig::new(2);
    rig.command(0, note("its ack is lost"));
    rig.command(1, Do::Kick("p0".into()));
    rig.save_and_read(0);
    let handled = |rig: &mut Rig| {
        rig.input(Input::Disconnect(conn(0)));
        rig.save_and_read(0);
        rig.join(0);
        rig.save_and_read(0)[0].get("c").cloned()
    };
    assert_eq!([handled(&mut rig), handled(&mut rig)], [None, None]);
    rig.command(0, note("new"));
    assert_eq!(handled(&mut rig), Some(json!(3)));
}

#[test]
fn a_result_and_a_deletion_are_one_write() {
    let mut rig = Rig::new(1);
    for command in [note("won"), Do::Finish, Do::Delete] {
        rig.command(0, command);
    }
    assert_eq!(outline(&rig.save_and_read(0)).last().unwrap(), "close room_deleted");
    let save = rig.saved.unwrap();
    let result: serde_json::Value = serde_json::from_slice(&save.results[0].json).unwrap();
    let players = json!([{ "id": "p0", "connected": true }]);
    let id = save.results[0].id;
    assert_eq!(
        result,
        json!({ "id": id, "game": "lab", "room": "a", "endedAt": T0, "players": players, "result": ["won"] })
    );
    assert!(save.record.is_none());
}

#[test]
fn whatever_was_saved_loads() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Host { address: Ipv4Addr, by_number: BTreeMap<i8, ()> },
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Odd {
        by_pair: HashMap<(i32, i32), u128>,
        tagged: Tagged,
        #[serde(flatten)]
        rest: BTreeMap<String, f64>,
    }

    let tagged = Tagged::Host { address: Ipv4Addr::LOCALHOST, by_number: [(-1, ())].into() };
    let odd = Odd { by_pair: [((1, -2), u128::MAX)].into(), tagged, rest: [("far".into(), f64::INFINITY)].into() };
    assert_eq!(Data::new(&odd).unwrap().read::<Odd>().unwrap(), odd);
    assert!(Data::new(&f64::NAN).unwrap().read::<f64>().unwrap().is_nan());
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Newer<const MIGRATES: bool> {
    note_count: usize,
}

impl<const MIGRATES: bool> Game for Newer<MIGRATES> {
    type Command = ();
    const VERSION: u32 = 2;

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.refuse("no")
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.game.note_count
    }

    fn migrate(version: u32, saved: &Data) -> Result<Self, DataError> {
        assert!(MIGRATES && version == 1, "a broken migration");
        Ok(Self { note_count: saved.read::<Lab>()?.notes.len() })
    }
}

#[test]
fn migration() {
    let mut room = TestRoom::<Lab>::new();
    room.join("ann").unwrap();
    room.send("ann", note("old")).unwrap();
    let mut room = room.upgrade::<Newer<true>>();
    room.crash();
    assert_eq!(room.view("ann"), 1);
}

#[test]
fn an_unreadable_save_is_never_a_new_room() {
    let load = |record| start::<Newer<false>>("a", Some(record), Parked::default(), T0).err().unwrap();
    let record = Rig::new(1).saved.unwrap().record.unwrap();
    assert!(matches!(load(record.clone()), LoadError::State { version: 1, .. }));
    assert!(matches!(load(Data::new(&json!({ "format": 2 })).unwrap().into_bytes()), LoadError::Format(2)));
    for length in 0..record.len() {
        assert!(matches!(load(record[..length].to_vec()), LoadError::Record(_)));
    }
}
