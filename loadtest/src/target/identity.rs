//! Where the bots' join tokens come from.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;
use tickshard::token::{Claims, Tokens};

use super::Address;

pub const SECRET_VARIABLE: &str = "TICKSHARD_TOKEN_SECRET";
const SECRET_FILE: &str = "token-secret";
/// A bot that reconnects uses its token again, up to the end of the longest run.
const TOKEN_LIFETIME_S: u64 = 4 * 86_400;

#[derive(Clone)]
pub enum Identity {
    Signed(Tokens),
    Guests { agent: ureq::Agent, url: String },
}

impl Identity {
    pub fn find(data_dir: Option<&Path>, address: &Address, timeout: Duration) -> Result<Self> {
        if let Some(path) = data_dir.map(|dir| dir.join(SECRET_FILE)) {
            let secret = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let tokens = Tokens::new(secret.trim_start_matches('\u{feff}').trim());
            return Ok(Self::Signed(tokens.with_context(|| path.display().to_string())?));
        }
        Ok(match env::var_os(SECRET_VARIABLE) {
            Some(secret) => Self::Signed(Tokens::new(&secret.to_string_lossy()).context(SECRET_VARIABLE)?),
            None => {
                Self::Guests { agent: address.http_agent(timeout), url: address.url("http", "/api/accounts/guest") }
            }
        })
    }

    /// A guest gets an id from the server, in place of `player`.
    pub async fn token(&self, player: String) -> Result<String, String> {
        match self.clone() {
            Self::Signed(tokens) => {
                let now_s = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
                Ok(tokens.sign(&Claims { player, expires_s: now_s + TOKEN_LIFETIME_S, ..Claims::default() }))
            }
            Self::Guests { agent, url } => {
                let asked = tokio::task::spawn_blocking(move || guest_token(&agent, &url)).await;
                asked.map_err(|error| error.to_string())?.map_err(|error| {
                    format!("no guest token ({error}). To sign tokens instead, give --data-dir or {SECRET_VARIABLE}")
                })
            }
        }
    }
}

fn guest_token(agent: &ureq::Agent, url: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Grant {
        token: String,
    }
    let body = agent.post(url).send("{}")?.body_mut().read_to_vec()?;
    Ok(serde_json::from_slice::<Grant>(&body).ok().context("the answer has no token")?.token)
}
