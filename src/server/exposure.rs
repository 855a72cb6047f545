//! What is open to strangers: by itself only on a developer's own machine, and otherwise only if asked for.

use std::net::SocketAddr;

use super::config::Config;
use super::{Server, relay};
use crate::front::pages::Pages;
use crate::front::{Audience, Exposure};

/// Takes out of `server` what nobody may use, puts a trial relay into `config` if one is due, and logs the result.
pub(crate) fn decide(server: &mut Server, config: &mut Config, address: SocketAddr) -> Exposure {
    let is_trial = !config.has_file && address.ip().to_canonical().is_loopback();
    let audience = |asked: Option<bool>| match asked {
        Some(true) => Audience::Everyone,
        None if is_trial => Audience::ThisMachine,
        _ => Audience::Nobody,
    };
    let exposure = Exposure {
        games: if server.is_demo { audience(config.demos) } else { Audience::Everyone },
        guests: audience(config.guests),
        relay: audience(config.relay.as_ref().map(|_| true)),
    };
    if exposure.games == Audience::Nobody {
        server.pages = Pages::default();
        server.games.retain(|kind| !kind.is_demo);
    }
    if is_trial {
        server.pages.add_playground();
    }
    if exposure.relay == Audience::ThisMachine {
        config.relay = Some(relay::trial(&server.games));
    }

    let names = |is_demo| {
        let games = server.games.iter().filter(|kind| kind.is_demo == is_demo);
        games.map(|kind| kind.name).collect::<Vec<_>>().join(", ")
    };
    match exposure.games {
        Audience::Nobody => tracing::info!("the demo games and pages are off"),
        games_for if server.is_demo => {
            tracing::info!("the demo games and pages are {}: {}", state(games_for), names(true))
        }
        _ => {}
    }
    if !server.is_demo || server.rooms.is_some() {
        tracing::info!("games, for whoever has a join token: {}", names(false));
    }
    tracing::info!("guests are {}", state(exposure.guests));
    tracing::info!("the relay is {}", state(exposure.relay));
    if !config.has_file && !is_trial && config.guests.is_none() {
        let what = if server.is_demo { "the demo games, guests" } else { "guests" };
        tracing::warn!("other machines can reach {address}; to give them {what} and an open relay, add --demos");
    }
    exposure
}

fn state(audience: Audience) -> &'static str {
    match audience {
        Audience::Nobody => "off",
        Audience::ThisMachine => "on for this machine only",
        Audience::Everyone => "on for anyone who can connect",
    }
}
