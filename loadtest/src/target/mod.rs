//! The server under test, and how it shares this machine with the generator.

pub mod api;
pub mod identity;
mod launch;
pub mod process;
mod tls;

use std::env;
use std::ffi::OsString;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use api::Api;
use async_tungstenite::tungstenite::http::Uri;
use identity::Identity;
use launch::Launched;
use process::{Process, cpus_of, pin};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tickshard::token::Tokens;
use tls::Tls;

use crate::scenario::{Scenario, Way};

/// Descriptors that a generator or a server needs for other things than players.
const SPARE_FILES: u64 = 200;
const ADMIN_TOKEN_VARIABLE: &str = "TICKSHARD_ADMIN_TOKEN";

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Options {
    /// A running server, as ws://HOST:PORT or wss://HOST:PORT
    #[arg(long, default_value = "ws://127.0.0.1:3536", conflicts_with = "server")]
    url: String,
    /// A PEM file of the certificates to trust for wss:// [default: the public authorities]
    #[arg(long, value_name = "FILE", conflicts_with = "server")]
    ca_file: Option<PathBuf>,
    /// Its admin address, for setup calls, as http://HOST:PORT. TICKSHARD_ADMIN_TOKEN has the token, if it needs one
    #[arg(long, value_name = "URL", conflicts_with = "server")]
    admin_url: Option<String>,
    /// Its data directory, to sign tokens with its secret [default: TICKSHARD_TOKEN_SECRET, else join as guests]
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    data_dir: Option<PathBuf>,
    /// Its process, to read CPU and memory from [default: the one that listens on the port]
    #[arg(long, conflicts_with = "server", value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,
    /// Start this binary instead, on loopback and a temporary data directory
    #[arg(long, value_name = "BINARY")]
    server: Option<PathBuf>,
    /// The CPUs that it gets; the generator takes the others [default: half]
    #[arg(long, value_name = "N", requires = "server")]
    cores: Option<NonZeroUsize>,
    /// Give it a certificate, and play over TLS
    #[arg(long, requires = "server")]
    tls: bool,
    /// More options for it, such as --config FILE
    #[arg(last = true, value_name = "SERVER OPTIONS", requires = "server")]
    server_options: Vec<OsString>,
}

#[derive(Clone)]
pub struct Address {
    pub socket: SocketAddr,
    /// The host, port and path prefix.
    pub base: String,
    pub tls: Option<Tls>,
}

impl Address {
    fn loopback(socket: SocketAddr, tls: Option<Tls>) -> Self {
        Self { socket, base: socket.to_string(), tls }
    }

    /// `scheme` is `ws` or `http`.
    pub fn url(&self, scheme: &str, path: &str) -> String {
        format!("{scheme}{}://{}{path}", if self.tls.is_some() { "s" } else { "" }, self.base)
    }

    /// It goes where the bots' sockets go, whatever proxy the environment names.
    fn http_agent(&self, timeout: Duration) -> ureq::Agent {
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).timeout_global(Some(timeout));
        config.tls_config(self.tls.clone().map(|tls| tls.requests).unwrap_or_default()).build().into()
    }
}

/// What lasts from one run to the next.
pub struct Rig {
    options: Options,
    cpus: Vec<usize>,
    pub max_players: usize,
    pub tag: u32,
}

/// A server that is ready for one run.
pub struct Target {
    pub address: Address,
    pub identity: Identity,
    /// The admin address for setup calls, and otherwise the players' own.
    pub finder: Api,
    /// An error says why it is unknown.
    pub process: Result<Process, &'static str>,
    pub server_cpus: Vec<usize>,
    pub generator_cpus: Vec<usize>,
    pub launched: Option<Launched>,
}

impl Target {
    /// Those of the server and the generator, each once.
    pub fn cpus(&self) -> Vec<usize> {
        let servers_alone = self.server_cpus.iter().filter(|cpu| !self.generator_cpus.contains(cpu));
        servers_alone.chain(&self.generator_cpus).copied().collect()
    }
}

