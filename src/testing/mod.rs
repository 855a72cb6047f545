//! Tests a game in a plain `#[test]`, with virtual time, fake players and simulated restarts.
//!
//! It runs the same room, queues and profiles as the server does, and players see what their patches add up to.
//!
//! ```
//! use tickshard::prelude::*;
//! use tickshard::testing::{TestRoom, json};
//!
//! #[derive(Clone, Default, Serialize, Deserialize)]
//! struct Counter {
//!     count: u32,
//! }
//!
//! impl Game for Counter {
//!     type Command = u32;
//!
//!     fn command(room: Ask<Self>, _: &Player, step: u32) -> Verdict {
//!         if step > 9 { room.refuse("too_much") } else { room.accept(|game, _| game.count += step) }
//!     }
//!
//!     fn view(see: See<Self>, _: &Player) -> impl Serialize {
//!         see.share(see.game)
//!     }
//! }
//!
//! let mut room = TestRoom::<Counter>::new();
//! room.join("ann").unwrap();
//! room.send("ann", 2).unwrap();
//! assert_eq!(room.send("ann", 10), Err("too_much".into()));
//! room.crash();
//! assert_eq!(room.view("ann"), &json!({ "count": 2 }));
//! ```

mod action;
mod backend;
mod finding;
mod host;
mod peer;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Serialize;
pub use serde_json::{Value, json};

pub use self::finding::Entry;
use self::host::Others;
use self::peer::Peer;
use crate::room::{Connect, Data, Game, GameKind, Identity, Input, Parked, Room, Shown, Start, Viewpoint};
use crate::sync::Encoding;
use crate::{ConnId, RoomId};

/// 1 January 2030, where virtual time begins.
const START_MS: u64 = 1_893_456_000_000;
/// A running simulation sends at least once in this time.
const ANSWER_MS: u64 = 2_000;

/// One room of the game `G`.
///
/// Errors are the reasons that a client would get. A hook that panics fails the test, unless
/// [`allow_panics`](Self::allow_panics) was called.
pub struct TestRoom<G> {
    kind: GameKind,
    id: RoomId,
    room: Room,
    seed: u64,
    now_ms: u64,
    record: Option<Vec<u8>>,
    peers: BTreeMap<String, Peer>,
    connections: u32,
    others: Others,
    /// `None` while panics fail the test.
    panics: Option<Vec<String>>,
    game: PhantomData<G>,
}

impl<G: Game> Default for TestRoom<G> {
    fn default() -> Self {
        Self::with_seed(0)
    }
}

impl<G: Game> TestRoom<G> {
    /// A new room with the id `test`, whose dice always roll the same.
    pub fn new() -> Self {
        Self::default()
    }

    /// A new room with other dice.
    pub fn with_seed(seed: u64) -> Self {
        Self::of(GameKind::of::<G>("test"), seed)
    }

    /// The whole state, secrets included.
    pub fn state(&self) -> &G {
        self.room.state().downcast_ref().expect("the room runs G")
    }

    /// A deploy of another version of the game, which reads this one's save, through [`Game::migrate`] if need be.
    pub fn upgrade<Next: Game>(self) -> TestRoom<Next> {
        let Self { id, room, seed, now_ms, record, peers, connections, others, panics, .. } = self;
        let (kind, game) = (GameKind::of::<Next>("test"), PhantomData);
        let mut next = TestRoom { kind, id, room, seed, now_ms, record, peers, connections, others, panics, game };
        next.restart();
        next
    }
}

impl<G> TestRoom<G> {
    pub(crate) fn of(kind: GameKind, seed: u64) -> Self {
        let (record, peers, connections, panics, game) = Default::default();
        let (id, now_ms, others) = ("test".parse().expect("a valid id"), START_MS, Others::new(seed));
        let room = start(&kind, &id, None, seed, now_ms);
        Self { kind, id, room, seed, now_ms, record, peers, connections, others, panics, game }
    }

    /// New rules, with everyone still connected.
    #[cfg(test)]
    pub(crate) fn swap(&mut self, kind: GameKind) {
        self.kind = kind.clone();
        self.handle(Input::Swap(kind.into()));
    }

    /// The state as it would be saved.
    pub(crate) fn saved_state(&self) -> Result<Data, String> {
        let (Shown::State(bytes) | Shown::View(bytes)) = self.room.inspect(&Viewpoint::Operator).shown?;
        Ok(Data::from_bytes(bytes))
    }

    /// Lets hooks panic and be undone, as on a server. [`panics`](Self::panics) then lists them.
    pub fn allow_panics(&mut self) {
        self.panics.get_or_insert_default();
    }

    /// Connects a player, to a new seat or to the one that they have.
    pub fn join(&mut self, player: &str) -> Result<(), String> {
        self.connect(player, false)
    }

    /// Connects a spectator, under an id that no player in the test has.
    pub fn watch(&mut self, spectator: &str) -> Result<(), String> {
        self.connect(spectator, true)
    }

    /// Sends a command as JSON, and waits for the answer. While the simulation runs, that takes until the next send.
    pub fn send(&mut self, player: &str, command: impl Serialize) -> Result<(), String> {
        self.request(player, json!({ "t": "cmd", "data": command, "seen": self.seen_tick(player) }))
    }

    /// Gives up a player's seat.
    pub fn leave(&mut self, player: &str) -> Result<(), String> {
        self.request(player, json!({ "t": "leave" }))
    }

