//! A room's life: made or loaded, saved, put to sleep, shut down.

use ahash::AHashMap;
use uuid::Uuid;

use super::Room;
use super::admission::{Connections, Spectator, Spectators};
use super::transaction::GameState;
use crate::room::guard::guard;
use crate::room::link::Link;
use crate::room::names::{Address, RoomId};
use crate::room::record::{self, Rollback, RoomMeta};
use crate::room::replay::ReplayChange;
use crate::room::{Close, Data, Dice, GameKind, LoadError, SaveError};
use crate::sync::Encoding;

/// Encoding takes about 2 ms a megabyte. A ticking room lets twenty times that pass between two saves that only some of
/// its players wait for, so that these take a twentieth of its core at most.
const SAVE_PAUSE_MS_PER_MB: u64 = 40;

/// What a room is brought into memory with.
pub struct Start {
    /// The game that it runs.
    pub kind: GameKind,
    /// Its id within that game.
    pub id: RoomId,
    /// Its last save; `None` for a new room.
    pub record: Option<Vec<u8>>,
    /// The connections that it went to sleep with.
    pub parked: Parked,
    /// Secret and random. A new room's dice come from it.
    pub seed: u128,
    /// When the server started. Away players get their whole timeout from then.
    pub boot_ms: u64,
    /// Unix time.
    pub now_ms: u64,
}

/// One atomic write.
pub struct Save {
    /// `None` erases the room.
    pub record: Option<Vec<u8>>,
    /// When the room must be loaded even if nobody asks for it; 0 for at start-up.
    pub wake_ms: Option<u64>,
    pub results: Vec<Finished>,
    pub replays: Vec<ReplayChange>,
}

/// A match's result, as the webhook gets it.
#[derive(Clone)]
pub struct Finished {
    pub id: Uuid,
    pub ended_at_ms: u64,
    pub json: Vec<u8>,
}

/// What the next save will hold, and when the periodic one is due.
#[derive(Default)]
pub(super) struct Saves {
    /// Something has changed since the last save began.
    pub unsaved: bool,
    pub results: Vec<Finished>,
    pub replays: Vec<ReplayChange>,
    /// A random number that spreads the saves of rooms that started together.
    pub phase: u64,
    /// The next periodic save may come from the first of these ticks on, and is due at the last.
    pub ticks: (u64, u64),
    /// Until this time, a save that is not urgent is put off.
    pub not_before_ms: u64,
    /// The sizes of the last save's state and of its whole record, which is 0 if the store has none.
    pub state_bytes: usize,
    pub record_bytes: usize,
}

/// The connections of a room that has left memory.
#[derive(Default)]
pub struct Parked {
    players: AHashMap<String, Link>,
    spectators: Spectators,
}

impl Parked {
    /// The same people, for a copy of the room that is only looked at.
    pub fn stand_ins(&self) -> Self {
        let like = |link: &Link| Link::new(link.conn, link.version, Encoding::Json, 0);
        let spectator = |Spectator { id, link }: &Spectator| Spectator { id: id.clone(), link: like(link) };
        Self {
            players: self.players.iter().map(|(id, link)| (id.clone(), like(link))).collect(),
            spectators: self.spectators.iter().map(|(&conn, watching)| (conn, spectator(watching))).collect(),
        }
    }
}

impl Room {
    /// Follow it with [`Input::Timeout`](super::Input::Timeout), which runs what is overdue.
    pub fn start(start: Start) -> Result<Self, LoadError> {
        let Start { kind, id, seed, now_ms, .. } = start;
        let address = Address { game: kind.name, id };
        let record_bytes = start.record.as_ref().map_or(0, Vec::len);
        let (game, mut meta) = match start.record.map(record::decode).transpose()? {
            None => (GameState::new(kind.code.create(), None), RoomMeta::new(seed)),
            Some(record) if !record.meta.exists => (GameState::new(kind.code.create(), None), record.meta),
            Some(record) => {
                let version = record.version;
                let rules = kind
                    .code
                    .load(version, &record.state)
                    .map_err(|error| LoadError::State { version, cause: error.to_string() })?;
                (GameState::new(rules, (version == kind.version).then_some(record.state)), record.meta)
            }
        };
        let mut random = Dice::new(!seed);
        let saves = Saves { phase: random.bits(), record_bytes, ..Saves::default() };
        meta.entrance.restart(start.boot_ms);
        meta.handovers.restart(start.boot_ms, random.bits());
        let mut room = Self {
            conns: Connections::new(kind.settings.max_commands_per_second),
            kind,
            address,
            slot: 0,
            now_ms,
            meta,
            game,
            saves,
            gate: Default::default(),
            sends: Default::default(),
            ticker: Default::default(),
            tasks: Default::default(),
            created_by: None,
            vacated: false,
            needs_restore: false,
            shut_down: false,
            tally: Default::default(),
        };
        room.notice_interruption(&start.parked, start.boot_ms);
        room.reseat(start.parked, start.boot_ms);
        Ok(room)
    }

