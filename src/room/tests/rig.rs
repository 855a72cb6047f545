use serde_json::{Value, json};

use super::game::{Do, Lab};
use crate::ConnId;
use crate::room::{Connect, Game, GameKind, Input, LoadError, Output, Parked, Room, Save, Start};
use crate::sync::Encoding;

pub(crate) const T0: u64 = 1_000_000;

pub(crate) fn conn(index: u32) -> ConnId {
    ConnId { index, generation: 0 }
}

pub(crate) fn connect(player: &str, encoding: Encoding) -> Connect {
    Connect {
        player: player.into(),
        name: None,
        version: 5,
        encoding,
        client: Some("app".into()),
        spectate: false,
        identity: Default::default(),
    }
}

pub(crate) fn start<G: Game>(
    id: &str,
    record: Option<Vec<u8>>,
    parked: Parked,
    now_ms: u64,
) -> Result<Room, LoadError> {
    let (kind, seed) = (GameKind::of::<G>("lab"), u128::from(now_ms) << 8 | u128::from(id.as_bytes()[0]));
    Room::start(Start { kind, id: id.parse().unwrap(), record, parked, seed, boot_ms: now_ms, now_ms })
}

/// A room whose time, saves and output the test steps through by hand. Player `pN` has connection N.
pub(crate) struct Rig {
    pub room: Room,
    pub now_ms: u64,
    pub saved: Option<Save>,
    last_id: i64,
}

impl Rig {
    pub(crate) fn new(players: u32) -> Self {
        Self::of::<Lab>(players)
    }

    pub(crate) fn of<G: Game>(players: u32) -> Self {
        let room = start::<G>("a", None, Parked::default(), T0).unwrap();
        let mut rig = Self { room, now_ms: T0, saved: None, last_id: 0 };
        (0..players).for_each(|player| rig.join(player));
        rig.save_and_read(0);
        rig
    }

    pub(crate) fn running(players: u32) -> Self {
        let mut rig = Self::new(players);
        rig.command(0, Do::Run(true));
        rig.save_and_read(0);
        rig
    }

    pub(crate) fn join(&mut self, player: u32) {
        self.input(Input::Connect(conn(player), connect(&format!("p{player}"), Encoding::Json)));
    }

    pub(crate) fn input(&mut self, input: Input) {
        self.room.handle(input, self.now_ms);
    }

    pub(crate) fn text(&mut self, player: u32, text: &str) {
        self.input(Input::Text(conn(player), text.as_bytes().into()));
    }

    pub(crate) fn command(&mut self, player: u32, command: Do) {
        self.last_id += 1;
        self.text(player, &json!({ "t": "cmd", "id": self.last_id, "data": command }).to_string());
    }

    /// Jumps ahead and wakes the room once, however late that is.
    pub(crate) fn wake_after(&mut self, ms: u64) {
        self.now_ms += ms;
        self.input(Input::Timeout);
    }

    /// Returns whether there was a save.
    pub(crate) fn save(&mut self) -> bool {
        let Some(save) = self.room.poll_save().unwrap() else { return false };
        self.saved = Some(save);
        self.room.confirm_save();
        true
    }

    /// What has been released, and for whom. A close is a frame of type `close`.
    pub(crate) fn released_for_all(&mut self) -> Vec<(ConnId, Value)> {
        let mut frames = Vec::new();
        self.room.release(|outbox| {
            frames.extend(outbox.items.iter().filter_map(|output| match output {
                Output::Frame(to, id) => Some((*to, serde_json::from_slice(outbox.frames.get(*id).payload).ok()?)),
                Output::Close(to, close) => Some((*to, json!({ "t": "close", "reason": close.reason }))),
                _ => None,
            }));
        });
        frames
    }

    /// What has been released for one player. The others' output is dropped.
    pub(crate) fn released(&mut self, player: u32) -> Vec<Value> {
        self.released_for_all().into_iter().filter(|(to, _)| *to == conn(player)).map(|(_, frame)| frame).collect()
    }

    pub(crate) fn save_and_read(&mut self, player: u32) -> Vec<Value> {
        let mut frames = self.released(player);
        self.save();
        frames.extend(self.released(player));
        frames
    }

    pub(crate) fn game(&self) -> &Lab {
        self.room.state().downcast_ref().unwrap()
    }
}

/// Each frame's type, and its reason if it has one.
pub(crate) fn outline(frames: &[Value]) -> Vec<String> {
    let words = |frame: &Value| [&frame["t"], &frame["reason"]].map(|word| word.as_str().unwrap_or("")).join(" ");
    frames.iter().map(|frame| words(frame).trim_end().to_owned()).collect()
}
