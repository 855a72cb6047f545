//! This node's part in the cluster. It has a thread that renews the lease, one that takes and hands over slots,
//! the store's, and a few for setting up links. Each of the first three has its own connection to the database.

mod backend;
mod balancer;
pub(super) mod identity;
pub(super) mod links;
mod plan;
pub(super) mod registry;
mod term;

use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};

use self::backend::DatabaseBackend;
use self::balancer::Balancer;
use self::identity::Identity;
use self::registry::{LiveNode, NodeInfo, SlotMap};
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

/// Why a node cannot join its cluster.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ClusterError {
    /// The database cannot be used.
    #[error(transparent)]
    Database(#[from] DatabaseError),
    /// The node at this address signs tokens with a secret that this one lacks, or the reverse.
    #[error(
        "the node at {0} has another token secret, so each would refuse the other's players. Give every node the same \
         TICKSHARD_TOKEN_SECRET"
    )]
    OtherSecret(SocketAddr),
    /// The placement key in the database has changed while this node ran.
    #[error("the cluster's database now holds another deployment's data; start this node again to serve that")]
    Replaced,
    /// Joining would hide the rooms in this node's data directory.
    #[error(
        "the data directory holds a single server's rooms, which this cluster does not have. Move them in with \
         `tickshard backup` and `tickshard restore --cluster`, or give this node an empty --data-dir"
    )]
    LeftBehind,
    /// The key or the certificate for its links could not be made.
    #[error("cannot make this node's key: {0}")]
    Identity(String),
    /// A socket or a thread could not be set up.
    #[error("cannot join the cluster: {0}")]
    Io(#[from] std::io::Error),
}

/// What this node's threads share.
pub(super) struct MemberState {
    identity: Identity,
    info: NodeInfo,
    cores: usize,
    post: Post,
    term: watch::Sender<Arc<Term>>,
    /// Also signals when slots have opened here.
    map: watch::Sender<SlotMap>,
    leaving: AtomicBool,
    dropped_messages: AtomicU64,
    failure_log: Mutex<Throttle>,
}

impl MemberState {
    fn is_open(&self, slot: u16) -> bool {
        self.term.borrow().is_open(slot)
    }

    /// The slot's owner, unless that is this process.
    fn other_owner(&self, map: &SlotMap, slot: u16) -> Option<LiveNode> {
        map.owner(slot).filter(|owner| owner.info != self.info).cloned()
    }

    fn count_dropped(&self, messages: usize) {
        self.dropped_messages.fetch_add(messages as u64, SeqCst);
    }

    fn log_unreachable(&self, node: &LiveNode, error: &std::io::Error) {
        if self.failure_log.lock().unwrap_or_else(PoisonError::into_inner).allows() {
            tracing::warn!(address = %node.info.address, %error, "cannot reach a node that holds a lease");
        }
    }
}

/// What a node joins with.
pub(crate) struct JoinOptions {
    /// Where other nodes reach it.
    pub listener: TcpListener,
    /// The fingerprints of its token secrets. It signs with the first.
    pub fingerprints: Vec<Vec<u8>>,
    /// The placement key of the data that it had as a single server, if any.
    pub placement_key: Option<[u8; 16]>,
    /// How many cores it has.
    pub cores: usize,
    /// Gives orders to those cores.
    pub post: Post,
}

/// A node that has joined a cluster.
pub(crate) struct Member {
    state: Arc<MemberState>,
    links: Runtime,
    messages: mpsc::Sender<links::SlotMessage>,
    balancer: Mutex<Option<JoinHandle<bool>>>,
}

impl Member {
    /// Joins, and returns the store that the cluster shares. The node takes slots once its cores answer orders.
    pub(crate) fn join(url: &str, options: JoinOptions) -> Result<(Self, Store), ClusterError> {
        let JoinOptions { listener, fingerprints, placement_key: own_key, cores, post } = options;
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
        let info =
            NodeInfo { address: listener.local_addr()?, certificate: identity.certificate.clone(), fingerprints };
        let (term, map) = register(&mut database, &info, placement_key)?;
        let state = Arc::new(MemberState {
            identity,
            info,
            cores,
            post,
            term: watch::Sender::new(term),
            map: watch::Sender::new(map),
            leaving: false.into(),
            dropped_messages: 0.into(),
            failure_log: Throttle::new(FAILURE_LOG_INTERVAL).into(),
        });

        let saves = Database::new(&target, "saves", WORK_TIMEOUT)?;
        let store = Store::remote(placement_key, DatabaseBackend::new(saves, state.term.subscribe()))?;

        let links = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(cores)
            .thread_name("links")
            .enable_all()
            .build()?;
        let (messages, outgoing) = mpsc::channel(links::MAX_WAITING_MESSAGES);
        listener.set_nonblocking(true)?;
        links.spawn(links::listen(state.clone(), links.block_on(async { listener.try_into() })?));
        links.spawn(links::route_messages(state.clone(), outgoing));

        let leases = Database::new(&target, "lease", LEASE_TIMEOUT)?;
        let (serving, serving_store) = (state.clone(), store.clone());
        let balancer = thread::Builder::new()
            .name("slots".into())
            .spawn(move || exit_on_panic(|| serve_terms(&serving, &serving_store, database, leases)))?;
        Ok((Self { state, links, messages, balancer: Some(balancer).into() }, store))
    }
}

