//! Reading and writing records.

use std::collections::BTreeMap;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::{Database, DatabaseError, Parameter};
use crate::cluster::NodeId;
use crate::store::layout::Record;
use crate::store::{Changes, Key, LoadError, Loaded, Scan, Space};

/// Rises whenever a slot changes hands.
pub(crate) type Fence = i64;

/// Changes that are written together, or not at all.
#[derive(Default)]
pub(crate) struct Batch {
    /// The slots in whose name it is written.
    pub fences: BTreeMap<u16, Fence>,
    pub changes: Changes,
}

/// The slots' rows are locked to the end of the transaction, and a change of owner needs the same lock. Whichever comes
/// second sees the first: at `read committed`, a statement that had to wait checks its condition again.
///
/// Updating the rows would lock them too. But PostgreSQL keeps every old version of a row while `pg_dump` runs, and
/// each later save would have to pass over them all.
const SAVE: &str = "
    WITH held AS (
        SELECT FROM tickshard.slots JOIN unnest($2, $3) AS ours (slot, fence) USING (slot, fence)
        WHERE node = $1 FOR NO KEY UPDATE OF slots
    ), verdict AS (
        SELECT count(*) = cardinality($2) AS allowed FROM held
    ), changes AS (
        SELECT * FROM unnest($4, $5, $6, $7, $8) AS change (space, slot, name, value, wake_ms)
        WHERE (SELECT allowed FROM verdict)
    ), put AS (
        INSERT INTO tickshard.records SELECT * FROM changes WHERE value IS NOT NULL
        ON CONFLICT (space, slot, name) DO UPDATE SET value = excluded.value, wake_ms = excluded.wake_ms
    ), deleted AS (
        DELETE FROM tickshard.records USING changes
        WHERE changes.value IS NULL
            AND (records.space, records.slot, records.name) = (changes.space, changes.slot, changes.name)
    )
    SELECT allowed FROM verdict";

/// Records, as the arrays that `unnest` takes.
#[derive(Default)]
pub(super) struct Columns<'a> {
    spaces: Vec<i16>,
    slots: Vec<i16>,
    names: Vec<&'a [u8]>,
    values: Vec<Option<&'a [u8]>>,
    wakes_ms: Vec<Option<i64>>,
}

impl<'a> Columns<'a> {
    pub(crate) fn push(&mut self, key: &'a Key, record: Option<&'a Record>) {
        self.spaces.push(key.space as i16);
        self.slots.push(key.slot as i16);
        self.names.push(&key.name);
        self.values.push(record.map(|record| &record.value[..]));
        self.wakes_ms.push(record.and_then(|record| record.wake_ms).map(bigint));
    }

    /// The first three are the keys.
    pub(crate) fn parameters(&self) -> [Parameter<'_>; 5] {
        [
            (&self.spaces, Type::INT2_ARRAY),
            (&self.slots, Type::INT2_ARRAY),
            (&self.names, Type::BYTEA_ARRAY),
            (&self.values, Type::BYTEA_ARRAY),
            (&self.wakes_ms, Type::INT8_ARRAY),
        ]
    }
}

impl Database {
    /// Returns false, having changed no record, if any of the slots is no longer this node's. Sending a batch again is
    /// harmless, and since that is a write of its own, its success means that the standby has it too.
    pub(crate) fn save(&mut self, node: NodeId, batch: &Batch) -> Result<bool, DatabaseError> {
        let (slots, fences): (Vec<_>, Vec<Fence>) =
            batch.fences.iter().map(|(&slot, fence)| (slot as i16, fence)).unzip();
        let mut columns = Columns::default();
        batch.changes.iter().for_each(|(key, record)| columns.push(key, record.as_ref()));
        let authority: [Parameter; 3] = [(&node, Type::INT8), (&slots, Type::INT2_ARRAY), (&fences, Type::INT8_ARRAY)];
        let rows = self.query(SAVE, &[&authority[..], &columns.parameters()].concat())?;
        Ok(rows.first().ok_or(DatabaseError::Malformed)?.try_get(0)?)
    }

