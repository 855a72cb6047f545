use std::borrow::Cow;

use uuid::Uuid;

use super::{Resume, Task};
use crate::room::handover::Move;
use crate::room::notices::Notices;

/// What a hook asked the room for. None of it happens unless the hook commits.
#[derive(Default)]
pub(in crate::room) struct Effects {
    pub refusal: Option<Cow<'static, str>>,
    pub messages: Notices,
    pub list: Vec<Effect>,
}

pub(in crate::room) enum Effect {
    SetTimer { name: String, due_ms: u64 },
    ClearTimer(String),
    Remove { player: String, reason: String },
    Move(Move),
    Finish { id: Uuid, json: Vec<u8> },
    Defer(Task, Resume),
    SaveNow,
    Delete,
}

impl Effects {
    /// Whether the hook must be saved before anyone hears of it, even while the simulation runs.
    pub fn need_saving(&self) -> bool {
        self.list.iter().any(|effect| !matches!(effect, Effect::Defer(..)))
    }

    pub fn clear(&mut self) {
        self.refusal = None;
        self.messages.clear();
        self.list.clear();
    }
}
