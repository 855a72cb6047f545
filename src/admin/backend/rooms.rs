//! Making a room, and calling one.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use super::input::{self, Input};
use super::{Outcome, ask, invalid, require_space};
use crate::admin::Admin;
use crate::admin::reply::ApiError;
use crate::host::room_key;
use crate::room::json::{self, MAX_SMALL_BYTES};
use crate::room::names::{Address, BadRoomId};
use crate::room::once::{Answer, HeldSeat, Question};
use crate::store::{Reply, Request};

const MAX_SEATS: usize = 1_024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewRoom {
    #[serde(default)]
    options: Value,
    seats: Option<Vec<Seat>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seat {
    id: String,
    #[serde(default)]
    data: Value,
}

pub(super) async fn create(admin: &Admin, game: &str, id: &str, input: &Input<'_>) -> Outcome {
    let room = locate(admin, game, id, |why| invalid(why.to_string()))?;
    let NewRoom { options, seats } = input.object()?;
    let options = json::options(options).map_err(|why| Answer::error(400, "invalid_options", &why))?;
    let seats = seats.map(check_seats).transpose()?;
    require_space(admin, is_stored(admin, &room)).await?;
    ask(admin, (&room).into(), Question::CreateRoom { options, seats }).await
}

pub(super) async fn call(admin: &Admin, game: &str, id: &str, input: &Input<'_>) -> Outcome {
    let room = locate(admin, game, id, |why| Answer::error(404, "no_such_room", &why.to_string()))?;
    let (body, key) = (input.json()?, input.idempotency_key()?);
    // The size of the body has been limited already.
    json::check("a call", &body, usize::MAX).map_err(invalid)?;
    ask(admin, (&room).into(), Question::Call { body, key }).await
}

fn locate(admin: &Admin, game: &str, id: &str, bad_id: fn(BadRoomId) -> Answer) -> Result<Address, Answer> {
    let setup = &admin.node.setup;
    let kind = setup.game(game).ok_or_else(|| Answer::error(404, "no_such_game", "this server has no such game"))?;
    let room = Address { game: kind.name, id: id.parse().map_err(bad_id)? };
    if setup.set_aside.contains(&room) {
        return Err(ApiError::unavailable("the room is set aside, so none of its hooks may run").into());
    }
    Ok(room)
}

fn check_seats(seats: Vec<Seat>) -> Result<Vec<HeldSeat>, Answer> {
    if !(1..=MAX_SEATS).contains(&seats.len()) {
        return Err(invalid(format!("give 1 to {MAX_SEATS} seats, or leave `seats` out to let anyone join")));
    }
    let mut players = HashSet::new();
    let check = |Seat { id, data }| {
        let player = input::player(id)?;
        if !players.insert(player.clone()) {
            return Err(invalid(format!("{player} has two seats")));
        }
        json::check("a seat's data", &data, MAX_SMALL_BYTES).map_err(invalid)?;
        Ok(HeldSeat { player, data, profile: None })
    };
    seats.into_iter().map(check).collect()
}

async fn is_stored(admin: &Admin, room: &Address) -> Result<bool, Answer> {
    let key = room_key(admin.node.setup.room_slot(room.game, &room.id), &room.to_string());
    let reply = admin.run_job(|node| Ok(node.store.call(Request::Load(key))?)).await?;
    Ok(!matches!(reply, Reply::Loaded(Ok(None))))
}
