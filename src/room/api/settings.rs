use serde::{Deserialize, Serialize};

/// A game's tick rate, seats and limits. Start from [`Settings::events`] or [`Settings::ticking`].
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub(crate) tick_rate: u32,
    pub(crate) patch_rate: u32,
    pub(crate) max_catch_up_ticks: u32,
    pub(crate) journal: bool,
    pub(crate) save_interval_ms: u64,
    #[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only the server sees pings"))]
    pub(crate) silent_after_ms: u64,
    pub(crate) max_players: usize,
    pub(crate) max_spectators: usize,
    pub(crate) spectator_delay_ms: u64,
    /// Who may fetch a replay, and how long it lasts.
    pub(crate) replays: Option<(Audience, u64)>,
    pub(crate) seat_timeout_ms: Option<u64>,
    pub(crate) empty_lifetime_ms: Option<u64>,
    pub(crate) list_players: bool,
    pub(crate) max_commands_per_second: u32,
    pub(crate) max_message_length: usize,
    pub(crate) max_state_bytes: usize,
    pub(crate) remember_commands: bool,
}

/// Who may fetch a replay. The studio's backend always may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Audience {
    /// Only the backend, on the admin address.
    Backend,
    /// Those who had a seat during the match.
    Players,
    /// Whoever knows the replay's id, with or without a token.
    Anyone,
}

impl Settings {
    /// No ticks: each change is saved, and then sent.
    pub const fn events() -> Self {
        Self {
            tick_rate: 0,
            patch_rate: 0,
            max_catch_up_ticks: 5,
            journal: true,
            save_interval_ms: 5_000,
            silent_after_ms: 120_000,
            max_players: 10_000,
            max_spectators: 0,
            spectator_delay_ms: 0,
            replays: None,
            seat_timeout_ms: None,
            empty_lifetime_ms: None,
            list_players: true,
            max_commands_per_second: 30,
            max_message_length: 16_384,
            max_state_bytes: 8 << 20,
            remember_commands: true,
        }
    }

    /// A simulation of 1 to 1,000 ticks a second, which is sent after every tick.
    pub const fn ticking(per_second: u32) -> Self {
        assert!(per_second >= 1 && per_second <= 1_000, "the tick rate must be from 1 to 1,000");
        Self { tick_rate: per_second, patch_rate: per_second, ..Self::events() }
    }

    /// Sends less often than the room ticks.
    pub const fn patch_rate(self, per_second: u32) -> Self {
        assert!(per_second >= 1 && per_second <= self.tick_rate, "the patch rate must be from 1 to the tick rate");
        Self { patch_rate: per_second, ..self }
    }

    /// The most ticks that a late room runs back to back before it slows down instead. Default 5.
    pub const fn max_catch_up_ticks(self, ticks: u32) -> Self {
        assert!(ticks >= 1, "a room must be able to run one tick");
        Self { max_catch_up_ticks: ticks, ..self }
    }

    /// Whether a running simulation saves each command before its sender hears of it, and everything else twice a second.
    /// Without the journal it saves only at intervals, and a crash can take back a command that was acked. Default true.
    pub const fn journal(self, journal: bool) -> Self {
        Self { journal, ..self }
    }

    /// The longest time between two saves while the simulation runs. Default 5,000, and with the journal 500 at most.
    pub const fn save_interval_ms(self, ms: u64) -> Self {
        Self { save_interval_ms: ms, ..self }
    }

    /// The silence after which a running simulation drops a connection; 0 for never. Default 120,000.
    pub const fn silent_after_ms(self, ms: u64) -> Self {
        Self { silent_after_ms: ms, ..self }
    }

    /// The number of seats, those of away players included. Default 10,000.
    pub const fn max_players(self, seats: usize) -> Self {
        Self { max_players: seats, ..self }
    }

    /// How many may watch [`Game::spectator_view`](super::Game::spectator_view). Default 0.
    pub const fn max_spectators(self, spectators: usize) -> Self {
        Self { max_spectators: spectators, ..self }
    }

    /// Keeps spectators this far behind the players, for 10 minutes at most. Default 0.
    pub const fn spectator_delay_ms(self, ms: u64) -> Self {
        assert!(ms <= 600_000, "spectators may be 10 minutes behind at most");
        Self { spectator_delay_ms: ms, ..self }
    }

    /// Records [`Game::spectator_view`](super::Game::spectator_view) until each [`Cx::finish_match`](super::Cx::finish_match).
    /// The replay is deleted `lifetime_ms` after that.
    pub const fn replays(self, audience: Audience, lifetime_ms: u64) -> Self {
        Self { replays: Some((audience, lifetime_ms)), ..self }
    }

    /// How long an away player keeps the seat. By default, for good.
    pub const fn seat_timeout_ms(self, ms: u64) -> Self {
        Self { seat_timeout_ms: Some(ms), ..self }
    }

    /// How long a room lasts with no seat taken and no player on their way to it. It is then deleted, with its state and
    /// its timers. By default it lasts for good.
    pub const fn empty_lifetime_ms(self, ms: u64) -> Self {
        Self { empty_lifetime_ms: Some(ms), ..self }
    }

    /// Whether clients are told who has a seat, and who is connected. Without that, a player's list has only themselves,
    /// and a join costs less in a room of thousands. Default true.
    pub const fn list_players(self, list: bool) -> Self {
        Self { list_players: list, ..self }
    }

    /// Each player's rate of commands, joins and reconnects, and the size of their burst. Default 30.
    pub const fn max_commands_per_second(self, commands: u32) -> Self {
        assert!(commands >= 1, "a player must be able to join");
        Self { max_commands_per_second: commands, ..self }
    }

    /// The longest message from a player, in UTF-16 units as JavaScript counts them. Default 16,384.
    pub const fn max_message_length(self, units: usize) -> Self {
        Self { max_message_length: units, ..self }
    }

    /// The largest saved state. Default 8 MiB.
    pub const fn max_state_bytes(self, bytes: usize) -> Self {
        Self { max_state_bytes: bytes, ..self }
    }

    /// Whether a command that is sent again after a reconnect is recognised, and runs only once. Default true.
    pub const fn remember_commands(self, remember: bool) -> Self {
        Self { remember_commands: remember, ..self }
    }

    /// The most UTF-8 bytes that a message within the limit can have.
    #[cfg(feature = "server")]
    pub(crate) const fn max_message_bytes(&self) -> usize {
        self.max_message_length.saturating_mul(3)
    }
}
