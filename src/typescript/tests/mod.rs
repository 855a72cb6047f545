//! `table.d.ts` and `wire.json` hold what this game generates and sends. tests/starter/types.test.js gives both to tsc.

use std::collections::BTreeMap;

use super::declarations;
use crate::prelude::*;
use crate::testing::{TestRoom, Value, json};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Table {
    pile: Pile<Card>,
    stakes: BTreeMap<u8, Stake>,
    next_room: Option<RoomId>,
    note: Value,
}

#[derive(Clone, Default, Serialize, Deserialize, TS)]
struct Pile<T> {
    top: Option<T>,
    under: Option<Box<Pile<T>>>,
}

#[derive(Clone, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Card {
    #[default]
    RedJoker,
    Pip(u8),
}

/// What is on one square.
#[derive(Clone, Serialize, Deserialize, TS)]
struct Stake {
    gold: u64,
    owner: Player,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(concrete(Stakes = BTreeMap<u8, Stake>))]
struct View<'a, 'who, Stakes> {
    you: &'who str,
    pile: Shared<'a, Pile<Card>>,
    stakes: Stakes,
    next_room: Option<&'a RoomId>,
    note: &'a Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    winner: Option<i128>,
}

#[derive(Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Command {
    PlaceBet {
        on_square: u8,
        gold: u64,
    },
    Play {
        card: Card,
    },
    #[serde(rename = "go")]
    Travel {
        to: RoomId,
    },
    Note {
        #[serde(default)]
        #[ts(as = "Option<Value>", optional)]
        anything: Value,
    },
}

impl Game for Table {
    type Command = Command;

    fn command(room: Ask<Self>, who: &Player, command: Command) -> Verdict {
        room.accept(|game, _| match command {
            Command::PlaceBet { on_square, gold } => {
                game.stakes.insert(on_square, Stake { gold, owner: who.clone() });
            }
            Command::Play { card } => game.pile = Pile { top: Some(card), under: Some(game.pile.clone().into()) },
            Command::Travel { to } => game.next_room = Some(to),
            Command::Note { anything } => game.note = anything,
        })
    }

    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        let Table { pile, stakes, next_room, note } = see.game;
        let (pile, stakes, next_room) = (see.share(pile), as_map(stakes.iter()), next_room.as_ref());
        View { you: &who.id, pile, stakes, next_room, note, winner: None }
    }
}

#[test]
fn declares_every_type_once() {
    let text = declarations::<(View<BTreeMap<u8, Stake>>, Command, Pile<u8>)>();
    let code = text.lines().filter(|line| !line.starts_with("/**") && !line.starts_with(" *")).map(str::trim_end);
    assert_eq!(Vec::from_iter(code), Vec::from_iter(include_str!("table.d.ts").lines()));
    assert!(text.contains("/**\n * What is on one square.\n */\nexport type Stake"));
}

#[test]
fn the_recorded_wire_is_what_a_room_takes_and_sends() {
    let wire: Value = serde_json::from_str(include_str!("wire.json")).unwrap();
    let mut room = TestRoom::<Table>::new();
    room.join("ann").unwrap();
    wire["commands"].as_array().unwrap().iter().for_each(|command| room.send("ann", command).unwrap());
    assert_eq!(room.view("ann"), &wire["view"]);
    assert!(room.send("ann", json!({ "type": "travel", "to": "hall" })).unwrap_err().starts_with("invalid_command"));
}

#[test]
#[should_panic(expected = "Stake have the same TypeScript name")]
fn two_types_cannot_share_a_name() {
    #[derive(Serialize, TS)]
    struct Stake(String);

    declarations::<(self::Stake, Stake)>();
}
