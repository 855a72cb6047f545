//! What is wrong with the server now, in sentences for the top of the dashboard.

use std::time::Duration;

use serde::Serialize;

use super::stuck::StuckHook;
use crate::host::stats::RecentFault;
use crate::placement::SLOTS;
use crate::shard::node::Node;

/// A sync that hangs gives no error, so only the time that it takes shows it.
const SLOW_STORE: Duration = Duration::from_secs(2);
/// A room may wait for ever for a timer that is lost, so that stays a problem for longer than other faults do.
const LOST_TIMER_MS: u64 = 24 * 3_600_000;
const MAX_LOST_TIMERS: usize = 10;

#[derive(Serialize)]
pub(super) struct Problem {
    /// The room that `message` is about, if it is about one.
    room: Option<String>,
    message: String,
}

/// The gravest is first. `silent` has each core that did not answer, with the hook that it is stuck in.
pub(super) fn list(
    node: &Node,
    silent: &[(usize, Option<StuckHook>)],
    mut lost_timers: Vec<&RecentFault>,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add = |room, message| problems.push(Problem { room, message });
    if let Some(why) = node.health().unready {
        add(None, format!("Players are turned away, because {why}."));
    }
    for (core, stuck) in silent {
        match stuck {
            Some(StuckHook { room, hook }) => {
                add(Some(room.clone()), format!("Its {hook} hook is stuck, and every room on core {core} waits."));
            }
            None => add(None, format!("Core {core} does not answer.")),
        }
    }
    let waited = node.store.busy_for();
    if waited >= SLOW_STORE {
        let store = if node.store.is_remote() { "database" } else { "disk" };
        add(None, format!("Saves and loads have waited {} s for the {store}.", waited.as_secs()));
    }
    if let Some(reached) = node.setup.admission.disk_limit() {
        add(None, format!("New rooms are refused for lack of space: see limits.{}.", reached.key()));
    }
    if let Some(cluster) = &node.cluster {
        let unowned = usize::from(SLOTS).saturating_sub(cluster.nodes().iter().map(|node| node.slots).sum());
        if unowned > 0 {
            add(None, format!("{unowned} slots have no node, so their rooms are not served."));
        }
    }
    if node.result_sender.is_failing() {
        add(None, "The webhook did not take the last match result. The log says why.".into());
    }
    lost_timers.retain(|fault| node.clock.now_ms() < fault.last_ms + LOST_TIMER_MS);
    lost_timers.sort_by_key(|fault| std::cmp::Reverse(fault.last_ms));
    for fault in lost_timers.iter().take(MAX_LOST_TIMERS) {
        add(
            Some(fault.room.clone()),
            format!("It may wait for ever, because its timer hook failed: {}.", fault.message),
        );
    }
    if lost_timers.len() > MAX_LOST_TIMERS {
        add(None, "More timers were lost than are shown here. The log names them.".into());
    }
    let mut set_aside: Vec<_> = node.setup.set_aside.iter().map(ToString::to_string).collect();
    set_aside.sort_unstable();
    for room in set_aside {
        add(Some(room), "It once hung a core, so it is set aside and refuses its players.".into());
    }
    problems
}
