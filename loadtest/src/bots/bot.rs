//! The life of a seat: join, send on a schedule that ignores the server's pace, leave, and begin again.

use std::pin::pin;

use async_tungstenite::tungstenite::Message;
use fastrand::Rng;
use tickshard::internals::sync::Frame;
use tokio::time::{sleep_until, timeout_at};

use super::find::find_room;
use super::seat::{Role, Seat};
use super::socket::{Socket, wire_bytes};
use super::{EARLY_US, MAX_SLEEP_US};
use crate::meter::Count;
use crate::scenario::Way;

const RETRY_US: u64 = 1_000_000;
const KEEPALIVE_US: u64 = 25_000_000;
const SLOW_READ_US: u64 = 1_000_000;
/// Bots play on for this long and up to as long again, so that their leaving disturbs nothing that is measured.
const COOL_DOWN_US: u64 = 500_000;
const MASK_BYTES: u64 = 4;

/// One connection's side of a wire protocol.
pub trait Dialect {
    const PING: &str;
    const NEEDS_TOKEN: bool;

    fn new(seat: &Seat) -> Self;
    /// The path to open, and what to say first. `visit` counts this seat's connections.
    fn greeting(&self, seat: &Seat, pass: &Pass, visit: u64) -> (String, Vec<String>);
    /// Wraps `data`, and enters in the ledgers what the server then owes.
    fn command(&mut self, seat: &Seat, data: String, due_us: u64) -> String;
    /// The input that is due by `now_us`, if one is, and when the next will be. An error ends the connection.
    fn input(&mut self, _: &Seat, _now_us: u64) -> Result<(Option<Vec<u8>>, u64), String> {
        Ok((None, u64::MAX))
    }
    fn leave(&mut self) -> String;
    /// An error ends the connection.
    fn hear(&mut self, seat: &Seat, frame: Frame, now_us: u64) -> Result<Heard, String>;
    /// Whether this close code is the game's doing, as when a match is over.
    fn is_dismissal(code: u16) -> bool;
}

/// What a player keeps from one connection to the next.
#[derive(Default)]
pub struct Pass {
    pub token: Option<String>,
    pub room: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Heard {
    Seated,
    Left,
    /// A patch, a whole view or a relayed message.
    Frame,
    /// Inputs are due at other times than before.
    Schedule,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Joining,
    Playing,
    /// Sends no more, and waits for what it is owed.
    Settling,
    Leaving,
}

enum Ending {
    Left,
    Dismissed,
    /// The run ended while the player was looking for a room.
    TooLate,
}

pub async fn play<D: Dialect>(seat: Seat) {
    let (plan, mut rng) = (seat.plan(), Rng::new());
    let mut due_us = plan.scenario.ramp_up_us() * seat.number as u64 / plan.scenario.players.0 as u64;
    let mut pass = Pass::default();
    for number in 0.. {
        plan.wait_until(due_us.saturating_sub(EARLY_US)).await;
        let now_us = plan.now_us();
        if now_us >= plan.end_us() {
            return;
        }
        let mut visit = Visit::<D>::new(&seat, number, due_us.min(now_us), rng.fork());
        let ending = visit.run(&mut pass).await;
        // Only a player who has lost the connection still has a seat to go back to.
        if ending.is_ok() || visit.stage == Stage::Joining {
            pass.room = None;
        }
        if pass.room.is_none() && !matches!(ending, Ok(Ending::Left)) {
            seat.table.is_set_up.set(false);
        }
        let has_left = visit.end(ending);
        if has_left {
            pass.token = None;
        }
        due_us = plan.now_us() + if has_left { 0 } else { RETRY_US };
    }
}

struct Visit<'a, D> {
    seat: &'a Seat,
    dialect: D,
    rng: Rng,
    number: u64,
    stage: Stage,
    stage_began_us: u64,
    command_due_us: u64,
    churn_due_us: u64,
    cool_down_us: u64,
    last_sent_us: u64,
    reads_from_us: u64,
}

impl<'a, D: Dialect> Visit<'a, D> {
    fn new(seat: &'a Seat, number: u64, due_us: u64, mut rng: Rng) -> Self {
        Self {
            seat,
            dialect: D::new(seat),
            number,
            stage: Stage::Joining,
            stage_began_us: due_us,
            command_due_us: u64::MAX,
            churn_due_us: u64::MAX,
            cool_down_us: COOL_DOWN_US + rng.u64(..COOL_DOWN_US),
            last_sent_us: due_us,
            reads_from_us: 0,
            rng,
        }
    }

