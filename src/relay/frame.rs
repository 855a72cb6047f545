//! A finished message, shared by every connection on this core that gets it.

use std::rc::Rc;

use serde::Serialize;
use uuid::Uuid;

use super::wire::Class;

/// One WebSocket message.
pub struct Frame {
    /// Its payload.
    pub bytes: Vec<u8>,
    /// Whether it is binary, or text.
    pub binary: bool,
    pub(super) kind: FrameKind,
    pub(super) made_ms: u64,
}

#[derive(Clone, Copy)]
pub(super) enum FrameKind {
    Control,
    Data(Stamp),
    /// The recipient's own `RoomLeft` or `SpectatorLeft`. It is written after everything else from that room.
    Barrier,
    /// Marks the end of a sender's epoch in the queue, and is never sent.
    End(DataStream),
}

/// The game data that one player sends between taking a seat and leaving it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DataStream {
    pub sender: Uuid,
    pub epoch: u32,
}

/// Where a piece of game data stands in its stream, and how it may be treated.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    pub stream: DataStream,
    pub seq: u64,
    /// The class and the key are passed on as the sender gave them.
    pub class: Option<Class>,
    pub key: Option<u32>,
}

impl Frame {
    pub(super) fn text(message: &impl Serialize, kind: FrameKind, made_ms: u64) -> Rc<Self> {
        Rc::new(Self { bytes: json(message), binary: false, kind, made_ms })
    }

    /// A message of the relay's own, which is never dropped.
    pub fn control(message: &impl Serialize, made_ms: u64) -> Rc<Self> {
        Self::text(message, FrameKind::Control, made_ms)
    }

    /// The stamp, if this is data that a slow v3 recipient may lose.
    pub(super) fn lossy(&self) -> Option<&Stamp> {
        match &self.kind {
            FrameKind::Data(stamp) if matches!(stamp.class, Some(Class::Latest | Class::Volatile)) => Some(stamp),
            _ => None,
        }
    }
}

pub(super) fn json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("wire types have only string keys")
}
