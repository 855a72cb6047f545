//! What an HTTP request on the players' address is for.

use std::net::IpAddr;

use super::api::{self, Asking};
use super::denial::{Denial, Reason};
use super::{Front, guests};
use crate::host::JoinRequest;
use crate::limits::{Client, LimitReached};
use crate::net::{Request, Response, Upgrade};
use crate::relay::Version;
use crate::room::once::{Answer, Owner, Question};

pub(super) const DEMOS_ARE_OFF: &str =
    "not found: the demos are off here; --demos, or `demos = true` in the config, turns them on";

/// What is to be done with a request.
pub(crate) enum Route {
    Answer(Response),
    /// Answer it with what this owner says, unless the player is banned.
    Ask {
        to: Owner,
        question: Box<Question>,
        player: Option<String>,
    },
    /// Give it to the thread that serves files.
    File,
    /// Make it a WebSocket, and take it to its room or service.
    Room(Upgrade, JoinRequest),
    /// Make it a WebSocket, and give it to this core's relay.
    Relay(Upgrade, Version),
}

/// How the server is doing, as far as a request cares.
#[derive(Clone, Copy)]
pub(crate) struct Health {
    /// Why newcomers should go elsewhere, if they should.
    pub unready: Option<&'static str>,
    /// Why no WebSocket can be opened, if none can.
    pub unable: Option<&'static str>,
}

impl Front {
    /// Whose request this is.
    pub(crate) fn identify(&self, request: &Request, peer: IpAddr, now_ms: u64) -> Result<Client, LimitReached> {
        self.proxies.client_of_request(&self.setup.admission, request, peer, now_ms)
    }

    pub(crate) fn route(&self, request: &Request, client: Client, health: Health, now_ms: u64) -> Route {
        let answer = |response| Ok(Route::Answer(response));
        let route = match (request.method.as_str(), request.path.as_str()) {
            (_, path) if let Some(room) = path.strip_prefix("/rooms/") => self.join_room(request, room, health, now_ms),
            (_, "/v2/ws") => self.open_relay(request, Version::V2, health),
            (_, "/v3/ws") => self.open_relay(request, Version::V3, health),
            (_, "/v2/client-config" | "/v3/client-config") => self.relay_client_config(request).map(Route::Answer),
            ("POST", guests::PATH) => answer(response(self.guest(request, client, now_ms))),
            ("OPTIONS", path) if path == guests::PATH || api::has_path(path) => answer(preflight()),
            (_, path) if api::has_path(path) => self.api(Asking { request, client, health, now_ms }),
            // HAProxy checks with `OPTIONS /` unless it is told otherwise.
            ("GET" | "HEAD" | "OPTIONS", "/health" | "/v2/health") => answer(Response::text(200, "OK")),
            ("GET" | "HEAD" | "OPTIONS", "/readyz" | "/v2/readyz") | ("OPTIONS", "/") => {
                answer(health.unready.map_or_else(|| Response::text(200, "OK"), |why| Response::text(503, why)))
            }
            ("GET" | "HEAD", "/api/time") => answer(time((self.setup.wall_ms)(now_ms))),
            (method, _) if method == "POST" || request.is_upgrade() => {
                Err(Reason::NoSuchPath.because("not found: rooms are at /rooms/<game>/<room id>, the relay at /v3/ws"))
            }
            ("GET" | "HEAD", path) => Ok(self.page(request, path)),
            _ => answer(Response::text(404, "not found")),
        };
        route.unwrap_or_else(|denial| Route::Answer(self.denials.answer(request, denial, now_ms)))
    }

    fn guest(&self, request: &Request, client: Client, now_ms: u64) -> Answer {
        if !self.exposure.guests.includes(request) {
            return Answer::error(404, "not_enabled", "guests are off; `guests = true` in the config turns them on");
        }
        match self.setup.admission.guest(client, now_ms) {
            Ok(()) => guests::answer(&request.body, &self.setup.tokens, (self.setup.wall_ms)(now_ms) / 1_000),
            Err(reached) => Answer::error(reached.status(), reached.code(), &reached.message()),
        }
    }

    fn page(&self, request: &Request, path: &str) -> Route {
        if path.starts_with("/client/") || self.files.has_folder() || self.exposure.games.includes(request) {
            Route::File
        } else {
            Route::Answer(Response::text(404, DEMOS_ARE_OFF))
        }
    }
}

impl Health {
    pub(super) fn require_able(self) -> Result<(), Denial> {
        self.unable.map_or(Ok(()), |why| Err(Reason::Unavailable.because(why)))
    }
}

/// Pages of any origin may read it: a player shows a token, and no cookie is involved.
pub(crate) fn response(Answer { status, json }: Answer) -> Response {
    Response::new(status, "application/json", json.into_bytes())
        .header("Cache-Control", "no-store")
        .header("Access-Control-Allow-Origin", "*")
}

fn preflight() -> Response {
    response(Answer { status: 200, json: "{}".into() })
        .header("Access-Control-Allow-Headers", "Authorization, Content-Type")
        .header("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
        .header("Access-Control-Max-Age", "86400")
}

/// The answer to a request that a limit has kept out.
pub(crate) fn refuse_at_limit(reached: LimitReached) -> Response {
    Response::text(reached.status(), reached.message()).header("Retry-After", "5")
}

/// The clock that games read, for a client whose `welcome` came too late to trust.
fn time(now_ms: u64) -> Response {
    Response::text(200, now_ms.to_string())
        .header("Cache-Control", "no-store")
        .header("Access-Control-Allow-Origin", "*")
}
