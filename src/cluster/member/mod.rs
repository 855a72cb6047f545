//! This node's part in the cluster. It has a thread that renews the lease, one that steers slots, the store's, and a
//! few for setting up links. Each of the first three has its own connection to the database.

pub(super) mod identity;
pub(super) mod links;
mod plan;
pub(super) mod registry;
mod saving;
mod steering;
mod term;

use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};

use self::identity::Identity;
use self::registry::{Card, Map, Peer};
use self::saving::DatabaseBackend;
use self::steering::Steering;
use self::term::Term;
use super::database::{Database, DatabaseError, Target};
use super::{Cluster, NodeReport, Post};
use crate::ConnId;
use crate::log::{self, Throttle};
use crate::placement::SLOTS;
use crate::store::Store;

/// Short enough for a second try within one lease.
const LEASE_TIMEOUT: Duration = Duration::from_secs(3);
const WORK_TIMEOUT: Duration = Duration::from_secs(5);
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(60);
const REJOIN_PAUSE: Duration = Duration::from_millis(250);
const FAILURE_LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error(
        "the node at {0} has another token secret, so each would refuse the other's players. Give every node the same \
         TICKSHARD_TOKEN_SECRET"
    )]
    OtherSecret(SocketAddr),
    #[error("the cluster's database now holds another deployment's data; start this node again to serve that")]
    Replaced,
    #[error(
        "the data directory holds a single server's rooms, which this cluster does not have. Move them in with \
         `tickshard backup` and `tickshard restore --cluster`, or give this node an empty --data-dir"
    )]
    LeftBehind,
    #[error("cannot make this node's key: {0}")]
    Identity(String),
    #[error("cannot join the cluster: {0}")]
    Io(#[from] std::io::Error),
}

/// What this node's threads share.
pub(super) struct Shared {
    identity: Identity,
    card: Card,
    cores: usize,
    post: Post,
    term: watch::Sender<Arc<Term>>,
    /// Also signals when slots have opened here.
    map: watch::Sender<Map>,
    leaving: AtomicBool,
    failure_log: Mutex<Throttle>,
}

impl Shared {
    fn is_open(&self, slot: u16) -> bool {
        self.term.borrow().is_open(slot)
    }

    /// The slot's owner, unless that is this process.
    fn other_owner(&self, map: &Map, slot: u16) -> Option<Peer> {
        map.owner(slot).filter(|owner| owner.card != self.card).cloned()
    }

    fn log_unreachable(&self, node: &Peer, error: &std::io::Error) {
        if self.failure_log.lock().unwrap_or_else(PoisonError::into_inner).allows() {
            tracing::warn!(address = %node.card.address, %error, "cannot reach a node that holds a lease");
        }
    }
}

/// What a node joins with.
pub struct Candidate {
    /// Where other nodes reach it.
    pub listener: TcpListener,
    /// Of its token secrets, the one that signs first.
    pub fingerprints: Vec<Vec<u8>>,
    /// Of the data that it had as a single server.
    pub placement_key: Option<[u8; 16]>,
    pub cores: usize,
    pub post: Post,
}

/// A node that has joined a cluster.
pub struct Member {
    shared: Arc<Shared>,
    links: Runtime,
    letters: mpsc::Sender<links::Letter>,
    steering: Mutex<Option<JoinHandle<bool>>>,
}

impl Member {
    /// Joins, and returns the store that the cluster shares. The node takes slots once its cores answer orders.
    pub fn join(url: &str, candidate: Candidate) -> Result<(Self, Store), ClusterError> {
        let Candidate { listener, fingerprints, placement_key: own_key, cores, post } = candidate;
        let target = Target::parse(url)?;
        let mut database = Database::new(&target, "slots", WORK_TIMEOUT)?;
        // First with the short timeout, so that a database that hangs is reported soon.
        database.query("SELECT", &[])?;
        Database::new(&target, "schema", MIGRATION_TIMEOUT)?.migrate()?;
        let placement_key = database.placement_key()?;
        if own_key.is_some_and(|own_key| own_key != placement_key) {
            return Err(ClusterError::LeftBehind);
        }

        let identity = Identity::new().map_err(|error| ClusterError::Identity(error.to_string()))?;
        let card = Card { address: listener.local_addr()?, certificate: identity.certificate.clone(), fingerprints };
        let (term, map) = enrol(&mut database, &card, placement_key)?;
        let shared = Arc::new(Shared {
            identity,
            card,
            cores,
            post,
            term: watch::Sender::new(term),
            map: watch::Sender::new(map),
            leaving: false.into(),
            failure_log: Throttle::new(FAILURE_LOG_INTERVAL).into(),
        });

        let saves = Database::new(&target, "saves", WORK_TIMEOUT)?;
        let store = Store::remote(placement_key, DatabaseBackend::new(saves, shared.term.subscribe()))?;

        let links = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(cores)
            .thread_name("links")
            .enable_all()
            .build()?;
        let (letters, outgoing) = mpsc::channel(links::MAX_LETTERS);
        listener.set_nonblocking(true)?;
        links.spawn(links::listen(shared.clone(), links.block_on(async { listener.try_into() })?));
        links.spawn(links::sort_letters(shared.clone(), outgoing));

        let leases = Database::new(&target, "lease", LEASE_TIMEOUT)?;
        let (serving, serving_store) = (shared.clone(), store.clone());
        let steering = thread::Builder::new()
            .name("slots".into())
            .spawn(move || exit_on_panic(|| serve_terms(&serving, &serving_store, database, leases)))?;
        Ok((Self { shared, links, letters, steering: Some(steering).into() }, store))
    }
}

