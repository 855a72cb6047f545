//! The AsyncAPI document of the relay protocol, generated from the wire types.
//!
//! The types have the fields of both versions. A comment that begins with `(v2` or `(v3` keeps its field or message out
//! of the other version's schemas.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::wire::{Event, Membership, Notice, Request};

const DESCRIPTION: &str = "Lobbies, message relay and WebRTC signalling, compatible with Signal Fish protocol v2 and \
    v3. A text message is one object with `type` and, if it has a payload, `data`. Each version has its own channel and \
    schemas, which list every field and allow no other. A later server may add fields, so a client should ignore \
    those that it does not know.";
const SENT_BINARY: &str = "Game data in the connection's negotiated binary format: the bare payload, always reliable.";
const RELAYED_BINARY: &str = "Binary game data from a player with the same format: a MessagePack map of `from_player` \
    (bin, 16 bytes), `encoding` (str), `payload` (bin) and, on v3, `seq` and `epoch`. On v2, `rkyv` and `protobuf` \
    payloads arrive bare.";

const SCHEMAS: &str = "#/components/schemas/";
/// An optional field with one of these names is v3's, whatever its comment.
const DELIVERY_FIELDS: [&str; 5] = ["class", "epoch", "final_seq", "key", "seq"];
/// Apart from these, the server always sends a version's own fields on that version.
const OCCASIONAL_FIELDS: [&str; 4] = ["class", "connection_info", "ice_servers", "key"];

/// One direction of the protocol, for both versions.
struct Side {
    name: &'static str,
    /// What the server does with these messages.
    action: &'static str,
    binary_summary: &'static str,
    variants: Vec<Value>,
    definitions: Map<String, Value>,
}

fn generator(settings: SchemaSettings) -> SchemaGenerator {
    settings.with(|settings| settings.definitions_path = "/components/schemas".into()).into_generator()
}

/// The schema of each variant of a tagged enum.
fn variants<Family: JsonSchema>(generator: &mut SchemaGenerator) -> Vec<Value> {
    Family::json_schema(generator).get("oneOf").and_then(Value::as_array).cloned().unwrap_or_default()
}

fn link(folder: &str, name: &str) -> Value {
    json!({ "$ref": format!("#/{folder}/{name}") })
}

/// `"v2"` or `"v3"`, if the schema's comment keeps it to one version.
fn marked_version(schema: &Value) -> Option<&'static str> {
    let mark = schema["description"].as_str()?.strip_prefix('(')?;
    ["v2", "v3"].into_iter().find(|version| mark.starts_with(version))
}

/// Writes the schemas of one side for one version.
struct Narrowing<'a> {
    version: &'static str,
    side: &'a Side,
    schemas: &'a mut Map<String, Value>,
}

