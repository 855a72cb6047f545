//! One turn's frames for the connections that have nothing else to write, side by side in one buffer.
//!
//! Between two ticks the CPU's caches go cold, so a frame costs what memory it touches. A batched one touches neither
//! its connection's stream nor a buffer of its own, and connections that get one frame in a row share its bytes.
//! Whatever else happens to a connection first moves its parcel to its own write queue, and so does a short write.

use std::ops::Range;
use std::os::fd::RawFd;

use super::frame::{self, Kind};

/// Frames beyond this take the connections' own queues.
const MAX_BYTES: usize = 1 << 20;

/// All that it takes to batch a frame for a plain WebSocket whose write queue is empty.
#[derive(Clone, Copy)]
pub struct Lane {
    pub socket: RawFd,
    pub deflates: bool,
    /// Where its parcel is, if the one there is its own.
    pub parcel: u32,
}

/// One connection's bytes that are still to be written.
pub struct Parcel {
    pub conn: u32,
    pub socket: RawFd,
    pub left: Range<usize>,
}

#[derive(Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    pub parcels: Vec<Parcel>,
    /// The latest frame that had a share key.
    shared: Option<(u64, Kind, Range<usize>)>,
}

impl Batch {
    /// Returns false if the frame would not lie next to the connection's earlier ones, or the batch is full.
    pub fn add(&mut self, conn: u32, lane: &mut Lane, kind: Kind, payload: &[u8], share: Option<u64>) -> bool {
        let earlier = self.left(conn, lane);
        if earlier.is_empty()
            && let Some((key, shared_kind, frame)) = &self.shared
            && (share, kind) == (Some(*key), *shared_kind)
        {
            self.open_parcel(conn, lane, frame.clone());
            return true;
        }
        let start = self.bytes.len();
        if start + payload.len() > MAX_BYTES || !(earlier.is_empty() || earlier.end == start) {
            return false;
        }
        frame::encode(kind, payload, &mut self.bytes);
        if earlier.is_empty() {
            self.shared = share.map(|key| (key, kind, start..self.bytes.len()));
            self.open_parcel(conn, lane, start..self.bytes.len());
        } else {
            self.parcels[lane.parcel as usize].left.end = self.bytes.len();
        }
        true
    }

    fn open_parcel(&mut self, conn: u32, lane: &mut Lane, left: Range<usize>) {
        lane.parcel = self.parcels.len() as u32;
        self.parcels.push(Parcel { conn, socket: lane.socket, left });
    }

    /// The connection's bytes, which may be none.
    pub fn left(&self, conn: u32, lane: &Lane) -> Range<usize> {
        let parcel = self.parcels.get(lane.parcel as usize).filter(|parcel| parcel.conn == conn);
        parcel.map_or(0..0, |parcel| parcel.left.clone())
    }

    /// Takes the connection's bytes out of the batch.
    pub fn withdraw(&mut self, conn: u32, lane: &Lane) -> &[u8] {
        let left = self.left(conn, lane);
        if !left.is_empty() {
            self.parcels[lane.parcel as usize].left = 0..0;
        }
        &self.bytes[left]
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.parcels.clear();
        self.shared = None;
    }
}
