//! The store's backend in a cluster: the database, for as long as this node's lease lasts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::term::Term;
use crate::cluster::NodeId;
use crate::cluster::database::{Batch, Database, DatabaseError, Fence};
use crate::log::Throttle;
use crate::store::{Backend, BackendError, Changes, Key, Loaded, Scan, Space, Written};

const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// A node that can renew its lease but cannot save gives up its slots after this long.
const RETRY_TIMEOUT: Duration = Duration::from_secs(15);
const SCHEMA_CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct DatabaseBackend {
    database: Database,
    /// The next term begins only once the store has answered all that this one accepted.
    term: watch::Receiver<Arc<Term>>,
    /// Whether a save has succeeded since the last upkeep, which must not wait for a database that is away.
    has_saved: bool,
    schema_checks: Throttle,
    /// The slots whose commits were accepted for the next batch, with the fences that they had then.
    fences: BTreeMap<u16, Fence>,
}

impl Backend for DatabaseBackend {
    /// Each read is a round trip to the database.
    const LOADS_AT_ONCE: usize = 128;

    /// Only the first key's slot counts, so a room's results are saved under the room's own fence.
    fn accepts(&mut self, slot: u16) -> bool {
        let term = self.term.borrow();
        let fence = term.fence(slot).filter(|_| term.lease.holds());
        self.fences.extend(fence.map(|fence| (slot, fence)));
        fence.is_some()
    }

    fn commit(&mut self, changes: &mut Changes) -> Result<(), BackendError> {
        let batch = Batch { fences: std::mem::take(&mut self.fences), changes: std::mem::take(changes) };
        if self.retry(|database, node| database.save(node, &batch))? {
            self.has_saved = true;
            return Ok(());
        }
        tracing::error!("the database refused a save, because another node has taken its slot");
        self.term.borrow().lease.end();
        Err(BackendError::Refused)
    }

    fn written(&self) -> Written {
        self.database.written
    }

    fn maintain(&mut self) -> Result<Option<Duration>, BackendError> {
        if std::mem::take(&mut self.has_saved)
            && !self.database.saves_deltas()
            && self.schema_checks.allows()
            && let Err(error) = self.database.try_to_begin_deltas()
        {
            self.database.log_failure("raise the schema's version", &error);
        }
        Ok(None)
    }

    fn load(&mut self, keys: &[Key]) -> Result<Vec<Loaded>, BackendError> {
        self.retry(|database, _| database.load(keys))
    }

    fn due(&mut self, space: Space, slots: &[u16], wake_ms: Range<u64>) -> Result<Vec<(Key, u64)>, BackendError> {
        self.retry(|database, _| database.due(space, slots, wake_ms.clone()))
    }

    fn list(&mut self, space: Space, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, BackendError> {
        self.retry(|database, _| database.list(space, after, limit))
    }

    fn scan(&mut self, scan: &Scan) -> Result<Vec<(Vec<u8>, Loaded)>, BackendError> {
        self.retry(|database, _| database.scan(scan))
    }
}

impl DatabaseBackend {
    pub(super) fn new(database: Database, term: watch::Receiver<Arc<Term>>) -> Self {
        Self {
            database,
            term,
            has_saved: false,
            schema_checks: Throttle::new(SCHEMA_CHECK_INTERVAL),
            fences: BTreeMap::new(),
        }
    }

    /// Repeats `work` until it succeeds or the lease is over.
    fn retry<T>(
        &mut self,
        work: impl Fn(&mut Database, NodeId) -> Result<T, DatabaseError>,
    ) -> Result<T, BackendError> {
        let (term, began) = (self.term.borrow().clone(), Instant::now());
        while term.lease.holds() && began.elapsed() < RETRY_TIMEOUT {
            match work(&mut self.database, term.id) {
                Ok(outcome) => return Ok(outcome),
                Err(error) => self.database.log_failure("load or save", &error),
            }
            std::thread::sleep(RETRY_PAUSE);
        }
        term.lease.end();
        self.fences.clear();
        Err(BackendError::Refused)
    }
}
