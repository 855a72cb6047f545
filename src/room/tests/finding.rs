//! A room's side of finding a game: its creation, held seats, its listing, and the backend's calls.

use serde_json::{Value, json};
use uuid::Uuid;

use super::rig::{Rig, outline, start};
use crate::Features;
use crate::prelude::*;
use crate::room::once::{Action, Finder, HeldSeat, Maker, Message, Origin, Owner, Question, Refused, Step};
use crate::room::{Input, Output, Parked};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Table {
    no_shows: Vec<String>,
    total: u32,
}

#[derive(Deserialize)]
struct Options {
    seats: usize,
}

impl Game for Table {
    /// Whether the table is open.
    type Command = bool;
    const SETTINGS: Settings = Settings::ticking(10).empty_lifetime_ms(1_000);

    fn features(features: Features<Self>) -> Features<Self> {
        let features = features.create(|room, Options { seats }| room.accept(|_, cx| cx.set_max_players(seats)));
        features.call(|room, add: u32| {
            room.accept(|table, cx| {
                table.total += add;
                cx.reply(&table.total);
            })
        })
    }

    fn command(room: Ask<Self>, _: &Player, open: bool) -> Verdict {
        room.accept(|_, cx| cx.set_open(open))
    }

    fn no_show(&mut self, _: &mut Cx, player_id: &str) {
        self.no_shows.push(player_id.into());
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

fn seat(player: u32) -> HeldSeat {
    HeldSeat { player: format!("p{player}"), data: Value::Null, profile: None }
}

fn origin(options: Value) -> Option<Box<Origin>> {
    Some(Origin { id: Uuid::max(), options, maker: Maker::Directory { code: "CODE".into() } }.into())
}

impl Rig {
    fn tell(&mut self, step: Step) {
        self.now_ms += 1;
        let (from, to) = (Owner::Directory("lab".into()), Owner::room("lab", &"a".parse().unwrap()));
        self.input(Input::Message(Message { from, to, id: Uuid::from_u128(self.now_ms.into()), step }.into()));
    }

    fn posted(&mut self) -> Vec<Step> {
        let mut steps = Vec::new();
        self.room.release(|outbox| {
            steps.extend(outbox.items.iter().filter_map(|output| {
                if let Output::Message(message) = output { Some(message.step.clone()) } else { None }
            }));
        });
        steps
    }

    /// Gives the refusal, if it is one.
    fn hold(&mut self, player: u32, origin: Option<Box<Origin>>) -> Option<Refused> {
        let action = Action::Hold { seats: vec![seat(player)], origin, finder: Finder::Choice };
        self.tell(Step::Request { action, nonce: None });
        let early = self.posted();
        assert!(
            !early.iter().any(|step| matches!(step, Step::Receipt)),
            "a receipt has left before the seat was saved"
        );
        self.save();
        [early, self.posted()]
            .concat()
            .into_iter()
            .find_map(|step| if let Step::Refused(refused) = step { Some(refused) } else { None })
    }

    fn ask(&mut self, question: Question) -> (u16, Value) {
        self.tell(Step::Question(question.into()));
        let early = self.posted();
        assert!(early.is_empty() || !self.room.wants_save(), "an answer has left before its change was saved");
        self.save();
        let answer = [early, self.posted()]
            .concat()
            .into_iter()
            .find_map(|step| if let Step::Answer(answer) = step { Some(answer) } else { None });
        answer.map(|answer| (answer.status, answer.json.parse().unwrap())).unwrap()
    }

    fn first_frame(&mut self, player: u32) -> String {
        self.join(player);
        outline(&self.save_and_read(player)).remove(0)
    }

    fn crash_for_ms(&mut self, ms: u64) {
        self.now_ms += ms;
        self.room = start::<Table>("a", self.saved.take().unwrap().record, Parked::default(), self.now_ms).unwrap();
        self.input(Input::Timeout);
    }

    fn table(&self) -> &Table {
        self.room.state().downcast_ref().unwrap()
    }
}

#[test]
fn a_game_with_a_creation_hook_makes_no_room_by_its_address_or_with_bad_options() {
    let mut rig = Rig::of::<Table>(0);
    assert_eq!(rig.first_frame(0), "close no_such_room");
    let (status, refusal) = rig.ask(Question::CreateRoom { options: json!({}), seats: None });
    assert_eq!((status, &refusal["error"]), (422, &json!("invalid_options: missing field `seats`")));
    assert!(rig.saved.is_none() && rig.hold(0, None) == Some(Refused::Missing));
}

#[test]
fn a_held_seat_is_its_players_through_a_crash_and_a_closed_door() {
    let mut rig = Rig::of::<Table>(0);
    assert_eq!(
        [0, 1, 2].map(|player| rig.hold(player, origin(json!({ "seats": 2 })))),
        [None, None, Some(Refused::Full)]
    );
    rig.crash_for_ms(3_600_000);
    assert_eq!([2, 0].map(|player| rig.first_frame(player)), ["close room_full", "welcome"]);
    rig.text(0, &json!({ "t": "cmd", "id": 1, "data": false }).to_string());
    assert_eq!(rig.hold(2, None), Some(Refused::Closed));
    assert_eq!([2, 1].map(|player| rig.first_frame(player)), ["close room_closed", "welcome"]);
}

#[test]
fn the_game_hears_of_a_player_who_never_comes_and_a_room_that_nobody_comes_to_ends() {
    for comes in [true, false] {
        let mut rig = Rig::of::<Table>(0);
        (0..2).for_each(|player| _ = rig.hold(player, origin(json!({ "seats": 2 }))));
        if comes {
            rig.join(0);
        }
        rig.now_ms += 20_000;
        rig.hold(1, None);
        rig.wake_after(10_000);
        let no_shows = if comes { vec!["p1".to_owned()] } else { Vec::new() };
        assert_eq!((rig.room.exists(), &rig.table().no_shows), (comes, &no_shows));
    }
}

#[test]
fn a_listing_waits_for_its_save_but_holds_up_no_patch() {
    let mut rig = Rig::of::<Table>(0);
    rig.hold(0, origin(json!({ "seats": 3 })));
    rig.first_frame(0);
    rig.join(1);
    rig.room.poll_save().unwrap().unwrap();
    assert!(rig.posted().is_empty());
    rig.text(0, "nonsense");
    assert_eq!(outline(&rig.released(0)), ["error invalid_json"]);
    rig.room.confirm_save();
    assert!(matches!(&rig.posted()[..], [Step::Request { action: Action::List(listing), .. }] if listing.players == 2));
}

#[test]
fn a_room_that_someone_else_has_made_cannot_be_reserved() {
    let mut rig = Rig::of::<Table>(0);
    let create = |seats| Question::CreateRoom { options: json!({ "seats": seats }), seats: Some(vec![seat(0)]) };
    assert_eq!([2, 2, 3].map(|seats| rig.ask(create(seats)).0), [201, 200, 409]);
    rig.tell(Step::Request { action: Action::Reserve(vec!["p1".into()]), nonce: None });
    assert!(matches!(&rig.posted()[..], [Step::Refused(Refused::Exists)]));
    rig.wake_after(3_600_000);
    assert_eq!([1, 0].map(|player| rig.first_frame(player)), ["close not_invited", "welcome"]);
}

#[test]
fn a_question_that_its_host_repeats_is_still_told_that_it_made_the_room() {
    let mut rig = Rig::of::<Table>(0);
    let create = || Question::CreateRoom { options: json!({ "seats": 2 }), seats: None };
    assert_eq!(rig.ask(create()).0, 201);
    // The rig's questions are named by their time.
    rig.now_ms -= 1;
    assert_eq!([rig.ask(create()).0, rig.ask(create()).0], [201, 200]);
}

#[test]
fn a_call_with_a_key_counts_once_through_a_crash() {
    let mut rig = Rig::of::<Table>(0);
    let call = |add, key: &str| Question::Call { body: json!(add), key: Some(key.into()) };
    assert_eq!(rig.ask(call(5, "a")).0, 404);
    rig.ask(Question::CreateRoom { options: json!({ "seats": 2 }), seats: None });
    rig.ask(call(5, "a"));
    rig.crash_for_ms(0);
    assert_eq!(
        [(5, "a"), (1, "b")].map(|(add, key)| rig.ask(call(add, key)).1),
        [json!({ "reply": 5 }), json!({ "reply": 6 })]
    );
    assert_eq!(rig.ask(call(7, "a")).0, 409);
}
