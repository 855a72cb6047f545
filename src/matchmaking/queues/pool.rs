//! Those who wait in one queue with the same options, and the search for a match among them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::room::guard::guard;
use crate::room::names::RoomId;
use crate::room::once::Backfill;
use crate::room::{Queue, Ticket};

/// Besides the size of a match, a search looks at so many groups in each place, and at so many rooms that want backfill.
const MAX_CANDIDATES: usize = 24;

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
        let nearest = self.nearest(None, group.rating, 0).map(|other| other.number).filter(|&other| other != number);
        let mut numbers: Vec<_> = nearest.take(count).chain([number]).collect();
        numbers.sort_unstable();
        numbers
    }

    /// By the distance of their rating. Of those with just this rating, the ones before `number` come first, counting down.
    fn nearest(&self, region: Option<Rc<str>>, rating: i64, number: u64) -> impl Iterator<Item = &Group> {
        let [least, middle, most] = [(i64::MIN, 0), (rating, number), (i64::MAX, u64::MAX)]
            .map(|(rating, number)| (region.clone(), rating, number));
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
        let mut others = self.candidates(queue, anchor, now_ms);
        let mut chosen = fill(queue, anchor, &others, work);
        // A lone player may have taken a place that only a party could have made complete.
        if count_players(&chosen) < queue.size && others.iter().any(|other| other.tickets.len() > 1) {
            others.sort_by_key(|other| std::cmp::Reverse(other.tickets.len()));
            chosen = std::cmp::max_by_key(fill(queue, anchor, &others, work), chosen, |groups| count_players(groups));
        }
        // A party by itself has nobody to play against.
        let has_opponents = chosen.len() > 1 || queue.teams == 1 || fewest == 1;
        let teams = teams(queue, &chosen).filter(|_| count_players(&chosen) >= fewest && has_opponents)?;
        let mut numbers: Vec<_> = chosen.iter().map(|group| group.number).zip(teams).collect();
        numbers.sort_unstable();
        numbers.into_iter().map(|(number, team)| Some((self.remove(number)?, team))).collect()
    }

    /// Whom a group might be matched with, the most fitting first. Besides those who have waited longest there are those who
    /// came at about the same time, or a few old tickets that suit nobody would hide all the rest.
    fn candidates(&self, queue: &Queue, anchor: &Group, now_ms: u64) -> Vec<&Group> {
        let regions =
            [Some(anchor.region.clone())].into_iter().chain(anchor.accepts_any_region(queue, now_ms).then_some(None));
        let near = |region: Option<Rc<str>>, number| {
            let nearest = self.nearest(region, anchor.rating, number);
            nearest
                .take_while(|other| anchor.accepts_rating(queue, other.rating, now_ms))
                .take(MAX_CANDIDATES + queue.size)
        };
        let mut seen = BTreeSet::from([anchor.number]);
        let all = regions.flat_map(|region| near(region.clone(), 0).chain(near(region, anchor.number)));
        all.filter(|other| seen.insert(other.number)).collect()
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

/// The anchor, and each of the others in turn that still fits.
fn fill<'a>(queue: &Queue, anchor: &'a Group, others: &[&'a Group], work: &mut usize) -> Vec<&'a Group> {
    let (mut chosen, mut players) = (vec![anchor], anchor.tickets.len());
    for &other in others {
        if players + other.tickets.len() > queue.size {
            continue;
        }
        *work += chosen.len();
        if chosen.iter().all(|group| group.may_meet(other, queue)) {
            chosen.push(other);
            match teams(queue, &chosen) {
                Some(_) => players += other.tickets.len(),
                None => _ = chosen.pop(),
            }
        }
    }
    chosen
}

fn count_players(groups: &[&Group]) -> usize {
    groups.iter().map(|group| group.tickets.len()).sum()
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
        below.next_if(|next| limit.is_none_or(|limit| distance(next) <= limit)).or_else(|| above.next())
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
