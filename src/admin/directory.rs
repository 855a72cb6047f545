//! `GET /api/rooms`: the rooms in memory, busiest first, and then the sleeping ones by name.
//!
//! The store has its rooms in the order of their slots, so their names are read once, sorted, and kept for a while.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::Mutex;

use super::Admin;
use super::cores::Line;
use super::reply::{self, Refusal, Reply};
use super::rooms::check_served;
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

#[derive(Default)]
pub struct Directory(Arc<Mutex<Weak<Names>>>);

struct Names {
    sorted: Vec<Box<str>>,
    read_ms: u64,
    deleted: std::sync::Mutex<HashSet<String>>,
}

impl Directory {
    /// Takes a room that the operator has deleted off the list at once.
    pub async fn forget(&self, room: String) {
        if let Some(names) = self.0.lock().await.upgrade() {
            names.deleted.lock().expect("only this thread uses it").insert(room);
        }
    }

    async fn names(&self, admin: &Admin) -> Result<Arc<Names>, Refusal> {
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

pub(super) async fn list(admin: &Admin, search: &str, offset: usize, limit: usize) -> Reply {
    let stored = admin.directory.names(admin).await;
    let by_core = admin.cores.each(in_memory).await;
    let complete =
        by_core.iter().all(Option::is_some) && stored.as_ref().is_ok_and(|names| names.sorted.len() < MAX_NAMES);
    let mut resident: Vec<_> = by_core.into_iter().flatten().flatten().collect();
    resident.sort_unstable_by(|a, b| (Reverse(a.connections), &a.name).cmp(&(Reverse(b.connections), &b.name)));

    let deleted = stored.as_ref().map(|names| names.deleted.lock().expect("only this thread uses it")).ok();
    let known = resident
        .iter()
        .filter(|room| room.lobby.is_none())
        .map(|room| &room.name)
        .chain(deleted.iter().flat_map(|deleted| deleted.iter()));
    let known: ahash::AHashSet<&str> = known.map(String::as_str).collect();
    let asleep = stored.iter().flat_map(|names| &names.sorted).filter(|name| !known.contains(&***name));
    let rooms = resident.iter().map(|room| (&*room.name, room.lobby, room.status, room.connections));
    let rooms = rooms.chain(asleep.map(|name| (&**name, None, "asleep", 0)));

    let (search, wanted) = (search.trim().as_bytes(), offset..offset.saturating_add(limit.clamp(1, MAX_PAGE_ROOMS)));
    let (mut total, mut page) = (0, Vec::new());
    for (name, lobby, status, connections) in rooms.filter(|(name, ..)| contains_in_any_case(name.as_bytes(), search)) {
        if wanted.contains(&total) {
            let path = lobby.map_or_else(|| format!("rooms/{name}"), |id| format!("relay-rooms/{id}"));
            page.push(json!({ "room": name, "path": path, "status": status, "connections": connections }));
        }
        total += 1;
    }
    let stored_ms = stored.as_ref().ok().map(|names| names.read_ms);
    Ok(reply::json(&json!({ "rooms": page, "total": total, "complete": complete, "storeReadAt": stored_ms })))
}

fn contains_in_any_case(name: &[u8], part: &[u8]) -> bool {
    part.is_empty() || name.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part))
}

async fn in_memory(line: Line) -> Result<Vec<Listed>, Refusal> {
    let mut rooms = Vec::new();
    for query in [Query::List, Query::ListLobbies] {
        let mut next = Some(0);
        while let Some(from) = next {
            let listed;
            (listed, next) = line.ask(|answer| query(from, answer)).await?;
            rooms.extend(listed);
        }
    }
    Ok(rooms)
}

fn scan(node: &Node) -> Result<Vec<Box<str>>, Refusal> {
    let (mut names, mut after) = (Vec::new(), None);
    while names.len() < MAX_NAMES
        && let store::Reply::Listed(mut keys) =
            node.store.call(Request::List { space: Space::Room, after: after.take(), limit: SCAN_STEP })?
        && !keys.is_empty()
    {
        let own = keys.iter().filter(|key| check_served(node, key.slot).is_ok());
        names.extend(own.map(|key| Box::from(String::from_utf8_lossy(&key.name))));
        after = keys.pop();
    }
    names.sort_unstable();
    Ok(names)
}
