use serde_json::Value;

use crate::ConnId;
use crate::sync::{Frame, Replica};

/// A fake client, on one connection.
pub(crate) struct Peer {
    pub conn: ConnId,
    pub spectator: bool,
    pub replica: Replica,
    pub messages: Vec<Value>,
    /// To the last request.
    pub answer: Option<Result<(), String>>,
    pub closed: Option<String>,
    /// The controls that it holds, which need not have every field.
    pub controls: Option<Value>,
    /// The stamp and the fields of its last input.
    pub last_input: Option<(u64, Value)>,
    /// How far behind the room it draws.
    pub lag_ms: u64,
    last_id: u64,
}

impl Peer {
    pub(crate) fn new(conn: ConnId, spectator: bool) -> Self {
        Self {
            conn,
            spectator,
            replica: Replica::default(),
            messages: Vec::new(),
            answer: None,
            closed: None,
            controls: None,
            last_input: None,
            lag_ms: 0,
            last_id: 0,
        }
    }

    pub(crate) fn next_id(&mut self) -> u64 {
        self.answer = None;
        self.last_id += 1;
        self.last_id
    }

    pub(crate) fn receive(&mut self, frame: Frame) {
        let mut frame = self.replica.receive(frame).expect("the room sends valid frames");
        match frame["t"].as_str() {
            Some("msg") => self.messages.push(frame["d"].take()),
            Some("ack") => self.answer = Some(Ok(())),
            Some("reject" | "error") => self.answer = Some(Err(frame["reason"].as_str().unwrap_or_default().into())),
            _ => {}
        }
    }
}
