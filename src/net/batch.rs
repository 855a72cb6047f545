//! One turn's frames for the connections that have nothing else to write, side by side in one buffer.
//!
//! Between two ticks the CPU's caches go cold, so a frame costs what memory it touches. A batched one touches neither
//! its connection's stream nor a buffer of its own, and connections that get one frame in a row share its bytes.
//! Whatever else happens to a connection first moves its bytes to its own write queue, and so does a short write.
//! Frames for TLS are encrypted only at the flush, so until then they can move like any others.

use std::ops::Range;
use std::os::fd::RawFd;

use super::frame::{self, Kind};

/// Frames beyond this take the connections' own queues.
const MAX_BYTES: usize = 1 << 20;
/// A connection's earlier frames, up to this size, are copied so that its next one can follow them.
const MAX_COPIED_BYTES: usize = 1 << 10;

/// All that is needed to batch a frame for a connection. Only a WebSocket with an empty write queue has one.
#[derive(Clone, Copy)]
pub(crate) struct BatchHandle {
    pub socket: RawFd,
    pub deflates: bool,
    pub encrypts: bool,
    /// The index of the connection's entry. After a flush it is stale, and names another's entry or none.
    pub entry: u32,
}

/// One connection's bytes that are still to be written.
pub(crate) struct Entry {
    pub conn: u32,
    pub socket: RawFd,
    pub encrypts: bool,
    pub left: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Batch {
    pub bytes: Vec<u8>,
    pub entries: Vec<Entry>,
    /// The latest frame that had a share key.
    last_shared: Option<(u64, Kind, Range<usize>)>,
}

impl Batch {
    /// Returns false if the frame cannot lie next to the connection's earlier ones, or the batch is full.
    pub(crate) fn add(
        &mut self,
        conn: u32,
        handle: &mut BatchHandle,
        kind: Kind,
        payload: &[u8],
        share: Option<u64>,
    ) -> bool {
        // Each will have an encrypted copy, so each must count against the limit.
        let share = share.filter(|_| !handle.encrypts);
        let earlier = self.left(conn, handle);
        if earlier.is_empty()
            && let Some((key, shared_kind, frame)) = &self.last_shared
            && (share, kind) == (Some(*key), *shared_kind)
        {
            self.add_entry(conn, handle, frame.clone());
            return true;
        }
        let start = self.bytes.len();
        let is_apart = !earlier.is_empty() && earlier.end != start;
        if start + payload.len() > MAX_BYTES || (is_apart && earlier.len() > MAX_COPIED_BYTES) {
            return false;
        }
        if is_apart {
            self.bytes.extend_from_within(earlier.clone());
            self.entries[handle.entry as usize].left.start = start;
        }
        frame::encode(kind, payload, &mut self.bytes);
        if earlier.is_empty() {
            self.last_shared = share.map(|key| (key, kind, start..self.bytes.len()));
            self.add_entry(conn, handle, start..self.bytes.len());
        } else {
            self.entries[handle.entry as usize].left.end = self.bytes.len();
        }
        true
    }

    fn add_entry(&mut self, conn: u32, handle: &mut BatchHandle, left: Range<usize>) {
        handle.entry = self.entries.len() as u32;
        self.entries.push(Entry { conn, socket: handle.socket, encrypts: handle.encrypts, left });
    }

    /// The connection's bytes, which may be none.
    pub(crate) fn left(&self, conn: u32, handle: &BatchHandle) -> Range<usize> {
        let entry = self.entries.get(handle.entry as usize).filter(|entry| entry.conn == conn);
        entry.map_or(0..0, |entry| entry.left.clone())
    }

    /// Takes the connection's bytes out of the batch.
    pub(crate) fn remove(&mut self, conn: u32, handle: &BatchHandle) -> &[u8] {
        let left = self.left(conn, handle);
        if !left.is_empty() {
            self.entries[handle.entry as usize].left = 0..0;
        }
        &self.bytes[left]
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
        self.last_shared = None;
    }
}
