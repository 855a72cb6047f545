//! One seed drives two rooms and their clients through joins, drops, commands, panics, handovers, slow readers,
//! slow saves, sleep and crashes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use serde_json::{Value, json};

use super::game::{Do, Lab};
use super::rig::{T0, conn, connect, start};
use crate::room::once::Owner;
use crate::room::{Close, Input, Output, Parked, Room};
use crate::sync::{Encoding, Frame, Replica};

const ROOMS: [&str; 2] = ["a", "b"];
const ENCODINGS: [Encoding; 5] = [Encoding::JsonV1, Encoding::Json, Encoding::B1V1, Encoding::B1, Encoding::B2];

#[test]
fn clients_converge_and_nothing_is_lost_repeated_or_leaked() {
    let mut durable_acks = 0;
    for seed in 0..60 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        (0..1_500).for_each(|_| world.step());
        world.calm_down();
        world.check();
        durable_acks += world.clients.iter().map(|client| client.durable.len()).sum::<usize>();
    }
    assert!(durable_acks > 1_000, "only {durable_acks} commands were acked in event mode");
}

struct World {
    random: Rng,
    now_ms: u64,
    hosts: Vec<Host>,
    clients: Vec<Client>,
    messages: Vec<(usize, Input<'static>)>,
    connections: u32,
}

struct Host {
    room: Room,
    disk: Option<Vec<u8>>,
    in_flight: Option<Option<Vec<u8>>>,
}

#[derive(Default)]
struct Client {
    name: String,
    room: usize,
    line: Option<Line>,
    last_id: u64,
    pending: BTreeMap<u64, Do>,
    /// Notes that were acked in event mode, and those that were refused.
    durable: Vec<(usize, String)>,
    refused: Vec<String>,
}

#[derive(Default)]
struct Line {
    conn: u32,
    unread: VecDeque<Result<(bool, Vec<u8>), Close>>,
    replica: Replica,
    welcomed: bool,
}

impl World {
    fn new(seed: u64) -> Self {
        let host =
            |id| Host { room: start::<Lab>(id, None, Parked::default(), T0).unwrap(), disk: None, in_flight: None };
        let clients = (0..ENCODINGS.len()).map(|n| Client { name: format!("p{n}"), ..Client::default() }).collect();
        let (random, hosts) = (Rng::with_seed(seed), ROOMS.map(host).into());
        let mut world = Self { random, now_ms: T0, hosts, clients, messages: Vec::new(), connections: 0 };
        world.calm_down();
        // Each player's one secret is their luggage: it must go wherever they go.
        (0..ENCODINGS.len()).for_each(|who| world.send(who, Do::Secret(format!("secret of p{who}"))));
        world.calm_down();
        world
    }

    fn step(&mut self) {
        let (who, room) = (self.random.usize(..self.clients.len()), self.random.usize(..ROOMS.len()));
        let line = self.clients[who].line.as_ref().map(|line| (self.clients[who].room, conn(line.conn)));
        match (self.random.u32(..200), line) {
            (0, _) => self.crash(),
            (1..=4, _) => self.nap(room),
            (5..=30, _) => self.pass_time(),
            (31..=70, _) => self.write(room),
            (71..=78, _) => {
                _ = self.messages.pop().filter(|_| self.random.bool()).map(|(to, message)| self.handle(to, message))
            }
            (_, None) | (79, _) => self.connect(who),
            (80..=82, Some((room, conn))) => {
                self.clients[who].line = None;
                self.handle(room, Input::Disconnect(conn));
            }
            (83..=85, Some((room, conn))) => self.handle(room, Input::Stalled(conn)),
            (86..=94, Some((room, conn))) => self.handle(room, Input::Drained(conn)),
            (95..=145, _) => {
                let command = match self.random.u32(..20) {
                    0 => Do::Run(self.random.u32(..3) == 0),
                    1 => Do::Panic,
                    2 => Do::Refuse,
                    3 => Do::Say("hello".into()),
                    4 => Do::Move(ROOMS[room].parse().unwrap()),
                    _ => Do::Note(format!("p{who} #{}", self.clients[who].last_id + 1)),
                };
                self.send(who, command);
            }
            _ => self.read(who),
        }
    }

