//! A player of a relay room, by the Signal Fish protocol, version 3, with reliable delivery.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tickshard::internals::sync::Frame;

use super::bot::{Dialect, Heard, Pass};
use super::seat::{Debt, Role, Seat};
use crate::meter::Count;
use crate::scenario::MAX_RELAY_ROOM_SIZE;

const CODE_DIGITS: u32 = 6;

pub struct Relay {
    /// For a checker, the last `seq` of each sender.
    heard: HashMap<String, u64>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    r#type: &'a str,
    #[serde(borrow, default)]
    data: Body<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body<'a> {
    error_code: Option<&'a str>,
    player_id: &'a str,
    from_player: &'a str,
    seq: u64,
    #[serde(borrow)]
    data: Option<Parcel<'a>>,
}

/// The scenario's data, with a number by which receivers find when it was due.
#[derive(Deserialize)]
struct Parcel<'a> {
    n: u64,
    #[serde(borrow)]
    d: &'a RawValue,
}

impl Dialect for Relay {
    const PING: &str = r#"{"type":"Ping"}"#;
    const NEEDS_TOKEN: bool = false;

    fn new(_: &Seat) -> Self {
        Self { heard: HashMap::new() }
    }

    fn greeting(&self, seat: &Seat, _: &Pass, visit: u64) -> (String, Vec<String>) {
        let plan = seat.plan();
        let number = u64::from(plan.tag) + seat.table.room as u64;
        let digit = |place| char::from_digit((number / 36_u64.pow(place) % 36) as u32, 36);
        let join = json!({
            "game_name": plan.scenario.game,
            "room_code": (0..CODE_DIGITS).filter_map(digit).collect::<String>().to_uppercase(),
            "player_name": format!("bot-{}-{visit}", seat.place),
            // A lost connection may hold its seat for a while after we have given up on it.
            "max_players": MAX_RELAY_ROOM_SIZE.min(2 * plan.scenario.room_size.0),
        });
        let greeting = [
            json!({ "type": "Authenticate", "data": { "app_id": plan.scenario.game, "protocol_version": 3 } }),
            json!({ "type": "JoinRoom", "data": join }),
        ];
        ("/v3/ws".into(), greeting.iter().map(Value::to_string).collect())
    }

    fn command(&mut self, seat: &Seat, data: String, due_us: u64) -> String {
        let id = seat.table.last_message_id.get() + 1;
        seat.table.last_message_id.set(id);
        // A slow reader may have been dropped without knowing it yet, so nothing that it sends is owed.
        if seat.role != Role::SlowReader {
            let debt = Debt { due_us, data: Some(Rc::from(&*data)) };
            let others = seat.table.ledgers.iter().enumerate().filter(|(place, _)| *place != seat.place);
            others.for_each(|(_, ledger)| ledger.borrow_mut().expect(id, debt.clone()));
        }
        format!(r#"{{"type":"GameData","data":{{"data":{{"n":{id},"d":{data}}}}}}}"#)
    }

    fn leave(&mut self) -> String {
        r#"{"type":"LeaveRoom"}"#.into()
    }

    fn hear(&mut self, seat: &Seat, frame: Frame, now_us: u64) -> Result<Heard, String> {
        let Envelope { r#type, data: body } = serde_json::from_slice(frame.payload).or(Err("an unreadable frame"))?;
        match (r#type, body.error_code, &body.data) {
            (_, Some(code), _) => return Err(format!("{type} {code}")),
            ("RoomJoined", ..) => return Ok(Heard::Seated),
            ("RoomLeft", ..) => return Ok(Heard::Left),
            ("PlayerLeft", ..) => _ = self.heard.remove(body.player_id),
            ("GameData", _, Some(parcel)) => {
                let sent = seat.answered(parcel.n, now_us).and_then(|debt| debt.data);
                if seat.role == Role::Checker {
                    self.check(seat, &body, sent.as_deref().map(|sent| (sent, parcel.d.get())), now_us);
                }
                return Ok(Heard::Frame);
            }
            _ => {}
        }
        Ok(Heard::Other)
    }

    fn is_dismissal(_: u16) -> bool {
        false
    }
}

impl Relay {
    fn check(&mut self, seat: &Seat, body: &Body, sent_and_got: Option<(&str, &str)>, now_us: u64) {
        if self.heard.insert(body.from_player.into(), body.seq).is_some_and(|last| body.seq != last + 1) {
            seat.fault("a relayed message was skipped, repeated or out of order");
        }
        if let Some((sent, got)) = sent_and_got {
            seat.count(now_us, Count::Compared);
            // A relay may write the same value in other words.
            let value = |text| serde_json::from_str::<Value>(text).ok();
            if value(sent) != value(got) {
                seat.fault("a relayed message was changed");
            }
        }
    }
}
