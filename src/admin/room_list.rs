//! `GET /api/rooms`: rooms that hang or once hung a core, those in memory with the busiest first, and the rest by name.
//!
//! The store has its rooms in the order of their slots, so their names are read once, sorted, and kept for a while.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::cores::CoreClient;
use super::reply::{self, ApiError, ApiResult};
use super::rooms::check_served;
use super::stuck::Progress;
use super::{Admin, relay_rooms};
use crate::host::Listed;
use crate::shard::node::Node;
use crate::shard::queries::Query;
use crate::store::{self, Request, Space};

const MAX_PAGE_ROOMS: usize = 500;
const MAX_NAMES: usize = 1_000_000;
/// Names that one request to the store reads, which bounds how long a save waits for it.
const SCAN_STEP: usize = 256;
/// Names are read again after this many times as long as reading them took, but not sooner than `MIN_AGE`.
const REST_FACTOR: u32 = 20;
const MIN_AGE: Duration = Duration::from_secs(1);
/// A shorter search would match the random ids of many relay rooms, which the list does not show.
const MIN_ID_SEARCH_BYTES: usize = 8;

/// The names that were last read from the store, for as long as they are fresh.
#[derive(Default)]
pub(crate) struct RoomList(Arc<Mutex<Weak<Names>>>);

struct Names {
    /// Each with its slot.
    sorted: Vec<(Box<str>, u16)>,
    read_ms: u64,
    deleted: std::sync::Mutex<HashSet<String>>,
}

impl RoomList {
    /// Takes a room that the operator has deleted off the list at once.
    pub(crate) async fn forget(&self, room: String) {
        if let Some(names) = self.0.lock().await.upgrade() {
            names.deleted.lock().expect("only this thread uses it").insert(room);
        }
    }

    async fn names(&self, admin: &Admin) -> Result<Arc<Names>, ApiError> {
        let mut kept = self.0.clone().lock_owned().await;
        if let Some(names) = kept.upgrade() {
            return Ok(names);
        }
        // The job has the lock, so its work is kept even if this request is given up.
        let job = admin.run_job(move |node| {
            let (began, read_ms) = (Instant::now(), node.clock.now_ms());
            let names = Arc::new(Names { sorted: scan(node)?, read_ms, deleted: Default::default() });
            *kept = Arc::downgrade(&names);
            let (held, age) = (names.clone(), MIN_AGE.max(began.elapsed() * REST_FACTOR));
            tokio::spawn(async move { (tokio::time::sleep(age).await, drop(held)) });
            Ok(names)
        });
        job.await
    }
}

/// One room of the list.
struct Row<'a> {
    name: &'a str,
    /// A relay room's id.
    lobby: Option<Uuid>,
    status: &'static str,
    /// Unknown if its core does not answer.
    connections: Option<usize>,
}

