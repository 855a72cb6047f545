//! What the studio's backend asks of a room. Whatever that changes is saved before its answer leaves.

use serde_json::{Value, json};
use uuid::Uuid;

use super::Room;
use crate::room::once::{Answer, HeldSeat, Maker, Origin, Question, digest};
use crate::room::rules::Hook;

impl Room {
    pub(super) fn answer_backend(&mut self, id: Uuid, question: &Question) -> Option<Answer> {
        match question {
            Question::CreateRoom { options, seats } => Some(self.create_for_backend(id, options, seats.as_deref())),
            Question::Call { body, key } => Some(self.call(body, key.as_deref())),
            _ => None,
        }
    }

    fn create_for_backend(&mut self, question: Uuid, options: &Value, seats: Option<&[HeldSeat]>) -> Answer {
        let (id, made) = (digest(&(options, seats)), json!({ "room": self.address.id }));
        if self.meta.exists {
            let is_same = self.meta.deleted_ms.is_none()
                && self.meta.entrance.origin.as_ref().is_some_and(|origin| origin.id == id);
            return if is_same {
                // A host repeats its question if the answer is lost, and the backend has then still asked only once.
                Answer::new(if self.created_by == Some(question) { 201 } else { 200 }, &made)
            } else {
                Answer::error(409, "room_exists", "a room with this id has been made in another way")
            };
        }
        let origin = Origin { id, options: options.clone(), maker: Maker::Backend { invites: seats.is_some() } };
        match self.create(origin, seats.unwrap_or_default()) {
            Ok(()) => {
                self.created_by = Some(question);
                Answer::new(201, &made)
            }
            Err(rejection) => Answer::refused(&rejection.reason),
        }
    }

    fn call(&mut self, body: &Value, key: Option<&str>) -> Answer {
        if let Some(earlier) = key.and_then(|key| self.meta.answers.find(key, body, self.now_ms)) {
            return earlier;
        }
        if !self.meta.exists || self.meta.deleted_ms.is_some() {
            return Answer::error(404, "no_such_room", "there is no such room");
        }
        if !self.kind.declared.has_call_hook {
            return Answer::error(404, "not_enabled", "this game has no hook for calls");
        }
        let answer = match self.transact(Hook::Call(body)) {
            Ok(()) => Answer {
                status: 200,
                json: format!(r#"{{"reply":{}}}"#, self.game.take_reply().as_deref().unwrap_or("null")),
            },
            Err(rejection) if rejection.is_fault => {
                return Answer::error(500, &rejection.reason, "the hook has failed, and was undone");
            }
            Err(rejection) => return Answer::refused(&rejection.reason),
        };
        key.inspect(|key| self.meta.answers.add(key, body, answer.clone(), self.now_ms));
        answer
    }
}
