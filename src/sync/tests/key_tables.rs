//! Key numbers in b1 and b2.

use std::collections::BTreeMap;

use serde_json::json;

use super::*;

fn clears_keys(received: &Received) -> bool {
    received.bytes[1] & wire::flag::CLEAR_KEYS != 0
}

#[test]
fn a_full_table_sends_names_inline_and_then_restarts() {
    let view = |n: u32| (0..8200).map(|key| (key, if key < 8198 { 0 } else { n })).collect::<BTreeMap<_, _>>();
    let mut room = Room::default();
    let mut client = room.join(Encoding::B1, &json!({}));
    for (n, clears, table_length) in [(1, true, 8192), (2, true, 2), (3, false, 2)] {
        assert_eq!(clears_keys(&room.send(&mut client, &view(n)).unwrap()), clears);
        assert_eq!(client.replica.key_table().count(), table_length);
        assert_eq!(*client.view(), json!(view(n)));
    }
}

#[test]
fn long_names_go_inline() {
    let (longest, too_long) = ("😀".repeat(32), "😀".repeat(32) + "a");
    let mut room = Room::default();
    let mut client = room.join(Encoding::B1, &json!({}));
    room.send(&mut client, &json!({ &longest: 1, &too_long: 2 }));
    assert!(client.replica.key_table().eq([&*longest]));
    assert_eq!(client.view()[&too_long], 2);
}

#[test]
fn nobody_is_told_the_map_keys_of_another_view() {
    for encoding in [Encoding::B1, Encoding::B2] {
        for order in [[0, 1], [1, 0]] {
            let view = |player: usize, n: u32| json!({ "n": n, format!("secret of {player}, {n}"): 1 });
            let mut room = Room::default();
            let first = room.join(encoding, &view(0, 0));
            let mut clients = [first, Client::new(encoding)];
            room.send(&mut clients[0], &view(0, 1));
            room.welcome(&mut clients[1], &view(1, 1));
            for n in 2..6 {
                room.begin_send();
                for player in order {
                    let received = room.show(&mut clients[player], &view(player, n)).unwrap();
                    assert!(!received.mentions(&format!("secret of {}", 1 - player)));
                    assert_eq!(*clients[player].view(), view(player, n));
                }
            }
        }
    }
}

#[test]
fn a_newcomer_learns_no_earlier_names_and_soon_shares_the_frame() {
    for encoding in [Encoding::B1, Encoding::B2] {
        let mut room = Room::default();
        let mut clients = vec![room.join(encoding, &json!({}))];
        room.send(&mut clients[0], &json!({ "earlier": 1 }));
        room.send(&mut clients[0], &json!({ "score": 0 }));
        clients.push(room.join(encoding, &json!({ "score": 0 })));
        for score in 1..5 {
            let view = json!({ "score": score });
            room.begin_send();
            let [old, new] = [0, 1].map(|i| room.show(&mut clients[i], &Shared::new(&view)).unwrap());
            assert!(!new.mentions("earlier"));
            assert!(score < 3 || (old.id == new.id && !new.mentions("score")));
        }
    }
}

#[test]
fn field_names_are_numbered_for_everyone() {
    #[derive(Serialize)]
    struct Own {
        health: usize,
    }
    let mut room = Room::default();
    let mut clients = [(); 3].map(|()| room.join(Encoding::B1, &Own { health: 0 }));
    for send in 1..4 {
        room.begin_send();
        for (player, client) in clients.iter_mut().enumerate() {
            assert_eq!(room.show(client, &Own { health: player + send }).unwrap().mentions("health"), send == 1);
        }
    }
}

#[test]
fn the_numbers_of_keys_that_left_are_reused() {
    let mut room = Room::default();
    let mut clients = [Encoding::B1, Encoding::B2].map(Client::new);
    for send in 0..300 {
        let bullets: BTreeMap<_, _> = (20 * send..20 * send + 50).map(|id| (id, send)).collect();
        room.begin_send();
        for client in &mut clients {
            room.show(client, &Shared::new(&bullets));
            assert_eq!(*client.view(), json!(bullets));
        }
    }
    assert!(clients[1].replica.key_table().count() < 1000);
}