impl Narrowing<'_> {
    fn name(&self, name: &str) -> String {
        format!("{}{name}", self.version.to_uppercase())
    }

    /// Adds a schema under this version's name for it, and gives a reference to it.
    fn define(&mut self, name: &str, schema: &Value) -> Value {
        let name = self.name(name);
        // A type that travels both ways is described as it is read, which also covers how it is written.
        if !self.schemas.contains_key(&name) {
            let mut schema = schema.clone();
            self.narrow(&mut schema);
            schema["title"] = name.as_str().into();
            self.schemas.insert(name.clone(), schema);
        }
        link("components/schemas", &name)
    }

    fn narrow(&mut self, schema: &mut Value) {
        if let Some(name) = schema["$ref"].as_str().and_then(|target| target.strip_prefix(SCHEMAS)) {
            let side = self.side;
            schema["$ref"] = self.define(name, &side.definitions[name])["$ref"].take();
        }
        if schema.get("properties").is_some() {
            self.narrow_fields(schema);
        }
        // Some generators take a schema that has only a comment for an object's.
        if schema.as_object().is_some_and(|keywords| keywords.keys().eq(["description"])) {
            schema["type"] = json!(["null", "boolean", "number", "string", "array", "object"]);
        }
        for keyword in ["items", "allOf", "anyOf", "oneOf"] {
            match schema.get_mut(keyword) {
                Some(Value::Array(parts)) => parts.iter_mut().for_each(|part| self.narrow(part)),
                Some(part) => self.narrow(part),
                None => {}
            }
        }
    }

    fn narrow_fields(&mut self, object: &mut Value) {
        let mut required = object["required"].as_array().cloned().unwrap_or_default();
        object["properties"].as_object_mut().expect("`properties` is an object").retain(|name, field| {
            let is_optional = !required.contains(&name.as_str().into());
            let is_delivery = is_optional && DELIVERY_FIELDS.contains(&name.as_str());
            let version = marked_version(field).or(is_delivery.then_some("v3"));
            if version.is_some_and(|version| version != self.version) {
                return false;
            }
            if self.side.action == "send" && is_optional {
                // The server leaves out an optional field that has no value.
                forbid_null(field);
                if version.is_some() && !OCCASIONAL_FIELDS.contains(&name.as_str()) {
                    required.push(name.as_str().into());
                }
            }
            self.narrow(field);
            true
        });
        required.sort_by_key(Value::to_string);
        object["required"] = required.into();
        object["additionalProperties"] = false.into();
    }

    /// Defines each text message and their union, and gives every message by its id.
    fn messages(&mut self) -> Map<String, Value> {
        let (side, version) = (self.side, self.version);
        let binary = json!({
            "summary": side.binary_summary,
            "contentType": "application/octet-stream",
            "payload": { "type": "string", "format": "binary" },
        });
        let mut messages = Map::from_iter([(self.name(&format!("{}Binary", side.name)), binary)]);
        let mut payloads = Vec::new();
        for variant in side.variants.iter().filter(|variant| marked_version(variant).is_none_or(|own| own == version)) {
            let tag = variant["properties"]["type"]["const"].as_str().expect("every variant has a tag");
            let id = format!("{}{tag}", side.name);
            let payload = self.define(&id, variant);
            messages
                .insert(self.name(&id), json!({ "name": tag, "summary": variant["description"], "payload": payload }));
            payloads.push(payload);
        }
        let union = self.name(&format!("{}Message", side.name));
        self.schemas.insert(union.clone(), json!({ "title": union, "oneOf": payloads }));
        messages
    }
}

fn forbid_null(field: &mut Value) {
    if let Some(Value::Array(types)) = field.get_mut("type") {
        types.retain(|name| name != "null");
        field["type"] = types[0].take();
    }
    if let Some(Value::Array(choices)) = field.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
}

fn sides() -> [Side; 2] {
    let mut reader = generator(SchemaSettings::draft07().for_deserialize());
    let mut writer = generator(SchemaSettings::draft07().for_serialize());
    let client = Side {
        name: "Client",
        action: "receive",
        binary_summary: SENT_BINARY,
        variants: variants::<Request>(&mut reader),
        definitions: reader.take_definitions(true),
    };
    let families = [variants::<Notice>, variants::<Event>, variants::<Membership>];
    let server = Side {
        name: "Server",
        action: "send",
        binary_summary: RELAYED_BINARY,
        variants: families.iter().flat_map(|family| family(&mut writer)).collect(),
        definitions: writer.take_definitions(true),
    };
    [client, server]
}

/// The document, as `docs/asyncapi.json` has it.
pub fn document() -> Value {
    let [mut channels, mut operations, mut messages, mut schemas] = [(); 4].map(|()| Map::new());
    for version in ["v2", "v3"] {
        let mut links = Map::new();
        for side in &sides() {
            let mut own = Narrowing { version, side, schemas: &mut schemas }.messages();
            own.sort_keys();
            let listed: Vec<_> = own.keys().map(|id| link(&format!("channels/{version}/messages"), id)).collect();
            let operation = json!({ "action": side.action, "channel": link("channels", version), "messages": listed });
            operations.insert(format!("{version}From{}", side.name), operation);
            links.extend(own.keys().map(|id| (id.clone(), link("components/messages", id))));
            messages.extend(own);
        }
        let description = format!("A connection on {version}. `Authenticate` can negotiate it at either address.");
        let channel = json!({ "address": format!("/{version}/ws"), "description": description, "messages": links });
        channels.insert(version.into(), channel);
    }
    let mut document = json!({
        "asyncapi": "3.0.0",
        "info": { "title": "tickshard relay protocol", "version": "3", "description": DESCRIPTION },
        "defaultContentType": "application/json",
        "servers": { "local": { "host": "127.0.0.1:3536", "protocol": "ws" } },
        "channels": channels,
        "operations": operations,
        "components": { "messages": messages, "schemas": schemas },
    });
    // Whether serde_json keeps the order of keys depends on the build's features, and the document must not.
    document.sort_all_objects();
    document
}
