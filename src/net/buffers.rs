//! Byte queues that hold memory only while they hold bytes.

/// A core's spare buffers, so that steady traffic allocates nothing.
#[derive(Default)]
pub(crate) struct Pool {
    spare: Vec<Vec<u8>>,
    capacity_bytes: usize,
}

impl Pool {
    const MAX_BYTES: usize = 16 << 20;
    const MIN_BUFFER_BYTES: usize = 512;
    const MAX_BUFFER_BYTES: usize = 256 << 10;

    /// Gives `buffer` some memory if it has none.
    pub(crate) fn allocate<'a>(&mut self, buffer: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        if buffer.capacity() == 0 {
            *buffer = self.spare.pop().inspect(|spare| self.capacity_bytes -= spare.capacity()).unwrap_or_default();
            buffer.reserve(Self::MIN_BUFFER_BYTES);
        }
        buffer
    }

    /// Empties `buffer` and takes its memory.
    pub(crate) fn reclaim(&mut self, buffer: &mut Vec<u8>) {
        let mut buffer = std::mem::take(buffer);
        // Half of the pool is for buffers that fit their last use, or those grown in one burst could fill it for good.
        let fits = buffer.capacity() <= 4 * buffer.len().max(Self::MIN_BUFFER_BYTES);
        let limit = if fits { Self::MAX_BYTES } else { Self::MAX_BYTES / 2 };
        if (1..=Self::MAX_BUFFER_BYTES).contains(&buffer.capacity()) && self.capacity_bytes + buffer.capacity() <= limit
        {
            self.capacity_bytes += buffer.capacity();
            buffer.clear();
            self.spare.push(buffer);
        }
    }
}

/// Bytes received and not yet parsed.
#[derive(Default)]
pub(crate) struct Unread {
    buffer: Vec<u8>,
    consumed: usize,
    /// How many bytes have been parsed and dropped, ever.
    pub read_bytes: u64,
}

impl Unread {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }

    /// The buffer, to append to.
    pub(crate) fn end(&mut self, pool: &mut Pool) -> &mut Vec<u8> {
        if self.consumed > 0 {
            self.buffer.drain(..std::mem::take(&mut self.consumed));
        }
        pool.allocate(&mut self.buffer)
    }

    /// Drops all but the last `left` bytes.
    pub(crate) fn keep_last(&mut self, left: usize, pool: &mut Pool) {
        self.read_bytes += (self.bytes().len() - left) as u64;
        self.consumed = self.buffer.len() - left;
        if left == 0 {
            self.consumed = 0;
            pool.reclaim(&mut self.buffer);
        }
    }
}

/// Bytes to send, in order.
#[derive(Default)]
pub(crate) struct Unsent {
    /// What goes to the socket now, encrypted if need be. The driver takes it for each send.
    pub wire: Vec<u8>,
    /// How much of `wire` is still to be written. It stays true while the driver has the buffer.
    pub wire_left: usize,
    /// What comes after `wire`, not yet encrypted.
    pub queued: Vec<u8>,
    /// These two are counted since the queue was last empty.
    largest_frame_bytes: usize,
    pong_bytes: usize,
}

impl Unsent {
    /// The most that may wait by default, besides the largest frame.
    pub(crate) const MAX_BYTES: usize = 4 << 20;
    /// Pongs get less, since anyone who connects can ask for them.
    const MAX_PONG_BYTES: usize = 64 << 10;

    pub(crate) fn len(&self) -> usize {
        self.wire_left + self.queued.len()
    }

    /// Starts an empty queue with frames that leave the batch before its flush.
    pub(crate) fn start_with(&mut self, bytes: &[u8], pool: &mut Pool) {
        if !bytes.is_empty() {
            // They may all be one frame.
            (self.largest_frame_bytes, self.pong_bytes) = (bytes.len(), 0);
            pool.allocate(&mut self.queued).extend_from_slice(bytes);
        }
    }

    /// Starts an empty queue with what a flush of the batch did not write, which is encrypted already.
    pub(crate) fn start_wire_with(&mut self, bytes: &[u8], pool: &mut Pool) {
        (self.largest_frame_bytes, self.pong_bytes, self.wire_left) = (bytes.len(), 0, bytes.len());
        pool.allocate(&mut self.wire).extend_from_slice(bytes);
    }

    /// Counts a frame against the limits, and says whether it is within them.
    pub(crate) fn admit(&mut self, frame_bytes: usize, pong: bool, max_bytes: usize) -> bool {
        if self.len() == 0 {
            (self.largest_frame_bytes, self.pong_bytes) = (0, 0);
        }
        self.largest_frame_bytes = self.largest_frame_bytes.max(frame_bytes);
        self.pong_bytes += if pong { frame_bytes } else { 0 };
        self.len() + frame_bytes <= max_bytes.saturating_add(self.largest_frame_bytes)
            && self.pong_bytes <= Self::MAX_PONG_BYTES
    }
}
