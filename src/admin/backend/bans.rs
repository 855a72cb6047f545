//! Banning players.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::input::Input;
use super::{Outcome, ask, invalid, parse};
use crate::admin::Admin;
use crate::players::BanList;
use crate::room::once::{Answer, Owner, Question};

/// When a ban without an end ends.
const NEVER_MS: u64 = u64::MAX;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewBan {
    until: Option<u64>,
}

pub(super) async fn add(admin: &Admin, player: String, input: &Input<'_>) -> Outcome {
    let until_ms = input.object::<NewBan>()?.until.unwrap_or(NEVER_MS);
    if until_ms <= now_ms(admin) {
        return Err(invalid("`until` has passed: it is a Unix time in milliseconds"));
    }
    ask(admin, Owner::Bans, Question::Ban { player: player.clone(), until_ms: Some(until_ms) }).await?;
    tracing::info!(?player, "a player was banned");
    Ok(Answer::new(200, &describe(&player, until_ms)))
}

pub(super) async fn lift(admin: &Admin, player: String) -> Outcome {
    ask(admin, Owner::Bans, Question::Ban { player: player.clone(), until_ms: None }).await?;
    tracing::info!(?player, "a ban was lifted");
    Ok(Answer::new(200, &json!({ "lifted": player })))
}

pub(super) async fn read(admin: &Admin, player: String) -> Outcome {
    let until_ms = in_force(admin).await?.remove(&player);
    let until_ms = until_ms.ok_or_else(|| Answer::error(404, "no_such_ban", "this player is not banned"))?;
    Ok(Answer::new(200, &describe(&player, until_ms)))
}

pub(super) async fn list(admin: &Admin, input: &Input<'_>) -> Outcome {
    let (after, limit) = (input.query.get::<String>("after")?.unwrap_or_default(), input.limit()?);
    let all = in_force(admin).await?;
    let mut rest = all.iter().skip_while(|(player, _)| **player <= after);
    let bans: Vec<_> = rest.by_ref().take(limit).map(|(player, &until_ms)| describe(player, until_ms)).collect();
    let next = rest.next().and(bans.last()).map(|last| &last["id"]);
    Ok(Answer::new(200, &json!({ "bans": bans, "total": all.len(), "next": next })))
}

async fn in_force(admin: &Admin) -> Result<BTreeMap<String, u64>, Answer> {
    let BanList { mut bans, .. } = parse(&ask(admin, Owner::Bans, Question::Bans { known: None }).await?)?;
    let now_ms = now_ms(admin);
    bans.retain(|_, until_ms| now_ms < *until_ms);
    Ok(bans)
}

fn describe(player: &str, until_ms: u64) -> Value {
    json!({ "id": player, "until": (until_ms != NEVER_MS).then_some(until_ms) })
}

fn now_ms(admin: &Admin) -> u64 {
    (admin.node.setup.wall_ms)(admin.node.clock.now_ms())
}
