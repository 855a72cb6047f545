//! The players' API: finding a game, queues, parties, profiles, leaderboards and replays. Each request becomes a question
//! for some owner, or a visit to one.

use serde::Deserialize;
use serde_json::Value;

use super::denial::{Denial, Reason};
use super::query::{self, query};
use super::{Front, Health, Route};
use crate::host::JoinRequest;
use crate::limits::Client;
use crate::net::{Request, Upgrade};
use crate::placement::SLOTS;
use crate::room::names::{is_display_name, is_word};
use crate::room::once::{Answer, Asker, Owner, PartyChange, Question, ReplayViewer, Search};
use crate::room::replay::ReplayId;
use crate::room::{Award, Declared, Edit, GameKind, Profile, Ticket, json};
use crate::service::{Entrant, Visit};
use crate::token::Claims;

const MAX_CODE_BYTES: usize = 64;
/// A visitor says nothing but `ping`.
const MAX_VISITOR_MESSAGE_BYTES: usize = 1 << 10;

/// A request, and what is known of it.
#[derive(Clone, Copy)]
pub(super) struct Asking<'a> {
    pub request: &'a Request,
    pub client: Client,
    pub health: Health,
    pub now_ms: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Body {
    options: Value,
    private: bool,
    code: String,
    name: String,
}

/// Whether the path is one of this API's.
pub(super) fn has_path(path: &str) -> bool {
    let first = path.strip_prefix("/api/").and_then(|rest| rest.split('/').next());
    path.starts_with("/queues/") || matches!(first, Some("games" | "parties" | "players" | "leaderboards" | "replays"))
}

impl Front {
    pub(super) fn api(&self, asking: Asking) -> Result<Route, Denial> {
        let request = asking.request;
        let path: Vec<_> = request.path.split('/').skip(1).collect();
        let route = match (request.method.as_str(), &path[..]) {
            (_, ["queues", queue]) => self.queue(asking, queue),
            (method, ["api", "games", game, what]) => self.find(asking, method, game, what),
            ("POST", ["api", "parties"]) => self.party(asking, PartyChange::Create),
            ("POST", ["api", "parties", "join"]) => self.party(asking, PartyChange::Join(code(request)?)),
            ("GET", ["api", "parties", "mine"]) => self.party(asking, PartyChange::None),
            ("DELETE", ["api", "parties", "mine"]) => self.party(asking, PartyChange::Leave),
            ("GET", ["api", "players", "me"]) => self.profile(asking, None),
            ("PUT", ["api", "players", "me", "name"]) => self.profile(asking, Some(body(request)?.name)),
            ("GET", ["api", "leaderboards", stat]) => self.leaderboard(asking, stat),
            ("GET", ["api", "replays", id]) => self.replay(asking, id, None),
            ("GET", ["api", "replays", id, part]) if let Ok(part) = part.parse() => self.replay(asking, id, Some(part)),
            _ => Err(no_such_path()),
        }?;
        asking.health.require_able().map(|()| route)
    }

    fn find(&self, asking: Asking, method: &str, game: &str, what: &str) -> Result<Route, Denial> {
        let kind = self
            .offered(asking, |kind| kind.name == game)
            .ok_or_else(|| Reason::NoSuchGame.because("this server has no such game"))?;
        if !kind.declared.is_findable {
            return Err(
                Reason::NotEnabled.because("this game's rooms cannot be found: its features do not say `findable`")
            );
        }
        let (request, who) = (asking.request, self.asker(asking)?);
        let by = match (method, what) {
            ("GET", "rooms") if request.is_upgrade() => {
                self.setup.admission.reservation(asking.client, asking.now_ms)?;
                return Ok(visit(Visit::List {
                    game: game.into(),
                    player: who.player,
                    filter: query::filter(request)?,
                }));
            }
            ("GET", "rooms") => {
                return Route::ask(Owner::Directory(game.into()), who, |_| query::filter(request).map(Question::List));
            }
            ("POST", "quick-join") => Search::QuickJoin { options: options(body(request)?.options)? },
            ("POST", "rooms") => {
                let Body { options: given, private, .. } = body(request)?;
                Search::Create { options: options(given)?, private }
            }
            ("POST", "join-code") => Search::Code(code(request)?),
            _ => return Err(no_such_path()),
        };
        self.setup.admission.reservation(asking.client, asking.now_ms)?;
        Route::ask(Owner::Directory(game.into()), who, |who| Ok(Question::Find { who, by }))
    }

    fn queue(&self, asking: Asking, queue: &str) -> Result<Route, Denial> {
        let request = asking.request;
        self.offered(asking, |kind| kind.declared.queues.iter().any(|offered| offered.name == queue))
            .ok_or_else(|| Reason::NoSuchQueue.because("this server has no such queue"))?;
        let claims = self.verify_token(request, asking.now_ms, |scope| scope == queue)?;
        let word = |name| match query(request, name) {
            Some(text) if !is_word(&text) => {
                Err(Reason::InvalidRequest.because(format!("{name} must be 1 to 64 ASCII letters, digits, _ or -")))
            }
            text => Ok(text),
        };
        let given = query(request, "options").map_or(Ok(Value::Null), |text| text.parse());
        let options =
            options(given.map_err(|why| Reason::InvalidOptions.because(format!("the options are no JSON: {why}")))?)?;
        let (search, region) = (word("ticket")?, word("region")?.unwrap_or_default());
        if !request.is_upgrade() {
            return asking.health.require_able().and(Err(Denial::not_an_upgrade()));
        }
        self.setup.admission.reservation(asking.client, asking.now_ms)?;
        let Claims { player, custom, party, party_size, .. } = claims;
        let ticket =
            Ticket { player, region, options, claims: custom.unwrap_or_default(), profile: Profile::default() };
        Ok(visit(Visit::Queue(Box::new(Entrant { queue: queue.into(), ticket, search, party: party.zip(party_size) }))))
    }

