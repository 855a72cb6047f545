//! What the sockets and the logic both know of a connection.

/// Names a connection on one core. The generation keeps a stale id from reaching the next user of the same index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConnId {
    /// The connection's place in its core's slab.
    pub index: u32,
    /// Differs between connections that have had the same place.
    pub generation: u32,
}

/// What a peer sent. Its payload is in the caller's buffer.
#[cfg(feature = "server")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Incoming {
    /// Valid UTF-8.
    Text,
    /// Any bytes.
    Binary,
    /// A message over the limit was discarded, and the connection lives. The buffer is empty.
    TooLarge {
        /// Whether it was binary, or text.
        binary: bool,
    },
    /// Already answered.
    Ping,
    /// The answer to a ping, or a heartbeat of the peer's own.
    Pong,
}

/// A value for each of some connections of one core. It is found by index, with no hashing.
#[cfg(feature = "server")]
pub(crate) struct ConnMap<T>(Vec<Option<(ConnId, T)>>);

#[cfg(feature = "server")]
impl<T> ConnMap<T> {
    pub(crate) fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn insert(&mut self, conn: ConnId, value: T) {
        let index = conn.index as usize;
        if index >= self.0.len() {
            self.0.resize_with(index + 1, || None);
        }
        self.0[index] = Some((conn, value));
    }

    pub(crate) fn get(&mut self, conn: ConnId) -> Option<&mut T> {
        let (id, value) = self.0.get_mut(conn.index as usize)?.as_mut()?;
        (*id == conn).then_some(value)
    }

    pub(crate) fn remove(&mut self, conn: ConnId) -> Option<T> {
        self.0.get_mut(conn.index as usize)?.take_if(|(id, _)| *id == conn).map(|(_, value)| value)
    }

    pub(crate) fn conns(&self) -> impl Iterator<Item = ConnId> {
        self.0.iter().flatten().map(|&(conn, _)| conn)
    }
}
