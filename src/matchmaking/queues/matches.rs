//! From groups that suit each other to players who know their room.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::pool::Group;
use super::tickets::Stage;
use super::{PoolKey, Queues, find_queue};
use crate::ConnId;
use crate::matchmaking::HOLD_TIMEOUT_MS;
use crate::room::names::RoomId;
use crate::room::once::{
    Action, Finder, HeldSeat, Maker, Match, Message, Origin, Owner, Pending, Refused, Request, Step,
};
use crate::room::{Close, HOLD_MS};
use crate::service::{Need, Turn};

/// A match is remembered for as long as its seats are held, and a player may have this many.
const MAX_MATCHES_PER_PLAYER: usize = 16;
/// How many matches one event may forget.
const FORGET_STEP: usize = 256;

/// A match whose room has been asked to hold the seats.
pub(super) struct Forming {
    request: Request,
    pool: PoolKey,
    room: RoomId,
    /// Each player, and the number of their ticket.
    tickets: Vec<(String, u64)>,
    frame: String,
    until_ms: u64,
}

impl Pending for Forming {
    fn id(&self) -> Uuid {
        self.request.id
    }

    fn action(&self) -> Action {
        self.request.action()
    }
}

impl Queues {
    pub(super) fn try_match(&mut self, key: &PoolKey, anchor: u64, turn: &mut Turn, work: &mut usize) {
        let (Some(pool), Some((_, queue))) = (self.pools.get_mut(key), find_queue(turn.games, &key.0)) else { return };
        let Some(groups) = pool.take_match(queue, anchor, turn.now_ms, work) else { return };
        if (turn.admit)(Need::NewRecord, None).is_err() {
            return groups.into_iter().for_each(|(group, _)| pool.add(group));
        }
        let (id, first) = (turn.dice.uuid(), &groups[0].0);
        let rating = groups.iter().map(|(group, _)| group.rating / groups.len() as i64).sum();
        let made = Match { queue: queue.name.clone(), seats: queue.size, rating, region: first.region.to_string() };
        let origin = Origin { id, options: first.tickets[0].options.clone(), maker: Maker::Queue(made) };
        self.form(key, id.into(), &groups, Some(origin), turn);
    }

    /// Returns whether some room wanted the group.
    pub(super) fn try_backfill(&mut self, key: &PoolKey, number: u64, turn: &mut Turn) -> bool {
        let (Some(pool), Some((_, queue))) = (self.pools.get_mut(key), find_queue(turn.games, &key.0)) else {
            return false;
        };
        let Some((room, group, team)) = pool.take_backfill(queue, number, turn.now_ms) else { return false };
        self.form(key, room, &[(group, team)], None, turn);
        true
    }

    /// Asks the room to hold seats for these groups, each in its team.
    fn form(
        &mut self,
        key: &PoolKey,
        room: RoomId,
        groups: &[(Group, usize)],
        origin: Option<Origin>,
        turn: &mut Turn,
    ) {
        let Some((kind, queue)) = find_queue(turn.games, &key.0) else { return };
        self.set_stage(groups.iter().map(|(group, _)| group), Stage::Forming);
        self.drop_pool_if_empty(key);
        let (mut seats, mut tickets, mut teams) = (Vec::new(), Vec::new(), vec![Vec::new(); queue.teams]);
        for (ticket, team) in
            groups.iter().flat_map(|(group, team)| group.tickets.iter().map(move |ticket| (ticket, *team)))
        {
            let (player, profile) = (&ticket.player, kind.declared.has_profiles.then(|| ticket.profile.clone()));
            let data = if queue.teams > 1 { json!({ "team": team }) } else { Value::Null };
            seats.push(HeldSeat { player: player.clone(), data, profile });
            tickets.push((player.clone(), self.waiters[player].number));
            teams.get_mut(team).into_iter().for_each(|team| team.push(player));
        }
        let players: Vec<_> = tickets.iter().map(|(player, _)| player).collect();
        let mut frame = json!({ "t": "match", "game": kind.name, "room": room, "players": players });
        if queue.teams > 1 {
            frame["teams"] = json!(teams);
        }
        let finder = if origin.is_some() { Finder::Choice } else { Finder::Backfill };
        let action = Action::Hold { seats, origin: origin.map(Box::new), finder };
        let request = Request { id: turn.dice.uuid(), to: Owner::room(kind.name, &room), action };
        turn.post(request.message(Owner::Queues));
        let (pool, frame, until_ms) = (key.clone(), frame.to_string(), turn.now_ms + HOLD_TIMEOUT_MS);
        self.forming.add(Forming { request, pool, room, tickets, frame, until_ms }, turn.now_ms);
    }

    /// Takes a room's answer.
    pub(super) fn follow_forming(&mut self, message: &Message, turn: &mut Turn) {
        let (ended, answer) = self.forming.handle(message);
        answer.into_iter().for_each(|answer| turn.post(answer));
        let Some(forming) = ended else { return };
        let players = self.still_waiting(&forming);
        match &message.step {
            Step::Receipt if players.len() == forming.tickets.len() => self.announce(forming, turn),
            Step::Refused(Refused::ByGame(reason)) => {
                let conns = players.iter().filter_map(|player| self.remove(player)).map(|waiter| waiter.conn);
                conns.for_each(|conn| turn.close(conn, Close::refused(reason.clone().into())));
            }
            // Nobody is told of a room from which someone has gone meanwhile, and it ends when its held seats do.
            step => {
                if let (Step::Refused(_), Some(pool)) = (step, self.pools.get_mut(&forming.pool)) {
                    pool.forget_backfill(&forming.room);
                }
                self.put_back(&forming, turn);
            }
        }
    }

