//! A player's ticket, from their connection to the pool in which they wait with their party.

use std::rc::Rc;

use serde_json::json;

use super::pool::Group;
use super::{PoolKey, Queues, find_queue};
use crate::ConnId;
use crate::room::{Close, FIRST_RATING, Queue, Ticket};
use crate::service::{Entrant, Turn};

const MAX_TICKETS: usize = 1 << 18;
/// How often a ticket is looked at again, since its gap widens and others come and go.
const LOOK_INTERVAL_MS: u64 = 1_000;
/// How long the members of a backend's party wait for the others, before they go without them.
const TOKEN_PARTY_WAIT_MS: u64 = 60_000;
/// When a group arrives, so many of its neighbours look for a match too: their gaps may be wider than its own.
const NEIGHBOURS: usize = 4;

pub(super) struct Waiter {
    pub conn: ConnId,
    pub number: u64,
    pub pool: PoolKey,
    pub ticket: Rc<Ticket>,
    pub search: Option<String>,
    token_party: Option<(String, usize)>,
    pub since_ms: u64,
    look_ms: u64,
    pub stage: Stage,
    /// The last `waiting` frame that they were sent.
    told: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// Not all of their party have queued yet.
    Gathering,
    /// They are in the group with this number.
    Pooled(u64),
    /// A room has been asked to hold their seat.
    Forming,
}

impl Queues {
    pub(super) fn enter(&mut self, conn: ConnId, Entrant { queue, ticket, search, party }: Entrant, turn: &mut Turn) {
        let player = ticket.player.clone();
        if let Some(older) = self.leave(&player, turn) {
            turn.close(older, Close::REPLACED);
        }
        if self.made.tell_again(conn, &player, search.as_deref(), turn) {
            return;
        }
        if self.waiters.len() >= MAX_TICKETS || find_queue(turn.games, &queue).is_none() {
            return turn.close(conn, Close::OVERLOADED);
        }
        self.last_number += 1;
        self.reports.entry(queue.clone()).or_default().waiting += 1;
        party.iter().for_each(|(id, _)| _ = self.token_parties.entry(id.clone()).or_default().insert(player.clone()));
        let waiter = Waiter {
            conn,
            number: self.last_number,
            pool: (queue, ticket.options.to_string()),
            ticket: ticket.into(),
            search,
            token_party: party,
            since_ms: turn.now_ms,
            look_ms: 0,
            stage: Stage::Gathering,
            told: String::new(),
        };
        self.players.insert(conn, player.clone());
        self.waiters.insert(player.clone(), waiter);
        self.regroup(&self.party_of(&player), turn);
        self.tell_and_plan(&player, turn);
    }

    /// Takes a player's ticket away, and has their party wait for them. Returns its connection.
    pub(super) fn leave(&mut self, player: &str, turn: &mut Turn) -> Option<ConnId> {
        let party = self.party_of(player);
        self.unpool(player);
        let conn = self.remove(player)?.conn;
        self.regroup(&party, turn);
        Some(conn)
    }

    /// For a ticket that is in no pool.
    pub(super) fn remove(&mut self, player: &str) -> Option<Waiter> {
        let waiter = self.waiters.remove(player)?;
        self.players.remove(&waiter.conn);
        self.looks.remove(&(waiter.look_ms, player.into()));
        self.reports.entry(waiter.pool.0.clone()).or_default().waiting -= 1;
        if let Some((id, _)) = &waiter.token_party
            && self.token_parties.get_mut(id).is_some_and(|members| members.remove(player) && members.is_empty())
        {
            self.token_parties.remove(id);
        }
        Some(waiter)
    }

    /// Those whom this player goes with, and themselves. A backend's party takes the place of one that they have formed.
    pub(super) fn party_of(&self, player: &str) -> Vec<String> {
        match self.waiters.get(player).and_then(|waiter| waiter.token_party.as_ref()) {
            Some((id, _)) => self.token_parties[id].iter().cloned().collect(),
            None => Some(self.parties.members_with(player))
                .filter(|party| !party.is_empty())
                .unwrap_or_else(|| vec![player.into()]),
        }
    }

    /// Takes the player's whole group out of its pool.
    fn unpool(&mut self, player: &str) {
        let Some(&Waiter { stage: Stage::Pooled(number), pool: ref key, .. }) = self.waiters.get(player) else {
            return;
        };
        let key = key.clone();
        let group = self.pools.get_mut(&key).and_then(|pool| pool.remove(number));
        self.set_stage(group.iter(), Stage::Gathering);
        self.drop_pool_if_empty(&key);
    }

    pub(super) fn drop_pool_if_empty(&mut self, key: &PoolKey) {
        if self.pools.get(key).is_some_and(|pool| pool.is_empty()) {
            self.pools.remove(key);
        }
    }

