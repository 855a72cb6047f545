//! Replays in the store: who may read one, and their end.

use serde_json::Value;

use super::core::{self, Core, Timer};
use crate::room::Audience;
use crate::room::once::{Answer, Message, Question, ReplayViewer, Step};
use crate::room::replay::{ReplayChange, Summary};
use crate::store::{Change, Key, Reply, Request, Space};
use crate::token::scope_opens;

/// How often the store is asked for replays whose lifetime is over.
const EXPIRY_INTERVAL_MS: u64 = 60_000;

/// What a request to the store was for.
pub(super) enum Purpose {
    Summary(Box<Message>),
    Part(Box<Message>),
    FindExpired,
    /// A summary or a stray part, and those whose turn comes after it.
    Expired(Key, Vec<Key>),
    Delete,
}

/// A replay's record wakes when it is to be deleted.
pub(super) fn change(slot: u16, ReplayChange { name, record, .. }: ReplayChange) -> Change {
    match record {
        Some((value, expires_ms)) => Change::Put { key: key(slot, name), value, wake_ms: Some(expires_ms) },
        None => Change::Delete { key: key(slot, name) },
    }
}

/// Returns false if the question is dropped.
pub(super) fn on_message(core: &mut Core, message: Message) -> bool {
    let Step::Question(question) = &message.step else { return false };
    let (&Question::Replay { id, .. }, true) = (&**question, core.io.store_has_capacity()) else { return false };
    send(core, Purpose::Summary(message.into()), Request::Load(key(id.slot, id.to_string())));
    true
}

pub(super) fn plan_expiry(core: &mut Core) {
    core.wheel.set(core.now_ms + EXPIRY_INTERVAL_MS, Timer::ExpireReplays);
}

pub(super) fn find_expired(core: &mut Core) {
    let (slots, until_ms) = (core.slots.list(), core.to_room_ms(core.now_ms));
    send(core, Purpose::FindExpired, Request::Due { space: Space::Replay, slots, from_ms: 0, until_ms });
    plan_expiry(core);
}

/// Deletes them one after another, so that the store's queue never fills with them.
fn delete_next(core: &mut Core, mut expired: Vec<Key>) {
    if let Some(key) = expired.pop() {
        send(core, Purpose::Expired(key.clone(), expired), Request::Load(key));
    }
}

pub(super) fn on_reply(core: &mut Core, purpose: Purpose, reply: Reply) {
    let (message, answer) = match (purpose, reply) {
        (Purpose::FindExpired, Reply::Due(due)) => {
            return delete_next(core, due.into_iter().map(|(key, _)| key).collect());
        }
        (Purpose::Expired(expired, rest), Reply::Loaded(loaded)) if core.slots.contains(expired.slot) => {
            let summary = loaded.ok().flatten().and_then(|json| serde_json::from_slice::<Summary>(&json).ok());
            let parts = summary.iter().flat_map(|summary| {
                (0..summary.parts.len()).map(|part| key(summary.id.slot, summary.id.part_name(part)))
            });
            send(
                core,
                Purpose::Delete,
                Request::Commit(parts.chain([expired]).map(|key| Change::Delete { key }).collect()),
            );
            return delete_next(core, rest);
        }
        (Purpose::Summary(message), Reply::Loaded(Ok(Some(json)))) => {
            let Step::Question(question) = &message.step else { return };
            let Question::Replay { id, part, ref viewer } = **question else { return };
            match (shown_summary(&json, viewer), part) {
                (Ok(_), Some(part)) => {
                    return send(core, Purpose::Part(message), Request::Load(key(id.slot, id.part_name(part))));
                }
                (Ok(answer) | Err(answer), _) => (message, answer),
            }
        }
        (Purpose::Part(message), Reply::Loaded(Ok(Some(json)))) => {
            (message, Answer { status: 200, json: String::from_utf8_lossy(&json).into() })
        }
        (Purpose::Summary(message) | Purpose::Part(message), reply) => (message, without_record(&reply)),
        (Purpose::FindExpired | Purpose::Expired(..) | Purpose::Delete, _) => return,
    };
    core.post(message.answer(Step::Answer(answer)));
}

fn shown_summary(json: &[u8], viewer: &ReplayViewer) -> Result<Answer, Answer> {
    let summary: Summary = serde_json::from_slice(json).map_err(|_| no_such_replay())?;
    let may_fetch = match (viewer, summary.audience) {
        (ReplayViewer::Backend, _) => return Ok(Answer::new(200, &summary)),
        (_, Audience::Anyone) => true,
        (ReplayViewer::Player { id, scope }, Audience::Players) => {
            summary.players.contains(id) && scope_opens(scope.as_deref(), &summary.game, &summary.room)
        }
        _ => false,
    };
    if !may_fetch {
        return Err(Answer::error(403, "forbidden", "the game does not let you fetch this replay"));
    }
    // A replay that is passed around must not lead to a private room.
    let mut shown = serde_json::to_value(&summary).unwrap_or(Value::Null);
    shown.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| name != "players" && name != "room"));
    Ok(Answer::new(200, &shown))
}

/// Only a read that has worked can show that there is no such replay.
fn without_record(reply: &Reply) -> Answer {
    if matches!(reply, Reply::Loaded(Ok(None))) { no_such_replay() } else { Answer::unavailable() }
}

fn no_such_replay() -> Answer {
    Answer::error(404, "no_such_replay", "there is no such replay: its match has not finished, or its lifetime is over")
}

fn key(slot: u16, name: String) -> Key {
    Key { space: Space::Replay, slot, name: name.into_bytes() }
}

fn send(core: &mut Core, purpose: Purpose, request: Request) {
    core.store(core::Purpose::Replay(purpose), request);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_that_was_refused_is_no_missing_replay() {
        assert_eq!([Reply::Loaded(Ok(None)), Reply::Refused].map(|reply| without_record(&reply).status), [404, 503]);
    }
}
