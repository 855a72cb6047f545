//! The tables, which a node makes or brings up to date as it starts.

use tokio_postgres::Client;

use super::{Database, DatabaseError};

/// Never change one: add the next. It must leave the release before able to run on, as it does during a deploy.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];

/// Any number that nothing else locks.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"tickshrd");

impl Database {
    /// Nodes that start together take turns.
    pub(crate) fn migrate(&mut self) -> Result<(), DatabaseError> {
        self.with(async |client| {
            client.batch_execute(&format!("BEGIN; SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")).await?;
            let version = version(client).await?;
            let missing = MIGRATIONS.get(version as usize..).ok_or(DatabaseError::LaterSchema(version))?;
            // `IF NOT EXISTS` would need the right to make schemas even where an administrator has made this one.
            if client.query_typed("SELECT FROM pg_namespace WHERE nspname = 'tickshard'", &[]).await?.is_empty() {
                client.batch_execute("CREATE SCHEMA tickshard").await?;
            }
            for migration in missing {
                client.batch_execute(migration).await?;
                client.batch_execute("UPDATE tickshard.cluster SET schema_version = schema_version + 1").await?;
            }
            Ok(client.batch_execute("COMMIT").await?)
        })
    }

    pub(crate) fn placement_key(&mut self) -> Result<[u8; 16], DatabaseError> {
        let rows = self.query("SELECT placement_key FROM tickshard.cluster", &[])?;
        let key: &[u8] = rows.first().ok_or(DatabaseError::Malformed)?.try_get(0)?;
        key.try_into().map_err(|_| DatabaseError::Malformed)
    }
}

async fn version(client: &Client) -> Result<i32, DatabaseError> {
    let exists = "SELECT FROM pg_tables WHERE schemaname = 'tickshard' AND tablename = 'cluster'";
    if client.query_typed(exists, &[]).await?.is_empty() {
        return Ok(0);
    }
    Ok(client.query_one("SELECT schema_version FROM tickshard.cluster", &[]).await?.try_get(0)?)
}
