//! Paces the joins of one room. Each costs the size of the room, so thousands at once would hold up the whole core.

use std::collections::VecDeque;

use super::{Entry, RoomRef, Rooms, State, quotas};
use crate::ConnId;
use crate::host::core::{Core, Timer};
use crate::room::{Close, Connect, Input};

/// After working on joins for this long, a room takes none for as long again.
const SLICE_US: u64 = 2_000;

/// The connections that wait to be let into a room.
#[derive(Default)]
pub(super) struct Joins {
    waiting: VecDeque<Join>,
    /// The time spent on joins since the last pause.
    spent_us: u64,
    /// A [`Timer::Joins`] will end the pause.
    is_pausing: bool,
}

struct Join {
    conn: ConnId,
    connect: Connect,
    /// The connection is not read until it is in.
    is_paused: bool,
}

impl Joins {
    pub(crate) fn push(&mut self, conn: ConnId, connect: Connect) {
        self.waiting.push_back(Join { conn, connect, is_paused: false });
    }

    /// Returns whether the connection that was just pushed still waits, in which case the caller pauses it.
    pub(crate) fn pause_last(&mut self, conn: ConnId) -> bool {
        self.waiting.back_mut().filter(|join| join.conn == conn).map(|join| join.is_paused = true).is_some()
    }

    pub(crate) fn len(&self) -> usize {
        self.waiting.len()
    }
}

impl Rooms {
    pub(crate) fn resume_joins(&mut self, core: &mut Core, room: RoomRef) {
        if let Some(entry) = self.entries.get(room) {
            entry.joins.is_pausing = false;
            self.advance(core, room);
        }
    }
}

impl Entry {
    /// Gives the room the next join, unless there is none or it must wait. The result is that of [`Entry::run`].
    pub(super) fn run_next_join(&mut self, core: &mut Core) -> Option<Result<(), String>> {
        let State::Awake(machine) = &self.state else { return None };
        let join = self.joins.waiting.pop_front_if(|_| !self.joins.is_pausing && machine.takes_joins())?;
        let Join { conn, connect, is_paused } = join;
        if !self.conns.contains(&conn) {
            // It was closed while it waited.
            return Some(Ok(()));
        }
        if let Err(close) = quotas::admit(core, machine, conn, &connect.player) {
            self.conns.swap_remove(&conn);
            core.close(conn, &close);
            return Some(Ok(()));
        }
        self.paused.extend(is_paused.then_some(conn));
        let began_us = core.io.now_us();
        let ran = self.run(core, Input::Connect(conn, connect));
        let ended_us = core.io.now_us();
        self.joins.spent_us += ended_us - began_us;
        if self.joins.spent_us >= SLICE_US {
            self.joins.is_pausing = true;
            core.wheel
                .set((ended_us + std::mem::take(&mut self.joins.spent_us)).div_ceil(1_000), Timer::Joins(self.me));
        }
        Some(ran)
    }

    /// The room is stopping.
    pub(super) fn turn_away_joins(&mut self, core: &mut Core) {
        for Join { conn, .. } in self.joins.waiting.drain(..) {
            self.conns.swap_remove(&conn);
            core.close(conn, &Close::RESTARTING);
        }
    }
}
