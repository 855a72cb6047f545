//! One host with no faults, for what a random run would not show.

use std::sync::Arc;

use serde_json::{Value, json};

use super::disk::Disk;
use super::io::SimIo;
use super::line::{Line, Received};
use super::machine;
use crate::host::{Event, Host, JoinRequest, Setup};
use crate::prelude::*;
use crate::room::once::{Action, Message, Owner, Step};
use crate::room::{Connect, GameKind};
use crate::sync::Encoding;

/// A command sets a timer. Dropping a state whose timer has fired panics.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Fragile {
    fired: bool,
}

impl Drop for Fragile {
    fn drop(&mut self) {
        if self.fired {
            std::panic::resume_unwind(Box::new("dropped"));
        }
    }
}

impl Game for Fragile {
    type Command = u64;

    fn command(room: Ask<Self>, _: &Player, after_ms: u64) -> Verdict {
        room.accept(|_, cx| _ = cx.set_timer("timer", after_ms))
    }

    fn timer(&mut self, cx: &mut Cx, _: &str) {
        self.fired = true;
        cx.finish_match(&());
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        json!({ "fired": see.game.fired })
    }
}

struct Single {
    host: Host<SimIo>,
    disk: Disk,
}

impl Single {
    fn new(rooms_in_memory: u32) -> Self {
        let setup = machine::setup(1, rooms_in_memory, 1_000_000);
        let setup = Setup { games: Arc::new(vec![GameKind::of::<Fragile>("fragile")]).into(), ..setup };
        Self { host: Host::new(Arc::new(setup), 0, 1, SimIo::new(1_000_000)), disk: Disk::default() }
    }

    fn turn(&mut self, events: impl IntoIterator<Item = Event>) {
        let io = self.host.io_mut();
        io.set_time(io.now_ms + 20);
        let mut events: Vec<_> = events.into_iter().chain(io.poll()).collect();
        events.extend(io.requests.drain(..).map(|(_, tag, request)| Event::Stored(tag, self.disk.answer(request))));
        self.host.begin_turn();
        events.into_iter().for_each(|event| self.host.handle(event));
        self.host.end_turn();
    }

    fn wait_ms(&mut self, ms: u64) {
        (0..ms / 20).for_each(|_| self.turn([]));
    }

    fn join_event(&mut self, room: &str, player: &str) -> (Line, Event) {
        let (line, player) = (Line::default(), player.into());
        let connect = Connect {
            player,
            name: None,
            version: 5,
            encoding: Encoding::Json,
            client: None,
            spectate: false,
            identity: Default::default(),
        };
        let request = JoinRequest::Player { game: "fragile".into(), id: room.parse().unwrap(), connect };
        (line.clone(), Event::Join(self.host.io_mut().attach(line), request))
    }

    /// Joins, and sends one command.
    fn play(&mut self, room: &str, timer_ms: u64) -> Line {
        let (line, event) = self.join_event(room, "ann");
        line.borrow_mut().send(&json!({ "t": "cmd", "id": 1, "data": timer_ms }));
        self.turn([event]);
        self.wait_ms(200);
        line
    }

    fn rooms_in_memory(&self) -> usize {
        self.host.report().rooms[0].awake
    }

    fn results(&self) -> usize {
        self.disk.records(crate::store::Space::MatchResult).count()
    }
}

/// The type of each frame that has come.
fn read(line: &Line) -> Vec<String> {
    let name = |received| match received {
        Received::Frame { payload, .. } => {
            serde_json::from_slice::<Value>(&payload).unwrap()["t"].as_str().unwrap().into()
        }
        Received::Close(_, reason) => reason,
    };
    line.borrow_mut().down.drain(..).map(name).collect()
}

#[test]
fn a_game_that_panics_as_it_is_dropped_still_sleeps_and_wakes() {
    let mut server = Single::new(10);
    let line = server.play("a", 1);
    assert_eq!(read(&line), ["welcome", "ack", "patch"]);
    server.wait_ms(70_000);
    assert_eq!((server.rooms_in_memory(), server.host.conns().count()), (0, 1));
    line.borrow_mut().send(&json!({ "t": "cmd", "id": 2, "data": "no number" }));
    server.wait_ms(200);
    assert_eq!(read(&line), ["reject"]);
}

#[test]
fn a_quiet_connection_is_pinged_while_its_room_sleeps() {
    let mut server = Single::new(10);
    let line = server.play("a", u64::MAX);
    server.wait_ms(110_000);
    assert_eq!((line.borrow().pings, server.rooms_in_memory()), (4, 0));
}

#[test]
fn timers_wait_for_space_in_memory_and_messages_are_dropped_and_counted() {
    let mut server = Single::new(1);
    let due_ms = server.host.io().now_ms + 60_000;
    for room in ["a", "b", "c"] {
        server.play(room, due_ms - server.host.io().now_ms).borrow_mut().ended = true;
        server.wait_ms(7_000);
    }
    server.wait_ms(due_ms + 2_000 - server.host.io().now_ms);
    assert_eq!((server.rooms_in_memory(), server.results()), (1, 1));

    let (from, to) = (Owner::Lobbies(0), Owner::room("fragile", &"d".parse().unwrap()));
    let step = Step::Request { action: Action::Reserve(Vec::new()), nonce: None };
    server.turn([Event::Message(Message { from, to, id: Default::default(), step })]);
    assert_eq!(server.host.report().stats.dropped_messages, 1);
    server.wait_ms(15_000);
    assert_eq!(server.results(), 3);
}

#[test]
fn a_flood_of_joins_is_spread_over_turns_and_holds_up_no_other_join() {
    let mut server = Single::new(10);
    let seated = server.play("crowd", u64::MAX);
    read(&seated);
    let (lines, events): (Vec<_>, Vec<_>) = (0..200).map(|n| server.join_event("crowd", &format!("p{n}"))).unzip();
    server.host.io_mut().us_per_reading = 500;
    server.turn(events);
    let (other, event) = server.join_event("other", "ann");
    seated.borrow_mut().send(&json!({ "t": "cmd", "id": 2, "data": 5_000 }));
    server.turn([event]);
    server.wait_ms(60);
    let welcomed = || lines.iter().filter(|line| !line.borrow().down.is_empty()).count();
    assert!((1..50).contains(&welcomed()), "{} are in", welcomed());
    assert!(read(&other) == ["welcome"] && read(&seated).contains(&"ack".into()));
    server.wait_ms(2_000);
    assert_eq!(welcomed(), 200);
}
