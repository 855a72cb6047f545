//! The API of the studio's backend. `docs/backend.md` is the guide.
//!
//! A request is checked here, and then becomes a question for an owner, which may be on any node.

mod bans;
mod input;
mod players;
mod rooms;

use hyper::body::Incoming;
use hyper::http::request::Parts;

use self::input::Input;
use super::Admin;
use super::reply::{self, ApiError, ApiResult};
use crate::placement::SLOTS;
use crate::room::once::{Answer, Owner, Question, ReplayViewer};
use crate::room::replay::ReplayId;

/// Both sides are answers, so that `?` passes a refusal on.
type Outcome = Result<Answer, Answer>;

/// Whether the request is for this API, which the backend's token opens.
pub(super) fn has_route(method: &str, path: &[&str]) -> bool {
    matches!(
        (method, path),
        ("PUT", ["api", "rooms", _, _])
            | ("POST", ["api", "rooms", _, _, "call"])
            | (_, ["api", "players" | "bans" | "leaderboards" | "replays", ..])
    )
}

pub(super) async fn answer(admin: &Admin, method: &str, path: &[&str], head: &Parts, body: Incoming) -> ApiResult {
    let (Ok(answer) | Err(answer)) = route(admin, method, path, &Input::read(head, body).await?).await;
    Ok(reply::answer(answer))
}

async fn route(admin: &Admin, method: &str, path: &[&str], input: &Input<'_>) -> Outcome {
    let player = input::player_in_path;
    match (method, path) {
        ("PUT", ["api", "rooms", game, id]) => rooms::create(admin, game, id, input).await,
        ("POST", ["api", "rooms", game, id, "call"]) => rooms::call(admin, game, id, input).await,
        ("GET", ["api", "players", id]) => ask(admin, Owner::Profile(player(id)?), Question::Profile).await,
        ("PATCH", ["api", "players", id]) => players::change(admin, player(id)?, input).await,
        ("DELETE", ["api", "players", id]) => players::erase(admin, player(id)?).await,
        ("POST", ["api", "players", id, "move"]) => players::move_profile(admin, player(id)?, input).await,
        ("GET", ["api", "bans"]) => bans::list(admin, input).await,
        ("GET", ["api", "bans", id]) => bans::read(admin, player(id)?).await,
        ("PUT", ["api", "bans", id]) => bans::add(admin, player(id)?, input).await,
        ("DELETE", ["api", "bans", id]) => bans::lift(admin, player(id)?).await,
        ("GET", ["api", "leaderboards", stat]) => players::leaderboard(admin, stat, input).await,
        ("GET", ["api", "replays", id]) => replay(admin, id, None).await,
        ("GET", ["api", "replays", id, part]) if let Ok(part) = part.parse() => replay(admin, id, Some(part)).await,
        _ => Err(Answer::error(404, "bad_address", &format!("the API has no {method} at this path"))),
    }
}

async fn replay(admin: &Admin, id: &str, part: Option<usize>) -> Outcome {
    let id = id.parse().ok().filter(|id: &ReplayId| id.slot < SLOTS);
    let id = id.ok_or_else(|| Answer::error(404, "no_such_replay", "this is no replay's id"))?;
    ask(admin, Owner::Replays(id.slot), Question::Replay { id, part, viewer: ReplayViewer::Backend }).await
}

/// An answer that is no success is the error.
pub(super) async fn ask(admin: &Admin, to: Owner, question: Question) -> Outcome {
    let setup = &admin.node.setup;
    let answer = admin.cores.client(setup.core_of(setup.slot_of(&to))).question(to, question).await?;
    if answer.status < 300 { Ok(answer) } else { Err(answer) }
}

/// Reads an owner's answer, which may come from a node of another release.
fn parse<T: serde::de::DeserializeOwned>(answer: &Answer) -> Result<T, Answer> {
    serde_json::from_str(&answer.json).map_err(|why| ApiError::unavailable(format!("a bad answer: {why}")).into())
}

/// Refuses a new room or profile while the disk is at one of its limits. Only then is `exists` awaited.
async fn require_space(admin: &Admin, exists: impl Future<Output = Result<bool, Answer>>) -> Result<(), Answer> {
    let admission = &admin.node.setup.admission;
    if admission.disk_limit().is_some() && !exists.await? {
        admission.new_room(None, admin.node.clock.now_ms())?;
    }
    Ok(())
}

fn invalid(why: impl AsRef<str>) -> Answer {
    Answer::error(400, "invalid_request", why.as_ref())
}
