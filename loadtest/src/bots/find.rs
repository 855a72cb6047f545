//! How a bot comes by its room: by its own choice, a quick join, a queue or a setup call.

use std::pin::pin;

use async_tungstenite::tungstenite::Message;
use fastrand::Rng;
use serde_json::Value;
use tickshard::internals::room::is_word;
use tokio::time::sleep_until;
use ureq::http::Method;

use super::MAX_SLEEP_US;
use super::seat::Seat;
use super::socket::Socket;
use crate::scenario::Way;

const ROOM_EXISTS: u16 = 409;

/// Gives the room's id, or nothing if the run has ended first.
pub async fn find_room(seat: &Seat, token: &str, rng: &mut Rng) -> Result<Option<String>, String> {
    let (plan, find) = (seat.plan(), &seat.plan().scenario.find);
    let (game, own) = (&plan.scenario.game.0, format!("load-{:08x}-{}", plan.tag, seat.table.room));
    let options = find.options.as_ref().map_or("{}".into(), |options| options.render(rng));
    let body = format!(r#"{{"options":{options}}}"#);
    match find.by {
        Way::Setup if !seat.table.is_set_up.get() => {
            let answer = plan.finder.ask(Method::PUT, &format!("/api/rooms/{game}/{own}"), body).await?;
            // Another bot of the room may have been quicker, with other options.
            if answer.status != ROOM_EXISTS {
                answer.success()?;
            }
            seat.table.is_set_up.set(true);
            Ok(Some(own))
        }
        Way::Url | Way::Setup => Ok(Some(own)),
        Way::QuickJoin => {
            let (api, path) = (plan.finder.as_player(token), format!("/api/games/{game}/quick-join"));
            room_of(&api.ask(Method::POST, &path, body).await?.success()?).map(Some)
        }
        Way::Queue => {
            // With a ticket, a bot is told how many wait, as players are.
            let fields = [("token", token), ("ticket", &format!("{:x}", rng.u64(..))), ("options", &options)];
            let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
            let path = format!("/queues/{}?{query}", find.queue.as_ref().map_or(game, |queue| &queue.0));
            let mut socket = Socket::connect(&plan.address, &path, seat.number, false).await?;
            let room = wait_for_match(seat, &mut socket).await;
            socket.close().await;
            room
        }
    }
}

async fn wait_for_match(seat: &Seat, socket: &mut Socket) -> Result<Option<String>, String> {
    let plan = seat.plan();
    while plan.now_us() < plan.end_us() {
        let alarm = pin!(sleep_until(plan.instant(plan.end_us().min(plan.now_us() + MAX_SLEEP_US))));
        match socket.next(alarm, true).await? {
            Some(Message::Text(text)) => {
                let frame: Value = serde_json::from_str(&text).or(Err("an unreadable frame"))?;
                if frame["t"] == "match" {
                    return room_of(&frame).map(Some);
                }
            }
            Some(Message::Close(close)) => {
                let (code, reason) = close.as_ref().map_or((1005, ""), |close| (close.code.into(), &close.reason));
                return Err(format!("closed with {code} {reason}"));
            }
            _ => {}
        }
    }
    Ok(None)
}

fn room_of(answer: &Value) -> Result<String, String> {
    Ok(answer["room"].as_str().filter(|room| is_word(room)).ok_or("the answer names no room")?.into())
}
