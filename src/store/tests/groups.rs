//! Group commit by itself, on a backend in memory and a queue that is filled beforehand.

use std::ops::Range;

use super::*;

#[derive(Default)]
struct Memory {
    records: Changes,
    /// Each call, with the number of its keys.
    calls: Vec<(&'static str, usize)>,
    next_commit_fails: Option<BackendError>,
}

impl Backend for Memory {
    const LOADS_AT_ONCE: usize = 3;

    fn accepts(&mut self, slot: u16) -> bool {
        slot == key("").slot
    }

    fn commit(&mut self, changes: Changes) -> Result<(), BackendError> {
        self.next_commit_fails.take().map_or(Ok(()), Err)?;
        self.calls.push(("commit", changes.len()));
        self.records.extend(changes);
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

fn serve(backend: &mut Memory, requests: impl IntoIterator<Item = Request>) -> Vec<Reply> {
    let ((inbox, jobs), (sender, replies)) = (mpsc::channel(), ReplySender::new(|| {}));
    requests.into_iter().for_each(|request| inbox.send(Job::Request(request, sender.clone())).unwrap());
    drop(inbox);
    group::serve(backend, &jobs, &Status::default());
    replies.try_iter().collect()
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
fn a_failed_write_confirms_and_shows_nothing() {
    let requests = || [write("a"), read("a"), list(Space::Room), read("a")];
    let failing = |error| Memory { next_commit_fails: Some(error), ..Memory::default() };
    assert_eq!(
        serve(&mut failing(BackendError::Refused), requests()),
        [Reply::Refused, Reply::Refused, Reply::Refused, Reply::Loaded(Ok(None))]
    );
    assert_eq!(serve(&mut failing(BackendError::Closed), requests()), []);
}
