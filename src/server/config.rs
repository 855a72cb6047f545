//! The settings: the TOML file, then the environment, then the options of the command line.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use super::source::{Source, check_path, exposure};
use super::{Error, Server, cluster, tls};
use crate::front::pages;
use crate::limits::{Limits, Network};
use crate::log;
use crate::net::IoSetting;
use crate::placement::SLOTS;
use crate::results::{BadWebhook, Webhook};
use crate::token::Tokens;
use crate::{admin, relay, store};

/// `docs/configuration.md` describes every key.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub listen: SocketAddr,
    pub admin_listen: SocketAddr,
    /// Without one, `admin_listen` must be on loopback.
    pub admin_token: Option<String>,
    /// It opens only the backend's routes of the admin address.
    pub backend_token: Option<String>,
    pub data_dir: PathBuf,
    /// By default, one for each CPU that the process may use, within its cgroup's quota.
    pub cores: Option<NonZeroUsize>,
    pub io: IoSetting,
    /// A folder of games in TypeScript.
    pub rooms: Option<PathBuf>,
    /// If these two are unset, they are as the binary's [`Server`] has them.
    pub pages: Option<PathBuf>,
    pub cross_origin_isolation: Option<bool>,
    /// If these two are unset, [`super::exposure`] decides.
    pub demos: Option<bool>,
    pub guests: Option<bool>,
    pub token_secret: Option<String>,
    pub old_token_secrets: Vec<String>,
    pub trusted_proxies: Vec<Network>,
    pub tls: Option<tls::Files>,
    pub log: log::Config,
    pub limits: Limits,
    pub cluster: cluster::Settings,
    pub webhook: Option<Webhook>,
    /// Unset, match results are kept for ever.
    pub keep_results_days: Option<std::num::NonZeroU32>,
    pub relay: Option<relay::Config>,
    #[serde(skip)]
    pub has_file: bool,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 3536).into(),
            admin_listen: ([127, 0, 0, 1], 3537).into(),
            admin_token: None,
            backend_token: None,
            data_dir: "data".into(),
            cores: None,
            io: IoSetting::Auto,
            rooms: None,
            pages: None,
            cross_origin_isolation: None,
            demos: None,
            guests: None,
            token_secret: None,
            old_token_secrets: Vec::new(),
            trusted_proxies: Vec::new(),
            tls: None,
            log: log::Config::default(),
            limits: Limits::default(),
            cluster: cluster::Settings::default(),
            webhook: None,
            keep_results_days: None,
            relay: None,
            has_file: false,
            warnings: Vec::new(),
        }
    }
}

#[derive(Default, clap::Args)]
pub(crate) struct Options {
    /// A TOML file; the other options win over it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where players connect [default: 127.0.0.1:3536]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Where operators connect [default: 127.0.0.1:3537]
    #[arg(long, value_name = "ADDR")]
    admin_listen: Option<SocketAddr>,
    /// Where rooms are saved [default: ./data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// A folder with a TypeScript room for each game; SIGHUP loads it again
    #[arg(long, value_name = "DIR")]
    rooms: Option<PathBuf>,
    /// A folder of files to serve from /
    #[arg(long, value_name = "DIR")]
    pages: Option<PathBuf>,
    /// The number of shards [default: one for each CPU]
    #[arg(long, value_name = "N")]
    cores: Option<NonZeroUsize>,
    /// How sockets are driven [default: auto]
    #[arg(long, value_name = "DRIVER")]
    io: Option<IoSetting>,
    /// Joins the cluster on this PostgreSQL database
    #[arg(long, value_name = "URL")]
    cluster: Option<String>,
    /// Where the cluster's other nodes reach this one
    #[arg(long, value_name = "ADDR")]
    cluster_listen: Option<SocketAddr>,
    /// Lets anyone who can connect be a guest, play the demo games and use the relay
    #[arg(long)]
    demos: bool,
}

impl Options {
    pub(crate) fn of_file(file: &Path) -> Self {
        Self { config: Some(file.into()), ..Self::default() }
    }

    /// Takes the folders of a game that `new --typescript` has written, unless others are named.
    #[cfg(feature = "typescript")]
    pub(crate) fn for_game_folder(self) -> Result<Self, Error> {
        let existing = |name: &str| Some(PathBuf::from(name)).filter(|folder| folder.is_dir());
        let advice =
            "there is no folder ./rooms: go to a game that `tickshard new NAME --typescript` made, or give --rooms";
        let rooms = self.rooms.or_else(|| existing("rooms")).ok_or(advice)?;
        Ok(Self { rooms: Some(rooms), pages: self.pages.or_else(|| existing("page")), ..self })
    }
}

impl Config {
    /// Adds the games of the `rooms` folder to `server`, since other keys may name them.
    pub(crate) fn from_options(options: Options, server: &mut Server) -> Result<Self, Error> {
        let mut source = Source::new(options.config.as_deref(), env::vars_os())?;
        let (file, opens_relay) = (options.config.clone(), options.demos);
        let mut config = Self::read(options, &mut source, server)?;
        server.add_rooms(config.rooms.as_deref())?;
        if opens_relay {
            let any_page =
                || relay::Config { allowed_origins: Some(vec!["*".into()]), ..super::relay::trial(&server.games) };
            config.relay.get_or_insert_with(any_page);
        }
        config.check(server).map_err(|complaint| source.locate(&complaint))?;
        config.check_pages(file.as_deref(), &source.secret_files.take())?;
        config.warnings = source.warnings;
        config.warnings.extend(config.tls.as_ref().and_then(|files| exposure(&files.key_file)));
        Ok(config)
    }

