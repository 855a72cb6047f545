//! What is shared is done once, and nothing else is mistaken for it.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::json;

use super::*;

#[derive(Default)]
struct Unit {
    hp: u32,
    serialised: Cell<u32>,
}

impl Serialize for Unit {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.serialised.set(self.serialised.get() + 1);
        serializer.collect_map([("hp", self.hp)])
    }
}

#[test]
fn a_shared_view_is_serialised_once_and_makes_one_frame_per_encoding() {
    let (mut room, mut unit) = (Room::default(), Unit::default());
    let mut clients: Vec<_> = (0..20).map(|i| Client::new(ENCODINGS[i % 5])).collect();
    for send in 1..=3 {
        unit.hp = send;
        room.begin_send();
        let ids: Vec<_> = clients.iter_mut().map(|client| room.show(client, &Shared::new(&unit)).unwrap().id).collect();
        assert_eq!(unit.serialised.get(), send);
        assert_eq!(ids[..15], ids[5..]);
        assert!(clients.iter().all(|client| *client.view() == json!({ "hp": send })));
    }
}

#[test]
fn a_head_of_its_own_makes_a_frame_of_its_own() {
    for encoding in ENCODINGS {
        let mut room = Room::default();
        let mut clients = [(); 3].map(|()| Client::new(encoding));
        for hp in 0..3 {
            let unit = Unit { hp, ..Unit::default() };
            room.begin_send();
            for (client, c) in clients.iter_mut().zip([None, Some(4), None]) {
                room.head.c = c;
                let received = room.show(client, &Shared::new(&unit)).unwrap();
                assert_eq!((received.json["c"].as_u64(), received.id.index()), (c, usize::from(c.is_some())));
            }
        }
    }
}

#[test]
fn a_part_in_many_views_is_serialised_once() {
    let mut room = Room::default();
    let mut units: [Unit; 8] = Default::default();
    let mut clients: Vec<_> = (0..10).map(|i| Client::new(ENCODINGS[i % 5])).collect();
    for send in 1..=4 {
        units.iter_mut().for_each(|unit| unit.hp = send);
        let squad = [Shared::new(&units[0]), Shared::new(&units[1])];
        room.begin_send();
        for (player, client) in clients.iter_mut().enumerate() {
            let near = (0..3).map(|i| (player + i + send as usize) % 8).map(|i| (i, Shared::new(&units[i])));
            room.show(client, &BTreeMap::from([("all", (Shared::new(&squad), Pairs(near.collect())))]));
            assert_eq!(client.view()["all"][0], json!([{ "hp": send }, { "hp": send }]));
        }
        assert!(units.iter().all(|unit| unit.serialised.get() == send));
    }
}

#[test]
fn a_struct_and_its_first_field_are_different_parts() {
    #[derive(Serialize)]
    struct Hand {
        cards: [u8; 1],
    }
    let hand = Hand { cards: [7] };
    let client = Room::default().join(Encoding::Json, &(Shared::new(&hand), Shared::new(&hand.cards)));
    assert_eq!(*client.view(), json!([{ "cards": [7] }, [7]]));
}

#[test]
fn addresses_are_forgotten_between_a_send_and_a_welcome() {
    let (mut room, mut unit) = (Room::default(), Unit::default());
    room.send(&mut Client::new(Encoding::Json), &Shared::new(&unit));
    for hp in 1..3 {
        unit.hp = hp;
        assert_eq!(*room.join(Encoding::Json, &Shared::new(&unit)).view(), json!({ "hp": hp }));
    }
}

#[test]
fn parts_that_serde_buffers_are_not_confused() {
    #[derive(Serialize)]
    enum Role<'a> {
        Spy { secret: Shared<'a, u32> },
    }
    #[derive(Serialize)]
    struct Seat<'a> {
        #[serde(flatten)]
        role: Role<'a>,
    }
    let mut room = Room::default();
    room.begin_send();
    for secret in &[1, 2, 3] {
        let mut client = Client::new(Encoding::Json);
        room.show(&mut client, &Seat { role: Role::Spy { secret: Shared::new(secret) } });
        assert_eq!(*client.view(), json!({ "Spy": { "secret": secret } }));
    }
}

#[test]
fn other_serializers_see_the_part_itself() {
    assert_eq!(serde_json::to_string(&Shared::new(&[1, 2])).unwrap(), "[1,2]");
}

#[test]
fn a_viewer_that_skipped_a_send_or_forgot_gets_one_whole_view() {
    for encoding in ENCODINGS {
        let mut room = Room::default();
        let mut client = room.join(encoding, &json!({ "n": 0 }));
        let kind =
            |room: &mut Room, client: &mut Client, n| room.send(client, &json!({ "n": n })).unwrap().json["t"].take();
        assert_eq!(kind(&mut room, &mut client, 1), "patch");
        room.begin_send();
        assert_eq!([2, 3].map(|n| kind(&mut room, &mut client, n)), ["state", "patch"]);
        client.viewer.forget();
        assert_eq!([3, 4].map(|n| kind(&mut room, &mut client, n)), ["state", "patch"]);
    }
}
