//! New rules for a room that is running.

use super::{Room, links};
use crate::room::budget::Budgets;
use crate::room::link::Flow;
use crate::room::rules::Rules;
use crate::room::wire::Frame;
use crate::room::{Close, DataError, GameKind};

impl Room {
    /// If the new rules cannot read the state, the old ones go on.
    pub(super) fn swap(&mut self, kind: GameKind) {
        self.send();
        if !kind.has_code_of(&self.kind) {
            match self.load_as(&kind) {
                Ok(rules) => self.game.replace(rules),
                Err(error) => return self.gate.out().fault("migrate", format!("{error}; the old rules go on")),
            }
        }
        let old = std::mem::replace(&mut self.kind, kind);
        self.meta.seq += u64::from(self.meta.exists);
        (self.saves.unsaved, self.sends.unsent) = (true, true);
        self.conns.budgets = Budgets::new(self.kind.settings.max_commands_per_second);
        self.gate.hold();

        // Inputs that are on their way have the old fields, and a spectator's patches build on the old delay.
        let inputs_differ = old.declared.neutral_input != self.kind.declared.neutral_input;
        let delays_differ = old.settings.spectator_delay_ms != self.kind.settings.spectator_delay_ms;
        self.sends.feed.take_if(|_| delays_differ);
        let out = self.gate.out();
        let frame = out.write(&Frame::Rules { game_version: self.kind.version, rates: (&self.kind).into() });
        for link in links(&mut self.meta.seats, &mut self.conns.spectators) {
            if if link.spectator { delays_differ } else { inputs_differ } {
                link.cut(Close::RESTARTING, out);
            } else if link.version >= 5 && link.flow != Flow::Unwelcomed {
                out.send(link.conn, frame);
            }
        }
        if old.settings.tick_rate != self.kind.settings.tick_rate && self.ticker.clock.is_some() {
            self.stop_clock();
        }
        // The new rules may mend a tick that kept failing.
        self.ticker.failed_ticks = 0;
    }

    /// The rules that the room runs, which after a failed swap are not its game's newest.
    pub(crate) fn kind(&self) -> &GameKind {
        &self.kind
    }

    fn load_as(&self, kind: &GameKind) -> Result<Box<dyn Rules>, DataError> {
        if self.meta.exists { kind.code.load(self.kind.version, &self.encode_state()?) } else { Ok(kind.code.create()) }
    }
}
