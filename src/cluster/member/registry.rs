//! Nodes and slots in the database.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use crate::cluster::database::{Database, DatabaseError, Fence};
use crate::cluster::{Lease, NodeId};
use crate::placement::SLOTS;

/// What a node tells the others of itself.
#[derive(Clone, PartialEq)]
pub(crate) struct NodeInfo {
    pub address: SocketAddr,
    pub certificate: Vec<u8>,
    /// The fingerprints of the token secrets that it accepts. It signs with the first.
    pub fingerprints: Vec<Vec<u8>>,
}

impl NodeInfo {
    /// Whether each takes the tokens that the other signs.
    pub(crate) fn shares_secret_with(&self, other: &Self) -> bool {
        let takes = |a: &Self, b: &Self| b.fingerprints.first().is_some_and(|signs| a.fingerprints.contains(signs));
        takes(self, other) && takes(other, self)
    }
}

/// A node that holds a lease.
#[derive(Clone, PartialEq)]
pub(crate) struct LiveNode {
    pub id: NodeId,
    pub info: NodeInfo,
    /// Its shards run, so it may be given slots.
    pub ready: bool,
}

/// The cluster at one moment. A slot whose owner is not among the nodes is free.
#[derive(Clone, Default)]
pub(crate) struct SlotMap {
    pub nodes: Vec<LiveNode>,
    version: Option<i64>,
    /// By slot.
    pub owners: Arc<[NodeId]>,
    pub fences: Arc<[Fence]>,
}

impl SlotMap {
    pub(crate) fn node(&self, id: NodeId) -> Option<&LiveNode> {
        self.nodes.iter().find(|node| node.id == id)
    }

    pub(crate) fn owner(&self, slot: u16) -> Option<&LiveNode> {
        self.node(*self.owners.get(usize::from(slot))?)
    }

    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        self.version != other.version || self.nodes != other.nodes
    }
}

/// A slot, the fence that it must still have, and its next owner.
pub(crate) type Transfer = (u16, Fence, NodeId);

/// Renewing a row and deleting it need the same lock, so a node is either renewed or gone for good. The map is read in
/// the same transaction, whose commit comes after all that it saw: once that is confirmed, the standby has the map too.
const RENEW: &str = "
    WITH renewed AS (
        UPDATE tickshard.nodes SET lease_until = now() + make_interval(secs => $2), ready = ready OR $3 WHERE id = $1
        RETURNING 1
    ), expired AS (
        DELETE FROM tickshard.nodes WHERE id IN (
            SELECT id FROM tickshard.nodes WHERE id <> $1 AND lease_until < now() FOR UPDATE SKIP LOCKED
        ) RETURNING id
    )
    SELECT id, address, certificate, fingerprints, ready OR (id = $1 AND $3), map_version,
        CASE WHEN id = $1 AND map_version IS DISTINCT FROM $4 THEN ARRAY(SELECT node FROM tickshard.slots ORDER BY slot) END,
        CASE WHEN id = $1 AND map_version IS DISTINCT FROM $4 THEN ARRAY(SELECT fence FROM tickshard.slots ORDER BY slot) END
    FROM tickshard.nodes, tickshard.cluster
    WHERE EXISTS (SELECT FROM renewed) AND id NOT IN (SELECT id FROM expired)
    ORDER BY id";

/// A slot that is locked now is left for the next round.
const TRANSFER: &str = "
    WITH allowed AS (
        SELECT slot, asked.taker FROM tickshard.slots JOIN unnest($2, $3, $4) AS asked (slot, fence, taker) USING (slot, fence)
        WHERE node = $1 OR NOT EXISTS (SELECT FROM tickshard.nodes WHERE id = node)
        FOR UPDATE OF slots SKIP LOCKED
    ), moved AS (
        UPDATE tickshard.slots SET node = taker, fence = fence + 1, batch = 0 FROM allowed WHERE slots.slot = allowed.slot
        RETURNING 1
    )
    UPDATE tickshard.cluster SET map_version = map_version + 1 WHERE EXISTS (SELECT FROM moved)";

impl Database {
    pub(in crate::cluster) fn register(&mut self, id: NodeId, info: &NodeInfo) -> Result<(), DatabaseError> {
        let rows = self.query(
            "INSERT INTO tickshard.nodes VALUES ($1, $2, $3, $4, false, now() + make_interval(secs => $5))",
            &[
                (&id, Type::INT8),
                (&info.address.to_string(), Type::TEXT),
                (&info.certificate, Type::BYTEA),
                (&info.fingerprints, Type::BYTEA_ARRAY),
                (&Lease::GRANTED.as_secs_f64(), Type::FLOAT8),
            ],
        );
        rows.map(drop)
    }

    /// Frees the slots of every lease that this process has had. It must serve none.
    pub(in crate::cluster) fn deregister(&mut self, info: &NodeInfo) -> Result<(), DatabaseError> {
        self.query("DELETE FROM tickshard.nodes WHERE certificate = $1", &[(&info.certificate, Type::BYTEA)]).map(drop)
    }

    /// Renews the lease, and removes the nodes that have not renewed theirs. `None` if this one has been removed.
    pub(in crate::cluster) fn renew(
        &mut self,
        id: NodeId,
        ready: bool,
        known: &SlotMap,
    ) -> Result<Option<SlotMap>, DatabaseError> {
        let lease_s = Lease::GRANTED.as_secs_f64();
        let rows = self.query(
            RENEW,
            &[(&id, Type::INT8), (&lease_s, Type::FLOAT8), (&ready, Type::BOOL), (&known.version, Type::INT8)],
        )?;
        let mut map = SlotMap { nodes: rows.iter().map(peer).collect::<Result<_, _>>()?, ..known.clone() };
        for row in &rows {
            if let (Some::<Vec<_>>(owners), Some::<Vec<_>>(fences)) = (row.try_get(6)?, row.try_get(7)?) {
                if owners.len() != usize::from(SLOTS) {
                    return Err(DatabaseError::Malformed);
                }
                (map.version, map.owners, map.fences) = (row.try_get(5)?, owners.into(), fences.into());
            }
        }
        Ok((!rows.is_empty()).then_some(map))
    }

    /// Moves those of the slots that are this node's or free, and raises their fences. The next map shows the outcome.
    pub(in crate::cluster) fn transfer(&mut self, id: NodeId, transfers: &[Transfer]) -> Result<(), DatabaseError> {
        let (slots, fences, takers): (Vec<_>, Vec<_>, Vec<_>) =
            transfers.iter().map(|&(slot, fence, taker)| (slot as i16, fence, taker)).collect();
        let rows = self.query(
            TRANSFER,
            &[(&id, Type::INT8), (&slots, Type::INT2_ARRAY), (&fences, Type::INT8_ARRAY), (&takers, Type::INT8_ARRAY)],
        );
        rows.map(drop)
    }
}

fn peer(row: &Row) -> Result<LiveNode, DatabaseError> {
    let address = row.try_get::<_, &str>(1)?.parse().map_err(|_| DatabaseError::Malformed)?;
    let info = NodeInfo { address, certificate: row.try_get(2)?, fingerprints: row.try_get(3)? };
    Ok(LiveNode { id: row.try_get(0)?, info, ready: row.try_get(4)? })
}
