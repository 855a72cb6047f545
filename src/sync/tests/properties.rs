//! Whatever happens in a room, every client holds exactly its view.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

/// A value with its keys in any order, which may refer to the shared parts of a [`World`].
#[derive(Clone)]
enum Tree {
    Leaf(Value),
    Number(f64),
    Array(Vec<Tree>),
    Object(Vec<(String, Tree)>),
    Part(usize),
}

const PARTS: usize = 6;

fn number(random: &mut Rng) -> f64 {
    match random.u8(..8) {
        0 => f64::from_bits(random.u64(..)),
        1 => random.choice([f64::NAN, f64::INFINITY, -0.0, 1e12, -999_999_999_999.999, 2f64.powi(53)]).unwrap(),
        2 => random.i64(..) as f64 / 10f64.powi(random.i32(0..12)),
        _ => random.i32(-300..300) as f64 / 10f64.powi(random.i32(0..5)),
    }
}

fn key(random: &mut Rng) -> String {
    match random.u8(..10) {
        0 => random.u32(..).to_string(),
        1 => "é\"".repeat(random.usize(..60)),
        _ => random.char('a'..='e').into(),
    }
}

impl Tree {
    /// Refers only to parts below `parts`, so that no part holds itself.
    fn new(random: &mut Rng, depth: u8, parts: usize) -> Tree {
        let length = random.usize(..6);
        match random.u8(..if depth == 0 { 5 } else { 10 }) {
            0 => Tree::Leaf(random.choice([Value::Null, true.into(), false.into(), "".into(), "x".into()]).unwrap()),
            1 if parts > 0 => Tree::Part(random.usize(..parts)),
            1..5 => Tree::Number(number(random)),
            5 => Tree::Array((0..length).map(|_| Tree::new(random, depth - 1, parts)).collect()),
            6 => {
                let point = |random: &mut Rng| ["x", "y"].map(|key| (key.into(), Tree::Number(random.i8(..).into())));
                Tree::Object((0..length).map(|_| (key(random), Tree::Object(point(random).into()))).collect())
            }
            _ => Tree::Object((0..length).map(|_| (key(random), Tree::new(random, depth - 1, parts))).collect()),
        }
    }

    fn change(&mut self, random: &mut Rng, parts: usize) {
        match (&mut *self, random.u8(..24)) {
            (_, 0) => *self = Tree::new(random, 2, parts),
            (Tree::Number(x), 1..14) => *x = (*x * 10.0 + f64::from(random.i8(..))).round() / 10.0,
            (Tree::Array(elements), 1..4) => {
                elements.insert(random.usize(..=elements.len()), Tree::new(random, 1, parts))
            }
            (Tree::Array(elements), 4..7) if !elements.is_empty() => {
                _ = elements.remove(random.usize(..elements.len()))
            }
            (Tree::Array(elements), _) => elements.iter_mut().for_each(|element| element.change(random, parts)),
            (Tree::Object(members), 1..4) => members.push((key(random), Tree::new(random, 2, parts))),
            (Tree::Object(members), 4..6) if !members.is_empty() => _ = members.remove(random.usize(..members.len())),
            (Tree::Object(members), 6..8) => random.shuffle(members),
            (Tree::Object(members), _) => members.iter_mut().for_each(|(_, member)| member.change(random, parts)),
            _ => {}
        }
    }

    /// What a client should see, worked out without the code under test.
    fn expected(&self, parts: &[Tree]) -> Value {
        match self {
            Tree::Leaf(value) => value.clone(),
            Tree::Number(x) if x.fract() == 0.0 && x.abs() < 1e16 => (*x as i64).into(),
            Tree::Number(x) => (*x).into(),
            Tree::Array(elements) => elements.iter().map(|element| element.expected(parts)).collect(),
            Tree::Object(members) => members.iter().map(|(key, member)| (key, member.expected(parts))).collect(),
            Tree::Part(part) => parts[*part].expected(parts),
        }
    }
}

/// A tree to serialise, with the parts before it.
struct Linked<'a>(&'a Tree, &'a [&'a Linked<'a>]);

impl Serialize for Linked<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let linked = |tree| Linked(tree, self.1);
        match self.0 {
            Tree::Leaf(value) => value.serialize(serializer),
            Tree::Number(x) => x.serialize(serializer),
            Tree::Array(elements) => serializer.collect_seq(elements.iter().map(linked)),
            Tree::Object(members) => serializer.collect_map(members.iter().map(|(key, member)| (key, linked(member)))),
            Tree::Part(part) => Shared::new(self.1[*part]).serialize(serializer),
        }
    }
}

