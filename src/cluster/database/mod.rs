//! One blocking connection to PostgreSQL, which reconnects by itself.
//!
//! Everything that a running node writes is a single statement, so a node that freezes holds no lock. After any
//! error the statement may or may not have committed, and may still commit until the next one begins.

mod deltas;
mod records;
mod restore;
mod save;
mod scan;
mod schema;
mod trust;
mod url;

use std::error::Error as _;
use std::future::poll_fn;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Row};
use uuid::Uuid;

use self::deltas::Versions;
pub(crate) use self::restore::restore;
pub(crate) use self::save::{Batch, Fence};
pub(crate) use self::scan::visit_rooms;
pub(crate) use self::url::Target;
use crate::log::Throttle;
use crate::store::{StoreError, Written};

const FAILURE_LOG_INTERVAL: Duration = Duration::from_secs(10);

/// What the statements rely on, whatever the server's defaults are. The last one ends this connection's predecessor,
/// which may wait for a standby without ever noticing that its client is gone.
const SESSION: &str = "
    SET default_transaction_isolation = 'read committed';
    SET client_min_messages = warning;
    SET idle_in_transaction_session_timeout = '10s';
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply';
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = current_setting('application_name') AND usename = session_user AND pid <> pg_backend_pid()";

/// Each connection holds this lock for as long as it lasts, so its successor waits here until it has really ended. A
/// statement that was given up on can therefore never undo a later one.
const AWAIT_PREDECESSOR: &str = "SELECT pg_advisory_lock(hashtextextended(current_setting('application_name'), 0))";

/// Why the database could not be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DatabaseError {
    /// The URL does not parse.
    #[error(
        "the cluster's URL is not like postgres://user:password@host:5432/database (in a password, write @ / ? & % as \
         %40 %2F %3F %26 %25)"
    )]
    BadUrl,
    /// The URL asks for TLS that would not check the server.
    #[error("the sslmode of the cluster's URL is verify-full, or disable on a network that you trust")]
    BadSslMode,
    /// The file of root certificates cannot be used.
    #[error("cannot use the sslrootcert of the cluster's URL: {0}")]
    BadRootCertificate(String),
    /// The connection or a statement failed.
    #[error("the cluster's database: {}", explain(.0))]
    Postgres(#[from] tokio_postgres::Error),
    /// There was no answer. The statement may still commit.
    #[error("the cluster's database did not answer in time")]
    Timeout,
    /// A later release has migrated the tables, to this version.
    #[error(
        "the cluster's database has schema {0}, from a later release of tickshard; run that release or a newer one"
    )]
    LaterSchema(i32),
    /// A row is not as the schema promises.
    #[error("the cluster's database holds something that tickshard did not write")]
    Malformed,
    /// A restore would overwrite something.
    #[error("the cluster's database has running nodes or saved rooms; restore into an empty one")]
    NotEmpty,
    /// The backup that is being restored cannot be read.
    #[error(transparent)]
    Backup(#[from] StoreError),
    /// The runtime of the connection could not be made.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A server's error also has details, which can quote a saved record.
fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

/// One connection, which is made when it is first needed.
pub(crate) struct Database {
    target: Target,
    /// For each call, connecting included.
    timeout: Duration,
    runtime: Runtime,
    connection: Option<(Client, JoinHandle<()>)>,
    /// `None` while saves must be whole.
    versions: Option<Versions>,
    /// How many batches it has sent. The count numbers their deltas.
    batches: i64,
    pub written: Written,
    failure_log: Throttle,
}

impl Database {
    /// `purpose` shows in `pg_stat_activity`.
    pub(crate) fn new(target: &Target, purpose: &str, timeout: Duration) -> std::io::Result<Self> {
        let mut target = target.clone();
        target.config.application_name(format!("tickshard {purpose} {}", Uuid::new_v4().simple()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (written, failure_log) = (Written::default(), Throttle::new(FAILURE_LOG_INTERVAL));
        Ok(Self { target, timeout, runtime, connection: None, versions: None, batches: 0, written, failure_log })
    }

    /// Returns only once the statement has committed, on the synchronous standby too.
    pub(crate) fn query(&mut self, statement: &str, parameters: &[Parameter]) -> Result<Vec<Row>, DatabaseError> {
        // Unlike `query`, this takes one round trip, and logs no parameters at any level.
        self.with(async |client| Ok(client.query_typed(statement, parameters).await?))
    }

    /// After an error the connection is dropped, which rolls back any transaction that `work` began.
    fn with<T>(&mut self, work: impl AsyncFnOnce(&Client) -> Result<T, DatabaseError>) -> Result<T, DatabaseError> {
        let Self { target, timeout, runtime, connection, versions, .. } = self;
        runtime.block_on(async {
            let attempt = async {
                if connection.is_none() {
                    let (client, _) = connection.insert(connect(target).await?);
                    client.batch_execute(&format!("{SESSION}; {AWAIT_PREDECESSOR}")).await?;
                }
                work(&connection.as_ref().expect("just made").0).await
            };
            let outcome = tokio::time::timeout(*timeout, attempt).await.unwrap_or(Err(DatabaseError::Timeout));
            if let Some((_, driver)) = connection.take_if(|_| outcome.is_err()) {
                *versions = None;
                driver.abort();
                _ = driver.await;
            }
            outcome
        })
    }

    /// Logs an error that the caller deals with by trying again.
    pub(crate) fn log_failure(&mut self, doing: &str, error: &DatabaseError) {
        if self.failure_log.allows() {
            tracing::warn!(%error, "cannot {doing}; trying again");
        }
    }
}

async fn connect(target: &Target) -> Result<(Client, JoinHandle<()>), DatabaseError> {
    let (client, mut connection) = target.config.connect(target.tls.clone()).await?;
    let driver = tokio::spawn(async move {
        while let Some(Ok(message)) = poll_fn(|cx| connection.poll_message(cx)).await {
            // When its wait for the standby is cancelled, a commit reports success after this warning. It must fail.
            if matches!(message, AsyncMessage::Notice(warning) if warning.routine() == Some("SyncRepWaitForLSN")) {
                return;
            }
        }
    });
    Ok((client, driver))
}
