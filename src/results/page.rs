//! Listing results, for the admin API.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::outbox::{Cursor, Prefix, StoredResult};
use crate::store::{Store, StoreError};

/// The most results that one page has.
pub(crate) const MAX_PAGE_RESULTS: usize = 200;
/// A page of large results ends early, once it is over this size.
const MAX_PAGE_BYTES: usize = 4 << 20;

/// Serialises to the answer of `GET /api/results`.
#[derive(Debug, Serialize)]
pub(crate) struct Page {
    /// The newest is first.
    pub results: Vec<ListedResult>,
    /// The `before` of the next page, if there are older results.
    pub next: Option<Cursor>,
}

/// One result, and how far its delivery has come.
#[derive(Debug, Serialize)]
pub(crate) struct ListedResult {
    /// It is also the `webhook-id` of every attempt.
    pub id: Uuid,
    /// When the match ended.
    #[serde(rename = "endedAt")]
    pub ended_at_ms: u64,
    /// Whether the webhook has taken it.
    pub delivered: bool,
    /// How often it has been sent.
    pub attempts: u32,
    /// What the webhook is sent. `None` if the record is damaged.
    pub body: Option<Box<RawValue>>,
}

/// The results older than `before`, newest first. `limit` is brought into `1..=MAX_PAGE_RESULTS`. This blocks.
pub(crate) fn list(store: &Store, before: Option<Cursor>, limit: usize) -> Result<Page, StoreError> {
    let limit = limit.clamp(1, MAX_PAGE_RESULTS);
    let after = before.map(Cursor::to_bytes).unwrap_or_default();
    // In this order, a result that moves meanwhile is seen twice rather than never.
    let mut names = BTreeSet::from_iter(Prefix::New.names(store, &after, limit + 1)?);
    names.extend(Prefix::Tried.names(store, &after, limit + 1)?);

    let (mut results, mut size_bytes, mut last) = (Vec::new(), 0, None);
    for cursor in names.iter().filter_map(|name| Cursor::from_bytes(name)) {
        if results.len() == limit || size_bytes > MAX_PAGE_BYTES {
            return Ok(Page { results, next: last });
        }
        let StoredResult { delivered, attempts, json } = StoredResult::load(store, cursor)?.unwrap_or_default();
        let body = serde_json::from_slice(&json).ok();
        results.push(ListedResult { id: cursor.id, ended_at_ms: cursor.ended_at_ms, delivered, attempts, body });
        size_bytes += json.len();
        last = Some(cursor);
    }
    Ok(Page { results, next: None })
}
