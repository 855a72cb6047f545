//! Those who wait in one queue with the same options, and the search for a match among them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::room::guard::guard;
use crate::room::names::RoomId;
use crate::room::once::Backfill;
use crate::room::{Queue, Ticket};

/// Besides twice the size of a match, a search looks at so many groups, and so many rooms that want backfill.
const MAX_CANDIDATES: usize = 32;

/// A lone player or a party, who are matched together or not at all.
pub(super) struct Group {
    /// Those who came earlier have lower numbers.
    pub number: u64,
    pub tickets: Vec<Rc<Ticket>>,
    /// The mean of its players' ratings; 0 in a queue that has none.
    pub rating: i64,
    /// It is empty in a queue that has no regions.
    pub region: Rc<str>,
    pub since_ms: u64,
}

#[derive(Default)]
pub(super) struct Pool {
    groups: BTreeMap<u64, Group>,
    players: usize,
    /// Each group is in it twice: under its region, and under `None`.
    by_rating: BTreeSet<(Option<Rc<str>>, i64, u64)>,
    /// By rating: the rooms that want players, and until when that holds.
    backfills: BTreeMap<(i64, RoomId), (Backfill, u64)>,
}

impl Pool {
    pub(crate) fn players(&self) -> usize {
        self.players
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.backfills.is_empty()
    }

    pub(crate) fn wants_backfill(&self) -> bool {
        !self.backfills.is_empty()
    }

    pub(crate) fn add(&mut self, group: Group) {
        self.players += group.tickets.len();
        self.by_rating.extend(group.places());
        self.groups.insert(group.number, group);
    }

    pub(crate) fn remove(&mut self, number: u64) -> Option<Group> {
        let group = self.groups.remove(&number)?;
        self.players -= group.tickets.len();
        group.places().iter().for_each(|place| _ = self.by_rating.remove(place));
        Some(group)
    }

    pub(crate) fn add_backfill(&mut self, backfill: Backfill, until_ms: u64) {
        self.backfills.insert((backfill.made.rating, backfill.room.clone()), (backfill, until_ms));
    }

    pub(crate) fn expire_backfills(&mut self, now_ms: u64) {
        self.backfills.retain(|_, &mut (_, until_ms)| now_ms < until_ms);
    }

    /// The groups that are nearest to this one, and then itself. Those who have waited longer come first.
    pub(crate) fn with_neighbours(&self, number: u64, count: usize) -> Vec<u64> {
        let Some(group) = self.groups.get(&number) else { return Vec::new() };
        let nearest = self.nearest(None, group.rating).map(|other| other.number).filter(|&other| other != number);
        let mut numbers: Vec<_> = nearest.take(count).chain([number]).collect();
        numbers.sort_unstable();
        numbers
    }

    /// By the distance of their rating. Of those with the same rating, whoever has waited longest comes first.
    fn nearest(&self, region: Option<Rc<str>>, rating: i64) -> impl Iterator<Item = &Group> {
        let [least, middle, most] =
            [(i64::MIN, 0), (rating, 0), (i64::MAX, u64::MAX)].map(|(rating, number)| (region.clone(), rating, number));
        let (below, above) = (self.by_rating.range(least..middle.clone()).rev(), self.by_rating.range(middle..=most));
        by_distance(below, above, move |place| place.1.abs_diff(rating)).map(|place| &self.groups[&place.2])
    }

    /// Looks for a match around one group, and takes its groups out of the pool, each with its team. `work` counts what the
    /// search has cost.
    pub(crate) fn take_match(
        &mut self,
        queue: &Queue,
        number: u64,
        now_ms: u64,
        work: &mut usize,
    ) -> Option<Vec<(Group, usize)>> {
        let anchor = self.groups.get(&number)?;
        let waited_ms = now_ms.saturating_sub(anchor.since_ms);
        let fewest =
            queue.short_start.filter(|&(_, after_ms)| waited_ms >= after_ms).map_or(queue.size, |(players, _)| players);
        if self.players < fewest {
            return None;
        }
        let is_near = |other: &&Group| anchor.accepts_rating(queue, other.rating, now_ms);
        let count = MAX_CANDIDATES + 2 * queue.size;
        let of_region = self.nearest(Some(anchor.region.clone()), anchor.rating).take_while(is_near).take(count);
        let of_any = self
            .nearest(None, anchor.rating)
            .take_while(is_near)
            .take(if anchor.accepts_any_region(queue, now_ms) { count } else { 0 });

        let (mut chosen, mut players) = (vec![anchor], anchor.tickets.len());
        for other in of_region.chain(of_any.filter(|other| other.region != anchor.region)) {
            if players == queue.size {
                break;
            }
            *work += chosen.len();
            let fits = other.number != number && players + other.tickets.len() <= queue.size;
            if fits && chosen.iter().all(|group| group.may_meet(other, queue)) {
                chosen.push(other);
                match teams(queue, &chosen) {
                    Some(_) => players += other.tickets.len(),
                    None => _ = chosen.pop(),
                }
            }
        }
        let teams = teams(queue, &chosen).filter(|_| players >= fewest)?;
        let mut numbers: Vec<_> = chosen.iter().map(|group| group.number).zip(teams).collect();
        numbers.sort_unstable();
        numbers.into_iter().map(|(number, team)| Some((self.remove(number)?, team))).collect()
    }

