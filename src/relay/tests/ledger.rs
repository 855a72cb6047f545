//! Delivery accounting as a strict v3 client does it. It panics at the first broken rule.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

#[derive(Default)]
struct Stream {
    last: u64,
    final_seq: Option<u64>,
    has_data: bool,
    /// Reported, and not yet passed by data.
    omitted: BTreeSet<u64>,
    range_starts: BTreeSet<u64>,
}

impl Stream {
    fn covers(&self, seq: u64) -> bool {
        (self.last + 1..=seq).all(|seq| self.omitted.contains(&seq))
    }

    fn is_finished(&self) -> bool {
        self.final_seq.is_some_and(|seq| self.covers(seq))
    }
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// Of the current room, by sender and epoch.
    streams: BTreeMap<(String, u64), Stream>,
    per_class: Value,
    pub lost: u64,
    pub longest_report: usize,
    unexplained_formats: bool,
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn key(sender: &Value, epoch: &Value) -> (String, u64) {
    (sender.as_str().unwrap().into(), number(epoch))
}

impl Ledger {
    /// Every stream that has ended is delivered or reported to its end.
    pub(crate) fn is_settled(&self) -> bool {
        self.streams.values().all(|stream| stream.final_seq.is_none() || stream.is_finished())
    }

    pub(crate) fn covers(&self, sender: &Value, epoch: &Value, seq: u64) -> bool {
        self.streams[&key(sender, epoch)].covers(seq)
    }

    pub(crate) fn observe(&mut self, message: &Value) {
        let data = &message["data"];
        match message["type"].as_str().unwrap() {
            "RoomOperationResult" => self.observe(&data["result"]),
            "RoomJoined" | "Reconnected" | "SpectatorJoined" => {
                assert!(self.streams.is_empty(), "the old room has not been left");
                data["current_players"].as_array().unwrap().iter().for_each(|player| self.announce(player));
            }
            "RoomLeft" | "SpectatorLeft" => {
                assert!(self.is_settled(), "a barrier overtook a tail");
                self.streams.clear();
            }
            "PlayerJoined" | "PlayerReconnected" => self.announce(&data["player"]),
            "PlayerLeft" if data["epoch"].is_u64() => {
                let stream = self.streams.get_mut(&key(&data["player_id"], &data["epoch"])).unwrap();
                let final_seq = number(&data["final_seq"]);
                assert!(final_seq >= stream.omitted.last().copied().unwrap_or(stream.last));
                stream.final_seq = Some(final_seq);
            }
            "GameData" if data["epoch"].is_u64() => self.deliver(data),
            "DeliveryReport" => self.report(data),
            "Error" if data["error_code"] == "UNSUPPORTED_GAME_DATA_FORMAT" && !self.streams.is_empty() => {
                assert!(std::mem::take(&mut self.unexplained_formats), "the warning has no fresh report before it");
            }
            _ => {}
        }
    }

    pub(crate) fn observe_binary(&mut self, envelope: &[u8]) {
        #[derive(Deserialize)]
        struct Stamped {
            from_player: Uuid,
            epoch: u32,
            seq: u64,
        }
        if let Ok(Stamped { from_player, epoch, seq }) = rmp_serde::from_slice(envelope) {
            self.deliver(&json!({ "from_player": from_player, "epoch": epoch, "seq": seq }));
        }
    }

    fn epochs_of(&self, sender: &str) -> impl Iterator<Item = (u64, &Stream)> {
        self.streams.range((sender.into(), 0)..(sender.into(), u64::MAX)).map(|((_, epoch), stream)| (*epoch, stream))
    }

    fn announce(&mut self, player: &Value) {
        let key @ (_, 1..) = key(&player["id"], &player["epoch"]) else { return };
        assert!(self.epochs_of(&key.0).all(|(epoch, _)| epoch < key.1), "the epoch is not new");
        assert!(self.epochs_of(&key.0).filter(|(_, stream)| !stream.is_finished()).count() < 16);
        self.streams.insert(key, Stream { last: number(&player["seq"]), ..Stream::default() });
    }

    fn deliver(&mut self, data: &Value) {
        let (key, seq) = (key(&data["from_player"], &data["epoch"]), number(&data["seq"]));
        for (epoch, other) in self.epochs_of(&key.0) {
            assert!(epoch >= key.1 || other.is_finished(), "an older epoch has an open tail");
            assert!(epoch <= key.1 || !other.has_data, "data went back to an older epoch");
        }
        let stream = self.streams.get_mut(&key).expect("the epoch was announced");
        assert!(seq > stream.last && seq <= stream.final_seq.unwrap_or(seq), "{data}");
        assert!(!stream.omitted.contains(&seq), "reported, and then delivered: {data}");
        assert!(stream.covers(seq - 1), "no report explains the hole before {data}");
        (stream.last, stream.has_data) = (seq, true);
        stream.omitted = stream.omitted.split_off(&seq);
        stream.range_starts = stream.range_starts.split_off(&seq);
    }

    fn report(&mut self, report: &Value) {
        let gaps = report["gaps"].as_array().unwrap();
        assert!((1..=256).contains(&gaps.len()));
        self.longest_report = self.longest_report.max(gaps.len());
        let unfinished = self.streams.values().filter(|stream| !stream.is_finished());
        assert!(unfinished.map(|stream| stream.range_starts.len()).sum::<usize>() + gaps.len() <= 1024);
        let mut sizes = BTreeMap::new();
        for gap in gaps {
            let stream =
                self.streams.get_mut(&key(&gap["from_player"], &gap["epoch"])).expect("the epoch was announced");
            let (from, to) = (number(&gap["from_seq"]), number(&gap["to_seq"]));
            assert!(stream.last < from && from <= to && to <= stream.final_seq.unwrap_or(to), "{gap}");
            assert!((from..=to).all(|seq| stream.omitted.insert(seq)), "reported twice: {gap}");
            stream.range_starts.insert(from);
            *sizes.entry(gap["reason"].as_str().unwrap()).or_default() += to - from + 1;
            self.lost += to - from + 1;
        }
        self.unexplained_formats |= sizes.contains_key("unsupported_format");
        let (before, after) = (&self.per_class, &report["per_class"]);
        let growth = |class: &str, counter: &str| {
            number(&after[class][counter]).checked_sub(number(&before[class][counter])).expect("no counter falls")
        };
        let classes = ["reliable", "latest", "volatile"];
        let counted = [
            ("latest_superseded", growth("latest", "superseded")),
            ("latest_dropped_full", growth("latest", "dropped_full")),
            ("volatile_dropped", growth("volatile", "dropped")),
            ("unsupported_format", classes.iter().map(|class| growth(class, "unsupported_format")).sum()),
        ];
        assert_eq!(sizes, counted.into_iter().filter(|&(_, size)| size > 0).collect());
        classes.iter().for_each(|class| _ = growth(class, "delivered"));
        self.per_class = after.clone();
    }
}
