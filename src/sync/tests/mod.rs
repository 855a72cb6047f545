mod formats;
mod key_tables;
mod limits;
mod properties;
mod sharing;
mod values;

use serde::Serialize;
use serde_json::Value;

use super::*;

const ENCODINGS: [Encoding; 5] = [Encoding::JsonV1, Encoding::Json, Encoding::B1V1, Encoding::B1, Encoding::B2];

/// Both ends of a connection.
struct Client {
    viewer: Viewer,
    replica: Replica,
}

impl Client {
    fn new(encoding: Encoding) -> Self {
        Client { viewer: Viewer::new(encoding), replica: Replica::default() }
    }

    fn view(&self) -> &Value {
        self.replica.view()
    }
}

/// A frame as it arrived.
struct Received {
    id: FrameId,
    bytes: Vec<u8>,
    json: Value,
}

impl Received {
    fn mentions(&self, text: &str) -> bool {
        self.bytes.windows(text.len()).any(|bytes| bytes == text.as_bytes())
    }
}

#[derive(Default)]
struct Room {
    views: Views,
    frames: Frames,
    head: Head,
}

impl Room {
    fn join(&mut self, encoding: Encoding, view: &impl Serialize) -> Client {
        let mut client = Client::new(encoding);
        self.welcome(&mut client, view);
        client
    }

    fn welcome(&mut self, client: &mut Client, view: &impl Serialize) {
        self.views.begin_welcome();
        let view = self.views.capture(view).unwrap();
        let mut frame = format!(r#"{{"t":"welcome","seq":{},"state":"#, self.head.seq).into_bytes();
        self.views.welcome(&mut client.viewer, view, &mut frame);
        frame.push(b'}');
        client.replica.receive(Frame { binary: false, payload: &frame }).unwrap();
    }

    fn begin_send(&mut self) {
        self.views.begin_send();
        self.frames.clear();
        self.head.seq += 1;
        self.head.tick += 1;
    }

    fn show(&mut self, client: &mut Client, view: &impl Serialize) -> Option<Received> {
        let view = self.views.capture(view).unwrap();
        let id = self.views.update(&mut client.viewer, view, self.head, &mut self.frames)?;
        let frame = self.frames.get(id);
        Some(Received { id, bytes: frame.payload.to_vec(), json: client.replica.receive(frame).unwrap() })
    }

    /// A send with one connection.
    fn send(&mut self, client: &mut Client, view: &impl Serialize) -> Option<Received> {
        self.begin_send();
        self.show(client, view)
    }
}

fn parse(text: &str) -> Value {
    text.parse().unwrap()
}

/// A map that keeps its order, and its duplicates.
struct Pairs<K, V>(Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Pairs<K, V> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}
