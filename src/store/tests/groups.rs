//! Group commit by itself, on a backend in memory and a queue that is filled beforehand.

use std::ops::Range;

use super::*;

#[derive(Default)]
struct Memory {
    records: Changes,
    /// Each call, with the number of its keys.
    calls: Vec<(&'static str, usize)>,
    next_commit_fails: Option<BackendError>,
    /// While this record exists, there is no space for any other.
    fills_disk: Option<Key>,
}

impl Backend for Memory {
    const LOADS_AT_ONCE: usize = 3;

    fn accepts(&mut self, slot: u16) -> bool {
        slot == key("").slot
    }

    fn commit(&mut self, changes: &mut Changes) -> Result<(), BackendError> {
        self.next_commit_fails.take().map_or(Ok(()), Err)?;
        let is_full = self.fills_disk.as_ref().is_some_and(|key| matches!(self.records.get(key), Some(Some(_))));
        if is_full && changes.values().any(Option::is_some) {
            return Err(BackendError::NoSpace);
        }
        self.calls.push(("commit", changes.len()));
        self.records.append(changes);
        Ok(())
    }

    fn load(&mut self, keys: &[Key]) -> Result<Vec<Loaded>, BackendError> {
        self.calls.push(("load", keys.len()));
        Ok(keys.iter().map(|key| Ok(self.records.get(key).cloned().flatten().map(|record| record.value))).collect())
    }

    fn written(&self) -> Written {
        Written::default()
    }

    fn due(&mut self, _: Space, _: &[u16], _: Range<u64>) -> Result<Vec<(Key, u64)>, BackendError> {
        unreachable!("no test here asks what is due")
    }

    fn list(&mut self, space: Space, _: Option<&Key>, _: usize) -> Result<Vec<Key>, BackendError> {
        Ok(self.records.keys().filter(|key| key.space == space).cloned().collect())
    }

    fn scan(&mut self, _: &Scan) -> Result<Vec<(Vec<u8>, Loaded)>, BackendError> {
        unreachable!("no test here scans")
    }
}

/// Gives the replies in the order in which they came, each with the index of its request.
fn serve_numbered(backend: &mut Memory, requests: impl IntoIterator<Item = Request>) -> Vec<(usize, Reply)> {
    let (inbox, jobs) = mpsc::channel();
    let (dir, backing_up, placement_key, status, thread) = Default::default();
    let store = Store(Arc::new(StoreThread { dir, backing_up, placement_key, inbox, status, thread }));
    let mut client = store.client(|| {});
    requests.into_iter().enumerate().for_each(|(index, request)| client.queue(index, request));
    client.flush();
    store.post(Job::Close);
    group::serve(backend, &mut Queue::new(jobs), &store.0.status);
    assert!(!store.lacks_space());
    std::iter::from_fn(|| client.receive()).collect()
}

fn serve(backend: &mut Memory, requests: impl IntoIterator<Item = Request>) -> Vec<Reply> {
    let (indices, replies): (Vec<_>, _) = serve_numbered(backend, requests).into_iter().unzip();
    assert!(indices.is_sorted());
    replies
}

fn write(name: &str) -> Request {
    Request::Commit(vec![put(key(name), name)])
}

fn read(name: &str) -> Request {
    Request::Load(key(name))
}

fn list(space: Space) -> Request {
    Request::List { space, after: None, limit: 10 }
}

#[test]
fn a_group_has_one_write_and_its_loads_see_only_earlier_commits() {
    let mut backend = Memory::default();
    let requests = [read("a"), write("a"), read("a"), read("b"), read("c"), read("d"), write("d")];
    let [absent, found] = [None, Some("a".into())].map(|value| Reply::Loaded(Ok(value)));
    let expected = [&absent, &Reply::Committed, &found, &absent, &absent, &absent, &Reply::Committed];
    assert_eq!(serve(&mut backend, requests), expected.map(Reply::clone));
    assert_eq!(backend.calls, [("load", 3), ("load", 1), ("commit", 2)]);
}

#[test]
fn only_a_list_of_a_changed_space_costs_another_write() {
    let mut backend = Memory::default();
    let replies = serve(&mut backend, [write("a"), list(Space::Lobby), write("b"), list(Space::Room), write("c")]);
    assert_eq!(replies[3], Reply::Listed(vec![key("a"), key("b")]));
    assert_eq!(backend.calls, [("commit", 2), ("commit", 1)]);
}

#[test]
fn a_commit_in_another_nodes_slot_is_refused_alone() {
    let mut backend = Memory::default();
    let foreign = Request::Commit(vec![put(Key { slot: 8, ..key("b") }, "b")]);
    assert_eq!(serve(&mut backend, [foreign, write("a")]), [Reply::Refused, Reply::Committed]);
    assert_eq!(backend.calls, [("commit", 1)]);
}

#[test]
fn deletions_overtake_saves_that_do_not_fit_and_stay_deleted() {
    let mut backend = Memory::default();
    serve(&mut backend, [write("early"), write("large")]);
    backend.fills_disk = Some(key("large"));
    let delete = |name| Request::Commit(vec![Change::Delete { key: key(name) }]);
    // The list ends the group that does not fit.
    let in_group = [write("a"), write("b"), delete("early"), write("early"), list(Space::Room)];
    let later = [write("c"), write("d"), delete("b"), delete("c"), read("d"), delete("large"), write("e")];
    let replies = serve_numbered(&mut backend, in_group.into_iter().chain(later));
    let order: Vec<_> = replies.iter().map(|&(index, _)| index).collect();
    assert_eq!(order, [2, 7, 8, 10, 0, 1, 3, 4, 5, 6, 9, 11]);
    assert_eq!(replies[10].1, Reply::Loaded(Ok(Some("d".into()))));
    backend.records.retain(|_, record| record.is_some());
    assert_eq!(backend.records.into_keys().collect::<Vec<_>>(), ["a", "d", "e", "early"].map(key));
}

#[test]
fn a_failed_write_confirms_and_shows_nothing() {
    let requests = || [write("a"), read("a"), list(Space::Room), read("a")];
    let failing = |error| Memory { next_commit_fails: Some(error), ..Memory::default() };
    assert_eq!(
        serve(&mut failing(BackendError::Refused), requests()),
        [Reply::Refused, Reply::Refused, Reply::Refused, Reply::Loaded(Ok(None))]
    );
    assert_eq!(serve(&mut failing(BackendError::Closed), requests()), []);
}
