//! Writes the [feed](crate::room::feed), and passes it on to the replay and to delayed spectators.

use super::Room;
use super::sending::NO_SPECTATOR_VIEW;
use crate::room::feed::EntryKind;
use crate::room::link::Flow;
use crate::room::replay::{Recording, ReplayChange, ReplayId, Summary};
use crate::room::wire::{Frame, Roster};
use crate::sync::{Head, View, Views};

impl Room {
    /// Part of each send. `captured` is the spectators' view, if the send has needed it already.
    pub(super) fn feed_view(&mut self, captured: Option<Result<View, String>>, views: &mut Views) {
        let settings = &self.kind.settings;
        if (settings.replays.is_none() && settings.spectator_delay_ms == 0) || !self.meta.exists {
            return self.sends.feed = None;
        }
        let view = match captured.unwrap_or_else(|| self.capture(None, views)) {
            Ok(view) => view,
            Err(message) => {
                self.sends.feed.iter_mut().for_each(|feed| feed.pause());
                if message != NO_SPECTATOR_VIEW {
                    self.gate.out().fault("spectator_view", message);
                }
                return;
            }
        };
        // While the simulation runs, time in which nothing changes is part of the match.
        let running = self.meta.recording.as_mut().filter(|_| self.ticker.clock.is_some());
        running.into_iter().for_each(|recording| recording.pass_time(self.now_ms));
        let feed = self.sends.feed.get_or_insert_default();
        let begins_part = feed.needs_part();
        if begins_part {
            feed.viewer.forget();
        }
        let mut scratch = std::mem::take(&mut feed.scratch);
        let head = Head { seq: self.meta.seq, tick: self.meta.tick, from: None, c: None };
        if let Some(frame) = views.update_apart(&mut feed.viewer, view, head, &mut scratch) {
            let frame = scratch.get(frame).payload;
            if begins_part {
                feed.begin_part(frame.len());
                self.begin_part();
            }
            self.feed(frame, EntryKind::Picture);
        }
        scratch.clear();
        self.sends.feed.get_or_insert_default().scratch = scratch;
    }

    fn begin_part(&mut self) {
        let ended = self.meta.recording.as_mut().and_then(|recording| recording.begin_part(self.now_ms));
        self.saves.replays.extend(ended);
        self.feed(&self.roster_frame(), EntryKind::FirstOfPart);
    }

    pub(super) fn feed_roster(&mut self) {
        if self.sends.feed.is_some() {
            self.feed(&self.roster_frame(), EntryKind::Picture);
        }
    }

    /// Takes a broadcast.
    pub(super) fn feed_frame(&mut self, frame: &[u8]) {
        self.feed(frame, EntryKind::Message);
    }

    fn roster_frame(&self) -> Vec<u8> {
        let (mut frame, listed) = (Vec::new(), if self.kind.settings.list_players { self.meta.seats.len() } else { 0 });
        Frame::Roster { players: Roster(&self.meta.seats[..listed]) }.write(&mut frame);
        frame
    }

    fn feed(&mut self, frame: &[u8], kind: EntryKind) {
        let Some(feed) = &mut self.sends.feed else { return };
        if !feed.count(frame) {
            return;
        }
        self.meta.recording.iter_mut().for_each(|recording| recording.add(frame, self.now_ms));
        let delay_ms = self.kind.settings.spectator_delay_ms;
        if delay_ms > 0 {
            feed.delayed.push(self.now_ms + delay_ms, frame, kind);
        }
    }

    /// Comes before each hook, so that every hook knows the id of the replay that will show it.
    pub(super) fn ensure_recording(&mut self) {
        let lifetime_ms = self.kind.settings.replays.map(|(_, lifetime_ms)| lifetime_ms);
        if self
            .meta
            .recording
            .as_ref()
            .map_or(lifetime_ms.is_none(), |recording| lifetime_ms.is_some() && !recording.is_too_old(self.now_ms))
        {
            return;
        }
        // Earlier hooks must not be run again with another replay's id, or other dice.
        self.game.flush();
        let dropped = self.meta.recording.take();
        self.saves.replays.extend(dropped.iter().flat_map(|recording| recording.deletions()));
        let Some(lifetime_ms) = lifetime_ms else { return };
        let id = ReplayId { slot: self.slot, random: self.meta.dice.uuid() };
        let mut recording = Recording::new(id, self.now_ms, lifetime_ms);
        recording.truncated = dropped.is_some();
        self.meta.seats.keys().for_each(|player| recording.add_player(player));
        self.meta.recording = Some(Box::new(recording));
        self.sends.feed.iter_mut().for_each(|feed| feed.end_part());
    }

    /// Part of each save.
    pub(super) fn save_recording(&mut self) {
        self.saves.replays.extend(self.meta.recording.as_mut().and_then(|recording| recording.take_change()));
    }

    /// The match has finished, and its last view has been sent.
    pub(super) fn end_recording(&mut self) {
        self.save_recording();
        let (Some(recording), Some((audience, lifetime_ms))) = (self.meta.recording.take(), self.kind.settings.replays)
        else {
            return;
        };
        let Recording { id, parts, duration_ms, truncated, players, .. } = *recording;
        if parts.is_empty() {
            return;
        }
        let expires_ms = self.now_ms.saturating_add(lifetime_ms);
        let summary = Summary {
            id,
            game: self.address.game.into(),
            room: self.address.id.clone(),
            game_version: self.kind.version,
            tick_rate: self.kind.settings.tick_rate,
            patch_rate: self.kind.settings.patch_rate,
            ended_at: self.now_ms,
            duration_ms,
            parts,
            truncated,
            audience,
            players,
        };
        let json = serde_json::to_vec(&summary).expect("it holds only strings and numbers");
        self.saves.replays.push(ReplayChange {
            name: id.to_string(),
            added_bytes: json.len(),
            record: Some((json, expires_ms)),
        });
    }

    /// When delayed spectators are next owed a frame.
    pub(super) fn feed_due_ms(&self) -> Option<u64> {
        self.sends.feed.as_ref().filter(|_| !self.conns.spectators.is_empty())?.delayed.due_ms()
    }

    /// Sends delayed spectators what is old enough. One who is new, or has read too slowly, begins at the start of the part.
    pub(super) fn release_feed(&mut self) {
        let Some(feed) = self.sends.feed.as_mut().filter(|_| self.kind.settings.spectator_delay_ms > 0) else { return };
        let mut links: Vec<_> = Vec::new();
        let is_due = feed.delayed.due_ms().is_some_and(|due_ms| due_ms <= self.now_ms);
        if is_due || std::mem::take(&mut self.sends.spectator_is_behind) {
            links.extend(self.conns.spectators.values_mut().map(|spectator| &mut spectator.link));
        }
        let out = self.gate.out();
        while let Some(frame) = feed.delayed.pop_due(self.now_ms) {
            let frame = out.frames.push(false, &frame);
            for link in &mut links {
                link.needs_view |= link.flow == Flow::Stalled;
                if link.is_open() && !link.needs_view {
                    out.send(link.conn, frame);
                }
            }
        }
        links.retain(|link| link.is_open() && link.needs_view);
        for frame in feed.delayed.released.iter().filter(|_| !links.is_empty()) {
            let frame = out.frames.push(false, frame);
            links.iter().for_each(|link| out.send(link.conn, frame));
        }
        links.into_iter().for_each(|link| link.needs_view = false);
    }
}
