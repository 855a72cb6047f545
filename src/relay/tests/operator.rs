//! An operator's orders, at moments that a real server seldom offers.

use serde_json::{Value, json};
use uuid::Uuid;

use super::sim::{Sim, claim};
use crate::relay::Hub;

fn id(of: &Value, key: &str) -> Uuid {
    of[key].as_str().unwrap().parse().unwrap()
}

fn order<T>(sim: &mut Sim, lobby: Uuid, order: impl FnOnce(&mut Hub, u64) -> T) -> T {
    let (core, now_ms) = ((0..).find(|&core| sim.hub(core).describe(lobby).is_some()).unwrap(), sim.now_ms);
    let outcome = order(sim.hub(core), now_ms);
    sim.stall_disk(false);
    outcome
}

#[test]
fn deleting_strands_nobody_who_waits_for_the_disk() {
    let mut sim = Sim::new(|_| {});
    let [(host, seat), (dropped, dropped_seat)] = sim.party(json!({}));
    sim.cut(dropped);
    sim.stall_disk(true);
    let (joining, returning) = (sim.connect(json!({})), sim.connect(json!({})));
    sim.join(joining, "newcomer");
    sim.send(returning, "Reconnect", claim(&dropped_seat));

    let lobby = id(&seat, "room_id");
    order(&mut sim, lobby, |hub, now_ms| hub.handle_delete(lobby, now_ms));
    sim.wait(600_000);
    assert_eq!([host, joining, returning].map(|who| sim.client(who).close_code), [Some(4005); 3]);
    let [(_, next)] = sim.party(json!({}));
    assert_ne!(next["room_id"], seat["room_id"]);
}

#[test]
fn a_player_who_is_kicked_while_away_stays_out_after_a_crash() {
    let mut sim = Sim::new(|_| {});
    let [(_, seat), (away, away_seat)] = sim.party(json!({}));
    sim.cut(away);
    let (lobby, player) = (id(&seat, "room_id"), id(&away_seat, "player_id"));
    assert!(!order(&mut sim, lobby, |hub, now_ms| hub.handle_kick(lobby, Uuid::nil(), now_ms)));
    assert!(order(&mut sim, lobby, |hub, now_ms| hub.handle_kick(lobby, player, now_ms)));
    sim.restart(2, 0);
    let back = sim.connect(json!({}));
    sim.ask(back, "Reconnect", claim(&away_seat), "ReconnectionFailed");
}
