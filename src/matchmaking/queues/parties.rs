//! The parties that players form by code. They are saved, so that they outlast a deploy.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use crate::matchmaking::code;
use crate::room::once::{Answer, Asker, PartyChange};
use crate::service::{Need, Turn};

const MAX_MEMBERS: usize = 16;
const MAX_PARTIES: usize = 1 << 18;
/// How long a party lasts after someone has last joined it, or it was last matched.
const LIFETIME_MS: u64 = 6 * 3_600_000;
pub(super) const RECORD_PREFIX: &str = "party/";

/// Field names are part of the format.
#[derive(Serialize, Deserialize)]
pub(super) struct Party {
    /// The id of the question that made it.
    made_by: Uuid,
    members: Vec<Member>,
    until_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct Member {
    id: String,
    name: Option<String>,
}

#[derive(Default)]
pub(super) struct Parties {
    by_code: BTreeMap<String, Party>,
    code_of: BTreeMap<String, String>,
    ends: BTreeSet<(u64, String)>,
}

impl Parties {
    pub(crate) fn len(&self) -> usize {
        self.by_code.len()
    }

    /// The player's party, with them in it. It is empty if they have none.
    pub(crate) fn members_with(&self, player: &str) -> Vec<String> {
        let party = self.code_of.get(player).map(|code| &self.by_code[code]);
        party.iter().flat_map(|party| &party.members).map(|member| member.id.clone()).collect()
    }

    pub(crate) fn insert(&mut self, code: String, party: Party) {
        self.code_of.extend(party.members.iter().map(|member| (member.id.clone(), code.clone())));
        self.ends.insert((party.until_ms, code.clone()));
        self.by_code.insert(code, party);
    }

    fn remove(&mut self, code: &str) -> Option<Party> {
        let party = self.by_code.remove(code)?;
        party.members.iter().for_each(|member| _ = self.code_of.remove(&member.id));
        self.ends.remove(&(party.until_ms, code.into()));
        Some(party)
    }

    /// Changes a party and saves it. One that is left with nobody ends.
    fn change(&mut self, code: &str, turn: &mut Turn, change: impl FnOnce(&mut Party)) {
        let Some(mut party) = self.remove(code) else { return };
        change(&mut party);
        if party.members.is_empty() {
            return turn.delete(&format!("{RECORD_PREFIX}{code}"));
        }
        turn.write(&format!("{RECORD_PREFIX}{code}"), &party);
        self.insert(code.into(), party);
    }

    /// `question` is the id of the question.
    pub(crate) fn answer(
        &mut self,
        question: Uuid,
        who: &Asker,
        change: &PartyChange,
        turn: &mut Turn,
    ) -> Result<Answer, Answer> {
        let own = self.code_of.get(&who.player).cloned();
        let code = match change {
            PartyChange::None => own.ok_or_else(|| Answer::error(404, "no_party", "this player is in no party"))?,
            PartyChange::Leave => {
                self.leave(&who.player, turn);
                return Ok(Answer::new(200, &json!({})));
            }
            PartyChange::Create if let Some(own) = own.filter(|own| self.by_code[own].made_by == question) => own,
            PartyChange::Create => {
                if self.by_code.len() >= MAX_PARTIES {
                    return Err(Answer::error(
                        503,
                        "too_many_parties",
                        &format!("a server may have {MAX_PARTIES} parties"),
                    ));
                }
                (turn.admit)(Need::NewRecord, who.address)?;
                let code = code::new(turn, |code| self.by_code.contains_key(code));
                self.insert(code.clone(), Party { made_by: question, members: Vec::new(), until_ms: 0 });
                self.join(&code, who, turn)?;
                code
            }
            PartyChange::Join(typed) => {
                let code = code::find(turn, typed, who.address, |code| {
                    self.by_code.contains_key(code).then(|| code.to_owned())
                })?;
                self.join(&code, who, turn)?;
                code
            }
        };
        let status = if let PartyChange::Create = change { 201 } else { 200 };
        Ok(Answer::new(status, &json!({ "code": code, "members": self.by_code[&code].members })))
    }

    fn join(&mut self, code: &str, who: &Asker, turn: &mut Turn) -> Result<(), Answer> {
        if self.code_of.get(&who.player).is_some_and(|own| own == code) {
            return Ok(());
        }
        if self.by_code[code].members.len() >= MAX_MEMBERS {
            return Err(Answer::error(409, "party_full", &format!("a party may have {MAX_MEMBERS} members")));
        }
        self.leave(&who.player, turn);
        let (member, until_ms) = (Member { id: who.player.clone(), name: who.name.clone() }, turn.now_ms + LIFETIME_MS);
        self.change(code, turn, |party| {
            party.members.push(member);
            party.until_ms = until_ms;
        });
        Ok(())
    }

    fn leave(&mut self, player: &str, turn: &mut Turn) {
        if let Some(code) = self.code_of.get(player).cloned() {
            self.change(&code, turn, |party| party.members.retain(|member| member.id != player));
        }
    }

    /// Starts the lifetime of this player's party again.
    pub(crate) fn renew(&mut self, player: &str, turn: &mut Turn) {
        if let Some(code) = self.code_of.get(player).cloned() {
            let until_ms = turn.now_ms + LIFETIME_MS;
            self.change(&code, turn, |party| party.until_ms = until_ms);
        }
    }

    pub(crate) fn due_ms(&self) -> Option<u64> {
        self.ends.first().map(|&(until_ms, _)| until_ms)
    }

    /// Ends one party whose time is over, if there is one, and returns its members.
    pub(crate) fn expire_one(&mut self, turn: &mut Turn) -> Option<Vec<String>> {
        let (_, code) = self.ends.first().filter(|&&(until_ms, _)| until_ms <= turn.now_ms)?.clone();
        let mut members = Vec::new();
        self.change(&code, turn, |party| members.extend(party.members.drain(..).map(|member| member.id)));
        Some(members)
    }
}
