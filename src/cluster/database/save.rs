//! Writing a batch of saves, as one statement.

use std::collections::BTreeMap;

use tokio_postgres::types::Type;

use super::deltas::{Step, Version, Versions};
use super::records::{Columns, bigint};
use super::{Database, DatabaseError, Parameter};
use crate::cluster::NodeId;
use crate::store::layout::Record;
use crate::store::{Changes, Key, Space};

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
    ), cut AS (
        DELETE FROM tickshard.room_deltas AS old USING unnest($9, $10, $11, $12) AS cut (slot, name, first, next)
        WHERE (SELECT allowed FROM verdict)
            AND (old.slot, old.name) = (cut.slot, cut.name) AND old.number >= cut.first AND old.number < cut.next
    ), added AS (
        INSERT INTO tickshard.room_deltas (slot, name, wake_ms, delta, number)
        SELECT *, $17 FROM unnest($13, $14, $15, $16) WHERE (SELECT allowed FROM verdict)
    )
    SELECT allowed FROM verdict";

/// Takes the place of a room's value in `records` once its chain begins with the whole room.
static EMPTY: Record = Record { value: Vec::new(), wake_ms: None };

/// The slot and name of each room whose deltas are deleted, the first number of those, and the number after them.
type CutColumns<'a> = (Vec<i16>, Vec<&'a [u8]>, Vec<i64>, Vec<i64>);
/// The slot, name, wake time and bytes of each new delta.
type AddedColumns<'a> = (Vec<i16>, Vec<&'a [u8]>, Vec<Option<i64>>, Vec<Vec<u8>>);

/// What a batch does to the tables.
#[derive(Default)]
struct Rows<'a> {
    records: Columns<'a>,
    cut: CutColumns<'a>,
    added: AddedColumns<'a>,
    size_bytes: usize,
}

impl<'a> Rows<'a> {
    fn write_whole(&mut self, key: &'a Key, record: Option<&'a Record>) {
        self.size_bytes += key.name.len() + record.map_or(0, |record| record.value.len());
        self.records.push(key, record);
        if key.space == Space::Room {
            self.cut(key, 0, i64::MAX);
        }
    }

    fn write_step(&mut self, key: &'a Key, step: Step, number: i64) {
        if let Some(first) = step.replaces {
            // Without these bounds it would pass over the room's deleted rows, which `pg_dump` also keeps.
            self.cut(key, first.unwrap_or(0), number);
            if first.is_none() {
                self.records.push(key, Some(&EMPTY));
            }
        }
        self.size_bytes += key.name.len() + step.delta.len();
        let wake_ms = step.wake_ms.map(|wake_ms| wake_ms.map_or(-1, bigint));
        self.added.extend([(key.slot as i16, &key.name[..], wake_ms, step.delta)]);
    }

    fn cut(&mut self, key: &'a Key, first: i64, next: i64) {
        self.cut.extend([(key.slot as i16, &key.name[..], first, next)]);
    }

    /// Also gives the versions to remember if the batch is saved.
    fn of(batch: &'a Batch, mut versions: Option<&mut Versions>, number: i64) -> (Self, Vec<(&'a Key, Version)>) {
        let (mut rows, mut saved) = (Self::default(), Vec::new());
        for (key, record) in &batch.changes {
            // Only rooms get deltas, as nobody but its slot's owner ever writes one.
            let fence = batch.fences.get(&key.slot).copied().filter(|_| key.space == Space::Room && versions.is_some());
            match (versions.as_mut().and_then(|versions| versions.take(key, fence)), record) {
                (Some(mut version), Some(record)) => {
                    rows.write_step(key, version.step(record, number), number);
                    saved.push((key, version));
                }
                _ => {
                    rows.write_whole(key, record.as_ref());
                    saved
                        .extend(fence.zip(record.as_ref()).map(|(fence, record)| (key, Version::whole(fence, record))));
                }
            }
        }
        (rows, saved)
    }
}

impl Database {
    /// Returns false, having changed no record, if any of the slots is no longer this node's. Sending a batch again is
    /// harmless, and since that is a write of its own, its success means that the standby has it too.
    pub(crate) fn save(&mut self, node: NodeId, batch: &Batch) -> Result<bool, DatabaseError> {
        let (slots, fences): (Vec<_>, Vec<Fence>) =
            batch.fences.iter().map(|(&slot, fence)| (slot as i16, fence)).unzip();
        self.batches += 1;
        let number = self.batches;
        let (Rows { records, cut, added, size_bytes }, saved) = Rows::of(batch, self.versions.as_mut(), number);
        let authority: [Parameter; 3] = [(&node, Type::INT8), (&slots, Type::INT2_ARRAY), (&fences, Type::INT8_ARRAY)];
        let deltas: [Parameter; 9] = [
            (&cut.0, Type::INT2_ARRAY),
            (&cut.1, Type::BYTEA_ARRAY),
            (&cut.2, Type::INT8_ARRAY),
            (&cut.3, Type::INT8_ARRAY),
            (&added.0, Type::INT2_ARRAY),
            (&added.1, Type::BYTEA_ARRAY),
            (&added.2, Type::INT8_ARRAY),
            (&added.3, Type::BYTEA_ARRAY),
            (&number, Type::INT8),
        ];
        let verdict = self.query(SAVE, &[&authority[..], &records.parameters(), &deltas].concat())?;
        if !verdict.first().ok_or(DatabaseError::Malformed)?.try_get::<_, bool>(0)? {
            return Ok(false);
        }
        self.written.count_sync(size_bytes);
        if let Some(versions) = &mut self.versions {
            saved.into_iter().for_each(|(key, version)| versions.insert(key.clone(), version));
        }
        Ok(true)
    }
}