    async fn run(&mut self, pass: &mut Pass) -> Result<Ending, String> {
        let plan = self.seat.plan();
        // The state of a request or a handshake is large, and would otherwise stay part of every task.
        let finding = timeout_at(plan.instant(self.stage_deadline_us()), Box::pin(self.find(pass)));
        if !finding.await.map_err(|_| format!("no room was found within {} s", plan.scenario.timeout_s.0))?? {
            return Ok(Ending::TooLate);
        }
        let connecting = timeout_at(plan.instant(self.stage_deadline_us()), Box::pin(self.connect(pass)));
        let mut socket = connecting.await.map_err(|_| self.timed_out())??;
        let ending = self.converse(&mut socket).await;
        socket.close().await;
        ending
    }

    /// Gets what the pass lacks. Returns false if the run has ended first.
    async fn find(&mut self, pass: &mut Pass) -> Result<bool, String> {
        let (seat, plan) = (self.seat, self.seat.plan());
        if !D::NEEDS_TOKEN || pass.room.is_some() {
            return Ok(true);
        }
        // The tag keeps the bots of two generators from replacing each other in a queue.
        let player = format!("bot-{:08x}-{}-{}", plan.tag, seat.number, self.number);
        let token = match pass.token.take() {
            Some(token) => token,
            None => plan.identity.token(player).await?,
        };
        pass.room = find_room(seat, pass.token.insert(token), &mut self.rng).await?;
        if pass.room.is_some() && plan.scenario.find.by != Way::Url {
            let now_us = plan.now_us();
            seat.attend(|attendance| attendance.finds.record(now_us - self.stage_began_us));
            self.stage_began_us = now_us;
        }
        Ok(pass.room.is_some())
    }

    async fn connect(&self, pass: &Pass) -> Result<Socket, String> {
        let (seat, plan) = (self.seat, self.seat.plan());
        let (path, greeting) = self.dialect.greeting(seat, pass, self.number);
        let mut socket = Socket::connect(&plan.address, &path, seat.number, seat.role == Role::SlowReader).await?;
        greeting.into_iter().for_each(|text| socket.send(text));
        Ok(socket)
    }

    async fn converse(&mut self, socket: &mut Socket) -> Result<Ending, String> {
        let plan = self.seat.plan();
        let mut alarm = pin!(sleep_until(plan.instant(0)));
        let mut now_us = plan.now_us();
        loop {
            let message = socket.next(alarm.as_mut(), now_us >= self.reads_from_us).await?;
            now_us = plan.now_us();
            let heard = match &message {
                Some(Message::Text(text)) => self.hear(false, text.as_bytes(), now_us)?,
                Some(Message::Binary(bytes)) => self.hear(true, bytes, now_us)?,
                Some(Message::Close(close)) => {
                    let (code, reason) = close.as_ref().map_or((1005, ""), |close| (close.code.into(), &close.reason));
                    return match self.stage {
                        Stage::Leaving => Ok(Ending::Left),
                        Stage::Playing | Stage::Settling if D::is_dismissal(code) => Ok(Ending::Dismissed),
                        _ => Err(format!("closed with {code} {reason}")),
                    };
                }
                _ => Heard::Other,
            };
            match heard {
                Heard::Left => return Ok(Ending::Left),
                Heard::Seated if self.stage == Stage::Joining => self.sit_down(socket, now_us),
                Heard::Schedule => {}
                _ if message.is_some() && self.stage != Stage::Settling => continue,
                _ => {}
            }
            let next_us = self.act(socket, now_us)?;
            alarm.as_mut().reset(plan.instant(next_us.min(now_us + MAX_SLEEP_US)));
        }
    }

    fn hear(&mut self, binary: bool, payload: &[u8], now_us: u64) -> Result<Heard, String> {
        let heard = self.dialect.hear(self.seat, Frame { binary, payload }, now_us)?;
        self.seat.record(now_us, |tally| {
            tally.count(Count::MessagesIn, 1);
            tally.count(Count::BytesIn, wire_bytes(payload.len()));
            tally.count(Count::Frames, (heard == Heard::Frame).into());
            tally.count(Count::Checked, (self.seat.role == Role::Checker).into());
        });
        if self.seat.role == Role::SlowReader && self.stage == Stage::Playing {
            self.reads_from_us = now_us + SLOW_READ_US;
        }
        Ok(heard)
    }

    fn sit_down(&mut self, socket: &mut Socket, now_us: u64) {
        let (seat, scenario) = (self.seat, &self.seat.plan().scenario);
        seat.attend(|attendance| {
            attendance.seated += 1;
            attendance.settled += usize::from(self.number == 0);
            attendance.joins.record(now_us - self.stage_began_us);
        });
        self.enter(Stage::Playing, now_us);
        if scenario.rate.0 > 0.0 {
            self.command_due_us = now_us.saturating_add((self.rng.f64() * 1e6 / scenario.rate.0) as u64);
        }
        if scenario.churn_per_minute.0 > 0.0 {
            let stay_minutes = -(1.0 - self.rng.f64()).ln() / scenario.churn_per_minute.0;
            self.churn_due_us = now_us.saturating_add((stay_minutes * 60e6) as u64);
        }
        for template in &scenario.on_join {
            let data = template.render(&mut self.rng);
            self.command(socket, data, now_us);
        }
    }

