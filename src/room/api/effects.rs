use std::borrow::Cow;

use uuid::Uuid;

use super::{Resume, Task};
use crate::room::handover::Move;
use crate::room::notices::Notices;

/// What a hook asked the room for. None of it happens unless the hook commits.
#[derive(Default)]
pub(in crate::room) struct Effects {
    pub refusal: Option<Cow<'static, str>>,
    /// The hook changed the state before it refused.
    pub must_undo: bool,
    pub messages: Notices,
    pub list: Vec<Effect>,
}

pub(in crate::room) enum Effect {
    SetTimer { name: String, due_ms: u64, counts_uptime: bool },
    ClearTimer(String),
    Remove { player: String, reason: String },
    Move(Move),
    Finish { id: Uuid, json: Vec<u8> },
    Defer(Task, Resume),
    SaveNow,
    Delete,
}

impl Effect {
    /// The timer that it changes, if any, and when that is due afterwards.
    pub(crate) fn timer(&self) -> Option<(&str, Option<u64>)> {
        match self {
            Self::SetTimer { name, due_ms, .. } => Some((name, Some(*due_ms))),
            Self::ClearTimer(name) => Some((name, None)),
            _ => None,
        }
    }
}

impl Effects {
    /// Whether the hook must be saved before anyone hears of it, even while the simulation runs.
    pub(crate) fn must_hold_everyone(&self) -> bool {
        self.list.iter().any(|effect| !matches!(effect, Effect::Defer(..) | Effect::Remove { .. }))
    }

    pub(crate) fn has_deferred_work(&self) -> bool {
        self.list.iter().any(|effect| matches!(effect, Effect::Defer(..)))
    }

    pub(crate) fn has_removal(&self) -> bool {
        self.list.iter().any(|effect| matches!(effect, Effect::Remove { .. }))
    }

    pub(crate) fn clear(&mut self) {
        (self.refusal, self.must_undo) = (None, false);
        self.messages.clear();
        self.list.clear();
    }
}
