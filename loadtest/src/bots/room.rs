//! A player of an authoritative room. Most read only the head of a patch; checkers decode it all.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Deserialize;
use tickshard::internals::sync::{Frame, Replica};

use super::bot::{Dialect, Heard, Pass};
use super::inputs::InputStream;
use super::seat::{Debt, Role, Seat};
use super::ticks::TickClock;
use crate::meter::Count;
use crate::scenario::Patches;

/// These say that a command was not played, where any other refusal is one of the game's rules at work.
const FAULTY_REFUSALS: [&str; 3] = ["rate_limited", "invalid_command", "internal_error"];
const VIEWS_KEPT: usize = 256;

pub struct Room {
    last_id: u64,
    clock: TickClock,
    inputs: Option<Box<InputStream>>,
    checker: Option<Box<Checker>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head<'a> {
    t: &'a str,
    id: u64,
    seq: u64,
    tick: Option<u64>,
    tick_rate: f64,
    ms: Option<f64>,
    epoch: Option<i64>,
    #[serde(borrow)]
    reason: Cow<'a, str>,
}

impl<'a> Head<'a> {
    fn read(frame: Frame<'a>) -> Option<Self> {
        match frame {
            Frame { binary: true, payload } => {
                let mut rest = payload.get(2..)?;
                Some(Self { t: "patch", seq: uint(&mut rest)?, tick: Some(uint(&mut rest)?), ..Self::default() })
            }
            Frame { payload: b"pong", .. } => Some(Self::default()),
            Frame { payload, .. } => serde_json::from_slice(payload).ok(),
        }
    }
}