fn link<'a>(parts: &'a [Tree], arena: &'a bumpalo::Bump) -> &'a [&'a Linked<'a>] {
    parts.iter().fold(&[], |earlier, part| {
        let linked = &*arena.alloc(Linked(part, earlier));
        arena.alloc_slice_copy(&[earlier, &[linked]].concat())
    })
}

struct World {
    random: Rng,
    room: Room,
    parts: Vec<Tree>,
    players: Vec<(Client, Tree)>,
}

impl World {
    fn new(seed: u64) -> World {
        let mut random = Rng::with_seed(seed);
        let parts = (0..PARTS).map(|part| Tree::new(&mut random, 2, part)).collect();
        World { random, room: Room::default(), parts, players: Vec::new() }
    }

    fn change(&mut self) {
        for (part, tree) in self.parts.iter_mut().enumerate() {
            tree.change(&mut self.random, part);
        }
        for (_, view) in &mut self.players {
            view.change(&mut self.random, PARTS);
        }
    }

    /// Welcomes a new player, or an old one again.
    fn welcome(&mut self) {
        let (random, arena) = (&mut self.random, bumpalo::Bump::new());
        let player = random.usize(..10).min(self.players.len());
        if player == self.players.len() {
            let whole = Tree::Part(PARTS - 1);
            let own = Tree::Object(vec![("all".into(), whole.clone()), ("own".into(), Tree::new(random, 3, PARTS))]);
            self.players
                .push((Client::new(random.choice(ENCODINGS).unwrap()), if random.bool() { whole } else { own }));
        }
        let (client, view) = &mut self.players[player];
        self.room.welcome(client, &Linked(view, link(&self.parts, &arena)));
        assert_eq!(*client.view(), view.expected(&self.parts));
    }

    fn send(&mut self) -> Vec<Received> {
        let (arena, mut frames) = (bumpalo::Bump::new(), Vec::new());
        let parts = link(&self.parts, &arena);
        self.room.begin_send();
        for (client, view) in &mut self.players {
            match self.random.u8(..30) {
                0 => continue,
                1 => client.viewer.forget(),
                2 => _ = self.room.show(client, &Shared::new(parts[0])),
                _ => {}
            }
            self.room.head.c = self.random.bool().then_some(1);
            let before = client.view().clone();
            let received = self.room.show(client, &Linked(view, parts));
            assert_eq!(*client.view(), view.expected(&self.parts), "{:?}", client.viewer.encoding);
            let is_patch = received.as_ref().is_some_and(|frame| frame.json["t"] == "patch");
            assert!(!is_patch || *client.view() != before, "a patch without a change");
            frames.extend(received);
        }
        frames
    }

    fn step(&mut self) -> Vec<Received> {
        while self.random.u8(..3) == 0 {
            self.change();
            self.welcome();
        }
        self.change();
        self.send()
    }
}

#[test]
fn random_views() {
    for seed in 0..60 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        (0..40).for_each(|_| drop(world.step()));
    }
}

#[test]
fn random_views_with_more_keys_than_a_table_holds() {
    let mut random = Rng::with_seed(1);
    let (mut room, mut clients, mut units) = (Room::default(), Vec::new(), BTreeMap::new());
    let mut longest_table = 0;
    for send in 0..14 {
        if send < 3 || send == 12 {
            clients.extend([Encoding::B1, Encoding::B2].map(|encoding| room.join(encoding, &units)));
        }
        units.retain(|_, _| random.u8(..4) == 0);
        units.extend((0..1500).map(|_| (random.u16(..), random.u8(..))));
        let expected = serde_json::to_value(&units).unwrap();
        room.begin_send();
        for client in &mut clients {
            room.show(client, &Shared::new(&units));
            assert_eq!(*client.view(), expected);
        }
        longest_table = longest_table.max(clients[0].replica.key_table().count());
    }
    assert_eq!(longest_table, 8192);
}

#[test]
fn damaged_frames_never_panic_a_replica() {
    let (mut world, mut replica, mut refused) = (World::new(1), Replica::default(), 0);
    for _ in 0..100 {
        for Received { bytes, .. } in world.step() {
            for _ in 0..8 {
                let mut damaged = bytes.clone();
                damaged[world.random.usize(..bytes.len())] = world.random.u8(..) >> world.random.u8(..5);
                refused += usize::from(replica.receive(Frame { binary: bytes[0] != b'{', payload: &damaged }).is_err());
            }
        }
    }
    assert!(refused > 1000);
}