pub(super) async fn list(admin: &Admin, search: &str, offset: usize, limit: usize) -> ApiResult {
    let (node, search) = (&*admin.node, search.trim());
    let stored = admin.room_list.names(admin).await;
    let progress = Progress::of(node);
    let by_core = admin.cores.each(in_memory).await;
    let complete =
        by_core.iter().all(Option::is_some) && stored.as_ref().is_ok_and(|names| names.sorted.len() < MAX_NAMES);
    let mut resident: Vec<_> = by_core.iter().flatten().flatten().collect();
    resident.sort_unstable_by_key(|&room| (Reverse(room.connections), &room.name));

    let silent = (0..by_core.len()).filter(|&core| by_core[core].is_none());
    let stuck: Vec<_> = silent.filter_map(|core| progress.stuck_hook(node, core)).collect();
    let own_set_aside = node
        .setup
        .set_aside
        .iter()
        .filter(|room| check_served(node, node.setup.room_slot(room.game, &room.id)).is_ok());
    let set_aside: BTreeSet<_> = own_set_aside.map(ToString::to_string).collect();
    let mut rows: Vec<_> = stuck.iter().map(|stuck| Row::new(&stuck.room, "stuck", None)).collect();
    rows.extend(set_aside.iter().map(|name| Row::new(name, "set aside", Some(0))));
    rows.extend(
        resident
            .iter()
            .map(|room| Row { lobby: room.lobby, ..Row::new(&room.name, room.status, Some(room.connections)) }),
    );
    // No core lists a relay room whose save does not load, but the log gives its id.
    if let Ok(id) = search.parse()
        && complete
        && rows.iter().all(|row| row.lobby != Some(id))
        && relay_rooms::is_stored(admin, search).await
    {
        rows.push(Row { lobby: Some(id), ..Row::new(search, "unreadable", Some(0)) });
    }

    let deleted = stored.as_ref().map(|names| names.deleted.lock().expect("only this thread uses it")).ok();
    let mut known: ahash::AHashSet<_> = rows.iter().filter(|row| row.lobby.is_none()).map(|row| row.name).collect();
    known.extend(deleted.iter().flat_map(|deleted| deleted.iter().map(String::as_str)));
    let others = stored.iter().flat_map(|names| &names.sorted).filter(|(name, _)| !known.contains(&**name));
    let others = others.map(|(name, slot)| match name.split_once('/').and_then(|(game, _)| node.setup.game(game)) {
        None => Row::new(name, "unreadable", Some(0)),
        Some(_) if by_core[node.setup.core_of(*slot)].is_none() => Row::new(name, "unknown", None),
        Some(_) => Row::new(name, "asleep", Some(0)),
    });

    let wanted = offset..offset.saturating_add(limit.clamp(1, MAX_PAGE_ROOMS));
    let (mut total, mut page) = (0, Vec::new());
    for Row { name, lobby, status, connections } in rows.into_iter().chain(others).filter(|row| row.matches(search)) {
        if wanted.contains(&total) {
            let path = lobby.map_or_else(|| format!("rooms/{name}"), |id| format!("relay-rooms/{id}"));
            page.push(json!({ "room": name, "path": path, "status": status, "connections": connections }));
        }
        total += 1;
    }
    let stored_ms = stored.as_ref().ok().map(|names| names.read_ms);
    Ok(reply::json(&json!({ "rooms": page, "total": total, "complete": complete, "storeReadAt": stored_ms })))
}

impl<'a> Row<'a> {
    fn new(name: &'a str, status: &'static str, connections: Option<usize>) -> Self {
        Self { name, lobby: None, status, connections }
    }

    fn matches(&self, search: &str) -> bool {
        let has = |text: &str| contains_in_any_case(text.as_bytes(), search.as_bytes());
        has(self.name) || (search.len() >= MIN_ID_SEARCH_BYTES && self.lobby.is_some_and(|id| has(&id.to_string())))
    }
}

fn contains_in_any_case(name: &[u8], part: &[u8]) -> bool {
    part.is_empty() || name.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part))
}

async fn in_memory(client: CoreClient) -> Result<Vec<Listed>, ApiError> {
    let mut rooms = Vec::new();
    for query in [Query::List, Query::ListLobbies] {
        let mut next = Some(0);
        while let Some(from) = next {
            let listed;
            (listed, next) = client.ask(|answer| query(from, answer)).await?;
            rooms.extend(listed);
        }
    }
    Ok(rooms)
}

fn scan(node: &Node) -> Result<Vec<(Box<str>, u16)>, ApiError> {
    let (mut names, mut after) = (Vec::new(), None);
    while names.len() < MAX_NAMES
        && let store::Reply::Listed(mut keys) =
            node.store.call(Request::List { space: Space::Room, after: after.take(), limit: SCAN_STEP })?
        && !keys.is_empty()
    {
        let own = keys.iter().filter(|key| check_served(node, key.slot).is_ok());
        names.extend(own.map(|key| (Box::from(String::from_utf8_lossy(&key.name)), key.slot)));
        after = keys.pop();
    }
    names.sort_unstable();
    Ok(names)
}
