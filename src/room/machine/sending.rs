//! Views, acks, messages and seats, to each connection in the right order.

use serde_json::Value;

use super::Room;
use super::admission::Spectators;
use crate::ConnId;
use crate::room::feed::Feed;
use crate::room::guard::guard;
use crate::room::link::{Flow, Link};
use crate::room::notices::Notices;
use crate::room::output::Outbox;
use crate::room::presence::SeatChanges;
use crate::room::seat::Seats;
use crate::room::wire::{About, Frame, Roster};
use crate::room::{Close, GameKind, Player};
use crate::sync::{Head, View, Views};

pub(super) const NO_SPECTATOR_VIEW: &str = "spectator_view gave None while someone watches";

/// What the connections have been sent, and what they have yet to be.
#[derive(Default)]
pub(super) struct Sends {
    /// It is taken out while views are captured, since a game may read the whole room for that.
    pub views: Option<Box<Views>>,
    /// A view may have changed since the last send.
    pub unsent: bool,
    /// Messages that wait for the next send.
    pub held: Notices,
    pub seat_changes: SeatChanges,
    /// Unset unless the game records replays or delays its spectators.
    pub feed: Option<Box<Feed>>,
    /// The match has finished, so its recording ends with the next send.
    pub ends_recording: bool,
    /// A delayed spectator has to catch up with the feed.
    pub spectator_is_behind: bool,
}

impl Room {
    /// Brings every view up to date, and then sends the acks and messages that waited for that.
    pub(super) fn send(&mut self) {
        if !std::mem::take(&mut self.sends.unsent) {
            return;
        }
        self.game.flush();
        let mut views = self.sends.views.take().unwrap_or_default();
        views.begin_send();
        let (seq, tick, running) = (self.meta.seq, self.meta.tick, self.ticker.clock.is_some());
        // A view that fails tends to fail for everyone, so it is reported once.
        let mut fault = None;
        let mut update = |link: &mut Link, view: Result<View, String>, views: &mut Views, out: &mut Outbox| {
            let Ok(view) = view.map_err(|message| fault = Some((view_hook(link), message))) else { return };
            let from = (!running && !link.spectator).then_some(link.seq);
            let c = link.owed.last().and_then(|&id| id.try_into().ok());
            if let Some(frame) = views.update(&mut link.viewer, view, Head { seq, tick, from, c }, &mut out.frames) {
                out.send(link.conn, frame);
                link.seq = seq;
            }
            link.pay(seq, running.then_some(tick), out);
        };

        for seat in 0..self.meta.seats.len() {
            if self.meta.seats[seat].link.as_mut().is_some_and(Link::takes_view) {
                let view = self.capture(Some(&self.meta.seats[seat].player), &mut views);
                update(
                    self.meta.seats[seat].link.as_mut().expect("it takes the view"),
                    view,
                    &mut views,
                    self.gate.out(),
                );
            }
        }
        let mut public = None;
        let live_spectators = if self.kind.settings.spectator_delay_ms == 0 { self.conns.spectators.len() } else { 0 };
        for spectator in 0..live_spectators {
            if self.conns.spectators[spectator].link.takes_view() {
                let view = public.get_or_insert_with(|| self.capture(None, &mut views)).clone();
                update(&mut self.conns.spectators[spectator].link, view, &mut views, self.gate.out());
            }
        }
        if let Some((hook, message)) = fault {
            self.gate.out().fault(hook, message);
        }
        self.feed_view(public, &mut views);
        self.sends.views = Some(views);

        if self.sends.held.len() > 0 {
            let mut held = std::mem::take(&mut self.sends.held);
            self.deliver(&held, true);
            held.clear();
            self.sends.held = held;
            live_links(&mut self.meta.seats, &mut self.conns.spectators, &self.kind)
                .for_each(|link| link.missed_messages = 0);
        }
        if std::mem::take(&mut self.sends.ends_recording) {
            self.end_recording();
        }
    }

