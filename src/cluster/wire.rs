//! A message between owners, as it goes from one node to another.
//!
//! During a deploy, some nodes may still run release 0.1. So each message goes first in the form which that release
//! knows, or as nil if it has none, and then as it is. A node of 0.1 reads only the first part, and writes only that.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::encode;
use crate::room::Move;
use crate::room::names::RoomId;
use crate::room::once::{Action, Message, Owner, Step};

#[derive(Serialize, Deserialize)]
enum Released {
    Room { game: String, id: RoomId, letter: ToRoom },
    Reserved(Reservation),
}

#[derive(Serialize, Deserialize)]
enum ToRoom {
    Arrive(Box<Move>),
    Moved(Uuid),
    Reserve(Reservation, Vec<String>),
}

#[derive(Serialize, Deserialize)]
struct Reservation {
    slot: u16,
    id: Uuid,
}

/// The bytes that a link carries.
pub(crate) fn encode_message(message: &Message) -> Vec<u8> {
    [encode(&Released::of(message.clone())), encode(message)].concat()
}

/// `None` if it is from a later release, and means nothing to this one.
pub(crate) fn decode_message(mut bytes: &[u8]) -> Option<Message> {
    let released = Option::<Released>::deserialize(&mut rmp_serde::Deserializer::new(&mut bytes).with_human_readable());
    if bytes.is_empty() { released.ok()?.map(Released::into_message) } else { super::decode(bytes) }
}

impl Released {
    fn of(Message { from, to, id, step }: Message) -> Option<Self> {
        let (game, room) = match to {
            Owner::Room { game, id } => (game, id),
            Owner::Lobbies(slot) => {
                return matches!(step, Step::Receipt).then_some(Self::Reserved(Reservation { slot, id }));
            }
            _ => return None,
        };
        let letter = match (step, from) {
            (
                Step::Request { action: Action::Arrive { player, carry, options: None }, .. },
                Owner::Room { id: from, game: from_game },
            ) if from_game == game => {
                ToRoom::Arrive(Move { id, player, from, to: room.clone(), carry, game: None, options: None }.into())
            }
            (Step::Request { action: Action::Reserve(players), .. }, Owner::Lobbies(slot)) => {
                ToRoom::Reserve(Reservation { slot, id }, players)
            }
            (Step::Receipt, Owner::Room { .. }) => ToRoom::Moved(id),
            _ => return None,
        };
        Some(Self::Room { game, id: room, letter })
    }

    /// Its receipts do not say who sent them. The answer to one goes back to its own addressee, who ignores it.
    fn into_message(self) -> Message {
        let receipt = |to: Owner, id| Message { from: to.clone(), to, id, step: Step::Receipt };
        let request = |from, to, id, action| Message { from, to, id, step: Step::Request { action, nonce: None } };
        let (game, to, letter) = match self {
            Self::Room { game, id, letter } => (game.clone(), Owner::Room { game, id }, letter),
            Self::Reserved(Reservation { slot, id }) => return receipt(Owner::Lobbies(slot), id),
        };
        match letter {
            ToRoom::Arrive(departure) => {
                let Move { id, player, from, carry, .. } = *departure;
                request(Owner::Room { game, id: from }, to, id, Action::Arrive { player, carry, options: None })
            }
            ToRoom::Moved(id) => receipt(to, id),
            ToRoom::Reserve(Reservation { slot, id }, players) => {
                request(Owner::Lobbies(slot), to, id, Action::Reserve(players))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Data;
    use crate::cluster::decode;

    #[test]
    fn release_0_1_reads_requests_and_receipts_and_is_understood() {
        let room = |id: &str| Owner::room("game", &id.parse().unwrap());
        let arrive = Action::Arrive { player: "ann".into(), carry: Data::new("gold").unwrap(), options: None };
        for (from, action) in [(room("a"), arrive), (Owner::Lobbies(7), Action::Reserve(vec!["ann".into()]))] {
            let request = Message { from, to: room("b"), id: Uuid::max(), step: Step::Request { action, nonce: None } };
            let through_release = |message: &Message| {
                let read: Released = decode(&encode_message(message))?;
                decode_message(&encode(&read))
            };
            assert_eq!(encode(&through_release(&request).unwrap()), encode(&request));
            let receipt = through_release(&request.answer(Step::Receipt)).unwrap();
            assert!(
                matches!(receipt.step, Step::Receipt) && (receipt.to, receipt.id) == (request.from.clone(), request.id)
            );
            assert!(through_release(&request.answer(Step::Challenge(1))).is_none());
        }
    }
}
