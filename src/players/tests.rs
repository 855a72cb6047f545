//! A profile's owner and the bans, under virtual time. The host's simulation has profiles with real rooms, and with faults.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{BanList, Bans, ProfileOwner};
use crate::Award;
use crate::matchmaking::tests::Rig;
use crate::room::once::{Action, Message, Owner, Question, Step};

fn rig() -> Rig<ProfileOwner> {
    Rig::new(ProfileOwner::new("ann"), Owner::Profile("ann".into()), Vec::new())
}

impl Rig<ProfileOwner> {
    /// Returns whether it had a receipt.
    fn award(&mut self, id: u128, award: Award, generation: Option<u32>) -> bool {
        let step = Step::Request { action: Action::Award { award, generation }, nonce: None };
        self.deliver(Message { from: Owner::Lobbies(0), to: self.me.clone(), id: Uuid::from_u128(id), step });
        self.posted.extract_if(.., |message| matches!(message.step, Step::Receipt)).count() > 0
    }

    fn stats(&mut self) -> Value {
        self.ask(Question::Profile).1["stats"].take()
    }
}

fn win() -> Award {
    Award::new().add("wins", 1)
}

#[test]
fn reading_stores_nothing_and_an_award_counts_once_through_a_crash() {
    let mut rig = rig();
    assert_eq!((rig.stats(), rig.records.len()), (json!({}), 0));
    rig.award(1, win().max("best", 7).min("quickest", 9), Some(0));
    rig.restart(ProfileOwner::new("ann"));
    assert!(rig.award(1, win(), Some(0)) && rig.award(2, win().max("best", 5).min("quickest", 8), Some(0)));
    assert_eq!(rig.stats(), json!({ "wins": 2.0, "best": 7.0, "quickest": 8.0 }));
}

#[test]
fn only_a_room_that_has_read_an_erased_profile_begins_it_again() {
    let mut rig = rig();
    rig.award(1, win(), Some(0));
    rig.ask(Question::EraseProfile);
    assert!(rig.award(2, win(), Some(0)) && rig.award(3, win(), None));
    assert_eq!(rig.stats(), json!({}));
    rig.award(4, win(), Some(1));
    assert_eq!(rig.stats(), json!({ "wins": 1.0 }));
}

#[test]
fn an_award_follows_a_profile_that_has_moved_once_that_has_arrived() {
    let mut rig = rig();
    rig.award(1, win(), Some(0));
    rig.ask(Question::MoveProfile { to: "account".into() });
    assert!(!rig.award(2, win(), Some(0)));
    let merge = rig.take_requests().remove(0);
    rig.deliver(merge.answer(Step::Receipt));
    assert!(rig.award(2, win(), Some(0)));

    let mut account = Rig::new(ProfileOwner::new("account"), merge.to.clone(), Vec::new());
    for mut request in [merge, rig.take_requests().remove(0)] {
        if let Step::Request { nonce, .. } = &mut request.step {
            *nonce = None;
        }
        account.deliver(request);
    }
    assert_eq!((rig.stats(), account.stats()), (json!({}), json!({ "wins": 2.0 })));
}

#[test]
fn an_edit_with_a_key_counts_once_and_one_past_the_limits_not_at_all() {
    let mut rig = rig();
    let mut edit =
        |award, key: &str| rig.ask(Question::EditProfile { award, key: Some(key.into()), by_player: None }).0;
    let statuses = [
        edit(win(), "a"),
        edit(win(), "a"),
        edit(win().add("gold", 1), "a"),
        edit(win().data("essay", &"x".repeat(20_000)), "b"),
    ];
    assert_eq!((statuses, rig.stats()), ([200, 200, 409, 400], json!({ "wins": 1.0 })));
}

#[test]
fn awards_cannot_grow_a_profile_without_end() {
    let mut rig = rig();
    (0..10).for_each(|id| _ = rig.award(id, win().data(&format!("k{id}"), &"x".repeat(10_000)), Some(0)));
    let profile = rig.ask(Question::Profile).1;
    assert_eq!((profile["data"].as_object().unwrap().len(), &profile["stats"]), (3, &json!({ "wins": 10.0 })));
}

#[test]
fn a_host_hears_only_of_the_bans_that_changed_unless_the_list_has_restarted() {
    let (mut rig, mut copy) = (Rig::new(Bans::default(), Owner::Bans, Vec::new()), BanList::default());
    let mut catch_up = |rig: &mut Rig<Bans>| {
        let news: BanList = serde_json::from_value(rig.ask(Question::Bans { known: Some(copy.version) }).1).unwrap();
        let count = news.bans.len();
        copy.update(news);
        (count, copy.bans.keys().cloned().collect::<Vec<_>>().join(" "))
    };
    let ban = |rig: &mut Rig<Bans>, player: &str, until_ms| rig.ask(Question::Ban { player: player.into(), until_ms });
    ["ann", "bob", "cy"].into_iter().for_each(|player| _ = ban(&mut rig, player, Some(u64::MAX)));
    assert_eq!(catch_up(&mut rig), (3, "ann bob cy".into()));
    ban(&mut rig, "bob", None);
    assert_eq!(catch_up(&mut rig), (1, "ann cy".into()));
    rig.restart(Bans::default());
    assert_eq!(catch_up(&mut rig), (2, "ann cy".into()));
}

#[test]
fn a_profile_that_is_past_its_limits_still_takes_what_does_not_grow_it() {
    let mut rig = rig();
    (0..2).for_each(|id| _ = rig.award(id, Award::new().data(&format!("k{id}"), &"x".repeat(10_000)), Some(0)));
    let mut edit = |award| rig.ask(Question::EditProfile { award, key: None, by_player: None }).0;
    assert_eq!([edit(win()), edit(Award::new().data("k2", &1))], [200, 400]);
}
