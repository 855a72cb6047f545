use std::borrow::Cow;
use std::ops::Deref;

use super::Cx;

/// A request that the game may refuse. It derefs to the state, read-only, so a refusal changes nothing.
///
/// Only [`Ask::accept`] gives write access, and it uses the request up:
///
/// ```compile_fail,E0382
/// # use tickshard::prelude::*;
/// fn command(room: Ask<u32>) -> Verdict {
///     let _ = room.accept(|count, _| *count += 1);
///     room.refuse("too_late")
/// }
/// ```
pub struct Ask<'a, G> {
    game: &'a mut G,
    cx: Cx<'a>,
}

/// Proof that a request was answered, from [`Ask::accept`] or [`Ask::refuse`].
#[must_use = "return it from the hook"]
pub struct Verdict(());

impl<'a, G> Ask<'a, G> {
    pub(in crate::room) fn new(game: &'a mut G, cx: Cx<'a>) -> Self {
        Self { game, cx }
    }

    /// The time, the seats and the rest of what the room knows.
    pub fn cx(&self) -> &Cx<'a> {
        &self.cx
    }

    /// Grants the request, and makes the change.
    pub fn accept(mut self, change: impl FnOnce(&mut G, &mut Cx)) -> Verdict {
        change(self.game, &mut self.cx);
        Verdict(())
    }

    /// Turns the request down. The player gets `reason`.
    pub fn refuse(self, reason: impl Into<Cow<'static, str>>) -> Verdict {
        self.cx.refuse(reason.into());
        Verdict(())
    }
}

impl<G> Deref for Ask<'_, G> {
    type Target = G;

    fn deref(&self) -> &G {
        self.game
    }
}
