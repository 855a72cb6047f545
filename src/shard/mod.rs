//! One core: the loop that drives a [`Host`] with real sockets, a real store and the other cores' mailboxes.
//!
//! Everything that happens to a shard passes through [`Shard::turn`], and nothing in a turn waits.

mod cluster;
mod connections;
mod forwarding;
mod io;
pub(crate) mod mail;
pub(crate) mod node;
pub(crate) mod queries;
pub(crate) mod workers;

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use slab::Slab;

use self::forwarding::Forward;
use self::io::ShardIo;
use self::mail::{Inbox, Mail};
use self::node::Node;
use crate::cluster::Lease;
use crate::conn::ConnMap;
use crate::front::PendingHandshakes;
use crate::host::{Event, Host};
use crate::limits::SlowTurns;
use crate::net::{CoreOptions, Net, NetError, run_core};
use crate::room::watchdog;

/// How much mail one turn takes, so that sockets and ticks get their share.
const MAIL_PER_TURN: usize = 256;
/// At shutdown, how long the last saves may take, and then the last frames.
const SAVE_GRACE_MS: u64 = 20_000;
const WRITE_GRACE_MS: u64 = 250;
/// How often a core that is stopping looks whether it may end.
const STOPPING_POLL: Duration = Duration::from_millis(5);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ShardError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("the last saves were not confirmed within {} s", SAVE_GRACE_MS / 1_000)]
    Unsaved,
}

/// Runs core number `index` on this thread, until it gets [`Mail::Shutdown`].
pub(crate) fn run(
    index: usize,
    options: CoreOptions,
    node: Arc<Node>,
    listener: TcpListener,
    inbox: Inbox,
) -> Result<(), ShardError> {
    node.activities[index].clone().adopt();
    run_core(options, listener, inbox.waker.clone(), |net| Shard::new(index, node, net, inbox).run())?
}

struct Shard {
    host: Host<ShardIo>,
    /// When this turn began.
    now_ms: u64,
    mail: Receiver<Mail>,
    handshakes: PendingHandshakes,
    slow_turns: SlowTurns,
    /// In a cluster: the lease under which the host has its slots, and the clients whose rooms are on other nodes.
    lease: Option<Arc<Lease>>,
    forwards: Slab<Forward>,
    shutting_down: bool,
}

impl Shard {
    fn new(index: usize, node: Arc<Node>, mut net: Net, inbox: Inbox) -> Self {
        let waker = inbox.waker;
        let store = node.store.client(move || waker.wake());
        node.tls.iter().for_each(|config| net.use_tls(config.clone()));
        let mut seed = [0; 16];
        getrandom::fill(&mut seed).expect("Linux always has randomness");
        let (setup, now_ms) = (node.setup.clone(), node.clock.now_ms());
        let io = ShardIo { index, node, net, store, in_transit: ConnMap::new() };
        Self {
            host: Host::new(setup, index, u128::from_le_bytes(seed), io),
            now_ms,
            mail: inbox.receiver,
            handshakes: PendingHandshakes::new(),
            slow_turns: SlowTurns::default(),
            lease: None,
            forwards: Slab::new(),
            shutting_down: false,
        }
    }

    fn node(&self) -> &Node {
        &self.host.io().node
    }

    fn run(mut self) -> Result<(), ShardError> {
        self.node().running_cores.fetch_add(1, Ordering::Relaxed);
        self.run_until(None, |shard| shard.shutting_down);
        let drain_ms = self.node().setup.relay.as_ref().map_or(0, |relay| relay.timing.drain_ms);
        let saved = self.run_until(Some(drain_ms + SAVE_GRACE_MS), |shard| {
            !shard.handshakes.expects_request(shard.now_ms) && shard.host.is_saved() && shard.host.io().store.is_idle()
        });
        // Until its peer has closed, a socket may be on its way here, or have its last frame cut off by a reset.
        self.run_until(Some(WRITE_GRACE_MS), |shard| shard.node().setup.admission.sockets() == 0);
        if saved { Ok(()) } else { Err(ShardError::Unsaved) }
    }

    /// Takes turns until `done`, and returns false if the time ran out first.
    fn run_until(&mut self, at_most_ms: Option<u64>, done: fn(&Self) -> bool) -> bool {
        let end_ms = at_most_ms.map(|ms| self.now_ms + ms);
        loop {
            self.turn();
            if done(self) {
                return true;
            }
            if end_ms.is_some_and(|end_ms| end_ms <= self.now_ms) {
                return false;
            }
            let due_ms = self.host.deadline_ms().into_iter().chain(self.handshakes.deadline_ms()).min();
            let waits = [
                due_ms.map(|due_ms| self.node().clock.until(due_ms)),
                self.lease.as_ref().map(|lease| lease.left().unwrap_or_default()),
                end_ms.map(|_| STOPPING_POLL),
            ];
            self.host.io_mut().net.wait(waits.into_iter().flatten().min());
        }
    }

    fn turn(&mut self) {
        watchdog::step();
        self.now_ms = self.host.begin_turn();
        self.check_lease();
        self.host.io_mut().net.poll(self.now_ms);
        while let Some(event) = self.host.io_mut().net.next_event() {
            self.on_socket_event(event);
        }
        self.read_mail();
        while let Some((tag, reply)) = self.host.io_mut().receive_reply() {
            self.host.handle(Event::Stored(tag, reply));
        }
        self.host.end_turn();
        self.check_lease();
        self.host.io_mut().store.flush();

        let ShardIo { index, node, net, .. } = self.host.io_mut();
        self.handshakes.expire(net, self.now_ms);
        net.flush();
        self.slow_turns.record(&node.setup.admission, *index, self.now_ms, node.clock.now_ms());
    }

    fn read_mail(&mut self) {
        for _ in 0..MAIL_PER_TURN {
            let Ok(mail) = self.mail.try_recv() else { return };
            match mail {
                Mail::Connection(handed_off) => {
                    let (transport, request) = *handed_off;
                    let conn = self.host.io_mut().net.attach(transport);
                    self.on_handed_off(conn, request);
                }
                Mail::Message(message) => self.on_message(*message),
                Mail::TaskDone(done) => self.host.handle(Event::TaskDone(done.0, done.1)),
                Mail::Admin(query) => self.on_query(*query),
                Mail::Cluster(order) => self.on_order(*order),
                Mail::GamesReplaced => self.host.handle(Event::GamesReplaced),
                Mail::Shutdown => {
                    self.shutting_down = true;
                    self.host.io_mut().net.stop_accepting();
                    self.host.handle(Event::Shutdown);
                    self.cut_forwards(None);
                }
            }
        }
        // More mail may be waiting.
        self.node().mailboxes[self.host.io().index].wake();
    }
}
