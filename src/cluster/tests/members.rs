//! Whole members, with a list of orders in place of shards.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::{Postgres, put, until};
use crate::cluster::member::ClusterError;
use crate::cluster::member::identity::Identity;
use crate::cluster::member::links::{Purpose, connect};
use crate::cluster::member::registry::{LiveNode, NodeInfo, SlotMap};
use crate::cluster::{Cluster, JoinOptions, Member, Order};
use crate::placement::SLOTS;
use crate::store::{Change, Key, Reply, Request, Space, Store, StoreError};

#[derive(Default)]
struct Shards {
    slots: BTreeSet<u16>,
    messages: Vec<Vec<u8>>,
}

struct Node {
    member: Member,
    store: Store,
    shards: Arc<Mutex<Shards>>,
}

impl Node {
    /// Each character of `secrets` is one, and the first signs.
    fn join(postgres: &Postgres, secrets: &str) -> Result<Self, ClusterError> {
        let shards = Arc::<Mutex<Shards>>::default();
        let ordered = shards.clone();
        let post = move |_, order| {
            let mut shards = ordered.lock().unwrap();
            match order {
                Order::Start { slots, .. } => shards.slots.extend(slots),
                Order::Stop { slots, .. } => shards.slots.retain(|slot| slots.binary_search(slot).is_err()),
                Order::Lapse(_) => shards.slots.clear(),
                Order::Message(message) => shards.messages.push(message),
                Order::Arrive(..) | Order::Reached(..) | Order::Gone(_) => {}
            }
            Ok(())
        };
        let (listener, fingerprints) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), secrets.bytes().map(|s| vec![s]).collect());
        let (member, store) = Member::join(
            &postgres.url(),
            JoinOptions { listener, fingerprints, placement_key: None, cores: 1, post: Box::new(post) },
        )?;
        Ok(Self { member, store, shards })
    }

    #[track_caller]
    fn serving(&self, count: u16) -> BTreeSet<u16> {
        until(|| Some(self.shards.lock().unwrap().slots.clone()).filter(|slots| slots.len() == usize::from(count)))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.member.leave();
    }
}

fn replies(store: &Store, requests: &[Request]) -> Vec<Reply> {
    let mut client = store.client(|| {});
    requests.iter().for_each(|request| client.send((), request.clone()));
    requests.iter().map(|_| until(|| client.receive()).1).collect()
}

#[test]
fn the_store_answers_as_sled_does_also_when_connections_break() {
    let mut random = fastrand::Rng::with_seed(8);
    let spaces = [Space::Room, Space::MatchResult];
    let key = |random: &mut fastrand::Rng| Key {
        slot: [0, 1, SLOTS - 1][random.usize(..3)],
        space: spaces[random.usize(..2)],
        name: (0..random.usize(..3)).map(|_| [0, 0xff][random.usize(..2)]).collect(),
    };
    let change = |random: &mut fastrand::Rng| match random.u8(..4) {
        0 => Change::Delete { key: key(random) },
        n => Change::Put {
            key: key(random),
            value: vec![n; random.usize(..4)],
            wake_ms: random.bool().then(|| random.u64(..9)),
        },
    };
    let request = |_| match random.u8(..20) {
        0 => Request::Due { space: spaces[random.usize(..2)], slots: vec![0, SLOTS - 1], from_ms: 2, until_ms: 7 },
        1 => {
            let key = key(&mut random);
            Request::List { space: key.space, after: random.bool().then_some(key), limit: random.usize(1..9) }
        }
        2 | 3 => {
            let (Key { space, slot, name: prefix }, after) = (key(&mut random), key(&mut random).name);
            Request::Scan { space, slot, prefix, after: random.bool().then_some(after), limit: random.usize(..5) }
        }
        4..10 => Request::Load(key(&mut random)),
        _ => Request::Commit((0..random.usize(..4)).map(|_| change(&mut random)).collect()),
    };
    let requests: Vec<_> = (0..600).map(request).collect();

    let (postgres, dir) = (Postgres::start(), tempfile::tempdir().unwrap());
    let (node, sled) = (Node::join(&postgres, "a").unwrap(), Store::open(dir.path()).unwrap());
    node.serving(SLOTS);
    for requests in requests.chunks(200) {
        std::thread::scope(|scope| {
            let sever =
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE '% saves %'";
            scope.spawn(|| postgres.run(sever));
            assert_eq!(replies(&node.store, requests), replies(&sled, requests));
        });
    }
    crate::store::tests::requests::check_scans(&node.store);
}