    /// Those that `were_held` may be older than a connection, which then does not get them.
    pub(super) fn deliver(&mut self, messages: &Notices, were_held: bool) {
        for (index, message) in messages.iter().enumerate() {
            if message.to.is_none() {
                self.feed_frame(message.frame);
            }
            let out = self.gate.out();
            let frame = out.frames.push(false, message.frame);
            let deliver = |link: &mut Link| {
                if !were_held || index >= link.missed_messages {
                    link.message(frame, out);
                }
            };
            match message.to {
                None => live_links(&mut self.meta.seats, &mut self.conns.spectators, &self.kind).for_each(deliver),
                Some(player) => {
                    let link = self.meta.seats.get_mut(player).and_then(|seat| seat.link.as_mut());
                    link.into_iter().filter(|link| link.flow != Flow::Cut).for_each(deliver);
                }
            }
        }
    }

    /// Gives a player whose seat has gone the acks and messages that they would have had with the next send.
    pub(super) fn say_farewell(&mut self, player: &str, link: &mut Link) {
        let out = self.gate.out();
        link.pay(self.meta.seq, self.ticker.clock.is_some().then_some(self.meta.tick), out);
        for message in self.sends.held.iter().skip(link.missed_messages) {
            if message.to.is_none_or(|to| to == player) {
                let frame = out.frames.push(false, message.frame);
                out.send(link.conn, frame);
            }
        }
    }

    pub(super) fn welcome(&mut self, conn: ConnId, known_client: bool) {
        // The others hear first, and the welcome then has the clock of a simulation that this player started.
        self.steer_simulation();
        self.announce_seats();
        let Some(&index) = self.conns.seated.get(&conn) else { return };
        let mut views = self.sends.views.take().unwrap_or_default();
        views.begin_welcome();
        let view = self.capture(Some(&self.meta.seats[index].player), &mut views);
        let mut link = self.meta.seats[index].link.take().expect("a seated connection has a link");
        let seat = &self.meta.seats[index];
        let listed = if self.kind.settings.list_players { 0..self.meta.seats.len() } else { index..index + 1 };
        let record = seat.commands.as_ref().filter(|record| known_client && !self.meta.forgotten.doubts(record));
        let frame = Frame::Welcome {
            v: link.version,
            you: &seat.player.id,
            seq: self.meta.seq,
            tick: self.meta.tick,
            about: self.about(),
            rates: (&self.kind).into(),
            reading: self.ticker.clock.as_ref().filter(|_| link.version >= 4).map(|clock| clock.reading(self.now_ms)),
            handled: record.map(Into::into),
            input: self.kind.declared.neutral_input.iter().filter_map(Value::as_object).flatten().collect(),
            players: Roster(&self.meta.seats[listed]),
        };
        link.seq = self.meta.seq;
        link.needs_roster = !self.sends.seat_changes.is_empty();
        open(&mut link, &frame, view, &mut views, self.gate.out());
        self.sends.views = Some(views);
        self.meta.seats[index].link = Some(link);
    }

    pub(super) fn welcome_spectator(&mut self, conn: ConnId) {
        self.steer_simulation();
        let (about, delay) = (self.about(), self.kind.settings.spectator_delay_ms);
        let listed = if self.kind.settings.list_players && delay == 0 { self.meta.seats.len() } else { 0 };
        let (spectator, out) = (&mut self.conns.spectators[&conn], self.gate.out());
        let (rates, players) = ((&self.kind).into(), Roster(&self.meta.seats[..listed]));
        out.tell(conn, &Frame::Spectating { v: 5, you: &spectator.id, about, rates, delay, players });
        if delay > 0 {
            (spectator.link.flow, spectator.link.needs_view) = (Flow::Open, true);
            self.sends.spectator_is_behind = true;
            // A room that has just been loaded has no feed until it sends.
            return self.sends.unsent |= self.sends.feed.is_none();
        }
        let frame = Frame::State { seq: self.meta.seq, tick: self.meta.tick };
        let mut views = self.sends.views.take().unwrap_or_default();
        views.begin_welcome();
        let view = self.capture(None, &mut views);
        open(&mut self.conns.spectators[&conn].link, &frame, view, &mut views, self.gate.out());
        self.sends.views = Some(views);
    }

    /// A player's view, or with `None` the spectators'.
    pub(super) fn capture(&self, who: Option<&Player>, views: &mut Views) -> Result<View, String> {
        let view = guard(|| match who {
            Some(who) => Some(self.game.rules.view(who, self.outlook(), views)),
            None => self.game.rules.spectator_view(self.outlook(), views),
        })?;
        view.ok_or(NO_SPECTATOR_VIEW)?.map_err(|error| error.to_string())
    }

