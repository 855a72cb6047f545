//! Starts the store and the shards, and ends them.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};
use std::{panic, thread};

use listenfd::ListenFd;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::config::Config;
use super::supervisor::{self, Event, Supervisor};
use super::tls::Certificate;
use super::{Error, Server, cluster, cpus, exposure, relay};
use crate::front::pages::{FileServer, Pages};
use crate::front::{Front, Proxies};
use crate::host::Setup;
use crate::limits::Admission;
use crate::log::Log;
use crate::placement::Placement;
use crate::results::ResultSender;
use crate::room::guard;
use crate::set_aside;
use crate::shard::mail::{self, Inbox};
use crate::shard::node::{Clock, Node, wall_time};
use crate::shard::workers::Workers;
use crate::store::Store;
use crate::{admin, net, shard};

/// Hooks and serde recurse on a shard's stack. Only the pages that they touch cost memory.
pub(super) const STACK_BYTES: usize = 64 << 20;

pub(crate) fn serve(mut server: Server, mut config: Config) -> Result<(), Error> {
    // This changes the environment, so it comes before any thread.
    let inherited = ListenFd::from_env();
    config.check_owner()?;
    let _log = Log::start(config.log)?;
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    guard::quieten();
    let max_files = raise_file_limit();
    let choice = config.io.choose()?;
    tracing::info!("{choice}");
    let (events, heard) = mpsc::channel();
    supervisor::catch_signals(events.clone())?;
    let listener = listen(inherited, &config)?;
    let admin_listener = net::bind(config.admin_listen).map_err(|error| format!("--admin-listen: {error}"))?;
    let certificate = config.tls.take().map(Certificate::load).transpose()?;
    // The operator's folder replaces the demos' pages.
    if server.is_demo && config.pages.is_some() {
        server.pages = Pages::default();
    }
    let exposure = exposure::decide(&mut server, &mut config, listener.local_addr()?);
    let mut pages = server.pages;
    pages.folder.clone_from(&config.pages);
    pages.is_isolated = config.cross_origin_isolation == Some(true);
    let files = FileServer::start(pages)?;

    let cpus = cpus::assign(config.cores)?;
    let cores = cpus.len();
    let (mailboxes, inboxes): (Vec<_>, Vec<_>) = (0..cores).map(|_| mail::mailbox()).collect::<Result<_, _>>()?;
    let (cluster, store) = match &config.cluster.url {
        Some(url) => cluster::join(url, &config, &mailboxes)?,
        None => (None, Store::open(&config.data_dir)?),
    };
    if let Some(days) = config.keep_results_days {
        let age = std::time::Duration::from_hours(24) * days.get();
        crate::results::expire(store.clone(), age, config.webhook.is_some())?;
    }
    let clock = Clock::start();
    let setup = Arc::new(Setup {
        set_aside: set_aside::read(&config.data_dir, &server.games)?,
        games: Arc::new(server.games).into(),
        admission: Arc::new(admission(&config, max_files, cores)?),
        tokens: config.tokens()?,
        relay: config.relay.map(relay::start),
        placement: Placement::new(store.placement_key()),
        cores,
        in_cluster: cluster.is_some(),
        boot_ms: clock.boot_ms,
        wall_ms: |_| wall_time().as_millis() as u64,
    });
    let node = Arc::new(Node {
        front: Front::new(setup.clone(), files, exposure, Proxies::new(config.trusted_proxies)),
        setup,
        tls: certificate.clone().map(Certificate::server_config),
        mailboxes,
        activities: (0..cores).map(|_| Arc::default()).collect(),
        result_sender: ResultSender::start(&store, config.webhook),
        store,
        cluster,
        workers: Workers::start()?,
        clock,
        running_cores: 0.into(),
        draining: false.into(),
    });

    let rooms = server.rooms.map(|folder| {
        #[cfg(feature = "typescript")]
        if let Some(dev) = server.dev {
            return dev.follow(folder, config.pages.as_deref(), node.clone());
        }
        folder.reload_on_request(node.clone())
    });
    let supervisor = Supervisor::new(node.clone(), config.data_dir.clone(), certificate, rooms.transpose()?);
    for (index, (inbox, cpu)) in inboxes.into_iter().zip(cpus).enumerate() {
        let options = net::CoreOptions { io: choice.io, cpu };
        spawn_shard(index, options, node.clone(), listener.try_clone()?, inbox, events.clone())?;
    }
    tracing::info!("dashboard and metrics: http://{}/", for_browser(admin_listener.local_addr()?));
    let tokens = admin::Tokens { admin: config.admin_token.as_deref(), backend: config.backend_token.as_deref() };
    admin::start(admin_listener, tokens, node.clone(), &config.data_dir, max_files)?;
    let scheme = if node.tls.is_some() { "https" } else { "http" };
    let listen = listener.local_addr()?;
    tracing::info!(%listen, cores, data_dir = %config.data_dir.display(), "open {scheme}://{}/", for_browser(listen));
    drop(listener);

    supervisor.run(&heard)?;
    node.result_sender.stop();
    node.store.close();
    Ok(())
}

/// Not every browser opens 0.0.0.0.
fn for_browser(listen: SocketAddr) -> SocketAddr {
    if listen.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, listen.port()).into() } else { listen }
}

/// systemd's socket outlives the process, so that connections wait through a restart.
fn listen(mut inherited: ListenFd, config: &Config) -> Result<TcpListener, Error> {
    if inherited.len() > 1 {
        let advice = "in the socket unit, put an empty `ListenStream=` before the one that you want";
        return Err(format!("systemd passed {} sockets, and the server takes one: {advice}", inherited.len()).into());
    }
    let inherited = inherited.take_tcp_listener(0).map_err(|error| format!("cannot use systemd's socket: {error}"))?;
    Ok(inherited.map_or_else(|| net::bind(config.listen), Ok)?)
}

fn admission(config: &Config, max_files: u64, cores: usize) -> Result<Admission, Error> {
    let admission = Admission::new(config.limits.clone(), max_files - admin::extra_files(max_files), cores);
    let (connections, advice) = (admission.max_connections(), "raise it with `ulimit -n` or LimitNOFILE");
    if connections == 0 {
        return Err(format!("the limit of {max_files} open files leaves none for players: {advice}").into());
    }
    if connections < config.limits.connections.get() {
        tracing::info!("the limit of {max_files} open files allows {connections} connections; for more, {advice}");
    }
    Ok(admission)
}

fn spawn_shard(
    index: usize,
    options: net::CoreOptions,
    node: Arc<Node>,
    listener: TcpListener,
    inbox: Inbox,
    events: mpsc::Sender<Event>,
) -> Result<(), Error> {
    thread::Builder::new().name(format!("shard-{index}")).stack_size(STACK_BYTES).spawn(move || {
        let ending = panic::catch_unwind(panic::AssertUnwindSafe(|| shard::run(index, options, node, listener, inbox)));
        let ending =
            ending.map_or_else(|_| Err("it panicked".to_owned()), |ran| ran.map_err(|error| error.to_string()));
        _ = events.send(Event::Ended(index, ending));
    })?;
    Ok(())
}

/// Every player is a file descriptor, and the usual soft limit is 1,024.
fn raise_file_limit() -> u64 {
    let limit = getrlimit(Resource::Nofile);
    _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}