impl Rig {
    pub fn new(options: Options) -> Self {
        let files = getrlimit(Resource::Nofile);
        _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
        let max_players = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(SPARE_FILES) as usize;
        Self { options, cpus: cpus_of(0), max_players, tag: fastrand::u32(..) }
    }

    pub fn file_limit_advice(&self) -> String {
        format!(
            "each player needs a file descriptor, and the hard limit leaves {}: raise it with `ulimit -Hn` as root, or \
             with LimitNOFILE under systemd",
            self.max_players
        )
    }

    /// Also moves the calling thread to the generator's CPUs.
    pub fn open(&self, scenario: &Scenario) -> Result<Target> {
        let timeout = Duration::from_secs_f64(scenario.timeout_s.0);
        let (address, identity, process, launched) = match &self.options.server {
            Some(binary) => {
                let (server, tokens) = self.launch(binary)?;
                (server.address.clone(), Identity::Signed(tokens), Ok(Process::with_id(server.pid())?), Some(server))
            }
            None => {
                let address = self.reach("--url", &self.options.url, timeout)?;
                let identity = Identity::find(self.options.data_dir.as_deref(), &address, timeout)?;
                let named = self.options.pid.map(Process::with_id).transpose()?;
                let process = named.map_or_else(|| Process::listening_on(address.socket), Ok);
                (address, identity, process, None)
            }
        };
        let finder = match (scenario.find.by, &launched) {
            (Way::Setup, Some(server)) => Api::new(&server.admin, Some(server.admin_token.clone()), timeout),
            (Way::Setup, None) => {
                let url = self.options.admin_url.as_ref().context("setup calls need the server's --admin-url")?;
                Api::new(&self.reach("--admin-url", url, timeout)?, env::var(ADMIN_TOKEN_VARIABLE).ok(), timeout)
            }
            _ => Api::new(&address, None, timeout),
        };
        let server_cpus = process.as_ref().map(Process::cpus).unwrap_or_default();
        let free: Vec<usize> = self.cpus.iter().copied().filter(|cpu| !server_cpus.contains(cpu)).collect();
        let generator_cpus = if free.is_empty() { self.cpus.clone() } else { free };
        pin(&generator_cpus)?;
        Ok(Target { address, identity, finder, process, server_cpus, generator_cpus, launched })
    }

    fn launch(&self, binary: &Path) -> Result<(Launched, Tokens)> {
        let cores = self.options.cores.map_or((self.cpus.len() / 2).max(1), Into::into);
        ensure!(cores <= self.cpus.len(), "--cores is {cores}, but only {} CPUs are available", self.cpus.len());
        pin(&self.cpus[..cores])?;
        let secret = uuid::Uuid::new_v4().to_string();
        let server = Launched::start(binary, cores, &secret, self.options.tls, &self.options.server_options)?;
        Ok((server, Tokens::new(&secret)?))
    }

    /// Finds the address of `url` that accepts a connection.
    fn reach(&self, option: &str, url: &str, timeout: Duration) -> Result<Address> {
        let form = || {
            format!("{option} is ws://HOST:PORT, or the same with wss, http or https, with no user, password or query")
        };
        let uri: Uri = url.parse().with_context(form)?;
        let (tls, port) = match uri.scheme_str() {
            None | Some("ws" | "http") => (None, 80),
            Some("wss" | "https") => (Some(Tls::trusting(self.options.ca_file.as_deref())?), 443),
            Some(_) => bail!(form()),
        };
        let authority = uri.authority().filter(|found| !found.as_str().contains('@') && uri.query().is_none());
        let authority = authority.with_context(form)?;
        let host =
            if authority.as_str() == authority.host() { format!("{authority}:{port}") } else { authority.to_string() };
        let mut sockets = host.to_socket_addrs().with_context(|| format!("cannot find {host}"))?;
        let socket = sockets.find(|socket| TcpStream::connect_timeout(socket, timeout).is_ok()).with_context(|| {
            format!(
                "no server answers at {host}: start one, name another with {option}, or have one started with --server"
            )
        })?;
        Ok(Address { socket, base: format!("{authority}{}", uri.path().trim_end_matches('/')), tls })
    }
}
