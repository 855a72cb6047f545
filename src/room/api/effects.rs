use std::borrow::Cow;

use uuid::Uuid;

use super::{Award, Resume, Task};
use crate::room::entrance::Change;
use crate::room::handover::Move;
use crate::room::notices::Notices;
use crate::room::once::{Notice, Owner};

/// What a hook asked the room for. None of it happens unless the hook commits.
#[derive(Default)]
pub(in crate::room) struct Effects {
    pub refusal: Option<Cow<'static, str>>,
    /// The hook changed the state before it refused.
    pub must_undo: bool,
    pub messages: Notices,
    /// To the backend's call, in JSON.
    pub reply: Option<String>,
    pub list: Vec<Effect>,
}

pub(in crate::room) enum Effect {
    SetTimer { name: String, due_ms: u64, counts_uptime: bool },
    ClearTimer(String),
    Remove { player: String, reason: String },
    Move(Move),
    Finish { id: Uuid, json: Vec<u8> },
    Defer(Task, Resume),
    Entrance(Change),
    Award { player: String, award: Award },
    Notify(Owner, Notice),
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
        self.list.iter().any(|effect| match effect {
            Effect::Defer(..) | Effect::Remove { .. } | Effect::Entrance(_) => false,
            Effect::Notify(_, notice) => !matches!(notice, Notice::Signal { only_if_watched: true, .. }),
            _ => true,
        })
    }

    pub(crate) fn has_deferred_work(&self) -> bool {
        self.list.iter().any(|effect| matches!(effect, Effect::Defer(..)))
    }

    /// Whether it changes who has a seat, or who may take one.
    pub(crate) fn changes_seats(&self) -> bool {
        self.list.iter().any(|effect| matches!(effect, Effect::Remove { .. } | Effect::Entrance(_)))
    }

    pub(crate) fn clear(&mut self) {
        (self.refusal, self.must_undo, self.reply) = (None, false, None);
        self.messages.clear();
        self.list.clear();
    }
}