    fn handle(&mut self, room: usize, input: Input) {
        self.hosts[room].room.handle(input, self.now_ms);
        self.collect(room);
    }

    fn collect(&mut self, room: usize) {
        let host = &mut self.hosts[room];
        if let Some(save) = host.room.poll_save().unwrap() {
            assert!(host.in_flight.replace(save.record).is_none(), "two saves in flight");
        }
        let index = |id: &str| ROOMS.iter().position(|room| *room == id).unwrap();
        let mut closed = Vec::new();
        host.room.release(|outbox| {
            for output in outbox.items.drain(..) {
                let mut lines = self.clients.iter_mut().filter_map(|client| client.line.as_mut());
                let mut deliver =
                    |to, item| lines.find(|line| conn(line.conn) == to).map(|line| line.unread.push_back(item));
                match output {
                    Output::Frame(to, id) => {
                        let frame = outbox.frames.get(id);
                        deliver(to, Ok((frame.binary, frame.payload.to_vec())));
                    }
                    Output::Close(to, close) => {
                        deliver(to, Err(close));
                        closed.push(to);
                    }
                    Output::Message(message) => {
                        let Owner::Room { id, .. } = &message.to else { unreachable!() };
                        self.messages.push((index(id), Input::Message(message)));
                    }
                    Output::Fault(fault) => assert!(fault.message.starts_with("asked to"), "{fault:?}"),
                    Output::Task(..) | Output::Kicked(_) => unreachable!(),
                }
            }
        });
        closed.into_iter().for_each(|conn| self.handle(room, Input::Disconnect(conn)));
    }

    fn write(&mut self, room: usize) {
        let host = &mut self.hosts[room];
        if let Some(record) = host.in_flight.take() {
            host.disk = record;
            host.room.confirm_save();
            self.collect(room);
        }
    }

    fn pass_time(&mut self) {
        self.now_ms += self.random.u64(..80);
        for room in 0..ROOMS.len() {
            if self.hosts[room].room.deadline_ms().is_some_and(|due_ms| due_ms <= self.now_ms) {
                self.handle(room, Input::Timeout);
            }
        }
    }

    fn nap(&mut self, room: usize) {
        let Host { room: mut machine, disk, in_flight } = self.hosts.remove(room);
        if machine.prepare_to_sleep() {
            machine = start::<Lab>(ROOMS[room], disk.clone(), machine.park(), self.now_ms).unwrap();
        }
        self.hosts.insert(room, Host { room: machine, disk, in_flight });
        self.handle(room, Input::Timeout);
    }

    /// A save in flight may or may not have reached the disk.
    fn crash(&mut self) {
        self.messages.clear();
        self.clients.iter_mut().for_each(|client| client.line = None);
        for (room, id) in ROOMS.iter().enumerate() {
            let host = &mut self.hosts[room];
            if let Some(record) = host.in_flight.take().filter(|_| self.random.bool()) {
                host.disk = record;
            }
            host.room = start::<Lab>(id, host.disk.clone(), Parked::default(), self.now_ms).unwrap();
            self.handle(room, Input::Timeout);
        }
    }

    fn connect(&mut self, who: usize) {
        self.connections += 1;
        let client = &mut self.clients[who];
        client.line = Some(Line { conn: self.connections, ..Line::default() });
        let (room, connect) = (client.room, connect(&client.name, ENCODINGS[who]));
        self.handle(room, Input::Connect(conn(self.connections), connect));
    }

    fn send(&mut self, who: usize, command: Do) {
        let client = &mut self.clients[who];
        client.last_id += 1;
        client.pending.insert(client.last_id, command);
        self.transmit(who, self.clients[who].last_id);
    }

    fn transmit(&mut self, who: usize, id: u64) {
        let client = &self.clients[who];
        if let Some(line) = client.line.as_ref().filter(|line| line.welcomed) {
            let text = json!({ "t": "cmd", "id": id, "data": client.pending[&id] }).to_string();
            self.handle(client.room, Input::Text(conn(line.conn), text.into_bytes().into()));
        }
    }