fn uint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(8).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..=last)?;
    Some(digits.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

impl Dialect for Room {
    const PING: &str = "ping";
    const NEEDS_TOKEN: bool = true;

    fn new(seat: &Seat) -> Self {
        Self {
            last_id: 0,
            clock: TickClock::new(0.0),
            inputs: None,
            checker: (seat.role == Role::Checker).then(Box::default),
        }
    }

    fn greeting(&self, seat: &Seat, pass: &Pass, _: u64) -> (String, Vec<String>) {
        let scenario = &seat.plan().scenario;
        let (token, room) = (pass.token.as_deref().unwrap_or_default(), pass.room.as_deref().unwrap_or_default());
        // Two checkers that compare views get them in different formats, so that they cannot be wrong alike.
        let is_second = scenario.shared_view && seat.role == Role::Checker && seat.place % 2 == 1;
        let patches = match (scenario.patches, is_second) {
            (Patches::Json, false) => "json",
            (Patches::B1, false) | (Patches::B2, true) => "b1",
            _ => "b2",
        };
        let (game, client) = (&scenario.game.0, fastrand::u64(..));
        (format!("/rooms/{game}/{room}?v=5&patches={patches}&client={client:x}&token={token}"), vec![])
    }

    fn command(&mut self, seat: &Seat, data: String, due_us: u64) -> String {
        self.last_id += 1;
        seat.ledger().expect(self.last_id, Debt { due_us, data: None });
        let seen = self.inputs.as_ref().and_then(|inputs| inputs.seen_tick(&self.clock, due_us));
        let seen = seen.map(|tick| format!(r#","seen":{tick:.1}"#)).unwrap_or_default();
        format!(r#"{{"t":"cmd","id":{}{seen},"data":{data}}}"#, self.last_id)
    }

    fn input(&mut self, seat: &Seat, now_us: u64) -> Result<(Option<Vec<u8>>, u64), String> {
        match (&mut self.inputs, &seat.plan().scenario.input) {
            (Some(inputs), Some(wanted)) => inputs.poll(wanted, &self.clock, now_us),
            _ => Ok((None, u64::MAX)),
        }
    }

    fn leave(&mut self) -> String {
        self.last_id += 1;
        format!(r#"{{"t":"leave","id":{}}}"#, self.last_id)
    }

    fn hear(&mut self, seat: &Seat, frame: Frame, now_us: u64) -> Result<Heard, String> {
        let head = Head::read(frame).ok_or("an unreadable frame")?;
        if let Some(checker) = &mut self.checker {
            checker.check(seat, frame, &head, now_us)?;
        }
        if let Some(tick) = head.tick.filter(|_| seat.role != Role::SlowReader && head.t != "pace") {
            if head.t == "welcome" {
                self.clock = TickClock::new(head.tick_rate);
            }
            let late = |us| seat.record(now_us, |tally| tally.tick_jitter.record(us));
            match head.t {
                "welcome" | "clock" => self.clock.read(tick, head.epoch.zip(head.ms.map(|ms| ms as u64)), now_us, late),
                _ => self.clock.arrive(tick, now_us, late),
            }
        }
        match head.t {
            "welcome" => {
                let start = |wanted| InputStream::new(wanted, frame.payload).map(Box::new);
                self.inputs = seat.plan().scenario.input.as_ref().map(start).transpose()?;
                return Ok(Heard::Seated);
            }
            "clock" if self.inputs.is_some() => return Ok(Heard::Schedule),
            "pace" if let Some(inputs) = &mut self.inputs => {
                seat.count(now_us, Count::Paces);
                inputs.pace(head.tick.unwrap_or(0), head.ms.unwrap_or(0.0));
                return Ok(Heard::Schedule);
            }
            "patch" | "state" => return Ok(Heard::Frame),
            "ack" => _ = seat.answered(head.id, now_us),
            "reject" => refused(seat, &head),
            "error" => seat.fault(&format!("a command was unreadable: {}", head.reason)),
            _ => {}
        }
        Ok(Heard::Other)
    }

    fn is_dismissal(code: u16) -> bool {
        matches!(code, 4003 | 4004)
    }
}

/// A refusal waits for no tick and no disk, so timing it would flatter the server.
fn refused(seat: &Seat, Head { id, reason, .. }: &Head) {
    let Some(debt) = seat.ledger().take(*id) else { return };
    if FAULTY_REFUSALS.iter().any(|faulty| reason.starts_with(faulty)) {
        seat.fault(&format!("a command was refused: {reason}"));
    } else {
        seat.record(debt.due_us, |tally| tally.refusals.note(reason, 1));
    }
}

#[derive(Default)]
struct Checker {
    replica: Replica,
    /// The `seq` and tick of the view held.
    version: (u64, u64),
    last_ack: u64,
}

impl Checker {
    fn check(&mut self, seat: &Seat, frame: Frame, head: &Head, now_us: u64) -> Result<(), String> {
        self.replica.receive(frame).map_err(|error| error.to_string())?;
        let version = (head.seq, head.tick.unwrap_or(0));
        match head.t {
            "ack" if head.id <= self.last_ack => return Err("an ack came twice or out of order".into()),
            "ack" => self.last_ack = head.id,
            "patch" | "state" if version.0 < self.version.0 || version.1 < self.version.1 => {
                return Err("a view went back in time".into());
            }
            "welcome" | "patch" | "state" => self.version = version,
            _ => {}
        }
        match head.t {
            // The room may have been deleted and made anew, and then uses the same versions again.
            "welcome" => seat.table.views.borrow_mut().clear(),
            "patch" if seat.plan().scenario.shared_view => self.compare(seat, now_us),
            _ => {}
        }
        Ok(())
    }

    fn compare(&self, seat: &Seat, now_us: u64) {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(self.replica.view());
        let mut views = seat.table.views.borrow_mut();
        if let Some(other) = views.insert(self.version, hash) {
            seat.count(now_us, Count::Compared);
            if other != hash {
                seat.fault("two players held different views, though the scenario says shared_view");
            }
        }
        if views.len() > VIEWS_KEPT {
            views.pop_first();
        }
    }
}