    /// Whether the game shows spectators anything now. A view that fails is reported later.
    pub(super) fn has_spectator_view(&mut self) -> bool {
        let mut views = self.sends.views.take().unwrap_or_default();
        views.begin_welcome();
        let view = guard(|| self.game.rules.spectator_view(self.outlook(), &mut views));
        self.sends.views = Some(views);
        !matches!(view, Ok(None))
    }

    fn about(&self) -> About {
        About { now: self.now_ms, game_version: self.kind.version, rollback: self.meta.rollback }
    }

    pub(super) fn announce_seats(&mut self) {
        if !self.kind.settings.list_players {
            return self.sends.seat_changes.announced(self.now_ms);
        }
        if self.sends.seat_changes.due_ms(self.connections()).is_none_or(|due_ms| due_ms > self.now_ms) {
            return;
        }
        let changed = !self.sends.seat_changes.is_empty();
        if changed {
            self.feed_roster();
        }
        let out = self.gate.out();
        let changes = self.sends.seat_changes.frame(&self.meta.seats).map(|frame| out.write(&frame));
        let mut need_roster = Vec::new();
        for link in live_links(&mut self.meta.seats, &mut self.conns.spectators, &self.kind) {
            if !link.is_open() {
                link.needs_roster |= changed;
            } else if std::mem::take(&mut link.needs_roster) {
                need_roster.push(link.conn);
            } else if changed {
                match changes.filter(|_| link.version >= 3 && !link.spectator) {
                    Some(changes) => out.send(link.conn, changes),
                    None => need_roster.push(link.conn),
                }
            }
        }
        if !need_roster.is_empty() {
            let roster = out.write(&Frame::Roster { players: Roster(self.meta.seats.as_slice()) });
            need_roster.into_iter().for_each(|conn| out.send(conn, roster));
        }
        self.sends.seat_changes.announced(self.now_ms);
    }

    pub(super) fn announce_clock(&mut self) {
        let reading = self.ticker.clock.as_ref().map(|clock| clock.reading(self.now_ms));
        let out = self.gate.out();
        let frame = out.write(&Frame::Clock { tick: self.meta.tick, reading });
        for link in live_links(&mut self.meta.seats, &mut self.conns.spectators, &self.kind) {
            if link.version >= 4 && !link.spectator && link.flow != Flow::Unwelcomed {
                out.send(link.conn, frame);
            }
        }
    }

    pub(super) fn stall(&mut self, conn: ConnId) {
        if let Some(link) = self.link(conn).filter(|link| link.is_open()) {
            link.flow = Flow::Stalled;
        }
    }

    pub(super) fn drain(&mut self, conn: ConnId) {
        if let Some(link) = self.link(conn).filter(|link| link.flow == Flow::Stalled) {
            link.flow = Flow::Open;
            let (needs_view, needs_roster) = (link.needs_view || link.is_owed(), link.needs_roster);
            self.sends.unsent |= needs_view;
            self.sends.spectator_is_behind |= needs_view;
            if needs_roster {
                self.sends.seat_changes.repeat();
            }
        }
    }
}

/// The connections that hear of things as they happen. Delayed spectators hear of them through the feed.
fn live_links<'a>(
    seats: &'a mut Seats,
    spectators: &'a mut Spectators,
    kind: &GameKind,
) -> impl Iterator<Item = &'a mut Link> + use<'a> {
    let is_delayed = kind.settings.spectator_delay_ms > 0;
    super::links(seats, spectators).filter(move |link| !(link.spectator && is_delayed))
}

fn view_hook(link: &Link) -> &'static str {
    if link.spectator { "spectator_view" } else { "view" }
}

/// Sends a connection its first view, inside `frame`.
fn open(link: &mut Link, frame: &Frame, view: Result<View, String>, views: &mut Views, out: &mut Outbox) {
    if link.flow == Flow::Cut {
        return;
    }
    match view {
        Ok(view) => {
            let write_view = |bytes: &mut Vec<u8>| views.welcome(&mut link.viewer, view, bytes);
            let frame = out.frames.text(|bytes| frame.write_with_state(bytes, write_view));
            out.send(link.conn, frame);
            link.flow = Flow::Open;
            link.pay(link.seq, None, out);
        }
        Err(message) => {
            out.fault(view_hook(link), message);
            link.cut(Close::INTERNAL_ERROR, out);
        }
    }
}
