//! Those who watch a page of a directory's list.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::rc::Rc;

use serde::Serialize;
use siphasher::sip::SipHasher13;

use super::rooms::{Page, Rooms};
use crate::ConnId;
use crate::room::Close;
use crate::room::once::Filter;
use crate::service::Turn;

const MAX_WATCHERS: usize = 16_384;
const MAX_PER_PLAYER: usize = 8;
/// After a change, a round makes each watched page again. Rounds begin at most this often, and pause after each step.
const ROUND_MS: u64 = 250;
const PAUSE_MS: u64 = 2;
/// A step makes one page, or sends this much.
const STEP_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Watchers {
    /// Each connection's player and page.
    conns: BTreeMap<ConnId, (String, Filter)>,
    by_player: BTreeSet<(String, ConnId)>,
    pages: BTreeMap<Filter, Watched>,
    has_changed: bool,
    /// The page that the round has come to, its frame, and the connections that have yet to be sent that.
    round: Option<(Filter, Rc<str>, Vec<ConnId>)>,
    not_before_ms: u64,
}

struct Watched {
    conns: BTreeSet<ConnId>,
    /// Of the frame that they all have, if they have the same. The frames of all pages would take too much memory.
    hash: Option<u64>,
}

impl Watchers {
    pub(crate) fn add(&mut self, conn: ConnId, player: String, filter: Filter, rooms: &Rooms, turn: &mut Turn) {
        let own = self.by_player.range((player.clone(), ConnId { index: 0, generation: 0 })..);
        if own.take_while(|(other, _)| *other == player).count() >= MAX_PER_PLAYER {
            return turn.close(conn, Close::RATE_LIMITED);
        }
        if self.conns.len() >= MAX_WATCHERS {
            return turn.close(conn, Close::OVERLOADED);
        }
        let (frame, hash) = frame(rooms, &filter);
        let page = self.pages.entry(filter.clone()).or_insert(Watched { conns: BTreeSet::new(), hash: Some(hash) });
        page.hash.take_if(|others| *others != hash);
        page.conns.insert(conn);
        turn.send(conn, frame);
        self.by_player.insert((player.clone(), conn));
        self.conns.insert(conn, (player, filter));
    }

    pub(crate) fn remove(&mut self, conn: ConnId) {
        let Some((player, filter)) = self.conns.remove(&conn) else { return };
        self.by_player.remove(&(player, conn));
        if self.pages.get_mut(&filter).is_some_and(|page| page.conns.remove(&conn) && page.conns.is_empty()) {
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
            Some((filter, frame, unsent)) if !unsent.is_empty() => Some((filter, frame, unsent)),
            last => {
                self.has_changed &= last.is_some();
                let after = last.map_or(Unbounded, |(filter, ..)| Excluded(filter));
                self.pages.range_mut((after, Unbounded)).next().map(|(filter, page)| {
                    let (frame, hash) = frame(rooms, filter);
                    let is_news = page.hash.replace(hash) != Some(hash);
                    (filter.clone(), frame, page.conns.iter().copied().filter(|_| is_news).collect())
                })
            }
        };
        self.not_before_ms = turn.now_ms + if self.round.is_some() { PAUSE_MS } else { ROUND_MS };
        if let Some((_, frame, unsent)) = &mut self.round {
            let count = (STEP_BYTES / frame.len()).clamp(1, 256).min(unsent.len());
            unsent.drain(unsent.len() - count..).for_each(|conn| turn.send(conn, frame.clone()));
        }
    }
}

/// A page's frame, and the hash of that.
fn frame(rooms: &Rooms, filter: &Filter) -> (Rc<str>, u64) {
    #[derive(Serialize)]
    struct Frame<'a> {
        t: &'static str,
        #[serde(flatten)]
        page: Page<'a>,
    }

    let frame = serde_json::to_string(&Frame { t: "rooms", page: rooms.page(filter) }).expect("it holds only JSON");
    let hash = SipHasher13::new().hash(frame.as_bytes());
    (frame.into(), hash)
}
