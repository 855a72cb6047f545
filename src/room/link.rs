use super::inputs::InputStream;
use super::output::Outbox;
use super::wire::{self, Close};
use crate::ConnId;
use crate::sync::{Encoding, FrameId, Viewer};

/// Acks and messages that may wait for one slow reader.
const MAX_OWED_ACKS: usize = 16_384;
const MAX_BACKLOG_BYTES: usize = 1 << 20;

/// One connection, as its room knows it.
pub(super) struct Link {
    pub conn: ConnId,
    pub version: u8,
    pub spectator: bool,
    pub flow: Flow,
    pub viewer: Viewer,
    /// The `seq` of the last view sent.
    pub seq: u64,
    /// Commands that are applied, and are acked once a view shows them.
    pub owed: Vec<i64>,
    /// Messages that wait for the view that they follow.
    backlog: Vec<Box<[u8]>>,
    backlog_bytes: usize,
    /// How many of the messages that wait for the next send are from before this connection's time.
    pub missed_messages: usize,
    /// It was stalled during a send.
    pub needs_view: bool,
    /// It missed a change of seats, so it needs the whole list.
    pub needs_roster: bool,
    /// Commands in a row that had to be undone.
    pub strikes: u8,
    /// Unset until it sends an input.
    pub inputs: Option<Box<InputStream>>,
    pub ignored_inputs: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Unwelcomed,
    Open,
    /// It reads too slowly, so it skips views.
    Stalled,
    /// Its close is on the way out, and its disconnection will follow.
    Cut,
}

impl Link {
    pub(crate) fn new(conn: ConnId, version: u8, encoding: Encoding, missed_messages: usize) -> Self {
        Self {
            conn,
            version,
            spectator: false,
            flow: Flow::Unwelcomed,
            viewer: Viewer::new(encoding),
            seq: 0,
            owed: Vec::new(),
            backlog: Vec::new(),
            backlog_bytes: 0,
            missed_messages,
            needs_view: false,
            needs_roster: false,
            strikes: 0,
            inputs: None,
            ignored_inputs: 0,
        }
    }

    /// Whether it takes part in this send.
    pub(crate) fn takes_view(&mut self) -> bool {
        self.needs_view = self.flow == Flow::Stalled;
        self.is_open()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.flow == Flow::Open
    }

    pub(crate) fn is_owed(&self) -> bool {
        !self.owed.is_empty() || !self.backlog.is_empty()
    }

    pub(crate) fn owe(&mut self, id: i64, out: &mut Outbox) {
        self.owed.push(id);
        if self.owed.len() > MAX_OWED_ACKS {
            self.cut(Close::SLOW_READER, out);
        }
    }

    pub(crate) fn message(&mut self, frame: FrameId, out: &mut Outbox) {
        if self.is_open() && self.backlog.is_empty() {
            return out.send(self.conn, frame);
        }
        let payload = out.frames.get(frame).payload;
        self.backlog_bytes += payload.len();
        if self.backlog_bytes > MAX_BACKLOG_BYTES {
            return self.cut(Close::SLOW_READER, out);
        }
        self.backlog.push(payload.into());
    }

    /// Sends what was waiting for a view.
    pub(crate) fn pay(&mut self, seq: u64, tick: Option<u64>, out: &mut Outbox) {
        for id in self.owed.drain(..) {
            out.tell(self.conn, &wire::Frame::Ack { id, seq, tick });
        }
        self.backlog_bytes = 0;
        for payload in std::mem::take(&mut self.backlog) {
            let frame = out.frames.push(false, &payload);
            out.send(self.conn, frame);
        }
    }

    pub(crate) fn cut(&mut self, close: Close, out: &mut Outbox) {
        if std::mem::replace(&mut self.flow, Flow::Cut) != Flow::Cut {
            out.close(self.conn, close);
        }
    }
}
