//! Hooks that do not return. Their core cannot be asked, so this reads what it noted before it entered the hook.

use crate::shard::node::Node;

/// How many steps each core had made at one moment.
pub(super) struct Progress(Vec<u64>);

/// A hook that keeps its core from doing anything else.
pub(super) struct StuckHook {
    /// As `game/id`.
    pub room: String,
    pub hook: String,
}

impl Progress {
    pub(super) fn of(node: &Node) -> Self {
        Self(node.activities.iter().map(|activity| activity.steps()).collect())
    }

    /// The hook that `core` has been in ever since, if any. A core that is only overloaded still makes steps.
    pub(super) fn stuck_hook(&self, node: &Node, core: usize) -> Option<StuckHook> {
        let activity = &node.activities[core];
        let ((game, id), hook) = (activity.room()?, activity.hook().unwrap_or_else(|| "none".into()));
        (activity.steps() == self.0[core]).then(|| StuckHook { room: format!("{game}/{id}"), hook })
    }
}