    fn read(&mut self, who: usize) {
        while let Some(item) = self.clients[who].line.as_mut().and_then(|line| line.unread.pop_front()) {
            let client = &mut self.clients[who];
            match item {
                Ok((binary, payload)) => {
                    if let Some(handled) = client.receive(Frame { binary, payload: &payload }) {
                        client.pending.retain(|id, _| *id > handled);
                        let resend: Vec<u64> = client.pending.keys().copied().collect();
                        resend.into_iter().for_each(|id| self.transmit(who, id));
                    }
                }
                Err(close) => {
                    client.line = None;
                    if close.code == 4004 {
                        client.room = ROOMS.iter().position(|room| *room == close.reason).unwrap();
                        client.pending.clear();
                    }
                }
            }
        }
    }

    /// No more faults, until everyone is in and has heard everything.
    fn calm_down(&mut self) {
        for _ in 0..150 {
            self.pass_time();
            std::mem::take(&mut self.messages).into_iter().for_each(|(to, message)| self.handle(to, message));
            for who in 0..self.clients.len() {
                match &self.clients[who].line {
                    None => self.connect(who),
                    Some(line) => self.handle(self.clients[who].room, Input::Drained(conn(line.conn))),
                }
            }
            (0..2 * ROOMS.len()).for_each(|round| self.write(round % ROOMS.len()));
            (0..self.clients.len()).for_each(|who| self.read(who));
        }
    }

    fn check(&self) {
        let games: Vec<&Lab> = self.hosts.iter().map(|host| host.room.state().downcast_ref().unwrap()).collect();
        let notes: Vec<&String> = games.iter().flat_map(|game| &game.notes).collect();
        assert_eq!(notes.iter().collect::<BTreeSet<_>>().len(), notes.len(), "a command applied twice");
        assert!(notes.iter().all(|note| !note.starts_with("half made")));
        for client in &self.clients {
            let (game, secret) = (games[client.room], format!("secret of {}", client.name));
            let view = client.line.as_ref().unwrap().replica.view();
            assert_eq!(view, &json!({ "notes": game.notes, "secret": secret, "ticks": game.ticks }));
            assert!(!games[1 - client.room].secrets.contains_key(&client.name), "{} is in two rooms", client.name);
            assert!(client.pending.is_empty(), "{:?} got no answer", client.pending);
            assert!(client.durable.iter().all(|(room, note)| games[*room].notes.contains(note)), "an ack was lost");
            assert!(client.refused.iter().all(|note| !notes.contains(&note)), "a refused command applied");
        }
    }
}

impl Client {
    /// For a welcome, gives the id after which commands are to be sent again.
    fn receive(&mut self, frame: Frame) -> Option<u64> {
        let line = self.line.as_mut().unwrap();
        let frame = line.replica.receive(frame).unwrap();
        let others = frame.to_string().replace(&format!("secret of {}", self.name), "");
        assert!(!others.contains("secret of") && !others.contains("half made"), "{} was sent {frame}", self.name);

        let answered = frame["id"].as_u64().and_then(|id| self.pending.remove(&id));
        match (frame["t"].as_str().unwrap(), answered) {
            ("welcome", _) => {
                line.welcomed = true;
                // Sending again what the room has handled is allowed too, and must be harmless.
                return Some(
                    frame["c"]
                        .as_u64()
                        .map_or(self.last_id, |c| c.saturating_sub(2).max(frame["from"].as_u64().unwrap_or(0))),
                );
            }
            ("ack", Some(Do::Note(note))) => {
                // Whoever gives up their seat gets their acks without a last view.
                let leaving = self.pending.values().any(|command| matches!(command, Do::Move(_)));
                let shown = line.replica.view()["notes"].as_array().unwrap().contains(&Value::from(&*note));
                assert!(shown || leaving, "{note} was acked unseen");
                self.durable.extend(frame["tick"].is_null().then_some((self.room, note)));
            }
            ("reject", Some(Do::Note(note))) => self.refused.push(note),
            _ => {}
        }
        None
    }
}
