use std::collections::BTreeMap;

use serde_json::Value;
use tickshard::internals::ConnId;
use tickshard::internals::room::MessageStep;
use tickshard::internals::room::{Connect, GameKind, Input, LoadError, Output, Parked, Room, Start};
use tickshard::internals::sync::{Encoding, Replica};
use tickshard::prelude::*;

use crate::script::{CLIENTS, START_MS, Step, steps};

/// Keeps whatever it is sent, so that input goes on into views, patches and saves.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Board {
    notes: BTreeMap<String, Value>,
    numbers: BTreeMap<i16, (u64, f32)>,
    running: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Command {
    Note(Value),
    Numbers(BTreeMap<i16, (u64, f32)>),
    Say(Said),
    Run(bool),
    Later { after_ms: u64 },
    Move(RoomId),
    Delete,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
enum Said {
    Text { text: String, initial: Option<char> },
    Any { value: Value },
}

impl Game for Board {
    type Command = Command;
    const SETTINGS: Settings = Settings::ticking(20).max_players(3).max_spectators(1).seat_timeout_ms(5_000);

    fn command(room: Ask<Self>, who: &Player, command: Command) -> Verdict {
        room.accept(|game, cx| match command {
            Command::Note(note) => _ = game.notes.insert(who.id.clone(), note),
            Command::Numbers(numbers) => game.numbers = numbers,
            Command::Say(said) => cx.broadcast(&said),
            Command::Run(running) => game.running = running,
            Command::Later { after_ms } => _ = cx.set_timer("later", after_ms),
            Command::Move(to) => cx.move_player(&who.id, to, &game.notes.get(&who.id)),
            Command::Delete => cx.delete_room(),
        })
    }

    fn should_tick(&self) -> bool {
        self.running
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }

    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        Some(see.share(see.game))
    }
}

/// A [script](crate::script). No hook fails, clients can read every frame, and every save loads.
pub fn room_messages(input: &[u8]) {
    let mut table = Table::load(None, START_MS).unwrap();
    table.play(input);
    Table::load(table.record, table.now_ms).unwrap();
}

/// A saved room is refused, or can be played in.
pub fn room_record(input: &[u8]) {
    if let Ok(mut table) = Table::load(Some(input.into()), START_MS) {
        table.play(b"0c\x05\n0 {\"t\":\"cmd\",\"id\":99,\"data\":{\"note\":1}}\n0w\x0d\n0d\n0w\x0f");
    }
}

struct Table {
    room: Room,
    now_ms: u64,
    record: Option<Vec<u8>>,
    clients: [Option<(ConnId, Replica)>; CLIENTS],
    connections: u32,
}

impl Table {
    fn load(record: Option<Vec<u8>>, now_ms: u64) -> Result<Self, LoadError> {
        let (kind, id, parked) = (GameKind::of::<Board>("board"), "one".parse().unwrap(), Parked::default());
        let room = Room::start(Start { kind, id, record: record.clone(), parked, seed: 1, boot_ms: now_ms, now_ms })?;
        let mut table = Self { room, now_ms, record, clients: Default::default(), connections: 0 };
        table.handle(Input::Timeout);
        Ok(table)
    }

    fn play(&mut self, script: &[u8]) {
        for (who, step) in steps(script) {
            match (step, self.clients[who].as_ref().map(|(conn, _)| *conn)) {
                (Step::Connect(options), _) => self.connect(who, options),
                (Step::Disconnect, _) => self.disconnect(who),
                (Step::Text(text), Some(conn)) => self.handle(Input::Text(conn, text.as_bytes().into())),
                (Step::Binary(_), Some(conn)) => self.handle(Input::Unreadable(conn, "invalid_message")),
                (Step::Stall(true), Some(conn)) => self.handle(Input::Stalled(conn)),
                (Step::Stall(false), Some(conn)) => self.handle(Input::Drained(conn)),
                (Step::WaitMs(ms), _) => {
                    self.now_ms += ms;
                    self.handle(Input::Timeout);
                }
                (Step::Crash, _) => *self = Self::load(self.record.take(), self.now_ms).unwrap(),
                (_, None) => {}
            }
        }
    }

    fn connect(&mut self, who: usize, options: u8) {
        self.disconnect(who);
        self.connections += 1;
        let conn = ConnId { index: self.connections, generation: 0 };
        self.clients[who] = Some((conn, Replica::default()));
        let version = (options & 7).clamp(1, 5);
        let encoding = Encoding::negotiate(version, [None, Some("b1"), Some("b2")][usize::from(options >> 4) % 3]);
        let (player, client) = (format!("p{who}"), (version == 5).then(|| "tab".into()));
        let connect = Connect {
            player,
            name: None,
            version,
            encoding,
            client,
            spectate: options & 8 != 0,
            identity: Default::default(),
        };
        self.handle(Input::Connect(conn, connect));
    }

    fn disconnect(&mut self, who: usize) {
        if let Some((conn, _)) = self.clients[who].take() {
            self.handle(Input::Disconnect(conn));
        }
    }

    fn handle(&mut self, input: Input) {
        self.room.handle(input, self.now_ms);
        if let Some(save) = self.room.poll_save().unwrap() {
            self.record = save.record;
            self.room.confirm_save();
        }
        let mut follow_ups = Vec::new();
        self.room.release(|outbox| {
            for output in outbox.items.drain(..) {
                match output {
                    Output::Frame(to, frame) => {
                        for (_, replica) in self.clients.iter_mut().flatten().filter(|(conn, _)| *conn == to) {
                            replica.receive(outbox.frames.get(frame)).unwrap();
                        }
                    }
                    Output::Close(closed, _) => {
                        self.clients.iter_mut().for_each(|client| _ = client.take_if(|(conn, _)| *conn == closed));
                        follow_ups.push(Input::Disconnect(closed));
                    }
                    Output::Message(message) if matches!(message.step, MessageStep::Request { .. }) => {
                        follow_ups.push(Input::Message(Box::new(message.answer(MessageStep::Receipt))));
                    }
                    Output::Fault(fault) => panic!("{fault:?}"),
                    _ => {}
                }
            }
        });
        follow_ups.into_iter().for_each(|input| self.handle(input));
    }
}
