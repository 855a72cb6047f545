//! One WebSocket, which its client and its host both hold.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use fastrand::Rng;
use serde_json::Value;

pub(crate) type Line = Rc<RefCell<Socket>>;

#[derive(Default)]
pub(crate) struct Socket {
    /// What the host has not read yet.
    pub up: VecDeque<Vec<u8>>,
    /// What the client has not read yet.
    pub down: VecDeque<Received>,
    pub pings: u32,
    /// The link is broken, or one side has closed it.
    pub ended: bool,
    /// Until this time the client reads nothing, and the host finds the connection backed up.
    pub stalled_until_ms: u64,
}

pub(crate) enum Received {
    Frame { binary: bool, payload: Vec<u8> },
    Close(u16, String),
}

impl Socket {
    pub(crate) fn send(&mut self, message: &Value) {
        self.up.extend((!self.ended).then(|| message.to_string().into_bytes()));
    }

    pub(crate) fn receive(&mut self, now_ms: u64) -> Option<Received> {
        self.down.pop_front_if(|_| self.stalled_until_ms <= now_ms)
    }

    pub(crate) fn close(&mut self, code: u16, reason: &str) {
        if !std::mem::replace(&mut self.ended, true) {
            self.down.push_back(Received::Close(code, reason.into()));
        }
    }

    /// Breaks the link. Only some of what was on its way arrives.
    pub(crate) fn cut(&mut self, random: &mut Rng) {
        self.up.truncate(random.usize(..=self.up.len()));
        self.down.truncate(random.usize(..=self.down.len()));
        self.down.push_back(Received::Close(1006, "broken".into()));
        self.ended = true;
    }
}
