use serde_json::{Value, json};

use super::Rig;
use crate::ConnId;
use crate::matchmaking::Directory;
use crate::room::once::{Action, Asker, Filter, Listing, Message, Owner, Question, Refused, Request, Search, Step};
use crate::service::{Event, Visit};

fn rig() -> Rig<Directory> {
    Rig::new(Directory::new("game"), Owner::Directory("game".into()), Vec::new())
}

fn find(player: &str, by: Search) -> Question {
    Question::Find { who: Asker { player: player.into(), name: None, address: None }, by }
}

fn quick_join(player: &str) -> Question {
    find(player, Search::QuickJoin { options: json!({}) })
}

fn listing(version: u64, players: usize) -> Listing {
    Listing { version, players, max_players: 4, open: true, info: json!({ "level": players }), deleted: false }
}

impl Rig<Directory> {
    fn list(&mut self, room: &Owner, listing: Listing) {
        let request = Request { id: uuid::Uuid::nil(), to: self.me.clone(), action: Action::List(listing) };
        self.deliver(request.message(room.clone()));
    }

    /// Makes a room that then has so many players. Returns the room and its code.
    fn make(&mut self, players: usize, private: bool) -> (Owner, String) {
        self.put(find(&format!("host{}", self.records.len()), Search::Create { options: json!({}), private }));
        let hold = self.take_hold();
        self.deliver(hold.answer(Step::Receipt));
        assert_eq!(self.take_answer(), None, "nobody hears of a code before it is saved");
        self.list(&hold.to, listing(1, players));
        let (status, made) = self.take_answer().unwrap();
        assert_eq!(status, 201);
        (hold.to, made["code"].as_str().unwrap().into())
    }

    fn take_hold(&mut self) -> Message {
        self.take_requests().pop().unwrap()
    }

    fn players_by_page(&mut self, mut filter: Filter) -> Vec<Vec<u64>> {
        let mut pages = Vec::new();
        loop {
            let page = self.ask(Question::List(filter.clone())).1;
            pages
                .push(page["rooms"].as_array().unwrap().iter().map(|room| room["players"].as_u64().unwrap()).collect());
            let Some(next) = page["next"].as_str() else { return pages };
            filter.after = next.parse().ok();
        }
    }
}

#[test]
fn a_quick_join_tries_the_fullest_public_room_and_then_the_next() {
    let mut rig = rig();
    let rooms = [(1, false), (2, false), (3, true), (4, false)].map(|(players, private)| rig.make(players, private).0);
    rig.put(quick_join("ann"));
    for room in [&rooms[1], &rooms[0]] {
        let hold = rig.take_hold();
        assert_eq!(&hold.to, room);
        rig.deliver(hold.answer(Step::Refused(Refused::Closed)));
    }
    assert!(matches!(rig.take_hold().step, Step::Request { action: Action::Hold { origin: Some(_), .. }, .. }));
}

#[test]
fn codes_outlast_a_crash_and_a_late_listing_brings_no_room_back() {
    let mut rig = rig();
    let (room, code) = rig.make(1, true);
    rig.restart(Directory::new("game"));
    rig.put(find("ann", Search::Code(code.to_lowercase())));
    let hold = rig.take_hold();
    rig.deliver(hold.answer(Step::Refused(Refused::Full)));
    assert_eq!((&hold.to, rig.take_answer().unwrap().0), (&room, 409));
    rig.list(&room, Listing { deleted: true, ..listing(3, 0) });
    rig.list(&room, listing(2, 1));
    assert_eq!((rig.ask(find("ann", Search::Code(code))).0, rig.records.len()), (404, 0));
}

#[test]
fn the_list_is_paged_and_filtered_and_has_no_private_room() {
    let mut rig = rig();
    [(1, false), (2, true), (4, false), (3, false), (1, false)]
        .into_iter()
        .for_each(|(players, private)| _ = rig.make(players, private));
    let all = Filter { limit: 3, ..Filter::default() };
    assert_eq!(rig.players_by_page(all.clone()), [vec![1, 3, 4], vec![1]]);
    assert_eq!(rig.players_by_page(Filter { open: true, ..all.clone() }), [[1, 3, 1]]);
    assert_eq!(rig.players_by_page(Filter { info: vec![("level".into(), "1".into())], ..all }), [[1, 1]]);
}

#[test]
fn a_live_list_is_sent_again_only_when_its_page_changes() {
    let (mut rig, conn) = (rig(), ConnId { index: 0, generation: 0 });
    let (hidden, shown) = (rig.make(1, false).0, rig.make(1, false).0);
    let filter = Filter { limit: 1, ..Filter::default() };
    rig.handle(Event::Connect(conn, Visit::List { game: "game".into(), player: "ann".into(), filter }.into()));
    rig.advance_ms(0);
    for room in [hidden, shown] {
        rig.list(&room, listing(2, 2));
        rig.advance_ms(300);
    }
    assert_eq!(
        rig.frames[&conn].iter().map(|frame| frame["rooms"][0]["players"].clone()).collect::<Value>(),
        json!([1, 2])
    );
}

#[test]
fn a_player_has_a_bounded_number_of_reservations() {
    let mut rig = rig();
    (0..16).for_each(|_| rig.put(quick_join("ann")));
    assert_eq!(rig.ask(quick_join("ann")).1["error"], "too_many_reservations");
    rig.advance_ms(30_000);
    assert_eq!(std::iter::from_fn(|| rig.take_answer()).filter(|(status, _)| *status == 503).count(), 16);
    rig.put(quick_join("ann"));
    assert_eq!(rig.take_answer(), None);
}

#[test]
fn a_burst_of_requests_for_the_list_is_answered_a_few_at_a_time_and_each_once() {
    let mut rig = rig();
    for id in (0..50).chain(0..50) {
        let step = Step::Question(Question::List(Filter { limit: 100, ..Filter::default() }).into());
        rig.deliver(Message { from: Owner::Askers(0), to: rig.me.clone(), id: uuid::Uuid::from_u128(id), step });
    }
    rig.handle(Event::Timeout);
    assert_eq!(rig.posted.len(), 3);
    rig.advance_ms(0);
    assert_eq!(rig.posted.len(), 50);
}

#[test]
fn nobody_is_sent_to_a_room_that_has_stopped_answering() {
    let mut rig = rig();
    let (silent, other) = (rig.make(2, false).0, rig.make(1, false).0);
    rig.put(quick_join("ann"));
    assert_eq!(rig.take_hold().to, silent);
    rig.advance_ms(8_000);
    assert_eq!(rig.take_hold().to, other);
    rig.put(quick_join("bob"));
    assert_eq!(rig.take_hold().to, other);
}

#[test]
fn a_player_may_watch_only_a_few_lists() {
    let mut rig = rig();
    for index in 0..9 {
        let visit =
            Visit::List { game: "game".into(), player: "ann".into(), filter: Filter { limit: 1, ..Filter::default() } };
        rig.handle(Event::Connect(ConnId { index, generation: 0 }, visit.into()));
    }
    rig.advance_ms(0);
    assert_eq!(rig.frames.values().filter(|frames| frames[0]["reason"] == "rate_limited").count(), 1);
}
