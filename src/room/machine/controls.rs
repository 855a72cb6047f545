//! What surrounds each tick of an action game: the players' inputs before it, and the history after it.

use super::Room;
use crate::ConnId;
use crate::room::Close;
use crate::room::guard::guard;
use crate::room::inputs::InputStream;
use crate::room::link::Flow;
use crate::room::wire::Frame;

/// How long an input is repeated when no new one comes.
const REPEAT_MS: u64 = 250;
/// Inputs for ticks further ahead or behind than this are ignored.
const MAX_AHEAD_S: u64 = 1;
const MAX_BEHIND_S: u64 = 5;
/// A connection is closed once it has sent more ignored inputs than ticks have run, by this many seconds of ticks.
const MAX_IGNORED_S: u64 = 120;

impl Room {
    pub(super) fn read_input(&mut self, conn: ConnId, bytes: &[u8]) {
        let (Some(neutral), Some(&seat)) = (&self.kind.declared.neutral_input, self.conns.seated.get(&conn)) else {
            return self.read(conn, Err("binary_not_supported"));
        };
        let Some(link) = self.meta.seats[seat].link.as_mut().filter(|link| link.flow != Flow::Cut) else { return };
        let stream = link.inputs.get_or_insert_with(|| Box::new(InputStream::new(neutral)));
        let (now, rate, clock) = (self.meta.tick, u64::from(self.kind.settings.tick_rate), self.ticker.clock.as_ref());
        let timely = now.saturating_sub(MAX_BEHIND_S * rate)..=now + MAX_AHEAD_S * rate;
        match (stream.read(bytes, |tick| clock.is_some() && timely.contains(&tick)), clock) {
            (Err(_), _) => link.cut(Close::INVALID_INPUT, self.gate.out()),
            (Ok(Some(tick)), Some(clock)) => {
                let early_ms = clock.due_in_ms(tick.cast_signed() - now.cast_signed()) - self.now_ms.cast_signed();
                if let Some((tick, ms)) = stream.pace.note(tick, early_ms, self.now_ms) {
                    self.gate.out().tell(conn, &Frame::Pace { tick, ms });
                }
            }
            // Stamps must rise, so only ignored inputs can come faster than ticks.
            _ if link.ignored_inputs > MAX_IGNORED_S * rate => link.cut(Close::RATE_LIMITED, self.gate.out()),
            _ => link.ignored_inputs += 1,
        }
    }

    /// Comes before each tick.
    pub(super) fn take_inputs(&mut self) {
        if self.kind.declared.neutral_input.is_none() {
            return;
        }
        // Earlier hooks must not be run again with these inputs.
        self.game.flush();
        let max_repeats = (REPEAT_MS * u64::from(self.kind.settings.tick_rate)).div_ceil(1_000);
        for link in self.meta.seats.values_mut().filter_map(|seat| seat.link.as_mut()) {
            link.inputs.iter_mut().for_each(|stream| stream.advance(self.meta.tick, max_repeats));
            link.ignored_inputs = link.ignored_inputs.saturating_sub(1);
        }
    }

    /// Follows each tick.
    pub(super) fn keep_history(&mut self) {
        let Some(history_ms) = self.kind.declared.history_ms else { return };
        // Earlier hooks must not be run again with a later history.
        self.game.flush();
        let reach = (history_ms * u64::from(self.kind.settings.tick_rate)) as f64 / 1_000.0;
        let (rules, history) = (&self.game.rules, &mut self.game.unsaved.history);
        let kept = guard(|| history.push(self.meta.tick, rules.history()?, reach));
        if let Err(why) = kept.and_then(|kept| kept.map_err(|error| error.to_string())) {
            *history = Default::default();
            self.gate.out().fault("history", why);
        }
    }

    /// The simulation has stopped.
    pub(super) fn forget_ticks(&mut self) {
        self.game.unsaved.history = Default::default();
        let links = self.meta.seats.values_mut().filter_map(|seat| seat.link.as_mut());
        links.flat_map(|link| &mut link.inputs).for_each(|stream| stream.clear());
    }
}