#[test]
fn slots_and_the_results_go_to_one_node_each() {
    let postgres = Postgres::start();
    let first = Node::join(&postgres, "a").unwrap();
    first.serving(SLOTS);
    let second = Node::join(&postgres, "a").unwrap();
    let (firsts, seconds) = (first.serving(SLOTS / 2), second.serving(SLOTS / 2));
    assert!(firsts.is_disjoint(&seconds));
    assert_eq!((first.store.delivers_results(), second.store.delivers_results()), (true, false));
    let slot = *seconds.first().unwrap();
    assert!(matches!(first.store.call(Request::Commit(vec![put(slot, "no")])), Err(StoreError::Unavailable)));
    assert_eq!(second.store.call(Request::Commit(vec![put(slot, "yes")])).unwrap(), Reply::Committed);

    assert!(first.member.leave());
    second.serving(SLOTS);
    until(|| second.store.delivers_results().then_some(()));
    assert!(!first.store.delivers_results());
}

#[test]
fn a_secret_is_replaced_in_steps_that_each_accept_the_last() {
    let postgres = Postgres::start();
    let is_refused = |secrets| matches!(Node::join(&postgres, secrets), Err(ClusterError::OtherSecret(_)));
    let mut old = Node::join(&postgres, "a").unwrap();
    assert!(is_refused("b") && is_refused("ba"));
    for secrets in ["ab", "ba", "b"] {
        old = Node::join(&postgres, secrets).unwrap();
    }
    assert!(is_refused("a"));
    drop(old);
    Node::join(&postgres, "c").unwrap();
}

#[test]
fn links_are_only_between_listed_nodes_and_for_slots_that_are_served() {
    let postgres = Postgres::start();
    let node = Node::join(&postgres, "a").unwrap();
    let other = Node::join(&postgres, "a").unwrap();
    let (slot, foreign) = (*node.serving(SLOTS / 2).first().unwrap(), *other.serving(SLOTS / 2).first().unwrap());
    until(|| {
        other.member.send_message(slot, b"hello".into());
        node.shards.lock().unwrap().messages.pop().filter(|message| message == b"hello")
    });
    // A node sends nothing to itself, so no link takes this.
    let dropped = node.member.dropped_messages();
    node.member.send_message(slot, b"lost".into());
    until(|| (node.member.dropped_messages() > dropped).then_some(()));

    let (listed, other, mut database) = (Identity::new().unwrap(), Identity::new().unwrap(), postgres.connect());
    let info = NodeInfo {
        address: ([127, 0, 0, 1], 1).into(),
        certificate: listed.certificate.clone(),
        fingerprints: Vec::new(),
    };
    database.register(2, &info).unwrap();
    let owner = database.renew(2, false, &SlotMap::default()).unwrap().unwrap().owner(slot).unwrap().clone();
    postgres.run("UPDATE tickshard.nodes SET lease_until = 'infinity' WHERE id = 2");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let opens = |identity, peer: &LiveNode, slot| {
        runtime.block_on(connect(identity, peer, Purpose::Player { from: 2, slot })).is_ok()
    };
    until(|| opens(&listed, &owner, slot).then_some(()));
    assert!(!opens(&listed, &owner, foreign) && !opens(&listed, &owner, u16::MAX));
    assert!(!opens(&other, &owner, slot));
    // Whoever answers at a node's address must have that node's key.
    let expected =
        LiveNode { info: NodeInfo { certificate: other.certificate.clone(), ..owner.info.clone() }, ..owner };
    assert!(!opens(&listed, &expected, slot));
}
