//! What an HTTP request on the players' address is for.

use std::sync::atomic::Ordering;

use super::door::Client;
use super::node::{Node, wall_time};
use super::rooms::Joining;
use super::{guests, relay};
use crate::net::{Request, Response};
use crate::relay::Version;
use crate::room::Connect;
use crate::room::names::{self, Address, BadRoomId};
use crate::sync::Encoding;

const PROTOCOL_VERSION: u8 = 5;
const DEMOS_ARE_OFF: &str =
    "not found: the demos are off here; --demos, or `demos = true` in the config, turns them on";

pub enum Route {
    Answer(Response),
    Room(Joining),
    Relay(Version),
}

pub fn route(request: &Request, client: Client, node: &Node) -> Route {
    if let Some(room) = request.path.strip_prefix("/rooms/") {
        return join(request, room, node).map_or_else(Route::Answer, Route::Room);
    }
    if let Some(route) = relay::route(request, node) {
        return route;
    }
    Route::Answer(match (request.method.as_str(), request.path.as_str()) {
        ("POST", guests::PATH) => guest(request, client, node),
        ("OPTIONS", guests::PATH) => guests::preflight(),
        ("GET" | "HEAD", "/health" | "/v2/health") => Response::text(200, "OK"),
        ("GET" | "HEAD", "/readyz" | "/v2/readyz") => readiness(node),
        ("GET" | "HEAD", path) => page(request, path, node),
        _ => Response::text(404, "not found"),
    })
}

fn guest(request: &Request, client: Client, node: &Node) -> Response {
    if !node.exposure.guests.includes(request) {
        return guests::refusal(404, "not_enabled", "guests are off; `guests = true` in the config turns them on");
    }
    match node.door.make_guest(client, node.clock.now_ms()) {
        Ok(()) => guests::answer(&request.body, &node.tokens, wall_time().as_secs()),
        Err(refusal) => guests::refusal(refusal.status(), "rate_limited", &refusal.message()),
    }
}

fn page(request: &Request, path: &str, node: &Node) -> Response {
    if path.starts_with("/client/") || node.exposure.games.includes(request) {
        node.pages.get(path).unwrap_or_else(|| Response::text(404, "not found"))
    } else {
        Response::text(404, DEMOS_ARE_OFF)
    }
}

fn readiness(node: &Node) -> Response {
    let starting = node.running_cores.load(Ordering::Relaxed) < node.mailboxes.len();
    match node.unready().or(starting.then_some("the server is starting")) {
        Some(why) => Response::text(503, why),
        None => Response::text(200, "OK"),
    }
}

fn join(request: &Request, room: &str, node: &Node) -> Result<Joining, Response> {
    if !node.exposure.games.includes(request) {
        return Err(Response::text(404, DEMOS_ARE_OFF));
    }
    let (game, id) = room.split_once('/').ok_or_else(|| Response::text(400, "a room is at /rooms/<game>/<room id>"))?;
    let kind = node.game(game).ok_or_else(|| Response::text(404, "this server has no such game"))?;
    let address =
        Address { game: kind.name, id: id.parse().map_err(|why: BadRoomId| Response::text(400, why.to_string()))? };
    if !request.is_upgrade() {
        return Err(Response::text(426, "a room is reached by WebSocket").header("Upgrade", "websocket"));
    }

    let query = |name: &str| {
        form_urlencoded::parse(request.query.as_bytes()).find_map(|(key, value)| (key == name).then_some(value))
    };
    let bearer = || {
        let (scheme, token) = request.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
    };
    let claims = query("token")
        .or_else(bearer)
        .and_then(|token| node.tokens.verify(&token, wall_time().as_secs()))
        .filter(|claims| claims.opens(game, id))
        .ok_or_else(|| Response::text(401, "the join token is missing, expired, or not for this room"))?;
    if !names::is_player_id(&claims.player) || !claims.name.as_deref().is_none_or(names::is_display_name) {
        return Err(Response::text(400, "the join token has a malformed player id or name"));
    }
    if let Some(why) = node.unable() {
        return Err(Response::text(503, why));
    }

    let asked = query("v").and_then(|version| version.parse::<u64>().ok());
    let version = asked.map_or(1, |version| version.clamp(1, PROTOCOL_VERSION.into()) as u8);
    let connect = Connect {
        player: claims.player,
        name: claims.name,
        version,
        encoding: Encoding::negotiate(version, query("patches").as_deref()),
        client: query("client").filter(|client| version >= 5 && names::is_word(client)).map(Into::into),
        spectate: query("spectate").is_some_and(|value| value == "1"),
    };
    Ok(Joining { kind, address, connect })
}
