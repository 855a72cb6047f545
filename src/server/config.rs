//! The TOML file, and the options of the command line that override it.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use super::Error;
use crate::results::Webhook;
use crate::room::Kind;
use crate::token::Tokens;
use crate::{relay, store};

const SECRET_VARIABLE: &str = "TICKSHARD_TOKEN_SECRET";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    pub admin_listen: SocketAddr,
    pub data_dir: PathBuf,
    /// By default, one for each CPU that the process may use.
    pub cores: Option<NonZeroUsize>,
    pub guests: bool,
    pub webhook: Option<Webhook>,
    pub relay: Option<relay::Config>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 3536).into(),
            admin_listen: ([127, 0, 0, 1], 3537).into(),
            data_dir: "data".into(),
            cores: None,
            guests: false,
            webhook: None,
            relay: None,
        }
    }
}

#[derive(clap::Args)]
pub struct Options {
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
    /// The number of shards [default: one for each CPU]
    #[arg(long, value_name = "N")]
    cores: Option<NonZeroUsize>,
}

impl Config {
    pub fn read(path: &Path, games: &[Kind]) -> Result<Self, Error> {
        let text = fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let config: Self = toml::from_str(&text).map_err(|error| format!("{}: {error}", path.display()))?;
        config.webhook.iter().try_for_each(Webhook::check).map_err(|error| format!("{}: {error}", path.display()))?;
        let check_relay = |relay| super::relay::check(relay, games);
        config.relay.iter().try_for_each(check_relay).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(config)
    }

    pub fn from_options(options: Options, games: &[Kind]) -> Result<Self, Error> {
        let mut config =
            options.config.as_deref().map_or_else(|| Ok(Self::default()), |path| Self::read(path, games))?;
        config.listen = options.listen.unwrap_or(config.listen);
        config.admin_listen = options.admin_listen.unwrap_or(config.admin_listen);
        config.data_dir = options.data_dir.unwrap_or(config.data_dir);
        config.cores = options.cores.or(config.cores);
        if options.config.is_none() && config.listen.ip().is_loopback() {
            config.guests = true;
            config.relay = Some(super::relay::trial(games));
        }
        Ok(config)
    }

    pub fn tokens(&self) -> Result<Tokens, Error> {
        Ok(match env::var(SECRET_VARIABLE) {
            Ok(secret) => Tokens::new(&secret).map_err(|error| format!("{SECRET_VARIABLE}: {error}"))?,
            Err(env::VarError::NotUnicode(_)) => return Err(format!("{SECRET_VARIABLE} is not UTF-8").into()),
            Err(env::VarError::NotPresent) => Tokens::new(&store::token_secret(&self.data_dir)?)?,
        })
    }
}