    /// Drops a connection. A player's seat stays.
    pub fn disconnect(&mut self, player: &str) {
        let conn = self.peer(player).conn;
        self.peers.entry(player.into()).and_modify(|peer| peer.closed = Some("disconnected".into()));
        self.handle(Input::Disconnect(conn));
    }

    /// Lets time pass, running every tick and timer at its due time.
    pub fn advance_ms(&mut self, ms: u64) {
        let end_ms = self.now_ms + ms;
        let deadline_ms = |kit: &Self| kit.room.deadline_ms().into_iter().chain(kit.others.deadline_ms()).min();
        while let Some(due_ms) = deadline_ms(self).filter(|&due_ms| due_ms <= end_ms) {
            self.send_inputs();
            self.now_ms = self.now_ms.max(due_ms);
            self.run_due();
        }
        self.now_ms = end_ms;
    }

    /// A deploy: the room is saved in full and loaded again, and whoever was connected comes back.
    pub fn restart(&mut self) {
        let connected = self.connected();
        self.handle(Input::Shutdown);
        self.reload(connected);
    }

    /// A `kill -9`: the room goes back to its last save, and whoever was connected comes back.
    pub fn crash(&mut self) {
        self.reload(self.connected());
    }

    /// A `kill -9`, after which the server stays down for this long.
    pub fn crash_for_ms(&mut self, ms: u64) {
        self.now_ms += ms;
        self.crash();
    }

    /// What a player or spectator sees.
    pub fn view(&self, player: &str) -> &Value {
        self.peer(player).replica.view()
    }

    /// The messages that they have had on their present connection.
    pub fn messages(&self, player: &str) -> &[Value] {
        &self.peer(player).messages
    }

    /// Why their connection has ended, if it has. After a handover it is the other room's id.
    pub fn closed(&self, player: &str) -> Option<&str> {
        self.peer(player).closed.as_deref()
    }

    /// What [`Cx::finish_match`](crate::Cx::finish_match) has been given.
    pub fn results(&self) -> &[Value] {
        &self.others.results
    }

    /// The panics since [`allow_panics`](Self::allow_panics), each as `hook: message`.
    pub fn panics(&self) -> &[String] {
        self.panics.as_deref().unwrap_or_default()
    }

    /// The virtual time, in Unix milliseconds.
    pub fn now_ms(&self) -> u64 {
        self.now_ms
    }

    fn peer(&self, player: &str) -> &Peer {
        self.peers.get(player).unwrap_or_else(|| panic!("{player} has not joined"))
    }

    fn peer_mut(&mut self, player: &str) -> &mut Peer {
        self.peers.get_mut(player).unwrap_or_else(|| panic!("{player} has not joined"))
    }

    fn next_conn(&mut self) -> ConnId {
        self.connections += 1;
        ConnId { index: self.connections, generation: 0 }
    }

    fn connect(&mut self, player: &str, spectate: bool) -> Result<(), String> {
        let conn = self.next_conn();
        self.peers.insert(player.into(), Peer::new(conn, spectate));
        let profile = (self.kind.declared.has_profiles && !spectate).then(|| self.profile(player));
        let (name, claims) = (profile.as_ref().and_then(|it| it.name.clone()), self.others.claims.get(player).cloned());
        let (version, encoding, identity) = (5, Encoding::B2, Identity { claims, profile: profile.map(Box::new) });
        let connect = Connect { player: player.into(), name, version, encoding, client: None, spectate, identity };
        self.handle(Input::Connect(conn, connect));
        self.closed(player).map_or(Ok(()), |reason| Err(reason.into()))
    }

    fn request(&mut self, player: &str, mut message: Value) -> Result<(), String> {
        let peer = self.peer_mut(player);
        message["id"] = peer.next_id().into();
        let input = Input::Text(peer.conn, message.to_string().into_bytes().into());
        self.handle(input);
        let end_ms = self.now_ms + ANSWER_MS;
        loop {
            let peer = self.peer(player);
            if let Some(answer) = peer.answer.clone().or_else(|| peer.closed.clone().map(Err)) {
                return answer;
            }
            let due_ms = self.room.next_tick_ms().filter(|&due_ms| due_ms <= end_ms);
            let due_ms = due_ms.unwrap_or_else(|| panic!("{player} gets no ack, because their view fails"));
            self.advance_ms(due_ms - self.now_ms);
        }
    }

    fn connected(&self) -> Vec<(String, bool)> {
        let open = self.peers.iter().filter(|(_, peer)| peer.closed.is_none());
        open.map(|(player, peer)| (player.clone(), peer.spectator)).collect()
    }

    fn reload(&mut self, connected: Vec<(String, bool)>) {
        self.room = start(&self.kind, &self.id, self.record.clone(), self.seed, self.now_ms);
        self.handle(Input::Timeout);
        for (player, spectate) in connected {
            // A refusal shows in `closed`.
            _ = self.connect(&player, spectate);
        }
    }
}

fn start(kind: &GameKind, id: &RoomId, record: Option<Vec<u8>>, seed: u64, now_ms: u64) -> Room {
    let (kind, id) = (kind.clone(), id.clone());
    let start = Start { kind, id, record, parked: Parked::default(), seed: seed.into(), boot_ms: now_ms, now_ms };
    Room::start(start).unwrap_or_else(|error| panic!("the room does not load: {error}"))
}
