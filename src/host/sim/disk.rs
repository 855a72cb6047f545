//! What is durable: a single server's store, or a cluster's database.

use std::collections::BTreeMap;

use super::audit::Audit;
use crate::store::{Change, Key, Reply, Request, Scan, Space};

#[derive(Default)]
pub(crate) struct Disk {
    /// Each record, and its wake time.
    records: BTreeMap<Key, (Vec<u8>, Option<u64>)>,
    /// It sees every change.
    pub audit: Audit,
}

impl Disk {
    pub(crate) fn answer(&mut self, request: Request) -> Reply {
        match request {
            Request::Load(key) => Reply::Loaded(Ok(self.records.get(&key).map(|(value, _)| value.clone()))),
            Request::Commit(changes) => {
                for change in changes {
                    self.audit.saved(&change);
                    match change {
                        Change::Put { key, value, wake_ms } => self.records.insert(key, (value, wake_ms)),
                        Change::Delete { key } => self.records.remove(&key),
                    };
                }
                Reply::Committed
            }
            Request::Due { space, slots, from_ms, until_ms } => {
                let mut due: Vec<_> = (self.records.iter())
                    .filter(|(key, _)| key.space == space && slots.contains(&key.slot))
                    .filter_map(|(key, &(_, wake_ms))| Some((key.clone(), wake_ms?)))
                    .filter(|(_, wake_ms)| (from_ms..until_ms).contains(wake_ms))
                    .collect();
                due.sort_by_key(|&(_, wake_ms)| wake_ms);
                Reply::Due(due)
            }
            Request::List { .. } => unreachable!("a host lists nothing"),
            Request::Scan { space, slot, prefix, after, limit } => {
                // Short pages show up a caller that takes one for the end.
                let scan = Scan::new(space, slot, prefix, after, limit.min(3));
                let page = self.records.range(&scan.from..).take_while(|(key, _)| scan.covers(key)).take(scan.limit);
                Reply::Scanned(page.map(|(key, (value, _))| (key.name.clone(), Ok(Some(value.clone())))).collect())
            }
        }
    }

    pub(crate) fn records(&self, space: Space) -> impl Iterator<Item = (&Key, &Vec<u8>)> {
        self.records.iter().filter(move |(key, _)| key.space == space).map(|(key, (value, _))| (key, value))
    }
}