    fn party(&self, asking: Asking, change: PartyChange) -> Result<Route, Denial> {
        self.require(asking, |game| !game.queues.is_empty(), "no game of this server has a queue")?;
        Route::ask(Owner::Queues, self.asker(asking)?, |who| Ok(Question::Party { who, change }))
    }

    /// Reads the player's own profile, after giving it this name if there is one.
    fn profile(&self, asking: Asking, name: Option<String>) -> Result<Route, Denial> {
        self.require(asking, |game| game.has_profiles, "no game of this server has profiles")?;
        let who = self.asker(asking)?;
        Route::ask(Owner::Profile(who.player.clone()), who, |who| match name.as_deref().map(str::trim) {
            None => Ok(Question::Profile),
            Some(name) if is_display_name(name) => Ok(Question::EditProfile {
                award: Award::new().with(Edit::Name(Some(name.into()))),
                key: None,
                by_player: Some(who),
            }),
            Some(_) => Err(Reason::InvalidName.because("a name has 1 to 64 characters, and no control characters")),
        })
    }

    fn leaderboard(&self, asking: Asking, stat: &str) -> Result<Route, Denial> {
        self.require(
            asking,
            |game| game.leaderboards.iter().any(|board| board == stat),
            "no game of this server has this leaderboard",
        )?;
        let (offset, limit) =
            (query::number(asking.request, "offset")?.unwrap_or(0), query::limit(asking.request, 20)?);
        Route::ask(Owner::Leaderboard(stat.into()), self.asker(asking)?, |who| {
            Ok(Question::Ranks { offset, limit, player: Some(who.player) })
        })
    }

    fn replay(&self, Asking { request, now_ms, .. }: Asking, id: &str, part: Option<usize>) -> Result<Route, Denial> {
        let id = id.parse().ok().filter(|id: &ReplayId| id.slot < SLOTS);
        let id = id.ok_or_else(|| Reason::NoSuchReplay.because("this is no replay's id"))?;
        let (viewer, player) = match query::token(request) {
            None => (ReplayViewer::Stranger, None),
            Some(_) => {
                let Claims { player, scope, .. } = self.verify_token(request, now_ms, |_| true)?;
                (ReplayViewer::Player { id: player.clone(), scope }, Some(player))
            }
        };
        Ok(Route::Ask {
            to: Owner::Replays(id.slot),
            question: Box::new(Question::Replay { id, part, viewer }),
            player,
        })
    }

    /// The first such game that this request may play. Demos are not for every request.
    fn offered(&self, asking: Asking, is_it: impl Fn(&GameKind) -> bool) -> Option<GameKind> {
        let shows_demos = self.exposure.games.includes(asking.request);
        self.setup.games.load().iter().find(|kind| (shows_demos || !kind.is_demo) && is_it(kind)).cloned()
    }

    fn require(&self, asking: Asking, has_it: impl Fn(&Declared) -> bool, otherwise: &str) -> Result<(), Denial> {
        self.offered(asking, |kind| has_it(&kind.declared))
            .map(drop)
            .ok_or_else(|| Reason::NotEnabled.because(otherwise))
    }

    /// A token that is for one room, or one queue, opens none of these routes.
    fn asker(&self, Asking { request, client, now_ms, .. }: Asking) -> Result<Asker, Denial> {
        let Claims { player, name, .. } = self.verify_token(request, now_ms, |_| false)?;
        Ok(Asker { player, name, address: client })
    }
}

impl Route {
    fn ask(to: Owner, who: Asker, question: impl FnOnce(Asker) -> Result<Question, Denial>) -> Result<Self, Denial> {
        Ok(Self::Ask { to, player: Some(who.player.clone()), question: Box::new(question(who)?) })
    }
}

fn visit(visit: Visit) -> Route {
    let (max_message_bytes, max_skipped_bytes) = (MAX_VISITOR_MESSAGE_BYTES, MAX_VISITOR_MESSAGE_BYTES);
    let upgrade =
        Upgrade { deflate: false, max_message_bytes, max_skipped_bytes, send_buffer_bytes: None, headers: Vec::new() };
    Route::Room(upgrade, JoinRequest::Visit(Box::new(visit)))
}

fn body(request: &Request) -> Result<Body, Denial> {
    let read = if request.body.is_empty() { Ok(Body::default()) } else { serde_json::from_slice(&request.body) };
    read.map_err(|why| Reason::InvalidRequest.because(format!("the body cannot be read: {why}")))
}

fn options(given: Value) -> Result<Value, Denial> {
    json::options(given).map_err(|why| Reason::InvalidOptions.because(why))
}

fn code(request: &Request) -> Result<String, Denial> {
    let code = Some(body(request)?.code).filter(|code| (1..=MAX_CODE_BYTES).contains(&code.len()));
    code.ok_or_else(|| {
        Reason::InvalidRequest.because(format!(r#"send {{"code": "..."}}, with 1 to {MAX_CODE_BYTES} bytes"#))
    })
}

fn no_such_path() -> Denial {
    Reason::NoSuchPath.because("the API has no such method at this path")
}

/// What a banned player's requests are answered with.
pub(crate) fn banned() -> Answer {
    Answer::error(403, "banned", "this player is banned")
}
