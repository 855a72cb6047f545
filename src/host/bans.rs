//! This host's copy of the list of bans.

use super::core::{Session, Timer};
use super::{Asker, Host, Io};
use crate::room::Close;
use crate::room::once::{Answer, Owner, Question};

/// How soon the host asks again if it has had no answer.
const RETRY_MS: u64 = 100;

impl<I: Io + 'static> Host<I> {
    pub(crate) fn is_banned(&self, player: &str) -> bool {
        self.bans.as_ref().is_some_and(|list| list.has(player, self.core.to_room_ms(self.core.now_ms)))
    }

    /// The first answer comes at once, and each later one when the list has changed.
    pub(super) fn ask_for_bans(&mut self) {
        self.ask(Owner::Bans, Question::Bans { known: self.bans.as_ref().map(|list| list.version) }, Asker::Bans);
    }

    pub(super) fn on_bans(&mut self, answer: &Answer) {
        let Ok(list) = serde_json::from_str(&answer.json) else {
            self.core.wheel.set(self.core.now_ms + RETRY_MS, Timer::Bans);
            return;
        };
        self.bans.get_or_insert_default().update(list);
        self.ask_for_bans();
        let now_ms = self.core.to_room_ms(self.core.now_ms);
        for conn in self.conns().collect::<Vec<_>>() {
            let is_banned = |player: &str| self.bans.as_ref().is_some_and(|list| list.has(player, now_ms));
            match self.core.sessions.get(conn) {
                Some(Session::Player(session)) if is_banned(&session.player) => {
                    self.rooms.expel(&mut self.core, conn, &Close::BANNED)
                }
                Some(Session::Visitor(session)) if is_banned(&session.player) => {
                    self.services.expel(&mut self.core, conn, &Close::BANNED)
                }
                _ => {}
            }
        }
    }
}