    /// Finds out whether the room has only slept, or has been through a restart or gone back to its last save.
    fn notice_interruption(&mut self, parked: &Parked, boot_ms: u64) {
        let meta = &mut self.meta;
        let has_lost_players =
            meta.seats.iter().any(|(id, seat)| seat.player.connected && !parked.players.contains_key(id));
        let has_restarted = meta.saved_ms < boot_ms || (meta.saved_ms == boot_ms && parked.players.is_empty());
        self.needs_restore = meta.has_begun() && (has_restarted || has_lost_players || meta.was_running);
        if meta.was_running {
            meta.rollback = Some(Rollback { at: self.now_ms, tick: meta.tick });
        }
        meta.shift_uptime_timers(boot_ms.saturating_sub(meta.saved_ms).cast_signed());
    }

    /// Gives seats their connections back. Whoever has none is away, without a hook.
    fn reseat(&mut self, mut parked: Parked, boot_ms: u64) {
        // Without connections it may have been saved to wake at start-up, which the next save puts right.
        self.saves.unsaved = self.is_stored() && parked.players.is_empty();
        self.conns.spectators = parked.spectators;
        for (index, (id, seat)) in self.meta.seats.iter_mut().enumerate() {
            seat.link = parked.players.remove(id);
            if let Some(link) = &seat.link {
                self.conns.seated.insert(link.conn, index);
                continue;
            }
            seat.player.connected = false;
            let saved_ms = self.meta.away.due_ms(id);
            let due_ms = self.kind.settings.seat_timeout_ms.map(|timeout_ms| match saved_ms {
                Some(saved_ms) => saved_ms.max(boot_ms.saturating_add(timeout_ms)),
                None => self.now_ms.saturating_add(timeout_ms),
            });
            match due_ms {
                Some(due_ms) => self.meta.away.set(id.clone(), due_ms),
                None => self.meta.away.clear(id),
            }
        }
    }

    fn is_stored(&self) -> bool {
        self.meta.exists || !self.meta.handovers.is_empty() || !self.meta.requests.is_empty()
    }

    pub(super) fn encode_state(&self) -> Result<Data, SaveError> {
        let saved = guard(|| self.game.rules.save(self.saves.state_bytes).map_err(|error| error.to_string()));
        let state = saved.flatten().map_err(SaveError::Serialize)?;
        let (bytes, limit) = (state.size_bytes(), self.kind.settings.max_state_bytes);
        if bytes > limit { Err(SaveError::TooLarge { bytes, limit }) } else { Ok(state) }
    }

    /// Whether [`Self::poll_save`] would give a save.
    pub fn wants_save(&self) -> bool {
        // A congested room gets no input, so its time stands still until it has saved.
        self.gate.can_start_save(self.saves.not_before_ms <= self.now_ms || self.is_congested())
    }

    /// When a save that is being put off may begin.
    pub(super) fn put_off_save_ms(&self) -> Option<u64> {
        (self.gate.can_start_save(true) && !self.wants_save()).then_some(self.saves.not_before_ms)
    }

