//! The relay's part in reading the config and starting up.

use std::sync::Arc;

use crate::relay::Config;
use crate::relay::config::Game;
use crate::room::GameKind;

/// For trying things out with no config file: any app may connect, and a lobby named after a game starts that game.
pub(crate) fn trial(games: &[GameKind]) -> Config {
    let bind = |kind: &GameKind| (kind.name.into(), Game { starts: Some(kind.name.into()), ..Game::default() });
    Config { open: true, games: games.iter().map(bind).collect(), ..Config::default() }
}

pub(crate) fn check(config: &Config, games: &[GameKind]) -> Result<(), String> {
    config.validate()?;
    for (name, game) in &config.games {
        if let Some(starts) = game.starts.as_ref().filter(|starts| games.iter().all(|kind| kind.name != *starts)) {
            return Err(format!(
                "relay.games.{name:?}.starts is {starts:?}, but this server has no such game, or its demos are off"
            ));
        }
    }
    Ok(())
}

pub(crate) fn start(config: Config) -> Arc<Config> {
    match config.open {
        true => tracing::info!("the relay is at /v2/ws and /v3/ws, open to any app"),
        false => tracing::info!(apps = config.apps.len(), "the relay is at /v2/ws and /v3/ws, for listed apps"),
    }
    if config.lacks_ice_servers() {
        tracing::info!(
            "relay.p2p names no STUN or TURN server, so WebRTC links only players on one network; the others use the relay"
        );
    }
    Arc::new(config)
}
