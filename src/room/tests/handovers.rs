//! Handovers that meet deletions, old seats and long absences. The simulation covers crashes.

use uuid::Uuid;

use super::game::{Do, Lab};
use super::rig::{Rig, T0, conn, outline, start};
use crate::room::once::{Action, Message, Owner, Step};
use crate::room::{Data, Input, Output, Parked};

const DAY_MS: u64 = 24 * 3_600_000;

fn arrival(number: u128, player: &str, secret: &str) -> Message {
    let [from, to] = ["b", "a"].map(|id| Owner::room("lab", &id.parse().unwrap()));
    let action = Action::Arrive { player: player.into(), carry: Data::new(&Some(secret)).unwrap(), options: None };
    Message { from, to, id: Uuid::from_u128(number), step: Step::Request { action, nonce: Some(0) } }
}

/// Saves, and gives the messages that the room sends.
fn sent(rig: &mut Rig) -> Vec<Message> {
    let mut messages = Vec::new();
    rig.save();
    rig.room.release(|outbox| {
        let message = |output| if let Output::Message(message) = output { Some(*message) } else { None };
        messages.extend(outbox.items.drain(..).filter_map(message));
    });
    messages
}

fn tell(rig: &mut Rig, message: Message) {
    rig.input(Input::Message(Box::new(message)));
}

/// Plays the sender of a request until it has its receipt. Returns the request as it was taken, and the receipt.
fn deliver(rig: &mut Rig, mut request: Message) -> (Message, Message) {
    loop {
        tell(rig, request.clone());
        match (sent(rig).pop().unwrap(), &mut request.step) {
            (Message { step: Step::Challenge(new), .. }, Step::Request { nonce, .. }) => *nonce = Some(new),
            (receipt, _) => return (request, receipt),
        }
    }
}

/// The whole exchange, until the room has forgotten the request.
fn deliver_and_forget(rig: &mut Rig, request: Message) -> Message {
    let (taken, receipt) = deliver(rig, request);
    tell(rig, receipt.answer(Step::Forget));
    rig.wake_after(2_000);
    taken
}

fn reload(rig: &mut Rig, after_ms: u64) {
    rig.save();
    rig.now_ms += after_ms;
    rig.room = start::<Lab>("a", rig.saved.as_ref().unwrap().record.clone(), Parked::default(), rig.now_ms).unwrap();
    rig.input(Input::Timeout);
}

fn answer_to_join(rig: &mut Rig, player: u32) -> serde_json::Value {
    rig.save_and_read(player);
    rig.join(player);
    rig.save_and_read(player).into_iter().next().unwrap_or_default()
}

#[test]
fn a_room_that_is_being_deleted_takes_arrivals_for_the_next() {
    let mut rig = Rig::new(2);
    rig.command(0, Do::Secret("luggage".into()));
    rig.command(0, Do::Move("a".parse().unwrap()));
    rig.command(1, Do::Delete);
    let request = sent(&mut rig).remove(0);
    let (_, receipt) = deliver(&mut rig, request);
    assert_eq!(answer_to_join(&mut rig, 0)["reason"], "restarting");
    tell(&mut rig, receipt);
    assert_eq!(outline(&rig.save_and_read(1)), ["close room_deleted"]);

    reload(&mut rig, 0);
    let welcome = answer_to_join(&mut rig, 0);
    assert_eq!((&welcome["state"]["secret"], welcome["players"].as_array().unwrap().len()), (&"luggage".into(), 1));
}

#[test]
fn a_redirect_outlives_its_room_and_a_long_outage_and_is_then_erased() {
    let mut rig = Rig::new(2);
    rig.command(0, Do::Move("b".parse().unwrap()));
    rig.command(1, Do::Delete);
    let receipt = sent(&mut rig)[0].answer(Step::Receipt);
    rig.input(Input::Disconnect(conn(0)));
    assert!(answer_to_join(&mut rig, 0).is_null(), "held open in silence");
    tell(&mut rig, receipt);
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
    deliver_and_forget(&mut rig, arrival(1, "p0", "first"));
    deliver_and_forget(&mut rig, arrival(2, "p0", "second"));
    let seq = answer_to_join(&mut rig, 0)["seq"].clone();
    assert_eq!((&*rig.game().secrets["p0"], seq), ("second", 3.into()), "the first join, and two arrivals");
    assert_eq!(rig.room.sleep_until_ms(), None, "nothing is expected any more");
}

#[test]
fn an_arrival_waits_thirty_days() {
    let mut rig = Rig::new(0);
    deliver_and_forget(&mut rig, arrival(1, "p0", "luggage"));
    assert!(!rig.room.prepare_to_sleep() && rig.save());
    assert_eq!(rig.saved.as_ref().unwrap().wake_ms, Some(T0 + 30 * DAY_MS));
    reload(&mut rig, 30 * DAY_MS);
    assert!(!rig.room.prepare_to_sleep() && rig.save());
    assert!(rig.saved.unwrap().record.is_none());
}

#[test]
fn a_player_is_not_held_in_silence_for_good() {
    let mut rig = Rig::new(1);
    rig.command(0, Do::Move("b".parse().unwrap()));
    rig.save_and_read(0);
    rig.wake_after(30_000);
    assert_eq!(outline(&rig.save_and_read(0)), ["close overloaded"]);
    rig.now_ms += 700;
    rig.join(0);
    (0..300).for_each(|_| rig.wake_after(100));
    assert_eq!(outline(&rig.save_and_read(0)), ["close overloaded"], "the same when they come back");
}

#[test]
fn any_number_of_repeated_arrivals_count_once_through_a_reload() {
    let mut rig = Rig::new(0);
    let taken: Vec<_> = (0..300).map(|n| deliver(&mut rig, arrival(n, "p0", "gold")).0).collect();
    reload(&mut rig, DAY_MS);
    assert_eq!(sent(&mut rig).len(), 300, "each receipt is repeated");
    taken.into_iter().for_each(|request| drop(deliver(&mut rig, request)));
    answer_to_join(&mut rig, 0);
    assert_eq!(rig.game().arrivals, 300);
}

#[test]
fn a_copy_that_comes_after_its_id_is_forgotten_is_not_taken() {
    let mut rig = Rig::new(0);
    let late = deliver_and_forget(&mut rig, arrival(1, "p0", "gold"));
    answer_to_join(&mut rig, 0);
    for reloaded in [false, true] {
        tell(&mut rig, late.clone());
        assert!(matches!(sent(&mut rig)[..], [Message { step: Step::Challenge(_), .. }]), "reloaded: {reloaded}");
        rig.command(0, Do::Roll);
        reload(&mut rig, 1);
    }
    answer_to_join(&mut rig, 0);
    assert_eq!(rig.game().arrivals, 1);
}

#[test]
fn a_room_whose_move_gets_no_answer_sleeps_between_repeats() {
    let mut rig = Rig::new(1);
    rig.command(0, Do::Move("b".parse().unwrap()));
    (0..30).for_each(|_| rig.wake_after(1_000));
    assert_eq!(sent(&mut rig).len(), 31);
    assert!(rig.room.prepare_to_sleep());
    assert_eq!(rig.saved.unwrap().wake_ms, Some(rig.now_ms + 60_000));
}