    pub(super) fn set_stage<'a>(&mut self, groups: impl Iterator<Item = &'a Group>, stage: Stage) {
        for ticket in groups.flat_map(|group| &group.tickets) {
            self.waiters.entry(ticket.player.clone()).and_modify(|waiter| waiter.stage = stage);
        }
    }

    /// Makes the groups of these players again, since their parties or their tickets have changed.
    pub(super) fn regroup(&mut self, players: &[String], turn: &mut Turn) {
        players.iter().for_each(|player| self.unpool(player));
        for player in players {
            if let Some((key, number)) = self.pool_party(player, turn) {
                let numbers = self.pools[&key].with_neighbours(number, NEIGHBOURS);
                if !self.try_backfill(&key, number, turn) {
                    numbers.into_iter().for_each(|anchor| self.try_match(&key, anchor, turn, &mut 0));
                }
            }
        }
    }

    /// The members of this player's party who do not wait with them.
    fn missing(&self, player: &str) -> Vec<String> {
        let own = &self.waiters[player];
        let is_there =
            |other: &Waiter| other.pool == own.pool && other.token_party == own.token_party && other.stage == own.stage;
        self.party_of(player).into_iter().filter(|member| !self.waiters.get(member).is_some_and(is_there)).collect()
    }

    /// Puts the player's party in its pool, if it is complete. Returns the pool, and the group's number.
    pub(super) fn pool_party(&mut self, player: &str, turn: &mut Turn) -> Option<(PoolKey, u64)> {
        let own = self.waiters.get(player).filter(|waiter| waiter.stage == Stage::Gathering)?;
        let (key, (_, queue)) = (own.pool.clone(), find_queue(turn.games, &own.pool.0)?);
        let (mut party, missing) = (self.party_of(player), self.missing(player));
        let size = own.token_party.as_ref().map_or(0, |&(_, size)| size).max(party.len());
        if size > queue.size / queue.teams {
            party.retain(|member| !missing.contains(member));
            let conns = party.iter().filter_map(|member| self.remove(member)).map(|waiter| waiter.conn);
            conns.for_each(|conn| turn.close(conn, Close::refused("party_too_large".into())));
            return None;
        }
        let has_waited = own.token_party.is_some() && turn.now_ms >= own.since_ms + TOKEN_PARTY_WAIT_MS;
        party.retain(|member| !missing.contains(member));
        if party.len() < size && !has_waited {
            return None;
        }
        let group = self.group(&party, queue, turn.now_ms);
        let number = group.number;
        self.set_stage([&group].into_iter(), Stage::Pooled(number));
        self.pools.entry(key.clone()).or_default().add(group);
        Some((key, number))
    }

    fn group(&self, party: &[String], queue: &Queue, now_ms: u64) -> Group {
        let mut waiters: Vec<_> = party.iter().map(|member| &self.waiters[member]).collect();
        waiters.sort_by_key(|waiter| waiter.number);
        let rating = |waiter: &&Waiter| {
            queue
                .rating
                .as_ref()
                .map_or(0.0, |gap| waiter.ticket.profile.stats.get(&gap.stat).copied().unwrap_or(FIRST_RATING))
        };
        Group {
            number: waiters[0].number,
            rating: (waiters.iter().map(rating).sum::<f64>() / waiters.len() as f64).round() as i64,
            region: if queue.region_wait_ms.is_some() { waiters[0].ticket.region.as_str().into() } else { "".into() },
            // A party's wait begins when its last member has come.
            since_ms: waiters.last().map_or(now_ms, |waiter| waiter.since_ms),
            tickets: waiters.iter().map(|waiter| waiter.ticket.clone()).collect(),
        }
    }

    /// Looks at the ticket whose turn it is, if it is anyone's. Returns whether it was.
    pub(super) fn look_at_next(&mut self, turn: &mut Turn, work: &mut usize) -> bool {
        let Some((_, player)) = self.looks.first().filter(|&&(due_ms, _)| due_ms <= turn.now_ms).cloned() else {
            return false;
        };
        self.pool_party(&player, turn);
        if let Some(&Waiter { stage: Stage::Pooled(number), number: own, ref pool, .. }) = self.waiters.get(&player)
            && number == own
        {
            let key = pool.clone();
            if !self.try_backfill(&key, number, turn) {
                self.try_match(&key, number, turn, work);
            }
        }
        self.tell_and_plan(&player, turn);
        true
    }

    /// Tells the player how many wait, if that is news, and plans the next look at their ticket.
    fn tell_and_plan(&mut self, player: &str, turn: &mut Turn) {
        let Some(waiter) = self.waiters.get(player) else { return };
        // Rules that were reloaded may lack the queue.
        let Some((_, queue)) = find_queue(turn.games, &waiter.pool.0) else {
            self.unpool(player);
            return self.remove(player).into_iter().for_each(|waiter| turn.close(waiter.conn, Close::RESTARTING));
        };
        let count = self.pools.get(&waiter.pool).map_or(0, |pool| pool.players());
        let frame = match waiter.stage {
            _ if waiter.search.is_none() => None,
            Stage::Forming => None,
            Stage::Pooled(_) => Some(json!({ "t": "waiting", "count": count })),
            Stage::Gathering => Some(json!({ "t": "waiting", "count": count, "missing": self.missing(player) })),
        };
        let Some(waiter) = self.waiters.get_mut(player) else { return };
        if let Some(frame) = frame.map(|frame| frame.to_string()).filter(|frame| *frame != waiter.told) {
            turn.send(waiter.conn, frame.as_str());
            waiter.told = frame;
        }
        let waits = [queue.short_start.map(|(_, after_ms)| after_ms), queue.region_wait_ms].into_iter().flatten();
        let steps =
            waits.map(|wait_ms| waiter.since_ms.saturating_add(wait_ms)).filter(|&step_ms| step_ms > turn.now_ms);
        self.looks.remove(&(waiter.look_ms, player.into()));
        waiter.look_ms = steps.fold(turn.now_ms + LOOK_INTERVAL_MS, u64::min);
        self.looks.insert((waiter.look_ms, player.into()));
    }
}
