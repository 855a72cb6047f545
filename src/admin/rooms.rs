//! One room: looking into it, kicking from it, deleting it.

use std::fs;

use hyper::StatusCode;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::reply::{self, ApiError, ApiResult};
use super::{Admin, backend};
use crate::host::Found;
use crate::host::room_key;
use crate::room::guard::guard;
use crate::room::names::{Address, RoomId, is_word};
use crate::room::once::{Owner, Question};
use crate::room::{Inspection, Parked, Room, Shown, Start, Viewpoint};
use crate::set_aside;
use crate::shard::node::Node;
use crate::shard::queries::Query;
use crate::store::{self, Key, LoadError, Request};

#[derive(Default, Serialize)]
struct Details {
    room: String,
    core: usize,
    status: &'static str,
    #[serde(flatten)]
    inspection: Option<Inspection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    view: Option<Box<RawValue>>,
    /// Why there is no state or view.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

/// Where a room is, or would be. A save may be of a game that this binary no longer has.
struct Location {
    name: String,
    key: Key,
    core: usize,
    address: Option<Address>,
}

impl Location {
    fn of(node: &Node, game: &str, id: &str) -> Result<Self, ApiError> {
        let id: RoomId = id.parse().ok().filter(|_| is_word(game)).ok_or_else(no_room)?;
        let (name, slot) = (format!("{game}/{id}"), node.setup.room_slot(game, &id));
        check_served(node, slot)?;
        let address = node.setup.game(game).map(|kind| Address { game: kind.name, id });
        Ok(Self { key: room_key(slot, &name), name, core: node.setup.core_of(slot), address })
    }

    fn is_set_aside(&self, node: &Node) -> bool {
        self.address.as_ref().is_some_and(|address| node.setup.set_aside.contains(address))
    }
}

/// In a cluster, a node deals with its own rooms only.
pub(crate) fn check_served(node: &Node, slot: u16) -> Result<(), ApiError> {
    node.cluster.iter().try_for_each(|cluster| cluster.check_served(slot)).map_err(|owner| match owner {
        Some(owner) => {
            ApiError::new(StatusCode::MISDIRECTED_REQUEST, format!("this belongs to the node at {owner}; ask that one"))
        }
        None => ApiError::unavailable("this room is between two nodes; try again in a moment"),
    })
}

/// Refuses if nothing is saved under `key`.
pub(crate) fn load(node: &Node, key: Key) -> Result<Result<Vec<u8>, LoadError>, ApiError> {
    match node.store.call(Request::Load(key))? {
        store::Reply::Loaded(loaded) => loaded.transpose().ok_or_else(no_room),
        _ => Err(ApiError::unavailable("the store does not give this room")),
    }
}

pub(crate) fn no_player() -> ApiError {
    ApiError::not_found("there is no such player in this room")
}

pub(crate) fn no_room() -> ApiError {
    ApiError::not_found("there is no such room")
}

pub(super) async fn inspect(admin: &Admin, game: &str, id: &str, viewpoint: Viewpoint) -> ApiResult {
    let location = Location::of(&admin.node, game, id)?;
    if location.is_set_aside(&admin.node) {
        let problem = Some("it hung a core, and is not loaded until you let it back: the log says how".into());
        let (room, core) = (location.name, location.core);
        return Ok(reply::json(&Details { room, core, status: "set aside", problem, ..Details::default() }));
    }
    let found = match location.address.clone() {
        Some(room) => {
            admin.cores.client(location.core).ask(|answer| Query::Inspect(room, viewpoint.clone(), answer)).await?
        }
        None => Found::Asleep(Parked::default()),
    };
    let is_asleep = matches!(found, Found::Asleep(_));
    let permit = if is_asleep { admin.game_jobs.clone().acquire_owned().await.ok() } else { None };
    admin
        .run_job(move |node| {
            let _permit = permit;
            let (status, inspected) = match found {
                Found::Awake(status, inspection) => (status, Ok(inspection)),
                Found::Asleep(parked) => {
                    let record = load(node, location.key.clone())?.map_err(|error| error.to_string());
                    ("asleep", record.and_then(|record| inspect_saved(node, &location, record, parked, &viewpoint)))
                }
            };
            let mut details = Details { room: location.name, core: location.core, status, ..Details::default() };
            match inspected {
                Ok(inspection) => details.fill(inspection),
                Err(why) => (details.status, details.problem) = ("unreadable", Some(why)),
            }
            Ok(reply::json(&details))
        })
        .await
}

/// The copy that this makes runs no hook but `migrate` and the views, and is never saved.
fn inspect_saved(
    node: &Node,
    location: &Location,
    record: Vec<u8>,
    parked: Parked,
    viewpoint: &Viewpoint,
) -> Result<Inspection, String> {
    let known =
        location.address.as_ref().and_then(|address| Some((node.setup.game(address.game)?, address.id.clone())));
    let (kind, id) = known.ok_or("this server has no such game")?;
    let (boot_ms, now_ms) = (node.clock.boot_ms, node.clock.now_ms());
    let start = Start { kind, id, record: Some(record), parked, seed: 0, boot_ms, now_ms };
    guard(|| Room::start(start).map(|room| room.inspect(viewpoint)).map_err(|error| error.to_string())).flatten()
}

impl Details {
    fn fill(&mut self, inspection: Inspection) {
        let shown = match &inspection.shown {
            Ok(Shown::State(state)) => state_as_json(state).map(|json| self.state = Some(json)),
            Ok(Shown::View(json)) => {
                serde_json::from_slice(json).map(|json| self.view = Some(json)).map_err(|error| error.to_string())
            }
            Err(why) => Err(why.clone()),
        };
        (self.problem, self.inspection) = (shown.err(), Some(inspection));
    }
}

pub(crate) fn state_as_json(mut message_pack: &[u8]) -> Result<Box<RawValue>, String> {
    let state = rmpv::decode::read_value(&mut message_pack).map_err(|error| error.to_string())?;
    to_raw_value(&AsJson(&state)).map_err(|error| error.to_string())
}

/// Writes as text what JSON cannot hold: a key that is no string, and a number that is not finite.
struct AsJson<'a>(&'a rmpv::Value);

