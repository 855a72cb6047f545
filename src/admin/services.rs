//! Counts of queues, parties, directories, profiles, leaderboards and bans.

use crate::service::{self, QueueReport};
use crate::shard::node::Node;
use crate::shard::queries::Report;

/// Adds up what these cores have in memory. Every queue is named, even if none of them has it.
pub(super) fn sum<'a>(node: &Node, cores: impl IntoIterator<Item = &'a Report>) -> service::Report {
    let (games, mut sum) = (node.setup.games.load(), service::Report::default());
    let queues = games.iter().flat_map(|kind| &kind.declared.queues);
    sum.queues.extend(queues.map(|queue| (queue.name.clone(), QueueReport::default())));
    for report in cores.into_iter().map(|core| &core.host.services) {
        // Each of these three has one owner, so no two cores have the same key.
        sum.queues.extend(report.queues.clone());
        sum.findable_rooms.extend(report.findable_rooms.clone());
        sum.leaderboards.extend(report.leaderboards.clone());
        sum.parties += report.parties;
        sum.profiles += report.profiles;
        sum.bans += report.bans;
    }
    sum
}
