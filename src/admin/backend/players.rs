//! Profiles and leaderboards.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::input::{self, Input};
use super::{Outcome, ask, invalid, parse, require_space};
use crate::admin::Admin;
use crate::players::Shown;
use crate::room::names::is_display_name;
use crate::room::once::{Answer, Owner, Question};
use crate::room::{Award, Edit, Profile};

/// How long a move waits for the profile to arrive, and how often it looks.
const MOVE_TIMEOUT: Duration = Duration::from_secs(10);
const MOVE_INTERVAL: Duration = Duration::from_millis(20);

/// The maps are sorted, so that a repeat makes the same award whatever the order of its fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Change {
    /// Null removes the name.
    #[serde(deserialize_with = "given")]
    name: Option<Option<String>>,
    set: BTreeMap<String, Option<f64>>,
    add: BTreeMap<String, f64>,
    data: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Move {
    to: String,
}

fn given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

impl Change {
    fn into_award(self) -> Result<Award, Answer> {
        let name = self.name.map(|name| name.map(|name| name.trim().to_owned()));
        if name.iter().flatten().any(|name| !is_display_name(name)) {
            return Err(Answer::error(400, "invalid_name", "a name has 1 to 64 characters, and no control characters"));
        }
        let edits = name.map(Edit::Name).into_iter();
        let edits = edits.chain(self.set.into_iter().map(|(stat, value)| Edit::Set(stat, value)));
        let edits = edits.chain(self.add.into_iter().map(|(stat, by)| Edit::Add { stat, by, from: 0.0 }));
        let award = Award(edits.chain(self.data.into_iter().map(|(key, value)| Edit::Data(key, value))).collect());
        // What even an empty profile could not take is sent nowhere.
        Profile::default().with(&award).map_err(|why| Answer::error(400, "invalid_profile", &why))?;
        Ok(award)
    }
}

pub(super) async fn change(admin: &Admin, player: String, input: &Input<'_>) -> Outcome {
    let (award, key) = (input.object::<Change>()?.into_award()?, input.idempotency_key()?);
    require_space(admin, async { Ok(is_taken(&read(admin, &player).await?)) }).await?;
    ask(admin, Owner::Profile(player), Question::EditProfile { award, key, by_player: None }).await
}

pub(super) async fn erase(admin: &Admin, player: String) -> Outcome {
    let answer = ask(admin, Owner::Profile(player.clone()), Question::EraseProfile).await?;
    tracing::info!(?player, "a profile was erased");
    Ok(answer)
}

/// Answers with the profile under its new id, once it has arrived there.
pub(super) async fn move_profile(admin: &Admin, player: String, input: &Input<'_>) -> Outcome {
    let to = input::player(input.object::<Move>()?.to)?;
    if to == player {
        return Err(invalid("a profile cannot move to its own id"));
    }
    // The target is read first. If a repeat of this request has filled it, the source then shows that.
    let (target, source) = (read(admin, &to).await?, read(admin, &player).await?);
    if source.moved_to.is_none() {
        if is_taken(&target) {
            return Err(Answer::error(409, "profile_exists", &format!("{to} has a profile already")));
        }
        require_space(admin, async { Ok(false) }).await?;
    }
    ask(admin, Owner::Profile(player), Question::MoveProfile { to: to.clone() }).await?;
    let arrival = async {
        loop {
            let target = read(admin, &to).await?;
            if is_taken(&target) || is_empty(&source.profile) {
                return Ok(Answer::new(200, &target));
            }
            sleep(MOVE_INTERVAL).await;
        }
    };
    timeout(MOVE_TIMEOUT, arrival).await.unwrap_or_else(|_| Err(Answer::unavailable()))
}

pub(super) async fn leaderboard(admin: &Admin, stat: &str, input: &Input<'_>) -> Outcome {
    if !admin.node.setup.games.load().iter().flat_map(|kind| &kind.declared.leaderboards).any(|board| board == stat) {
        return Err(Answer::error(404, "not_enabled", "no game of this server has this leaderboard"));
    }
    let (offset, limit) = (input.query.get("offset")?.unwrap_or(0), input.limit()?);
    let player = input.query.get("player")?.map(input::player).transpose()?;
    ask(admin, Owner::Leaderboard(stat.into()), Question::Ranks { offset, limit, player }).await
}

async fn read(admin: &Admin, player: &str) -> Result<Shown, Answer> {
    parse(&ask(admin, Owner::Profile(player.into()), Question::Profile).await?)
}

/// Whether the id has a profile, or leads to one.
fn is_taken(shown: &Shown) -> bool {
    !is_empty(&shown.profile) || shown.moved_to.is_some()
}

fn is_empty(profile: &Profile) -> bool {
    profile.name.is_none() && profile.stats.is_empty() && profile.data.is_empty()
}
