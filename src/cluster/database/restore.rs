//! Moving a single server's backup into a cluster's database.

use std::io::Read;
use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::records::Columns;
use super::{Database, DatabaseError, Target};
use crate::store::layout::Record;
use crate::store::{ArchiveReader, Key};

const BATCH_RECORDS: usize = 4096;
const BATCH_BYTES: usize = 4 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Fills a database that has no records and no running nodes: wholly, or not at all. Returns the backup's token
/// secret, which the database does not keep.
pub(crate) fn restore(url: &str, backup: impl Read) -> Result<Option<String>, DatabaseError> {
    let (mut archive, keys) = ArchiveReader::start(backup)?;
    let mut database = Database::new(&Target::parse(url)?, "restore", CONNECT_TIMEOUT)?;
    database.migrate()?;
    database.timeout = Duration::MAX;
    database.with(async |client| {
        let in_use = "SELECT WHERE EXISTS (SELECT FROM tickshard.records)
            OR EXISTS (SELECT FROM tickshard.nodes WHERE lease_until > now())";
        let begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0; LOCK tickshard.nodes";
        // Looking once before the lock keeps a mistake from holding up a running cluster.
        for step in ["", begin] {
            client.batch_execute(step).await?;
            if !client.query_typed(in_use, &[]).await?.is_empty() {
                return Err(DatabaseError::NotEmpty);
            }
        }
        let key = &keys.placement_key[..];
        client.query_typed("UPDATE tickshard.cluster SET placement_key = $1", &[(&key, Type::BYTEA)]).await?;

        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        while let Some((key, record)) = archive.next_record()? {
            batch_bytes += record.as_ref().map_or(0, |record| record.value.len());
            batch.push((key, record));
            if batch.len() >= BATCH_RECORDS || batch_bytes >= BATCH_BYTES {
                insert(client, &std::mem::take(&mut batch)).await?;
                batch_bytes = 0;
            }
        }
        insert(client, &batch).await?;
        Ok(client.batch_execute("COMMIT").await?)
    })?;
    Ok(keys.token_secret)
}

async fn insert(client: &Client, records: &[(Key, Option<Record>)]) -> Result<(), DatabaseError> {
    let mut columns = Columns::default();
    records.iter().for_each(|(key, record)| columns.push(key, record.as_ref()));
    client
        .query_typed("INSERT INTO tickshard.records SELECT * FROM unnest($1, $2, $3, $4, $5)", &columns.parameters())
        .await?;
    Ok(())
}