    /// Does what is due, and says when to be called again.
    fn act(&mut self, socket: &mut Socket, now_us: u64) -> Result<u64, String> {
        let (seat, plan) = (self.seat, self.seat.plan());
        seat.write_off(now_us.saturating_sub(plan.scenario.timeout_s.seconds_as_us()), now_us);
        if self.stage == Stage::Playing {
            let leave_us = self.churn_due_us.min(plan.end_us().saturating_add(self.cool_down_us));
            self.send_due_commands(socket, (now_us + EARLY_US).min(leave_us), now_us);
            if now_us < leave_us {
                if now_us >= self.last_sent_us + KEEPALIVE_US {
                    self.send(socket, D::PING, now_us);
                }
                let (input, input_due_us) = self.dialect.input(seat, now_us)?;
                if let Some(input) = input {
                    seat.count(now_us, Count::Inputs);
                    self.send(socket, input, now_us);
                }
                return Ok(leave_us.min(input_due_us).min(self.command_due_us - EARLY_US));
            }
            self.enter(Stage::Settling, now_us);
        }
        if self.stage == Stage::Settling {
            if !seat.ledger().is_settled() {
                return Ok(u64::MAX);
            }
            let farewell = self.dialect.leave();
            self.send(socket, farewell, now_us);
            self.enter(Stage::Leaving, now_us);
        }
        Some(self.stage_deadline_us()).filter(|&deadline_us| now_us < deadline_us).ok_or_else(|| self.timed_out())
    }

    fn send_due_commands(&mut self, socket: &mut Socket, until_us: u64, now_us: u64) {
        let scenario = &self.seat.plan().scenario;
        while self.command_due_us <= until_us {
            if let Some(data) = scenario.draw_command(&mut self.rng) {
                self.command(socket, data, self.command_due_us.min(now_us));
            }
            // Uneven gaps keep a player from falling into step with the ticks.
            let gap_us = (0.5 + self.rng.f64()) * 1e6 / scenario.rate.0;
            self.command_due_us = self.command_due_us.saturating_add(gap_us as u64);
        }
    }

    fn command(&mut self, socket: &mut Socket, data: String, due_us: u64) {
        self.seat.count(due_us, Count::Sent);
        let text = self.dialect.command(self.seat, data, due_us);
        self.send(socket, text, due_us);
    }

    fn send(&mut self, socket: &mut Socket, message: impl Into<Message>, at_us: u64) {
        let message = message.into();
        self.seat.record(at_us, |tally| {
            tally.count(Count::MessagesOut, 1);
            tally.count(Count::BytesOut, wire_bytes(message.len()) + MASK_BYTES);
        });
        self.last_sent_us = at_us;
        socket.send(message);
    }

    fn enter(&mut self, stage: Stage, now_us: u64) {
        (self.stage, self.stage_began_us, self.reads_from_us) = (stage, now_us, 0);
        self.seat.ledger().set_open(stage == Stage::Playing && self.seat.role != Role::SlowReader);
    }

    fn stage_deadline_us(&self) -> u64 {
        self.stage_began_us + self.seat.plan().scenario.timeout_s.seconds_as_us()
    }

    fn timed_out(&self) -> String {
        format!("no answer within {} s", self.seat.plan().scenario.timeout_s.0)
    }

    /// Closes the books. Returns whether the seat is free for another player.
    fn end(self, ending: Result<Ending, String>) -> bool {
        let (seat, now_us) = (self.seat, self.seat.plan().now_us());
        let was_seated = self.stage != Stage::Joining;
        match &ending {
            Ok(Ending::Left) => seat.count(now_us, Count::Replaced),
            Ok(Ending::Dismissed) => {
                seat.ledger().forgive();
                seat.count(now_us, Count::SentAway);
            }
            Ok(Ending::TooLate) => {}
            Err(why) if !was_seated => seat.fault(&format!("could not join: {why}")),
            Err(_) if seat.role == Role::SlowReader => seat.count(now_us, Count::SlowReadersDropped),
            Err(_) if self.stage == Stage::Leaving && now_us >= seat.plan().end_us() => {}
            Err(why) => seat.fault(&format!("lost a connection: {why}")),
        }
        seat.ledger().set_open(false);
        seat.write_off(u64::MAX, now_us);
        seat.attend(|attendance| {
            attendance.seated -= usize::from(was_seated);
            attendance.settled += usize::from(!was_seated && self.number == 0);
        });
        matches!(ending, Ok(Ending::Left))
    }
}
