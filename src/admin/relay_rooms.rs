//! One relay room, by its id: looking into it, kicking from it, deleting it.

use serde_json::json;
use uuid::Uuid;

use super::Admin;
use super::reply::{self, ApiError, ApiResult};
use super::rooms::{check_served, load, no_player, no_room};
use crate::host::lobby_key;
use crate::relay::slot_of_id;
use crate::shard::queries::Query;
use crate::store::Key;

fn locate(admin: &Admin, id: &str) -> Result<(Uuid, Key, usize), ApiError> {
    let id = id.parse().map_err(|_| no_room())?;
    let slot = slot_of_id(&admin.node.setup.placement, id);
    check_served(&admin.node, slot)?;
    Ok((id, lobby_key(id, slot), admin.node.setup.core_of(slot)))
}

/// Whether the store has a save of it, readable or not.
pub(super) async fn is_stored(admin: &Admin, id: &str) -> bool {
    let Ok((_, key, _)) = locate(admin, id) else { return false };
    admin.run_job(|node| load(node, key).map(drop)).await.is_ok()
}

pub(super) async fn inspect(admin: &Admin, id: &str) -> ApiResult {
    let (id, key, core) = locate(admin, id)?;
    let mut details = match admin.cores.client(core).ask(|answer| Query::InspectLobby(id, answer)).await? {
        Some(details) => details,
        None => {
            admin.run_job(move |node| load(node, key).map(drop)).await?;
            json!({ "room": id, "status": "unreadable", "problem": "its save does not load, or the relay is off" })
        }
    };
    details["core"] = core.into();
    Ok(reply::json(&details))
}

pub(super) async fn kick(admin: &Admin, id: &str, player: &str) -> ApiResult {
    let (id, _, core) = locate(admin, id)?;
    let player = player.parse().map_err(|_| no_player())?;
    if !admin.cores.client(core).change(|answer| Query::KickFromLobby(id, player, answer)).await? {
        return Err(no_player());
    }
    tracing::info!(lobby = %id, %player, "an operator kicked a player");
    Ok(reply::json(&json!({ "kicked": player })))
}

pub(super) async fn delete(admin: &Admin, id: &str) -> ApiResult {
    let (id, key, core) = locate(admin, id)?;
    let key = admin.run_job(|node| load(node, key.clone()).map(|_| key)).await?;
    admin.cores.client(core).change(|answer| Query::DeleteLobby(key, id, answer)).await?;
    tracing::info!(lobby = %id, "an operator deleted a relay room");
    Ok(reply::json(&json!({ "deleted": id })))
}
