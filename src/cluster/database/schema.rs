//! The tables, which a node makes or brings up to date as it starts.
//!
//! A change must leave the release before able to run on and to restart, as it does during a deploy. So schema 2 comes
//! in two steps: its table is made at once, but it is used, and the version rises, only once release 0.1.0 is gone.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::{Database, DatabaseError};

/// The latest schema that this release knows.
const VERSION: i32 = 2;

/// Nodes of release 0.1.0 take odd ids, and later ones even ids. The constraint can be added only while none of the
/// former is listed, and it keeps one that was merely cut off from joining again.
///
/// Waiting for the lock would hold up every lease, for as long as `pg_dump` runs. Whatever fails here is tried again.
const RAISE_VERSION: &str = "
    DO $$ BEGIN
        IF (SELECT schema_version FROM tickshard.cluster) = 1
            AND NOT EXISTS (SELECT FROM tickshard.nodes WHERE id % 2 <> 0)
        THEN
            LOCK tickshard.nodes NOWAIT;
            ALTER TABLE tickshard.nodes ADD CONSTRAINT is_later_than_release_0_1_0 CHECK (id % 2 = 0);
            UPDATE tickshard.cluster SET schema_version = 2;
        END IF;
    EXCEPTION WHEN lock_not_available OR check_violation OR duplicate_object THEN
    END $$";

/// Any number that nothing else locks.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"tickshrd");

impl Database {
    /// Nodes that start together take turns.
    pub(crate) fn migrate(&mut self) -> Result<(), DatabaseError> {
        self.with(async |client| {
            client.batch_execute(&format!("BEGIN; SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")).await?;
            let version = version(client).await?;
            if version > VERSION {
                return Err(DatabaseError::LaterSchema(version));
            }
            // `IF NOT EXISTS` would need the right to make schemas even where an administrator has made this one.
            if client.query_typed("SELECT FROM pg_namespace WHERE nspname = 'tickshard'", &[]).await?.is_empty() {
                client.batch_execute("CREATE SCHEMA tickshard").await?;
            }
            if version == 0 {
                client.batch_execute(include_str!("schema-1.sql")).await?;
                client.batch_execute("UPDATE tickshard.cluster SET schema_version = 1").await?;
            }
            if !has_table(client, "room_deltas").await? {
                client.batch_execute(include_str!("schema-2.sql")).await?;
            }
            Ok(client.batch_execute("COMMIT").await?)
        })
    }

    /// Lets this connection save rooms as deltas, unless a node that cannot read them is still listed.
    pub(crate) fn try_to_begin_deltas(&mut self) -> Result<(), DatabaseError> {
        self.query(RAISE_VERSION, &[])?;
        if !self.query("SELECT FROM tickshard.cluster WHERE schema_version >= 2", &[])?.is_empty() {
            self.versions.get_or_insert_default();
        }
        Ok(())
    }

    pub(crate) fn saves_deltas(&self) -> bool {
        self.versions.is_some()
    }

    pub(crate) fn placement_key(&mut self) -> Result<[u8; 16], DatabaseError> {
        let rows = self.query("SELECT placement_key FROM tickshard.cluster", &[])?;
        let key: &[u8] = rows.first().ok_or(DatabaseError::Malformed)?.try_get(0)?;
        key.try_into().map_err(|_| DatabaseError::Malformed)
    }
}

async fn has_table(client: &Client, name: &str) -> Result<bool, DatabaseError> {
    let table = "SELECT FROM pg_tables WHERE schemaname = 'tickshard' AND tablename = $1";
    Ok(!client.query_typed(table, &[(&name, Type::TEXT)]).await?.is_empty())
}

async fn version(client: &Client) -> Result<i32, DatabaseError> {
    if !has_table(client, "cluster").await? {
        return Ok(0);
    }
    Ok(client.query_one("SELECT schema_version FROM tickshard.cluster", &[]).await?.try_get(0)?)
}
