use proptest::prelude::*;
use serde_json::{Value, json};

use super::Rig;
use crate::ConnId;
use crate::matchmaking::Queues;
use crate::prelude::*;
use crate::room::GameKind;
use crate::room::once::{Asker, Backfill, Match, Message, Notice, Owner, PartyChange, Question, Refused, Step};
use crate::service::{Entrant, Event, Visit};
use crate::{Features, Profile, Queue, Ticket};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Queued;

impl Game for Queued {
    type Command = ();

    fn features(features: Features<Self>) -> Features<Self> {
        features
            .queue(Queue::new("plain", 2))
            .queue(Queue::new("rated", 2).rated("rating", 100.0, 50.0))
            .queue(Queue::new("teams", 4).teams(2).rated("rating", 1e6, 0.0).start_short(2, 5_000))
            .queue(Queue::new("regions", 2).regions(3_000))
            .queue(
                Queue::new("rule", 2)
                    .rule(|one, two| one.claims["blocks"] != two.player && one.claims["blocks"] != "all"),
            )
    }

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.accept(|_, _| {})
    }

    fn view(_: See<Self>, _: &Player) -> impl Serialize {}
}

fn rig() -> Rig<Queues> {
    Rig::new(Queues::default(), Owner::Queues, vec![GameKind::of::<Queued>("game")])
}

fn conn(index: u32) -> ConnId {
    ConnId { index, generation: 0 }
}

/// Player `pN` has connection N.
fn entrant(queue: &str, player: u32, rating: f64) -> Entrant {
    let profile = Profile { stats: [("rating".into(), rating)].into(), ..Profile::default() };
    let ticket = Ticket {
        player: format!("p{player}"),
        region: String::new(),
        options: json!({}),
        claims: Value::Null,
        profile,
    };
    Entrant { queue: queue.into(), ticket, search: Some("search".into()), party: None }
}

impl Rig<Queues> {
    fn enter(&mut self, queue: &str, player: u32, rating: f64) {
        self.enter_with(queue, player, |entrant| _ = entrant.ticket.profile.stats.insert("rating".into(), rating));
    }

    fn enter_with(&mut self, queue: &str, player: u32, change: impl FnOnce(&mut Entrant)) {
        let mut entrant = entrant(queue, player, 0.0);
        change(&mut entrant);
        self.handle(Event::Connect(conn(player), Visit::Queue(entrant.into()).into()));
    }

    /// Has each room that was asked hold its seats, and gives the teams, or else the players, of the matches that follow.
    fn matches(&mut self) -> Value {
        self.frames.clear();
        self.take_requests().into_iter().for_each(|request| self.deliver(request.answer(Step::Receipt)));
        let mut matches: Vec<_> = self.frames.values().flatten().filter(|frame| frame["t"] == "match").collect();
        matches.sort_by_key(|frame| frame["players"].to_string());
        matches.dedup();
        matches.iter().map(|frame| frame.get("teams").unwrap_or(&frame["players"]).clone()).collect()
    }

    fn party(&mut self, player: u32, change: PartyChange) -> (u16, Value) {
        self.ask(Question::Party { who: Asker { player: format!("p{player}"), name: None, address: None }, change })
    }

    fn form_party(&mut self, players: &[u32]) {
        let code = self.party(players[0], PartyChange::Create).1["code"].as_str().unwrap().to_lowercase();
        players.iter().for_each(|&player| assert_eq!(self.party(player, PartyChange::Join(code.clone())).0, 200));
    }

    fn last_frame(&self, player: u32) -> &Value {
        self.frames[&conn(player)].last().unwrap()
    }
}

#[test]
fn players_are_matched_on_arrival_with_those_who_want_the_same_options() {
    let mut rig = rig();
    rig.enter("plain", 1, 0.0);
    rig.enter_with("plain", 2, |entrant| entrant.ticket.options = json!({ "map": "ice" }));
    assert_eq!(rig.last_frame(2), &json!({ "t": "waiting", "count": 1 }));
    rig.enter("plain", 3, 0.0);
    assert_eq!(rig.matches(), json!([["p1", "p3"]]));
}

#[test]
fn a_demos_queue_gives_way_to_another_of_the_same_name() {
    let mut rig = rig();
    rig.games.insert(0, GameKind { is_demo: true, ..GameKind::of::<Queued>("demo") });
    [1, 2].into_iter().for_each(|player| rig.enter("plain", player, 0.0));
    rig.matches();
    assert_eq!(rig.frames[&conn(1)][0]["game"], "game");
}