    /// The next save, if one is wanted and none is in flight. Answer with [`Self::confirm_save`] once it is durable.
    pub fn poll_save(&mut self) -> Result<Option<Save>, SaveError> {
        if !self.wants_save() {
            return Ok(None);
        }
        self.save_recording();
        self.update_listing(false);
        let (results, replays) = (std::mem::take(&mut self.saves.results), std::mem::take(&mut self.saves.replays));
        let mut save = Save { record: None, wake_ms: None, results, replays };
        self.meta.handovers.expire(self.now_ms);
        self.meta.saved_ms = self.now_ms;
        self.meta.was_running = self.ticker.clock.is_some() && !self.shut_down;
        if self.is_stored() {
            let state = self.game.encoded.take().map_or_else(|| self.encode_state(), Ok)?;
            let record = record::encode(self.kind.version, &state, &self.meta, self.saves.record_bytes);
            (self.saves.state_bytes, self.saves.record_bytes) = (state.size_bytes(), record.len());
            self.saves.not_before_ms = self.now_ms + ((record.len() as u64 * SAVE_PAUSE_MS_PER_MB) >> 20);
            save.record = Some(record);
            save.wake_ms = if self.needs_start_up() { Some(0) } else { self.sleep_until_ms() };
            self.game.encoded = Some(state);
        } else {
            self.saves.record_bytes = 0;
        }
        if self.gate.is_save_awaited() {
            self.plan_periodic_save();
        }
        self.saves.unsaved = false;
        self.gate.start_save();
        Ok(Some(save))
    }

    /// The save that was in flight is durable.
    pub fn confirm_save(&mut self) {
        self.gate.confirm_save();
    }

    /// Whether every save that the room has asked for is confirmed.
    pub fn is_saved(&self) -> bool {
        self.gate.is_saved()
    }

    /// Whether, after a crash, the room would have work to do before anyone asks for it.
    fn needs_start_up(&mut self) -> bool {
        let seats_would_time_out = self.kind.settings.seat_timeout_ms.is_some() && !self.conns.seated.is_empty();
        seats_would_time_out
            || self.deletion_due_ms().is_some()
            || (self.ticker.clock.is_some() && self.ticks_while_empty())
    }

    /// When a sleeping room must wake.
    pub fn sleep_until_ms(&self) -> Option<u64> {
        let RoomMeta { timers, away, handovers, .. } = &self.meta;
        let own =
            [self.expiry_ms(), self.uptime_save_ms(), self.meta.entrance.held.next_ms(), self.meta.requests.due_ms()];
        [timers.next_ms(), away.next_ms(), handovers.next_expiry_ms(), handovers.repeat_ms()]
            .into_iter()
            .chain(own)
            .flatten()
            .min()
    }

    /// Whether the room could leave memory now. If only a save stands in the way, it asks for one.
    pub fn prepare_to_sleep(&mut self) -> bool {
        let is_busy = self.ticker.clock.is_some()
            || self.tasks.len() > 0
            || !self.conns.departing.is_empty()
            || self.backfill_due_ms().is_some();
        if is_busy
            || self.deletion_due_ms().is_some()
            || self.sends.seat_changes.due_ms(0).is_some()
            || self.feed_due_ms().is_some()
        {
            return false;
        }
        let has_expired = self.meta.handovers.next_expiry_ms().is_some_and(|expiry_ms| expiry_ms <= self.now_ms);
        if has_expired || (self.saves.unsaved && (self.is_stored() || self.saves.record_bytes > 0)) {
            self.gate.want_save();
        }
        self.is_saved()
    }

    /// Takes the connections out, after [`Self::prepare_to_sleep`] has said yes. The room must then be dropped.
    pub fn park(&mut self) -> Parked {
        super::links(&mut self.meta.seats, &mut self.conns.spectators).for_each(|link| link.viewer.forget());
        let players = self.meta.seats.drain(..).filter_map(|(id, seat)| Some((id, seat.link?))).collect();
        Parked { players, spectators: std::mem::take(&mut self.conns.spectators) }
    }

    pub(super) fn shut_down(&mut self) {
        self.shut_down = true;
        // The last save also records that the simulation has lost nothing, and until when uptime timers ran.
        let is_timed = self.ticker.clock.is_some() || !self.meta.uptime_timers.is_empty();
        if (self.saves.unsaved || is_timed) && self.is_stored() {
            self.gate.hold();
        }
        self.send();
        self.close_all(&Close::RESTARTING);
    }
}