    /// One answer for each key, in order.
    pub(crate) fn load(&mut self, keys: &[Key]) -> Result<Vec<Loaded>, DatabaseError> {
        let mut columns = Columns::default();
        keys.iter().for_each(|key| columns.push(key, None));
        let rows = self.query(
            "SELECT records.name IS NOT NULL, value
             FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (space, slot, name, position)
             LEFT JOIN tickshard.records USING (space, slot, name) ORDER BY position",
            &columns.parameters()[..3],
        )?;
        // A commit can be visible before the standby has it. Taking a slot was a later commit, which covers its rooms,
        // but results come from every node. Locking a row is a commit too.
        if keys.iter().any(|key| key.space == Space::MatchResult) {
            self.query("SELECT FROM tickshard.cluster FOR NO KEY UPDATE", &[])?;
        }
        let loaded = |row: &Row| {
            let (exists, value): (bool, Option<_>) = (row.try_get(0)?, row.try_get(1)?);
            Ok(if exists && value.is_none() { Err(LoadError) } else { Ok(value) })
        };
        rows.iter().map(loaded).collect()
    }

    /// Every intact record of these slots.
    pub(crate) fn load_slots(&mut self, space: Space, slots: &[u16]) -> Result<Vec<(Key, Vec<u8>)>, DatabaseError> {
        let rows = self.query(
            "SELECT slot, name, value FROM tickshard.records WHERE space = $1 AND slot = ANY($2) AND value IS NOT NULL",
            &[(&(space as i16), Type::INT2), (&smallints(slots), Type::INT2_ARRAY)],
        )?;
        rows.iter().map(|row| Ok((key(space, row)?, row.try_get(2)?))).collect()
    }

    pub(crate) fn due(
        &mut self,
        space: Space,
        slots: &[u16],
        ms: std::ops::Range<u64>,
    ) -> Result<Vec<(Key, u64)>, DatabaseError> {
        let rows = self.query(
            "SELECT slot, name, wake_ms FROM tickshard.records
             WHERE space = $1 AND slot = ANY($2) AND wake_ms >= $3 AND wake_ms < $4 ORDER BY wake_ms, slot, name",
            &[
                (&(space as i16), Type::INT2),
                (&smallints(slots), Type::INT2_ARRAY),
                (&bigint(ms.start), Type::INT8),
                (&bigint(ms.end), Type::INT8),
            ],
        )?;
        rows.iter().map(|row| Ok((key(space, row)?, row.try_get::<_, i64>(2)? as u64))).collect()
    }

    pub(crate) fn list(&mut self, space: Space, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, DatabaseError> {
        let (slot, name) = after.map_or((-1, &[][..]), |key| (key.slot as i16, &key.name));
        let rows = self.query(
            "SELECT slot, name FROM tickshard.records WHERE space = $1 AND (slot, name) > ($2, $3)
             ORDER BY slot, name LIMIT $4",
            &[
                (&(space as i16), Type::INT2),
                (&slot, Type::INT2),
                (&name, Type::BYTEA),
                (&bigint(limit as u64), Type::INT8),
            ],
        )?;
        rows.iter().map(|row| key(space, row)).collect()
    }

    pub(crate) fn scan(&mut self, scan: &Scan) -> Result<Vec<(Vec<u8>, Loaded)>, DatabaseError> {
        let rows = self.query(
            "SELECT name, value FROM (
                SELECT name, value, sum(length(name) + coalesce(length(value), 0))
                    OVER (ORDER BY name ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
                FROM tickshard.records WHERE space = $1 AND slot = $2 AND name >= $3 AND ($4 IS NULL OR name < $4)
                ORDER BY name LIMIT $5
             ) AS page WHERE coalesce(bytes_before, 0) < $6 ORDER BY name",
            &[
                (&(scan.from.space as i16), Type::INT2),
                (&(scan.from.slot as i16), Type::INT2),
                (&scan.from.name, Type::BYTEA),
                (&end_of_prefix(&scan.prefix), Type::BYTEA),
                (&(scan.limit as i64), Type::INT8),
                (&(Scan::PAGE_BYTES as i64), Type::INT8),
            ],
        )?;
        let entry = |row: &Row| Ok((row.try_get(0)?, row.try_get::<_, Option<_>>(1)?.map(Some).ok_or(LoadError)));
        rows.iter().map(entry).collect()
    }
}

/// The least name after all that begin with `prefix`, if there is one.
fn end_of_prefix(prefix: &[u8]) -> Option<Vec<u8>> {
    let last = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&prefix[..last], &[prefix[last] + 1]].concat())
}

fn key(space: Space, row: &Row) -> Result<Key, DatabaseError> {
    Ok(Key { space, slot: row.try_get::<_, i16>(0)? as u16, name: row.try_get(1)? })
}

fn smallints(slots: &[u16]) -> Vec<i16> {
    slots.iter().map(|&slot| slot as i16).collect()
}

fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
