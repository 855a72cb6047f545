//! What a request is for.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::http::request::Parts;
use include_dir::{Dir, include_dir};

use super::reply::{self, ApiError, ApiResult, Response};
use super::{Admin, backend, backup, metrics, relay_rooms, room_list, rooms, status};
use crate::results;
use crate::room::Viewpoint;

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/admin/page");
const DEFAULT_PAGE_ITEMS: usize = 50;

pub(crate) async fn answer(admin: &Arc<Admin>, head: &Parts, body: Incoming) -> ApiResult {
    admin.access.check_host(&head.headers)?;
    let (method, path) = method_and_path(head);
    match (method, path.as_slice()) {
        _ if backend::has_route(method, &path) => {
            admin.access.check_backend(&head.headers)?;
            backend::answer(admin, method, &path, head, body).await
        }
        ("POST", ["api", "backup"]) => {
            admin.access.check_backup(&head.headers)?;
            backup::stream(admin).await
        }
        (_, ["api", ..] | ["metrics"]) => {
            admin.access.check_api(&head.headers)?;
            api(admin, method, &path, Parameters::of(head)).await
        }
        ("GET", [""]) => file("index.html"),
        ("GET", [name]) => file(name),
        _ => Err(ApiError::not_found("there is no such page")),
    }
}

/// Writes an error in the form of the API that the request was for.
pub(crate) fn refuse(head: &Parts, error: ApiError) -> Response {
    let (method, path) = method_and_path(head);
    if backend::has_route(method, &path) { reply::answer(error.into()) } else { error.into_response() }
}

fn method_and_path(head: &Parts) -> (&str, Vec<&str>) {
    let method = if head.method == "HEAD" { "GET" } else { head.method.as_str() };
    (method, head.uri.path().split('/').skip(1).collect())
}

async fn api(admin: &Arc<Admin>, method: &str, path: &[&str], given: Parameters<'_>) -> ApiResult {
    let limit = || Ok::<_, ApiError>(given.get("limit")?.unwrap_or(DEFAULT_PAGE_ITEMS));
    let player = || given.get::<String>("player")?.ok_or_else(|| ApiError::bad_request("say whom, with ?player=ID"));
    match (method, path) {
        ("GET", ["metrics"]) => Ok(metrics::scrape(admin).await),
        ("GET", ["api", "status"]) => Ok(status::get(admin).await),
        ("GET", ["api", "results"]) => {
            let (before, limit) = (given.get("before")?, limit()?);
            admin.run_job(move |node| Ok(reply::json(&results::list(&node.store, before, limit)?))).await
        }
        ("DELETE", ["api", "results", name]) => delete_result(admin, name).await,
        ("GET", ["api", "rooms"]) => {
            let search: String = given.get("search")?.unwrap_or_default();
            room_list::list(admin, &search, given.get("offset")?.unwrap_or(0), limit()?).await
        }
        ("GET", ["api", "rooms", game, id]) => rooms::inspect(admin, game, id, Viewpoint::Operator).await,
        ("GET", ["api", "rooms", game, id, "view"]) => {
            rooms::inspect(admin, game, id, given.get("player")?.map_or(Viewpoint::Spectator, Viewpoint::Player)).await
        }
        ("POST", ["api", "rooms", game, id, "kick"]) => rooms::kick(admin, game, id, player()?).await,
        ("DELETE", ["api", "rooms", game, id]) => rooms::delete(admin, game, id).await,
        ("GET", ["api", "relay-rooms", id]) => relay_rooms::inspect(admin, id).await,
        ("POST", ["api", "relay-rooms", id, "kick"]) => relay_rooms::kick(admin, id, &player()?).await,
        ("DELETE", ["api", "relay-rooms", id]) => relay_rooms::delete(admin, id).await,
        _ => Err(ApiError::not_found(format!("the API has no {method} at this path"))),
    }
}

async fn delete_result(admin: &Admin, name: &str) -> ApiResult {
    let cursor: results::Cursor = name.parse().map_err(|_| ApiError::bad_request("name the result as ENDEDAT_ID"))?;
    rooms::check_served(&admin.node, results::SLOT)?;
    if !admin.run_job(move |node| Ok(results::delete(&node.store, cursor)?)).await? {
        return Err(ApiError::not_found("there is no such result"));
    }
    tracing::info!(id = %cursor.id, "an operator deleted a match result");
    Ok(reply::json(&serde_json::json!({ "deleted": cursor.id })))
}

fn file(name: &str) -> ApiResult {
    let file = PAGE.get_file(name).ok_or_else(|| ApiError::not_found("there is no such page"))?;
    Ok(reply::whole(mime_guess::from_path(name).first_or_octet_stream().as_ref(), file.contents()))
}

pub(super) struct Parameters<'a>(&'a str);

impl<'a> Parameters<'a> {
    pub(super) fn of(head: &'a Parts) -> Self {
        Self(head.uri.query().unwrap_or_default())
    }

    pub(super) fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, ApiError> {
        let found = form_urlencoded::parse(self.0.as_bytes()).find(|(key, _)| key == name);
        let parsed = found.map(|(_, value)| value.parse()).transpose();
        parsed.map_err(|error| ApiError::bad_request(format!("{name}: {error}")))
    }
}