    /// For a command that does not serve. Its user may be unable to read the files that other keys name.
    pub(crate) fn only(keys: &'static [&'static str], options: Options, server: &Server) -> Result<Self, Error> {
        let mut source = Source::new(options.config.as_deref(), env::vars_os())?;
        source.needed_keys = Some(keys);
        let config = Self::read(options, &mut source, server)?;
        config.check_storage().map_err(|complaint| source.locate(&complaint))?;
        Ok(config)
    }

    fn read(options: Options, source: &mut Source, server: &Server) -> Result<Self, Error> {
        let mut config: Self = source.parse()?;
        config.has_file = options.config.is_some();
        config.listen = options.listen.unwrap_or(config.listen);
        config.admin_listen = options.admin_listen.unwrap_or(config.admin_listen);
        config.data_dir = options.data_dir.unwrap_or(config.data_dir);
        config.rooms = options.rooms.or(config.rooms);
        config.pages = options.pages.or(config.pages).or_else(|| server.pages.folder.clone());
        config.cross_origin_isolation.get_or_insert(server.pages.is_isolated);
        config.cores = options.cores.or(config.cores);
        config.io = options.io.unwrap_or(config.io);
        config.cluster.url = options.cluster.or(config.cluster.url);
        config.cluster.listen = options.cluster_listen.or(config.cluster.listen);
        if options.demos {
            (config.demos, config.guests) = (Some(true), Some(true));
        }
        Ok(config)
    }

    /// Checks what the types cannot. A complaint begins with its dotted key, and quotes no secret.
    fn check(&self, server: &Server) -> Result<(), String> {
        self.check_ports()?;
        self.check_storage()?;
        if self.cores.is_some_and(|cores| cores.get() > usize::from(SLOTS)) {
            return Err(format!("cores must be from 1 to {SLOTS}"));
        }
        let old_secrets = self.old_token_secrets.iter().map(|secret| ("old_token_secrets", secret));
        for (key, secret) in self.token_secret.iter().map(|secret| ("token_secret", secret)).chain(old_secrets) {
            Tokens::new(secret).map_err(|why| format!("{key}: {why}"))?;
        }
        admin::check_config(
            self.admin_listen,
            admin::Tokens { admin: self.admin_token.as_deref(), backend: self.backend_token.as_deref() },
        )?;
        self.limits.check()?;
        self.tls.iter().try_for_each(|files| files.read().map(drop))?;
        self.webhook.iter().try_for_each(Webhook::check).map_err(|why| match why {
            BadWebhook::Url => format!("webhook.url: {why}"),
            _ => format!("webhook.secret: {why}"),
        })?;
        let has_demos = self.demos.unwrap_or(!self.has_file);
        let games: Vec<_> = server.games.iter().filter(|kind| has_demos || !kind.is_demo).cloned().collect();
        self.relay.iter().try_for_each(|relay| super::relay::check(relay, &games))
    }

    fn check_pages(&self, config_file: Option<&Path>, secret_files: &[PathBuf]) -> Result<(), String> {
        let Some(folder) = &self.pages else { return Ok(()) };
        check_path(folder).map_err(|why| format!("pages: {why}"))?;
        let mut private = vec![("the data directory", &*self.data_dir)];
        private.extend(config_file.map(|file| ("the config file", file)));
        private.extend(self.tls.as_ref().map(|files| ("the TLS key", &*files.key_file)));
        private.extend(secret_files.iter().map(|file| ("a secret", &**file)));
        private.extend(self.rooms.as_deref().map(|folder| ("the rooms", folder)));
        pages::check_folder(folder, &private)
    }

    fn check_ports(&self) -> Result<(), String> {
        let mut listeners = vec![("listen", self.listen), ("admin_listen", self.admin_listen)];
        listeners.extend(self.cluster.listen.map(|address| ("cluster.listen", address)));
        for (index, &(key, address)) in listeners.iter().enumerate() {
            if let Some((other, _)) = listeners[..index].iter().find(|&&(_, other)| overlap(address, other)) {
                return Err(format!("{key} needs a port of its own, and {other} has {} too", address.port()));
            }
        }
        Ok(())
    }

    fn check_storage(&self) -> Result<(), String> {
        if self.data_dir.as_os_str().is_empty() {
            return Err("data_dir is empty".into());
        }
        check_path(&self.data_dir).map_err(|why| format!("data_dir: {why}"))?;
        self.cluster.check()
    }

    /// Comes before any writing in the data directory. Its files are private, so any that root made would lock the
    /// server's own user out.
    pub(crate) fn check_owner(&self) -> Result<(), Error> {
        match fs::metadata(&self.data_dir).map(|dir| dir.uid()) {
            Ok(owner) if owner != 0 && rustix::process::geteuid().is_root() => {
                let dir = self.data_dir.display();
                Err(format!("{dir} belongs to user {owner}. Run this as that user: sudo -u '#{owner}' ...").into())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn tokens(&self) -> Result<Tokens, Error> {
        if self.cluster.url.is_some() && self.token_secret.is_none() {
            return Err("every node of a cluster needs the same token secret: set TICKSHARD_TOKEN_SECRET".into());
        }
        let secret = self.token_secret.clone().map_or_else(|| store::token_secret(&self.data_dir), Ok)?;
        Ok(self.old_token_secrets.iter().try_fold(Tokens::new(&secret)?, |tokens, old| tokens.accepting(old))?)
    }
}

/// Whether listening on one keeps the server from listening on the other. `[::]` takes IPv4's addresses too.
fn overlap(a: SocketAddr, b: SocketAddr) -> bool {
    let covers = |a: IpAddr, b: IpAddr| a == b || (a.is_unspecified() && (a.is_ipv6() || b.is_ipv4()));
    a.port() == b.port() && a.port() != 0 && (covers(a.ip(), b.ip()) || covers(b.ip(), a.ip()))
}
