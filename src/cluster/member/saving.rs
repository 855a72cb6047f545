//! The store's thread in a cluster: whatever has queued up becomes one read and one write.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::term::Term;
use crate::cluster::database::{Batch, Database, DatabaseError};
use crate::store::{Change, Desk, Key, Reply, Request};

const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// A node that can renew its lease but cannot save gives up its slots after this long.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Saver {
    pub database: Database,
    pub term: watch::Receiver<Arc<Term>>,
    pub batches: i64,
}

impl Saver {
    pub fn run(mut self, desk: Desk) {
        desk.serve(|requests| {
            let (term, count) = (self.term.borrow().clone(), requests.len());
            self.answer(&term, requests).unwrap_or_else(|| vec![Reply::Refused; count])
        });
    }

    /// `None` once the lease is over. Loads are read before anything is written, so only the last request may be a scan.
    fn answer(&mut self, term: &Term, requests: Vec<Request>) -> Option<Vec<Reply>> {
        let keys: Vec<&Key> = requests
            .iter()
            .filter_map(|request| if let Request::Load(key) = request { Some(key) } else { None })
            .collect();
        let stored = if keys.is_empty() { Vec::new() } else { self.insist(term, |database| database.load(&keys))? };
        let (mut stored, mut batch, mut replies) = (stored.into_iter(), Batch::default(), Vec::new());
        for request in requests {
            replies.push(match request {
                Request::Commit(changes) => stage(term, changes, &mut batch),
                Request::Load(key) => Reply::Loaded(match (stored.next()?, batch.changes.get(&key)) {
                    (stored, None) => stored,
                    (_, Some(Change::Put { value, .. })) => Ok(Some(value.clone())),
                    (_, Some(Change::Delete { .. })) => Ok(None),
                }),
                Request::Due { space, slots, from_ms, until_ms } => {
                    self.write(term, &mut batch)?;
                    Reply::Due(self.insist(term, |database| database.due(space, &slots, from_ms..until_ms))?)
                }
                Request::List { space, after, limit } => {
                    self.write(term, &mut batch)?;
                    Reply::Listed(self.insist(term, |database| database.list(space, after.as_ref(), limit))?)
                }
            });
        }
        self.write(term, &mut batch)?;
        Some(replies)
    }

    fn write(&mut self, term: &Term, batch: &mut Batch) -> Option<()> {
        self.batches += 1;
        let batch = Batch { number: self.batches, ..std::mem::take(batch) };
        if !batch.changes.is_empty() && !self.insist(term, |database| database.save(term.id, &batch))? {
            tracing::error!("the database refused a save, because another node has taken its slot");
            term.lease.end();
            return None;
        }
        Some(())
    }

    /// Repeats `work` until it succeeds or the lease is over.
    fn insist<T>(&mut self, term: &Term, work: impl Fn(&mut Database) -> Result<T, DatabaseError>) -> Option<T> {
        let began = Instant::now();
        while term.lease.holds() && began.elapsed() < PATIENCE {
            match work(&mut self.database) {
                Ok(outcome) => return Some(outcome),
                Err(error) => self.database.complain("load or save", &error),
            }
            std::thread::sleep(RETRY_PAUSE);
        }
        term.lease.end();
        None
    }
}

/// A commit is made in the name of its first key's slot: a room's results follow its own record.
fn stage(term: &Term, changes: Vec<Change>, batch: &mut Batch) -> Reply {
    if let Some(slot) = changes.first().map(|change| change.key().slot) {
        let Some(fence) = term.fence(slot) else { return Reply::Refused };
        batch.fences.insert(slot, fence);
    }
    batch.changes.extend(changes.into_iter().map(|change| (change.key().clone(), change)));
    Reply::Committed
}