#[test]
fn the_rating_gap_widens_and_the_nearest_is_taken() {
    let mut rig = rig();
    rig.enter("rated", 1, 1_000.0);
    rig.enter("rated", 2, 1_400.0);
    rig.advance_ms(4_500);
    assert_eq!(rig.matches(), json!([]));
    rig.enter("rated", 3, 700.0);
    assert_eq!(rig.matches(), json!([["p1", "p3"]]));
    rig.enter("rated", 4, 1_800.0);
    rig.advance_ms(1_600);
    assert_eq!(rig.matches(), json!([["p2", "p4"]]));
}

#[test]
fn teams_are_even_and_start_short_after_the_wait() {
    let mut rig = rig();
    [(1, 900.0), (2, 1_000.0), (3, 1_100.0), (4, 1_200.0), (5, 0.0), (6, 0.0)]
        .into_iter()
        .for_each(|(player, rating)| rig.enter("teams", player, rating));
    assert_eq!(rig.matches(), json!([[["p1", "p4"], ["p2", "p3"]]]));
    rig.advance_ms(4_999);
    assert_eq!(rig.matches(), json!([]));
    rig.advance_ms(1);
    assert_eq!(rig.matches(), json!([[["p5"], ["p6"]]]));
}

#[test]
fn other_regions_are_taken_only_after_the_wait() {
    let mut rig = rig();
    for (player, region) in [(1, "eu"), (2, "us"), (3, "asia"), (4, "us")] {
        rig.enter_with("regions", player, |entrant| entrant.ticket.region = region.into());
    }
    assert_eq!(rig.matches(), json!([["p2", "p4"]]));
    rig.advance_ms(3_000);
    assert_eq!(rig.matches(), json!([["p1", "p3"]]));
}

#[test]
fn the_games_rule_is_asked_both_ways() {
    let mut rig = rig();
    rig.enter("rule", 1, 0.0);
    rig.enter_with("rule", 2, |entrant| entrant.ticket.claims = json!({ "blocks": "p1" }));
    assert_eq!(rig.matches(), json!([]));
    rig.enter("rule", 3, 0.0);
    assert_eq!(rig.matches(), json!([["p1", "p3"]]));
}

#[test]
fn old_tickets_that_suit_nobody_do_not_hide_the_rest() {
    let mut rig = rig();
    (10..200).for_each(|player| {
        rig.enter_with("rule", player, |entrant| entrant.ticket.claims = json!({ "blocks": "all" }))
    });
    [1, 2].into_iter().for_each(|player| rig.enter("rule", player, 0.0));
    assert_eq!(rig.matches(), json!([["p1", "p2"]]));
}

#[test]
fn a_lone_player_keeps_no_parties_apart_and_a_party_does_not_start_without_an_opponent() {
    let mut rig = rig();
    [[1, 2], [3, 4], [6, 7]].iter().for_each(|party| rig.form_party(party));
    [5, 1, 2, 3, 4].into_iter().for_each(|player| rig.enter("teams", player, 0.0));
    assert_eq!(rig.matches(), json!([[["p1", "p2"], ["p3", "p4"]]]));
    rig.handle(Event::Disconnect(conn(5)));
    [6, 7].into_iter().for_each(|player| rig.enter("teams", player, 0.0));
    rig.advance_ms(60_000);
    assert_eq!(rig.matches(), json!([]));
}

#[test]
fn a_party_outlasts_a_crash_and_waits_for_all_its_members() {
    let mut rig = rig();
    rig.form_party(&[1, 2]);
    rig.restart(Queues::default());
    rig.enter("teams", 1, 0.0);
    rig.advance_ms(600_000);
    assert_eq!(rig.last_frame(1), &json!({ "t": "waiting", "count": 0, "missing": ["p2"] }));
    [3, 4, 2].into_iter().for_each(|player| rig.enter("teams", player, 0.0));
    assert_eq!(rig.matches(), json!([[["p1", "p2"], ["p3", "p4"]]]));
    rig.advance_ms(7 * 3_600_000);
    assert_eq!((rig.party(1, PartyChange::None).0, rig.records.len()), (404, 0));
}

