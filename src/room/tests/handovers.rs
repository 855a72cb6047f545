//! Handovers that meet deletions, old seats and long absences. The simulation covers crashes.

use uuid::Uuid;

use super::game::{Do, Lab};
use super::rig::{Rig, conn, outline, start};
use crate::room::{Data, Input, Move, Output, Parked};

const DAY_MS: u64 = 24 * 3_600_000;

fn arrival(number: u128, player: &str, secret: &str) -> Input<'static> {
    let (from, to, carry) = ("b".parse().unwrap(), "a".parse().unwrap(), Data::new(&Some(secret)).unwrap());
    Input::Arrive(Move { id: Uuid::from_u128(number), player: player.into(), from, to, carry })
}

/// Saves, and gives the moves that the room sends.
fn departures(rig: &mut Rig) -> Vec<Move> {
    let mut moves = Vec::new();
    rig.save();
    rig.room.release(|outbox| {
        moves.extend(
            outbox.items.drain(..).filter_map(|output| if let Output::Move(one) = output { Some(*one) } else { None }),
        );
    });
    moves
}

fn reload(rig: &mut Rig, after_ms: u64) {
    rig.save();
    rig.now_ms += after_ms;
    rig.room = start::<Lab>("a", rig.saved.as_ref().unwrap().record.clone(), Parked::default(), rig.now_ms).unwrap();
    rig.input(Input::Timeout);
}

fn answer_to_join(rig: &mut Rig, player: u32) -> serde_json::Value {
    rig.settle(player);
    rig.join(player);
    rig.settle(player).into_iter().next().unwrap_or_default()
}

#[test]
fn a_room_that_is_being_deleted_takes_arrivals_for_the_next() {
    let mut rig = Rig::new(2);
    rig.command(0, Do::Secret("luggage".into()));
    rig.command(0, Do::Move("a".parse().unwrap()));
    rig.command(1, Do::Delete);
    let departure = departures(&mut rig).remove(0);
    let id = departure.id;
    rig.input(Input::Arrive(departure));
    assert_eq!(answer_to_join(&mut rig, 0)["reason"], "restarting");
    rig.input(Input::Moved(id));
    assert_eq!(outline(&rig.settle(1)), ["close room_deleted"]);

    reload(&mut rig, 0);
    let welcome = answer_to_join(&mut rig, 0);
    assert_eq!((&welcome["state"]["secret"], welcome["players"].as_array().unwrap().len()), (&"luggage".into(), 1));
}

#[test]
fn a_redirect_outlives_its_room_and_a_long_outage_and_is_then_erased() {
    let mut rig = Rig::new(2);
    rig.command(0, Do::Move("b".parse().unwrap()));
    rig.command(1, Do::Delete);
    let id = departures(&mut rig)[0].id;
    rig.input(Input::Disconnect(conn(0)));
    assert!(answer_to_join(&mut rig, 0).is_null(), "held open in silence");
    rig.input(Input::Moved(id));
    reload(&mut rig, DAY_MS);
    assert_eq!(answer_to_join(&mut rig, 0)["reason"], "b");

    rig.wake_after(rig.room.sleep_until_ms().unwrap() - rig.now_ms);
    assert!(!rig.room.prepare_to_sleep() && rig.save());
    assert!(rig.saved.unwrap().record.is_none());
}

#[test]
fn every_carry_is_delivered_to_a_player_who_has_a_seat() {
    let mut rig = Rig::new(1);
    rig.input(Input::Disconnect(conn(0)));
    rig.input(arrival(1, "p0", "first"));
    rig.input(arrival(2, "p0", "second"));
    let seq = answer_to_join(&mut rig, 0)["seq"].clone();
    assert_eq!((&*rig.game().secrets["p0"], seq), ("second", 3.into()), "the first join, and two arrivals");
    assert_eq!(rig.room.sleep_until_ms(), None, "nothing is expected any more");
}

#[test]
fn an_arrival_waits_thirty_days() {
    let mut rig = Rig::new(0);
    rig.input(arrival(1, "p0", "luggage"));
    rig.save();
    assert_eq!(rig.saved.as_ref().unwrap().wake_ms, Some(rig.now_ms + 30 * DAY_MS));
    reload(&mut rig, 30 * DAY_MS);
    assert!(!rig.room.prepare_to_sleep() && rig.save());
    assert!(rig.saved.unwrap().record.is_none());
}

#[test]
fn a_player_is_not_held_in_silence_for_good() {
    let mut rig = Rig::new(1);
    rig.command(0, Do::Move("b".parse().unwrap()));
    rig.settle(0);
    rig.wake_after(30_000);
    assert_eq!(outline(&rig.settle(0)), ["close overloaded"]);
}
