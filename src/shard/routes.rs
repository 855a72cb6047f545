//! What an HTTP request on the players' address is for.

use std::sync::atomic::{AtomicU64, Ordering};

use super::door::Client;
use super::node::{Node, wall_time};
use super::rooms::Joining;
use super::{guests, relay};
use crate::net::{Request, Response};
use crate::relay::Version;
use crate::room::Connect;
use crate::room::names::{self, Address, BadRoomId};
use crate::sync::Encoding;
use crate::token::Claims;

const PROTOCOL_VERSION: u8 = 5;
const DEMOS_ARE_OFF: &str =
    "not found: the demos are off here; --demos, or `demos = true` in the config, turns them on";
const DENIAL_LOG_INTERVAL_MS: u64 = 10_000;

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
        return if request.path.ends_with("/ws") { explain_relay(request, route, node) } else { route };
    }
    Route::Answer(match (request.method.as_str(), request.path.as_str()) {
        ("POST", guests::PATH) => guest(request, client, node),
        ("OPTIONS", guests::PATH) => guests::preflight(),
        ("GET" | "HEAD", "/health" | "/v2/health") => Response::text(200, "OK"),
        ("GET" | "HEAD", "/readyz" | "/v2/readyz") => readiness(node),
        ("GET" | "HEAD", "/api/time") => time(node),
        (method, _) if method == "POST" || request.is_upgrade() => Denial::NoSuchPath.answer(
            request,
            "not found: rooms are at /rooms/<game>/<room id>, the relay at /v3/ws",
            node,
        ),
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

/// The clock that games read, for a client whose `welcome` came too late to trust.
fn time(node: &Node) -> Response {
    Response::text(200, node.clock.now_ms().to_string())
        .header("Cache-Control", "no-store")
        .header("Access-Control-Allow-Origin", "*")
}

/// Why a WebSocket is not opened. Browsers hide the answer to an upgrade, so a POST to the same address meets the same
/// checks, and any page may read its answer.
#[derive(Clone, Copy)]
enum Denial {
    BadAddress,
    NoSuchPath,
    NoSuchGame,
    DemosOff,
    RelayOff,
    OriginNotAllowed,
    TokenMissing,
    TokenInvalid,
    TokenExpired,
    TokenForAnotherRoom,
    BadClaims,
    Unavailable,
    NotAnUpgrade,
}

impl Denial {
    fn status_and_code(self) -> (u16, &'static str) {
        match self {
            Self::BadAddress => (400, "bad_address"),
            Self::NoSuchPath => (404, "bad_address"),
            Self::NoSuchGame => (404, "no_such_game"),
            Self::DemosOff => (404, "demos_off"),
            Self::RelayOff => (404, "relay_off"),
            Self::OriginNotAllowed => (403, "origin_not_allowed"),
            Self::TokenMissing => (401, "token_missing"),
            Self::TokenInvalid => (401, "token_invalid"),
            Self::TokenExpired => (401, "token_expired"),
            Self::TokenForAnotherRoom => (401, "token_for_another_room"),
            Self::BadClaims => (400, "token_invalid"),
            Self::Unavailable => (503, "unavailable"),
            Self::NotAnUpgrade => (426, "upgrade_required"),
        }
    }

    /// Also logs a refused upgrade, at a bounded rate for each kind of denial.
    fn answer(self, request: &Request, message: &str, node: &Node) -> Response {
        const KINDS: usize = Denial::NotAnUpgrade as usize + 1;
        static LOGGED_MS: [AtomicU64; KINDS] = [const { AtomicU64::new(0) }; KINDS];

        let ((status, code), now_ms) = (self.status_and_code(), node.clock.now_ms());
        let if_due = |logged_ms| (logged_ms + DENIAL_LOG_INTERVAL_MS <= now_ms).then_some(now_ms);
        if request.is_upgrade()
            && LOGGED_MS[self as usize].try_update(Ordering::Relaxed, Ordering::Relaxed, if_due).is_ok()
        {
            let path = &request.path[..request.path.floor_char_boundary(200)];
            tracing::warn!(reason = code, path, "a connection was refused: {message}");
        }
        guests::refusal(status, code, message)
    }
}

fn upgrade_required(request: &Request, node: &Node) -> Response {
    Denial::NotAnUpgrade.answer(request, "this address is reached by WebSocket", node).header("Upgrade", "websocket")
}

/// Gives the relay's refusals the form of a [`Denial`].
fn explain_relay(request: &Request, route: Route, node: &Node) -> Route {
    match route {
        Route::Answer(refusal) => {
            let denial = match refusal.status() {
                403 => Denial::OriginNotAllowed,
                404 => Denial::RelayOff,
                _ => Denial::Unavailable,
            };
            Route::Answer(denial.answer(request, &String::from_utf8_lossy(refusal.body()), node))
        }
        _ if request.method == "POST" => Route::Answer(upgrade_required(request, node)),
        route => route,
    }
}

fn verify(token: Option<&str>, room: &Address, node: &Node) -> Result<Claims, (Denial, &'static str)> {
    let token = token.ok_or((Denial::TokenMissing, "there is no join token"))?;
    // Checked as of time 0, so that an expired token is told apart from a forged one.
    let claims = node.tokens.verify(token, 0);
    let claims = claims.ok_or((Denial::TokenInvalid, "the join token is malformed, or signed with another secret"))?;
    if claims.expires_s <= wall_time().as_secs() {
        Err((Denial::TokenExpired, "the join token has expired"))
    } else if !claims.opens(room.game, &room.id) {
        Err((Denial::TokenForAnotherRoom, "the join token is for another room"))
    } else if !names::is_player_id(&claims.player) || !claims.name.as_deref().is_none_or(names::is_display_name) {
        Err((Denial::BadClaims, "the join token has a malformed player id or name"))
    } else {
        Ok(claims)
    }
}

fn join(request: &Request, room: &str, node: &Node) -> Result<Joining, Response> {
    let deny = |denial: Denial, message: &str| denial.answer(request, message, node);
    if !node.exposure.games.includes(request) {
        return Err(deny(Denial::DemosOff, DEMOS_ARE_OFF));
    }
    let (game, id) =
        room.split_once('/').ok_or_else(|| deny(Denial::BadAddress, "a room is at /rooms/<game>/<room id>"))?;
    let kind = node.game(game).ok_or_else(|| deny(Denial::NoSuchGame, "this server has no such game"))?;
    let id = id.parse().map_err(|why: BadRoomId| deny(Denial::BadAddress, &why.to_string()))?;
    let address = Address { game: kind.name, id };
    if !request.is_upgrade() && request.method != "POST" {
        return Err(upgrade_required(request, node));
    }

    let query = |name: &str| {
        form_urlencoded::parse(request.query.as_bytes()).find_map(|(key, value)| (key == name).then_some(value))
    };
    let bearer = || {
        let (scheme, token) = request.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
    };
    let token = query("token").or_else(bearer);
    let claims = verify(token.as_deref(), &address, node).map_err(|(denial, message)| deny(denial, message))?;
    if let Some(why) = node.unable() {
        return Err(deny(Denial::Unavailable, why));
    }
    if !request.is_upgrade() {
        return Err(upgrade_required(request, node));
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
