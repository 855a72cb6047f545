//! What a room says, apart from views.

use std::borrow::Cow;
use std::collections::VecDeque;

use indexmap::map::Slice;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::GameKind;
use super::clock::Reading;
use super::record::Rollback;
use super::seat::{CommandRecord, Presence, Seat};

#[derive(Serialize)]
#[serde(tag = "t", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub(super) enum Frame<'a> {
    /// The view is appended as `state`.
    Welcome {
        v: u8,
        you: &'a str,
        seq: u64,
        tick: u64,
        #[serde(flatten)]
        about: About,
        #[serde(flatten)]
        rates: Rates,
        #[serde(flatten)]
        reading: Option<Reading>,
        #[serde(flatten)]
        handled: Option<Handled<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        input: Vec<(&'a String, &'a Value)>,
        players: Roster<'a>,
    },
    Spectating {
        v: u8,
        you: &'a str,
        #[serde(flatten)]
        about: About,
        #[serde(flatten)]
        rates: Rates,
        delay: u64,
        players: Roster<'a>,
    },
    /// The view is appended as `state`.
    State {
        seq: u64,
        tick: u64,
    },
    Ack {
        id: i64,
        seq: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        tick: Option<u64>,
    },
    Reject {
        id: i64,
        reason: &'a str,
    },
    Error {
        reason: &'a str,
    },
    #[serde(rename = "presence")]
    Roster {
        players: Roster<'a>,
    },
    #[serde(rename = "presence")]
    RosterChange {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        set: Vec<Presence<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        gone: Vec<&'a str>,
    },
    Clock {
        tick: u64,
        #[serde(flatten)]
        reading: Option<Reading>,
    },
    /// The input with this stamp should have been sent so many milliseconds earlier.
    Pace {
        tick: u64,
        ms: i64,
    },
    Rules {
        game_version: u32,
        #[serde(flatten)]
        rates: Rates,
    },
}

impl Frame<'_> {
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(out, self).expect("frames hold only strings and numbers");
    }

    /// Writes the frame with one more field, `state`, whose value `view` writes.
    pub(crate) fn write_with_state(&self, out: &mut Vec<u8>, view: impl FnOnce(&mut Vec<u8>)) {
        self.write(out);
        out.pop();
        out.extend_from_slice(br#","state":"#);
        view(out);
        out.push(b'}');
    }
}

/// What every connection is told of the room when it opens.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct About {
    /// The server's time in Unix milliseconds, for countdowns.
    pub now: u64,
    pub game_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rates {
    tick_rate: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_rate: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rewind: Option<u64>,
}

impl From<&GameKind> for Rates {
    fn from(GameKind { settings, declared, .. }: &GameKind) -> Self {
        let slower = settings.patch_rate < settings.tick_rate;
        Self {
            tick_rate: settings.tick_rate,
            patch_rate: slower.then_some(settings.patch_rate),
            rewind: declared.history_ms,
        }
    }
}

/// What a returning client is told of its earlier commands.
#[derive(Serialize)]
pub(super) struct Handled<'a> {
    c: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<i64>,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    refused: &'a VecDeque<(i64, String)>,
}

impl<'a> From<&'a CommandRecord> for Handled<'a> {
    fn from(record: &'a CommandRecord) -> Self {
        Self { c: record.last, from: (record.from > 0).then_some(record.from), refused: &record.refused }
    }
}

pub(super) struct Roster<'a>(pub &'a Slice<String, Seat>);

impl Serialize for Roster<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.values().map(|seat| Presence::from(&seat.player)))
    }
}

/// How a connection ends. Clients stop on 4000 to 4003, follow 4004, and retry on anything else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Close {
    pub code: u16,
    pub reason: Cow<'static, str>,
}

impl Close {
    pub const INTERNAL_ERROR: Self = Self::new(1011, "internal_error");
    pub const INVALID_INPUT: Self = Self::new(1008, "invalid_input");
    pub const RESTARTING: Self = Self::new(1012, "restarting");
    pub const SLOW_READER: Self = Self::new(1013, "slow_reader");
    pub const RATE_LIMITED: Self = Self::new(1013, "rate_limited");
    pub const OVERLOADED: Self = Self::new(1013, "overloaded");
    pub const REPLACED: Self = Self::new(4000, "replaced");
    pub const ROOM_FULL: Self = Self::new(4001, "room_full");
    pub const SPECTATORS_FULL: Self = Self::new(4001, "spectators_full");
    pub const NOT_INVITED: Self = Self::new(4002, "not_invited");
    pub const NO_SUCH_ROOM: Self = Self::new(4002, "no_such_room");
    pub const ROOM_CLOSED: Self = Self::new(4002, "room_closed");
    pub const BANNED: Self = Self::new(4003, "banned");
    pub const MATCHED: Self = Self::new(1000, "matched");
    pub const NO_SPECTATORS: Self = Self::new(4002, "no_spectators");
    pub const ROOM_UNREADABLE: Self = Self::new(1013, "room_unreadable");
    pub const ROOM_SET_ASIDE: Self = Self::new(4002, "room_set_aside");
    pub const LEFT: Self = Self::new(4003, "left");
    pub const KICKED: Self = Self::new(4003, "kicked");
    pub const AWAY: Self = Self::new(4003, "away");
    pub const ROOM_DELETED: Self = Self::new(4003, "room_deleted");
    pub const SILENT: Self = Self::new(4100, "silent");
    pub const MOVED_CODE: u16 = 4004;

    const fn new(code: u16, reason: &'static str) -> Self {
        Self { code, reason: Cow::Borrowed(reason) }
    }

    pub(crate) fn refused(reason: Cow<'static, str>) -> Self {
        Self { code: 4002, reason }
    }

    pub(super) fn removed(reason: String) -> Self {
        Self { code: 4003, reason: reason.into() }
    }

    pub(super) fn moved(to: &str) -> Self {
        Self { code: Self::MOVED_CODE, reason: to.to_owned().into() }
    }
}