impl Cluster for Member {
    fn reach(&self, conn: ConnId, slot: u16) {
        self.links.spawn(links::reach(self.state.clone(), conn, slot));
    }

    fn send_message(&self, slot: u16, message: Vec<u8>) {
        self.state.count_dropped(self.messages.try_send((slot, message.into())).is_err().into());
    }

    fn dropped_messages(&self) -> u64 {
        self.state.dropped_messages.load(SeqCst)
    }

    fn check_served(&self, slot: u16) -> Result<(), Option<SocketAddr>> {
        let owner = || self.state.other_owner(&self.state.map.borrow(), slot).map(|owner| owner.info.address);
        if self.state.is_open(slot) { Ok(()) } else { Err(owner()) }
    }

    fn nodes(&self) -> Vec<NodeReport> {
        let map = self.state.map.borrow().clone();
        let report = |node: &LiveNode| NodeReport {
            address: node.info.address,
            slots: map.owners.iter().filter(|&&owner| owner == node.id).count(),
            this: node.info == self.state.info,
        };
        let mut nodes: Vec<_> = map.nodes.iter().map(report).collect();
        nodes.sort_by_key(|node| node.address);
        nodes
    }

    fn leave(&self) -> bool {
        self.state.leaving.store(true, SeqCst);
        self.balancer.lock().unwrap_or_else(PoisonError::into_inner).take().is_none_or(|balancer| {
            balancer.thread().unpark();
            balancer.join().unwrap_or(false)
        })
    }
}

/// Gets a lease under a new id. The node serves nothing at this point.
fn register(
    database: &mut Database,
    info: &NodeInfo,
    placement_key: [u8; 16],
) -> Result<(Arc<Term>, SlotMap), ClusterError> {
    database.deregister(info)?;
    let term = Term::new();
    database.register(term.id, info)?;
    // Of two nodes that join at once, at least one sees the other here.
    let map = database.renew(term.id, false, &SlotMap::default())?.ok_or(DatabaseError::Timeout)?;
    let error = match map.nodes.iter().find(|node| !node.info.shares_secret_with(info)) {
        Some(other) => ClusterError::OtherSecret(other.info.address),
        None if database.placement_key()? != placement_key => ClusterError::Replaced,
        None => return Ok((Arc::new(term), map)),
    };
    database.deregister(info)?;
    Err(error)
}

/// Serves one term after another, until the node leaves. Returns false if that lost anything unsaved.
fn serve_terms(state: &MemberState, store: &Store, mut database: Database, mut leases: Database) -> bool {
    loop {
        let (term, map, balancer) = (state.term.borrow().clone(), state.map.borrow().clone(), thread::current());
        store.set_healthy(true);
        let saved = thread::scope(|scope| {
            let renew = || exit_on_panic(|| balancer::keep_lease(state, &term, &mut leases, map, &balancer));
            let renewing = thread::Builder::new().name("lease".into()).spawn_scoped(scope, renew);
            let renewing = renewing.unwrap_or_else(|error| log::exit(error));
            let used_fences = vec![None; SLOTS.into()];
            Balancer { state, store, term: &term, database: &mut database, used_fences }.run(renewing.thread())
        });
        if state.leaving.load(SeqCst) {
            // If this fails, the others wait out the lease.
            _ = database.deregister(&state.info);
            return saved;
        }
        let (term, map) = loop {
            match register(&mut database, &state.info, store.placement_key()) {
                Ok(registered) => break registered,
                Err(ClusterError::Database(error)) => database.log_failure("join the cluster again", &error),
                Err(error) => log::exit(error),
            }
            thread::park_timeout(REJOIN_PAUSE);
            if state.leaving.load(SeqCst) {
                return true;
            }
        };
        state.term.send_replace(term);
        state.map.send_replace(map);
        tracing::info!("joined the cluster again");
    }
}

/// A node that lacks one of its threads must not stay up: its supervisor starts a whole one.
fn exit_on_panic<T>(body: impl FnOnce() -> T) -> T {
    log::exit_on_panic("a thread of the cluster", body)
}