impl Cluster for Member {
    fn reach(&self, conn: ConnId, slot: u16) {
        self.links.spawn(links::reach(self.shared.clone(), conn, slot));
    }

    fn send_letter(&self, slot: u16, letter: Vec<u8>) {
        _ = self.letters.try_send((slot, letter.into()));
    }

    fn check_served(&self, slot: u16) -> Result<(), Option<SocketAddr>> {
        let owner = || self.shared.other_owner(&self.shared.map.borrow(), slot).map(|owner| owner.card.address);
        if self.shared.is_open(slot) { Ok(()) } else { Err(owner()) }
    }

    fn nodes(&self) -> Vec<NodeReport> {
        let map = self.shared.map.borrow().clone();
        let report = |node: &Peer| NodeReport {
            address: node.card.address,
            slots: map.owners.iter().filter(|&&owner| owner == node.id).count(),
            this: node.card == self.shared.card,
        };
        let mut nodes: Vec<_> = map.nodes.iter().map(report).collect();
        nodes.sort_by_key(|node| node.address);
        nodes
    }

    fn leave(&self) -> bool {
        self.shared.leaving.store(true, SeqCst);
        self.steering.lock().unwrap_or_else(PoisonError::into_inner).take().is_none_or(|steering| {
            steering.thread().unpark();
            steering.join().unwrap_or(false)
        })
    }
}

/// Gets a lease under a new id. The node serves nothing at this point.
fn enrol(database: &mut Database, card: &Card, placement_key: [u8; 16]) -> Result<(Arc<Term>, Map), ClusterError> {
    database.withdraw(card)?;
    let term = Term::new();
    database.enrol(term.id, card)?;
    // Of two nodes that join at once, at least one sees the other here.
    let map = database.renew(term.id, false, &Map::default())?.ok_or(DatabaseError::Timeout)?;
    let refusal = match map.nodes.iter().find(|node| !node.card.shares_secret_with(card)) {
        Some(stranger) => ClusterError::OtherSecret(stranger.card.address),
        None if database.placement_key()? != placement_key => ClusterError::Replaced,
        None => return Ok((Arc::new(term), map)),
    };
    database.withdraw(card)?;
    Err(refusal)
}

/// Serves one term after another, until the node leaves. Returns false if that lost anything unsaved.
fn serve_terms(shared: &Shared, store: &Store, mut database: Database, mut leases: Database) -> bool {
    loop {
        let (term, map, steering) = (shared.term.borrow().clone(), shared.map.borrow().clone(), thread::current());
        store.set_healthy(true);
        let saved = thread::scope(|scope| {
            let renew = || exit_on_panic(|| steering::keep_lease(shared, &term, &mut leases, map, &steering));
            let renewing = thread::Builder::new().name("lease".into()).spawn_scoped(scope, renew);
            let renewing = renewing.unwrap_or_else(|error| log::exit(error));
            let spent = vec![None; SLOTS.into()];
            Steering { shared, store, term: &term, database: &mut database, spent }.run(renewing.thread())
        });
        if shared.leaving.load(SeqCst) {
            // If this fails, the others wait out the lease.
            _ = database.withdraw(&shared.card);
            return saved;
        }
        let (term, map) = loop {
            match enrol(&mut database, &shared.card, store.placement_key()) {
                Ok(enrolled) => break enrolled,
                Err(ClusterError::Database(error)) => database.log_failure("join the cluster again", &error),
                Err(error) => log::exit(error),
            }
            thread::park_timeout(REJOIN_PAUSE);
            if shared.leaving.load(SeqCst) {
                return true;
            }
        };
        shared.term.send_replace(term);
        shared.map.send_replace(map);
        tracing::info!("joined the cluster again");
    }
}

/// A node that lacks one of its threads must not stay up: its supervisor starts a whole one.
fn exit_on_panic<T>(body: impl FnOnce() -> T) -> T {
    log::exit_on_panic("a thread of the cluster", body)
}