    fn still_waiting(&self, forming: &Forming) -> Vec<String> {
        let has_ticket =
            |(player, number): &&(String, u64)| self.waiters.get(player).is_some_and(|waiter| waiter.number == *number);
        forming.tickets.iter().filter(has_ticket).map(|(player, _)| player.clone()).collect()
    }

    fn put_back(&mut self, forming: &Forming, turn: &mut Turn) {
        let players = self.still_waiting(forming);
        players.iter().for_each(|player| {
            _ = self.waiters.entry(player.clone()).and_modify(|waiter| waiter.stage = Stage::Gathering)
        });
        self.regroup(&players, turn);
    }

    fn announce(&mut self, Forming { request, pool, tickets, frame, .. }: Forming, turn: &mut Turn) {
        let waiters: Vec<_> = tickets.iter().filter_map(|(player, _)| self.remove(player)).collect();
        let report = self.reports.entry(pool.0).or_default();
        report.matches += 1;
        let mut searches = Vec::new();
        for waiter in waiters {
            report.matched_players += 1;
            report.waited_ms += turn.now_ms.saturating_sub(waiter.since_ms);
            self.parties.renew(&waiter.ticket.player, turn);
            tell(waiter.conn, &frame, turn);
            searches.push((waiter.ticket.player.clone(), waiter.search));
        }
        let (name, record) =
            (format!("match/{}", request.id), Told { searches, frame, until_ms: turn.now_ms + HOLD_MS });
        turn.write(&name, &record);
        self.made.insert(name, record);
    }

    /// Gives up on the rooms that do not answer, and asks the others again, if it is time for that.
    pub(super) fn repeat_forming(&mut self, turn: &mut Turn) {
        if self.forming.due_ms().is_some_and(|due_ms| due_ms <= turn.now_ms) {
            let over = self.forming.extract(|forming| forming.until_ms <= turn.now_ms);
            let repeats = self.forming.take_repeats(turn.now_ms).into_iter().flatten();
            repeats.for_each(|forming| turn.post(forming.request.message(Owner::Queues)));
            over.iter().for_each(|forming| self.put_back(forming, turn));
        }
    }
}

fn tell(conn: ConnId, frame: &str, turn: &mut Turn) {
    turn.send(conn, frame);
    turn.close(conn, Close::MATCHED);
}

/// A match as its players were told of it. Field names are part of the format.
#[derive(Serialize, Deserialize)]
pub(super) struct Told {
    /// Each player, and their client's name for the search.
    searches: Vec<(String, Option<String>)>,
    frame: String,
    until_ms: u64,
}

/// The matches whose seats may still be held, by the names of their records.
#[derive(Default)]
pub(super) struct Made {
    matches: BTreeMap<String, Told>,
    by_player: BTreeSet<(String, String)>,
    ends: BTreeSet<(u64, String)>,
    /// Whether the matches that were restored have been given their time again.
    has_restarted: bool,
}

impl Made {
    pub(crate) fn insert(&mut self, name: String, told: Told) {
        self.by_player.extend(told.searches.iter().map(|(player, _)| (player.clone(), name.clone())));
        self.ends.insert((told.until_ms, name.clone()));
        self.matches.insert(name, told);
    }

    /// Tells a client that comes back of the match that its search has had, or turns away a player with too many matches.
    /// Returns whether it has done either.
    pub(crate) fn tell_again(&self, conn: ConnId, player: &str, search: Option<&str>, turn: &mut Turn) -> bool {
        let names = self.by_player.range((player.into(), String::new())..).take_while(|(other, _)| other == player);
        let own: Vec<_> = names.map(|(_, name)| &self.matches[name]).collect();
        let is_it =
            |(other, its): &(String, Option<String>)| other == player && its.is_some() && its.as_deref() == search;
        match own.iter().find(|told| told.searches.iter().any(is_it)) {
            Some(told) => tell(conn, &told.frame, turn),
            None if own.len() >= MAX_MATCHES_PER_PLAYER => turn.close(conn, Close::RATE_LIMITED),
            None => return false,
        }
        true
    }

    pub(crate) fn due_ms(&self) -> Option<u64> {
        self.ends.first().map(|&(until_ms, _)| until_ms)
    }

    pub(crate) fn expire(&mut self, turn: &mut Turn) {
        // Rooms give held seats their whole time again after a restart, so a match that was saved just before one counts on.
        if !std::mem::replace(&mut self.has_restarted, true) {
            let later = |(until_ms, name): (u64, String)| (until_ms.max(turn.boot_ms + HOLD_MS), name);
            self.ends = std::mem::take(&mut self.ends).into_iter().map(later).collect();
        }
        for _ in 0..FORGET_STEP {
            let Some((_, name)) =
                self.due_ms().filter(|&due_ms| due_ms <= turn.now_ms).and_then(|_| self.ends.pop_first())
            else {
                return;
            };
            let searches = self.matches.remove(&name).into_iter().flat_map(|told| told.searches);
            searches.for_each(|(player, _)| _ = self.by_player.remove(&(player, name.clone())));
            turn.delete(&name);
        }
    }
}
