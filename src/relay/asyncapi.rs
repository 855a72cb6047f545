//! The AsyncAPI document of the relay protocol, generated from the wire types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::wire::{Event, Membership, Notice, Request};

const DESCRIPTION: &str = "Lobbies, message relay and WebRTC signalling, compatible with Signal Fish protocol v2 and \
    v3. A text message is one object with `type` and, if it has a payload, `data`. Whatever is marked (v2) or (v3) \
    exists only on a connection that negotiated that version. Clients must ignore fields that they do not know.";
const SENT_BINARY: &str = "Game data in the connection's negotiated binary format: the bare payload, always reliable.";
const RELAYED_BINARY: &str = "Binary game data from a player with the same format: a MessagePack map of `from_player` \
    (bin, 16 bytes), `encoding` (str), `payload` (bin) and, on v3, `seq` and `epoch`. On v2, `rkyv` and `protobuf` \
    payloads arrive bare.";

/// One direction of the protocol.
struct Side {
    /// Keeps apart the names that both directions use.
    prefix: &'static str,
    generator: SchemaGenerator,
    messages: Map<String, Value>,
}

impl Side {
    fn new(prefix: &'static str, settings: SchemaSettings, binary_summary: &str) -> Self {
        let settings = settings.with(|settings| settings.definitions_path = "/components/schemas".into());
        let binary = json!({
            "summary": binary_summary,
            "contentType": "application/octet-stream",
            "payload": { "type": "string", "format": "binary" },
        });
        Self {
            prefix,
            generator: settings.into_generator(),
            messages: Map::from_iter([(format!("{prefix}Binary"), binary)]),
        }
    }

    /// Adds a message for each variant of a tagged enum.
    fn with<Family: JsonSchema>(mut self) -> Self {
        let schema = Family::json_schema(&mut self.generator).to_value();
        for variant in schema["oneOf"].as_array().into_iter().flatten() {
            let name = variant["properties"]["type"]["const"].as_str().expect("every variant has a tag");
            let mut payload = variant.clone();
            let summary = payload.as_object_mut().and_then(|payload| payload.remove("description"));
            let message = json!({ "name": name, "summary": summary, "payload": payload });
            self.messages.insert(format!("{}{name}", self.prefix), message);
        }
        self
    }

    fn operation(&self, action: &str, summary: &str) -> Value {
        let messages: Vec<_> = self.messages.keys().map(|id| link("channels/relay/messages", id)).collect();
        json!({ "action": action, "summary": summary, "channel": link("channels", "relay"), "messages": messages })
    }
}

fn link(folder: &str, name: &str) -> Value {
    json!({ "$ref": format!("#/{folder}/{name}") })
}

/// The document, as `docs/asyncapi.json` has it.
pub fn document() -> Value {
    let mut client = Side::new("client", SchemaSettings::draft07().for_deserialize(), SENT_BINARY).with::<Request>();
    let server = Side::new("server", SchemaSettings::draft07().for_serialize(), RELAYED_BINARY);
    let mut server = server.with::<Notice>().with::<Event>().with::<Membership>();
    // A type that travels both ways is described as it is read, which also covers how it is written.
    let mut schemas = server.generator.take_definitions(true);
    schemas.extend(client.generator.take_definitions(true));
    let messages: Map<_, _> = client.messages.clone().into_iter().chain(server.messages.clone()).collect();
    let links: Map<_, _> = messages.keys().map(|id| (id.clone(), link("components/messages", id))).collect();
    json!({
        "asyncapi": "3.0.0",
        "info": { "title": "tickshard relay protocol", "version": "3", "description": DESCRIPTION },
        "defaultContentType": "application/json",
        "servers": { "local": { "host": "127.0.0.1:3536", "protocol": "ws" } },
        "channels": { "relay": {
            "address": "/{version}/ws",
            "parameters": { "version": {
                "enum": ["v2", "v3"],
                "description": "The protocol version, unless `Authenticate` asks for another.",
            } },
            "messages": links,
        } },
        "operations": {
            "fromClient": client.operation("receive", "What the server accepts."),
            "toClient": server.operation("send", "What the server sends."),
        },
        "components": { "messages": messages, "schemas": schemas },
    })
}
