//! Reading records.

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::{Database, DatabaseError, Parameter, deltas};
use crate::store::layout::Record;
use crate::store::{Key, LoadError, Loaded, Scan, Space};

/// The deltas of a row of `records`, for [`value`]. Rooms are space 1.
const DELTAS: &str = "ARRAY(
    SELECT delta FROM tickshard.room_deltas AS own
    WHERE records.space = 1 AND (own.slot, own.name) = (records.slot, records.name) ORDER BY number)";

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
    /// One answer for each key, in order.
    pub(crate) fn load(&mut self, keys: &[Key]) -> Result<Vec<Loaded>, DatabaseError> {
        let mut columns = Columns::default();
        keys.iter().for_each(|key| columns.push(key, None));
        let rows = self.query(
            &format!(
                "SELECT value, {DELTAS}, records.name IS NOT NULL
             FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (space, slot, name, position)
             LEFT JOIN tickshard.records USING (space, slot, name) ORDER BY position"
            ),
            &columns.parameters()[..3],
        )?;
        // A commit can be visible before the standby has it. Taking a slot was a later commit, which covers its rooms,
        // but results come from every node. Locking a row is a commit too.
        if keys.iter().any(|key| key.space == Space::MatchResult) {
            self.query("SELECT FROM tickshard.cluster FOR NO KEY UPDATE", &[])?;
        }
        let loaded = |row: &Row| Ok(if row.try_get(2)? { value(row)?.map(Some) } else { Ok(None) });
        rows.iter().map(loaded).collect()
    }

    /// Every intact relay room of these slots.
    pub(crate) fn load_lobbies(&mut self, slots: &[u16]) -> Result<Vec<(Key, Vec<u8>)>, DatabaseError> {
        let rows = self.query(
            "SELECT slot, name, value FROM tickshard.records WHERE space = $1 AND slot = ANY($2) AND value IS NOT NULL",
            &[(&(Space::Lobby as i16), Type::INT2), (&smallints(slots), Type::INT2_ARRAY)],
        )?;
        rows.iter().map(|row| Ok((key(Space::Lobby, row)?, row.try_get(2)?))).collect()
    }

    pub(crate) fn due(
        &mut self,
        space: Space,
        slots: &[u16],
        ms: std::ops::Range<u64>,
    ) -> Result<Vec<(Key, u64)>, DatabaseError> {
        let rows = self.query(
            "SELECT slot, name, wake_ms FROM (
                SELECT slot, name, wake_ms, 0 AS number FROM tickshard.records WHERE space = $1
                UNION ALL SELECT slot, name, wake_ms, number FROM tickshard.room_deltas WHERE $1 = 1
             ) AS wake
             WHERE slot = ANY($2) AND wake_ms >= $3 AND wake_ms < $4 AND NOT EXISTS (
                SELECT FROM tickshard.room_deltas AS later
                WHERE $1 = 1 AND (later.slot, later.name) = (wake.slot, wake.name) AND later.number > wake.number
                    AND later.wake_ms IS NOT NULL
             ) ORDER BY wake_ms, slot, name",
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
            &format!(
                "SELECT value, {DELTAS}, name FROM (
                SELECT *, sum(length(name) + coalesce(length(value), 0))
                    OVER (ORDER BY name ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
                FROM tickshard.records WHERE space = $1 AND slot = $2 AND name >= $3 AND ($4 IS NULL OR name < $4)
                ORDER BY name LIMIT $5
             ) AS records WHERE coalesce(bytes_before, 0) < $6 ORDER BY name"
            ),
            &[
                (&(scan.from.space as i16), Type::INT2),
                (&(scan.from.slot as i16), Type::INT2),
                (&scan.from.name, Type::BYTEA),
                (&end_of_prefix(&scan.prefix), Type::BYTEA),
                (&(scan.limit as i64), Type::INT8),
                (&(Scan::PAGE_BYTES as i64), Type::INT8),
            ],
        )?;
        Scan::page(rows.iter().map(|row| Ok((row.try_get(2)?, value(row)?.map(Some)))))
    }
}

/// The row begins with a record's value and its [`DELTAS`].
fn value(row: &Row) -> Result<Result<Vec<u8>, LoadError>, DatabaseError> {
    Ok(deltas::apply(row.try_get(0)?, &row.try_get::<_, Vec<_>>(1)?))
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

pub(super) fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
