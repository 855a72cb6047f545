//! Starts the store and the shards, and ends them.

use std::io::IsTerminal;
use std::net::TcpListener;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::{panic, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tracing_subscriber::EnvFilter;

use super::config::Config;
use super::{Error, Server, relay};
use crate::placement::Placement;
use crate::results::Courier;
use crate::room::guard;
use crate::shard::mail::{self, Inbox, Mail};
use crate::shard::node::{Clock, Node};
use crate::shard::workers::Workers;
use crate::store::Store;
use crate::{net, shard};

/// Hooks and serde recurse on a shard's stack. Only the pages that they touch cost memory.
const STACK_BYTES: usize = 64 << 20;

pub fn serve(server: Server, config: Config) -> Result<(), Error> {
    start_logging();
    guard::quieten();
    raise_file_limit();
    net::probe()?;
    let mut signals = Signals::new([SIGTERM, SIGINT])?;
    let listener = net::bind(config.listen)?;
    let store = Store::open(&config.data_dir)?;

    let allowed = sched_getaffinity(None)?;
    let cpus: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
    let cores = config.cores.map_or(cpus.len(), Into::into);
    let (mailboxes, inboxes): (_, Vec<_>) = (0..cores).map(|_| mail::mailbox()).collect::<Result<_, _>>()?;
    let node = Arc::new(Node {
        games: server.games,
        pages: server.pages,
        guests: config.guests,
        tokens: config.tokens()?,
        relay: config.relay.map(relay::start),
        placement: Placement::new(store.placement_key()),
        mailboxes,
        courier: Courier::start(&store, config.webhook),
        store,
        workers: Workers::start()?,
        clock: Clock::start(),
        running_cores: 0.into(),
        draining: false.into(),
    });

    let (ended, endings) = mpsc::channel();
    for (index, (inbox, &cpu)) in inboxes.into_iter().zip(cpus.iter().cycle()).enumerate() {
        spawn_shard(index, cpu, node.clone(), listener.try_clone()?, inbox, ended.clone())?;
    }
    tracing::info!(cores, data_dir = %config.data_dir.display(), "open http://{}/", listener.local_addr()?);

    let stopping = node.clone();
    thread::Builder::new().name("signals".into()).spawn(move || {
        signals.wait().next();
        tracing::info!("saving every room, and stopping");
        stopping.draining.store(true, Ordering::Relaxed);
        stopping.mailboxes.iter().for_each(|mailbox| mailbox.post(Mail::Shutdown));
    })?;

    // A server that lacks a shard must not stay up: its supervisor starts a whole one.
    endings.iter().take(cores).collect::<Result<(), Error>>()?;
    node.courier.stop();
    node.store.close();
    Ok(())
}

fn spawn_shard(
    index: usize,
    cpu: usize,
    node: Arc<Node>,
    listener: TcpListener,
    inbox: Inbox,
    ended: mpsc::Sender<Result<(), Error>>,
) -> Result<(), Error> {
    thread::Builder::new().name(format!("shard-{index}")).stack_size(STACK_BYTES).spawn(move || {
        let ending = panic::catch_unwind(panic::AssertUnwindSafe(|| shard::run(index, cpu, node, listener, inbox)));
        let ending =
            ending.map_or_else(|_| Err("it panicked".to_owned()), |ran| ran.map_err(|error| error.to_string()));
        _ = ended.send(ending.map_err(|why| format!("shard {index} ended: {why}").into()));
    })?;
    Ok(())
}

/// A game's `main` may have set up its own subscriber, which then stays.
fn start_logging() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,glommio=error,sled=warn".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    _ = log.with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).try_init();
}

/// Every player is a file descriptor, and the usual soft limit is 1,024.
fn raise_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