#[test]
fn a_party_that_can_never_fit_is_refused_and_a_member_who_leaves_frees_the_rest() {
    let mut rig = rig();
    rig.form_party(&[1, 2, 3]);
    rig.enter("teams", 1, 0.0);
    assert_eq!(rig.last_frame(1)["reason"], "party_too_large");
    rig.party(3, PartyChange::Leave);
    [1, 3].into_iter().for_each(|player| rig.enter("plain", player, 0.0));
    assert_eq!(rig.matches(), json!([]));
    rig.party(2, PartyChange::Leave);
    assert_eq!(rig.matches(), json!([["p1", "p3"]]));
}

#[test]
fn a_backends_party_goes_without_those_who_never_come() {
    let mut rig = rig();
    rig.enter_with("plain", 1, |entrant| entrant.party = Some(("clan".into(), 2)));
    rig.enter("plain", 2, 0.0);
    rig.advance_ms(59_000);
    assert_eq!(rig.matches(), json!([]));
    rig.advance_ms(1_000);
    assert_eq!(rig.matches(), json!([["p1", "p2"]]));
}

#[test]
fn a_player_has_one_ticket_and_the_others_wait_on_if_it_goes() {
    let mut rig = rig();
    [1, 2].into_iter().for_each(|player| rig.enter("plain", player, 0.0));
    rig.handle(Event::Connect(conn(9), Visit::Queue(entrant("rule", 1, 0.0).into()).into()));
    assert_eq!(rig.last_frame(1)["reason"], "replaced");
    assert_eq!(rig.matches(), json!([]));
    rig.enter("plain", 3, 0.0);
    assert_eq!(rig.matches(), json!([["p2", "p3"]]));
}

#[test]
fn a_client_that_missed_its_match_is_told_again_after_a_crash() {
    let mut rig = rig();
    [1, 2].into_iter().for_each(|player| rig.enter("plain", player, 0.0));
    rig.matches();
    let told = rig.frames.remove(&conn(1));
    rig.restart(Queues::default());
    rig.enter("plain", 1, 0.0);
    assert_eq!(rig.frames.remove(&conn(1)), told);
    rig.enter_with("plain", 1, |entrant| entrant.search = Some("another".into()));
    assert_eq!(rig.last_frame(1)["t"], "waiting");
}

#[test]
fn the_creation_hook_may_refuse_a_match() {
    let mut rig = rig();
    [1, 2].into_iter().for_each(|player| rig.enter("plain", player, 0.0));
    let request = rig.take_requests().remove(0);
    rig.deliver(request.answer(Step::Refused(Refused::ByGame("no_such_map".into()))));
    assert_eq!([1, 2].map(|player| rig.last_frame(player)["reason"].clone()), ["no_such_map"; 2]);
}

#[test]
fn backfill_takes_a_newcomer_but_not_one_who_has_left_that_room() {
    let mut rig = rig();
    let made = Match { queue: "teams".into(), seats: 4, rating: 0, region: String::new() };
    let backfill =
        Backfill { room: "old".parse().unwrap(), made, options: json!({}), teams: vec![1], invited: vec!["p1".into()] };
    rig.deliver(Message::notice(Owner::Queues, Owner::Queues, Notice::Backfill(backfill.into())));
    [1, 2, 3].into_iter().for_each(|player| rig.enter("teams", player, 0.0));
    assert_eq!(rig.matches(), json!([[[], ["p2"]]]));
    assert_eq!(rig.frames[&conn(2)][0]["room"], "old");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn whatever_players_do_no_team_is_too_large_and_nothing_is_left_behind(steps in prop::collection::vec((0..6u8, 0..8u32, 0..8u32), 0..80)) {
        let mut rig = rig();
        for (step, player, other) in steps {
            match step {
                0 | 1 => rig.enter_with("teams", player, |entrant| entrant.search = None),
                2 => rig.handle(Event::Disconnect(conn(player))),
                3 => rig.form_party(&[player, other]),
                4 => rig.advance_ms(u64::from(other) * 1_500),
                _ => for teams in rig.matches().as_array().unwrap() {
                    prop_assert!(teams.as_array().unwrap().iter().all(|team| team.as_array().unwrap().len() <= 2));
                },
            }
        }
        (0..8).for_each(|player| rig.handle(Event::Disconnect(conn(player))));
        rig.advance_ms(7 * 3_600_000);
        prop_assert_eq!((crate::service::Service::deadline_ms(&rig.service), rig.records.len()), (None, 0));
    }
}
