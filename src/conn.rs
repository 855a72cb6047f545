/// Names a connection on one core. The generation keeps a stale id from reaching the next user of the same index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConnId {
    /// The connection's place in its core's slab.
    pub index: u32,
    /// Differs between connections that have had the same place.
    pub generation: u32,
}