impl Serialize for AsJson<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        use rmpv::Value::{Array, Binary, Boolean, Ext, F32, F64, Integer, Map, Nil, String};
        match self.0 {
            Nil => out.serialize_unit(),
            Boolean(value) => value.serialize(out),
            Integer(number) => number.as_u64().map_or_else(|| json!(number.as_i64()), Value::from).serialize(out),
            F32(number) if number.is_finite() => number.serialize(out),
            F64(number) if number.is_finite() => number.serialize(out),
            F32(_) | F64(_) => out.collect_str(self.0),
            String(text) => text.as_str().serialize(out),
            Binary(bytes) | Ext(_, bytes) => bytes.serialize(out),
            Array(items) => out.collect_seq(items.iter().map(AsJson)),
            Map(entries) => out.collect_map(
                entries
                    .iter()
                    .map(|(key, value)| (key.as_str().map_or_else(|| key.to_string(), Into::into), AsJson(value))),
            ),
        }
    }
}

pub(super) async fn kick(admin: &Admin, game: &str, id: &str, player: String) -> ApiResult {
    let location = Location::of(&admin.node, game, id)?;
    if location.is_set_aside(&admin.node) {
        return Err(ApiError::unavailable("the room is set aside, so none of its hooks may run"));
    }
    let Location { name, core, address, .. } = location;
    let address = address.ok_or_else(no_room)?;
    if !admin.cores.client(core).change(|answer| Query::Kick(address, player.clone(), answer)).await? {
        return Err(no_player());
    }
    tracing::info!(room = name, ?player, "an operator kicked a player");
    Ok(reply::json(&json!({ "kicked": player })))
}

pub(super) async fn delete(admin: &Admin, game: &str, id: &str) -> ApiResult {
    let location = Location::of(&admin.node, game, id)?;
    let was_set_aside = location.is_set_aside(&admin.node);
    let Location { name, key, core, address } = location;
    // A room that hung in its first hook has no save.
    if !was_set_aside {
        let key = key.clone();
        if let Err(error) = admin.run_job(|node| load(node, key).map(drop)).await {
            // An earlier deletion may have been cut short.
            if error.status == StatusCode::NOT_FOUND {
                unlist(admin, address).await;
            }
            return Err(error);
        }
    }
    admin.cores.client(core).change(|answer| Query::Delete(key, address.clone(), answer)).await?;
    tracing::info!(room = name, "an operator deleted a room");
    admin.room_list.forget(name.clone()).await;
    unlist(admin, address).await;
    if was_set_aside {
        let file = set_aside::file(&admin.data_dir, game, id);
        // If this fails, the log of the next start names the file.
        admin.run_job(|_| Ok(fs::remove_file(file).is_ok())).await?;
    }
    Ok(reply::json(&json!({ "deleted": name })))
}

/// A room that an operator deletes runs no code, so it cannot tell its directory. This comes after the deletion, which
/// works on a full disk, and so must wait for no other save.
async fn unlist(admin: &Admin, room: Option<Address>) {
    let is_findable = |room: &Address| admin.node.setup.game(room.game).is_some_and(|kind| kind.declared.is_findable);
    let Some(room) = room.filter(is_findable) else { return };
    if backend::ask(admin, Owner::Directory(room.game.into()), Question::Unlist(room.id.clone())).await.is_err() {
        tracing::warn!(%room, "a deleted room may still be listed: delete it again");
    }
}
