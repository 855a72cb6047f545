//! What a room class says of itself.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::room::{Audience, Declared, Queue, Settings};

const ANY: RangeInclusive<u64> = 0..=1 << 53;
const POSITIVE: RangeInclusive<u64> = 1..=u32::MAX as u64;

/// As `js/host.js` reports it.
#[derive(Deserialize)]
pub(super) struct Written {
    /// Those that the class sets. `Infinity` is null.
    settings: Map<String, Value>,
    /// Those that the class defines.
    hooks: Vec<String>,
}

/// What the rules must know of a class. A hook that it does not define costs no call.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub version: u32,
    pub tick_rate: u32,
    pub history_ticks: u64,
    pub max_state_bytes: usize,
    pub has_view: bool,
    pub has_spectator_view: bool,
    pub has_should_tick: bool,
    pub has_ticks_while_empty: bool,
    pub has_can_match: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Replays {
    audience: Audience,
    lifetime_ms: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WrittenQueue {
    match_size: Option<usize>,
    teams: Option<usize>,
    rating: Option<String>,
    rating_gap: Option<f64>,
    rating_gap_per_second: Option<f64>,
    min_players: Option<usize>,
    max_wait_ms: Option<u64>,
    region_wait_ms: Option<u64>,
}

impl WrittenQueue {
    fn named(self, name: &str) -> Queue {
        let mut queue = Queue::new(name, self.match_size.unwrap_or(2)).teams(self.teams.unwrap_or(1));
        if let Some(stat) = &self.rating {
            queue =
                queue.rated(stat, self.rating_gap.unwrap_or(f64::INFINITY), self.rating_gap_per_second.unwrap_or(0.0));
        }
        queue.short_start = self.min_players.zip(self.max_wait_ms.filter(|&ms| ms > 0));
        queue.region_wait_ms = self.region_wait_ms;
        queue
    }
}

impl Written {
    fn number(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, String> {
        let Some(value) = self.settings.get(name).filter(|value| !value.is_null()) else { return Ok(None) };
        let (least, most) = (range.start(), range.end());
        let bounds = if *most < u32::MAX.into() { format!("{least} to {most}") } else { format!("{least} up") };
        let number = value.as_u64().filter(|number| range.contains(number));
        number.map(Some).ok_or(format!("{name} must be a whole number from {bounds}, and is {value}"))
    }

    /// A number that replaces `default`, and for which `Infinity` means the most that it can be.
    fn set<T: TryFrom<u64>>(&self, default: &mut T, name: &str, range: RangeInclusive<u64>) -> Result<(), String> {
        let most = self.settings.contains_key(name).then_some(*range.end());
        if let Some(number) = self.number(name, range)?.or(most) {
            *default = number.try_into().map_err(|_| format!("{name} is too large"))?;
        }
        Ok(())
    }

    fn read<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<Option<T>, String> {
        let value = self.settings.get(name).filter(|value| !value.is_null());
        value.map(T::deserialize).transpose().map_err(|why| format!("{name}: {why}"))
    }

    fn has(&self, hook: &str) -> bool {
        self.hooks.iter().any(|defined| defined == hook)
    }

    pub(super) fn check(self) -> Result<(Settings, Declared, Shape), String> {
        let mut settings = Settings::events();
        self.set(&mut settings.tick_rate, "tickRate", 0..=1_000)?;
        let patch_rate = self.number("patchRate", 0..=1_000)?.filter(|&rate| rate > 0);
        settings.patch_rate = patch_rate.map_or(settings.tick_rate, |rate| settings.tick_rate.min(rate as u32));
        self.set(&mut settings.max_catch_up_ticks, "maxCatchUpTicks", POSITIVE)?;
        self.set(&mut settings.save_interval_ms, "saveIntervalMs", ANY)?;
        self.set(&mut settings.silent_after_ms, "silentAfterMs", ANY)?;
        self.set(&mut settings.max_players, "maxPlayers", ANY)?;
        self.set(&mut settings.max_spectators, "maxSpectators", ANY)?;
        self.set(&mut settings.spectator_delay_ms, "spectatorDelayMs", 0..=600_000)?;
        self.set(&mut settings.max_commands_per_second, "maxCommandsPerSecond", POSITIVE)?;
        self.set(&mut settings.max_message_length, "maxMessageLength", ANY)?;
        self.set(&mut settings.max_state_bytes, "maxStateBytes", 1..=1 << 30)?;
        settings.seat_timeout_ms = self.number("seatTimeoutMs", ANY)?;
        settings.empty_lifetime_ms = self.number("emptyLifetimeMs", ANY)?;
        settings.journal = self.read("journal")?.unwrap_or(settings.journal);
        settings.list_players = self.read("listPlayers")?.unwrap_or(settings.list_players);
        settings.remember_commands = self.read("rememberCommands")?.unwrap_or(settings.remember_commands);
        settings.replays = self.read("replays")?.map(|it: Replays| (it.audience, it.lifetime_ms));

        if settings.replays.is_some() && self.has("view") && !self.has("spectatorView") {
            return Err("replays record spectatorView(), which a room with a view() must define".into());
        }

        let shape = Shape {
            version: self.number("version", 0..=u32::MAX.into())?.unwrap_or(1) as u32,
            tick_rate: settings.tick_rate,
            history_ticks: self.number("historyTicks", 0..=10_000)?.unwrap_or(0),
            max_state_bytes: settings.max_state_bytes,
            has_view: self.has("view"),
            has_spectator_view: self.has("spectatorView"),
            has_should_tick: self.has("shouldTick"),
            has_ticks_while_empty: self.has("ticksWhileEmpty"),
            has_can_match: self.has("canMatch"),
        };
        Ok((settings, self.declared()?, shape))
    }

    fn declared(&self) -> Result<Declared, String> {
        let mut declared = Declared::default();
        self.read("inputs")?.map(|neutral| declared.set_inputs(neutral)).transpose()?;
        self.number("rewindMs", ANY)?.filter(|&ms| ms > 0).map(|ms| declared.set_history(ms)).transpose()?;
        if declared.history_ms.is_some() != self.has("history") {
            return Err("rewindMs and history() go together: the hook says what to keep for that long".into());
        }
        (declared.has_creation_hook, declared.has_call_hook) = (self.has("onCreate"), self.has("onCall"));
        declared.is_findable = self.read("findable")?.unwrap_or(false);
        declared.allows_rooms_by_url = self.read("roomsByUrl")?.unwrap_or(false);
        declared.has_profiles = self.read("profiles")?.unwrap_or(false);
        for stat in self.read::<Vec<&str>>("leaderboards")?.unwrap_or_default() {
            declared.add_leaderboard(stat)?;
        }
        for stat in self.read::<Vec<&str>>("ratings")?.unwrap_or_default() {
            declared.add_rating(stat)?;
        }
        for (name, queue) in self.read::<BTreeMap<&str, WrittenQueue>>("queues")?.unwrap_or_default() {
            declared.add_queue(queue.named(name))?;
        }
        Ok(declared)
    }
}