    /// Looks for a room that wants this group, and takes the group out of the pool. Gives the room, and the group's team.
    pub(crate) fn take_backfill(&mut self, queue: &Queue, number: u64, now_ms: u64) -> Option<(RoomId, Group, usize)> {
        let group = self.groups.get(&number).filter(|_| !self.backfills.is_empty())?;
        let middle = (group.rating, "-".parse().expect("the first id"));
        let (below, above) = (self.backfills.range(..&middle).rev(), self.backfills.range(&middle..));
        let nearest = by_distance(below, above, |(place, _)| place.0.abs_diff(group.rating)).take(MAX_CANDIDATES);
        let (place, team) = nearest.take_while(|(place, _)| group.accepts_rating(queue, place.0, now_ms)).find_map(
            |(place, (room, _))| {
                let is_new = group.tickets.iter().all(|ticket| !room.invited.contains(&ticket.player));
                let suits = is_new && (*group.region == room.made.region || group.accepts_any_region(queue, now_ms));
                let has_places =
                    |team: &&usize| room.teams.iter().filter(|other| other == team).count() >= group.tickets.len();
                Some((place.clone(), *room.teams.iter().find(has_places).filter(|_| suits)?))
            },
        )?;
        let (group, (room, _)) = (self.remove(number)?, self.backfills.get_mut(&place)?);
        room.teams.extract_if(.., |other| *other == team).take(group.tickets.len()).for_each(drop);
        if room.teams.is_empty() {
            self.backfills.remove(&place);
        }
        Some((place.1, group, team))
    }

    /// The room has refused the players that it had asked for.
    pub(crate) fn forget_backfill(&mut self, room: &RoomId) {
        self.backfills.retain(|(_, id), _| id != room);
    }
}

impl Group {
    fn places(&self) -> [(Option<Rc<str>>, i64, u64); 2] {
        [None, Some(self.region.clone())].map(|region| (region, self.rating, self.number))
    }

    fn accepts_rating(&self, queue: &Queue, rating: i64, now_ms: u64) -> bool {
        let waited_s = now_ms.saturating_sub(self.since_ms) as f64 / 1_000.0;
        queue
            .rating
            .as_ref()
            .is_none_or(|gap| self.rating.abs_diff(rating) as f64 <= gap.at_first + gap.per_second * waited_s)
    }

    fn accepts_any_region(&self, queue: &Queue, now_ms: u64) -> bool {
        queue.region_wait_ms.is_some_and(|wait_ms| now_ms.saturating_sub(self.since_ms) >= wait_ms)
    }

    fn may_meet(&self, other: &Self, queue: &Queue) -> bool {
        let Some(allows) = &queue.rule else { return true };
        let all_pairs =
            || self.tickets.iter().all(|one| other.tickets.iter().all(|two| allows(one, two) && allows(two, one)));
        guard(all_pairs).unwrap_or_else(|why| {
            tracing::debug!(queue = queue.name, ?why, "a queue's rule failed, so two players were not matched");
            false
        })
    }
}

/// Merges two sequences that each move away from a point.
fn by_distance<T>(
    below: impl Iterator<Item = T>,
    above: impl Iterator<Item = T>,
    distance: impl Fn(&T) -> u64,
) -> impl Iterator<Item = T> {
    let (mut below, mut above) = (below.peekable(), above.peekable());
    std::iter::from_fn(move || {
        let limit = above.peek().map(&distance);
        below.next_if(|next| limit.is_none_or(|limit| distance(next) < limit)).or_else(|| above.next())
    })
}

/// The team of each group, if they fit. The largest and strongest go first, each to the weakest team that has space.
fn teams(queue: &Queue, groups: &[&Group]) -> Option<Vec<usize>> {
    let mut order: Vec<_> = (0..groups.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse((groups[index].tickets.len(), groups[index].rating)));
    let (mut teams, mut chosen) = (vec![(0_i64, 0); queue.teams], vec![0; groups.len()]);
    for index in order {
        let size = groups[index].tickets.len();
        let with_space =
            teams.iter_mut().enumerate().filter(|(_, (_, players))| players + size <= queue.size / queue.teams);
        // A team that has nobody comes first even when ratings are below zero.
        let (team, (strength, players)) =
            with_space.min_by_key(|(_, (strength, players))| (*players > 0, *strength, *players))?;
        *strength = strength.saturating_add(groups[index].rating.saturating_mul(size as i64));
        *players += size;
        chosen[index] = team;
    }
    Some(chosen)
}
