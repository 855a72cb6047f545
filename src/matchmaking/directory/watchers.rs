//! Those who watch a page of a directory's list.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::rc::Rc;

use serde::Serialize;

use super::rooms::{Page, Rooms};
use crate::ConnId;
use crate::room::Close;
use crate::room::once::Filter;
use crate::service::Turn;

const MAX_WATCHERS: usize = 16_384;
/// After a change, a round makes each watched page again. Rounds begin at most this often, and pause after each step.
const ROUND_MS: u64 = 250;
const PAUSE_MS: u64 = 2;
/// A step makes one page, or sends this much.
const STEP_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Watchers {
    filters: BTreeMap<ConnId, Filter>,
    pages: BTreeMap<Filter, Watched>,
    has_changed: bool,
    /// The page that the round has come to, and the connections that have yet to be sent it.
    round: Option<(Filter, Vec<ConnId>)>,
    not_before_ms: u64,
}

struct Watched {
    conns: BTreeSet<ConnId>,
    frame: Rc<str>,
}

impl Watchers {
    pub(crate) fn add(&mut self, conn: ConnId, filter: Filter, rooms: &Rooms, turn: &mut Turn) {
        if self.filters.len() >= MAX_WATCHERS {
            return turn.close(conn, Close::OVERLOADED);
        }
        let new = |filter: &Filter| Watched { conns: BTreeSet::new(), frame: frame(rooms, filter) };
        let page = self.pages.entry(filter.clone()).or_insert_with_key(new);
        page.conns.insert(conn);
        turn.send(conn, page.frame.clone());
        self.filters.insert(conn, filter);
    }

    pub(crate) fn remove(&mut self, conn: ConnId) {
        if let Some(filter) = self.filters.remove(&conn)
            && self.pages.get_mut(&filter).is_some_and(|page| page.conns.remove(&conn) && page.conns.is_empty())
        {
            self.pages.remove(&filter);
        }
    }

    pub(crate) fn note_change(&mut self) {
        self.has_changed |= !self.pages.is_empty();
    }

    pub(crate) fn due_ms(&self) -> Option<u64> {
        (self.has_changed || self.round.is_some()).then_some(self.not_before_ms)
    }

    /// Takes the round's next step, if that is due.
    pub(crate) fn step(&mut self, rooms: &Rooms, turn: &mut Turn) {
        if self.due_ms().is_none_or(|due_ms| due_ms > turn.now_ms) {
            return;
        }
        self.round = match self.round.take() {
            Some((filter, unsent)) if !unsent.is_empty() => Some((filter, unsent)),
            last => {
                self.has_changed &= last.is_some();
                let after = last.map_or(Unbounded, |(filter, _)| Excluded(filter));
                self.pages.range_mut((after, Unbounded)).next().map(|(filter, page)| {
                    let old = std::mem::replace(&mut page.frame, frame(rooms, filter));
                    (filter.clone(), page.conns.iter().copied().filter(|_| old != page.frame).collect())
                })
            }
        };
        self.not_before_ms = turn.now_ms + if self.round.is_some() { PAUSE_MS } else { ROUND_MS };
        if let Some((filter, unsent)) = &mut self.round {
            let Some(page) = self.pages.get(filter) else { return unsent.clear() };
            let count = (STEP_BYTES / page.frame.len()).clamp(1, 256).min(unsent.len());
            unsent.drain(unsent.len() - count..).for_each(|conn| turn.send(conn, page.frame.clone()));
        }
    }
}

fn frame(rooms: &Rooms, filter: &Filter) -> Rc<str> {
    #[derive(Serialize)]
    struct Frame<'a> {
        t: &'static str,
        #[serde(flatten)]
        page: Page<'a>,
    }

    serde_json::to_string(&Frame { t: "rooms", page: rooms.page(filter) }).expect("it holds only JSON").into()
}
