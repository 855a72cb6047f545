//! The serializer that turns a view into the flat form. It maps Rust to JSON as serde_json does.

use std::any::TypeId;
use std::fmt::{Display, Write};

use ahash::AHashMap;
use serde::ser::{self, Error, Serialize, Serializer};

use super::flat::{self, Entry, Flat, Node, PartId};
use super::keys::{KeyId, Keys};
use super::map_key::MapKey;
use super::{MAX_DEPTH, ViewError, number, shared};

/// The struct and field name by which serde_json's `RawValue` hands over its text.
const RAW_JSON: &str = "$serde_json::private::RawValue";

/// Holds the views of the current send.
#[derive(Default)]
pub(super) struct Recorder {
    pub flat: Flat,
    pub keys: Keys,
    /// By address and type: the part, and how many levels it nests.
    shared: AHashMap<(usize, TypeId), (PartId, usize)>,
    /// The members of every container that is still open, innermost last.
    open: Vec<Entry>,
    deepest: usize,
    displayed: String,
}

impl Recorder {
    pub fn capture<T: Serialize + ?Sized>(&mut self, view: &T) -> Result<PartId, ViewError> {
        self.open.clear();
        let node = view.serialize(Capture { recorder: self, depth: 0 })?;
        Ok(self.flat.add_part(node))
    }

    pub fn forget_addresses(&mut self) {
        self.shared.clear();
    }

    /// Gives back the memory of what is only used during a send.
    pub fn release_scratch(&mut self) {
        (self.shared, self.open, self.displayed) = Default::default();
    }

    fn reach(&mut self, depth: usize) -> Result<(), ViewError> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH { Err(ViewError::TooDeep) } else { Ok(()) }
    }

    #[inline]
    fn make_room(&self, more_bytes: usize) -> Result<(), ViewError> {
        let held_bytes = self.flat.mark().size_bytes() + size_of_val(&*self.open) + self.keys.size_bytes();
        if held_bytes + more_bytes > flat::MAX_BYTES { Err(ViewError::TooLarge) } else { Ok(()) }
    }

    fn text(&mut self, text: &str) -> Captured {
        self.make_room(text.len())?;
        Ok(Node::Text(self.flat.add_text(text)))
    }

    /// Closes the object whose members start at `start`. Of two with one key the last counts, as in `JSON.parse`.
    fn object(&mut self, start: usize) -> Node {
        let members = &mut self.open[start..];
        let mut distinct = 0;
        for i in 0..members.len() {
            let member = members[i];
            let mut position = self.keys.position(member.key);
            if position >= distinct || members[position].key != member.key {
                position = distinct;
                self.keys.note_position(member.key, position);
                distinct += 1;
            }
            members[position] = member;
        }
        Node::Object(self.flat.add_entries(&members[..distinct]))
    }
}

/// Serialises one value, which lies inside `depth` containers.
pub(super) struct Capture<'a> {
    recorder: &'a mut Recorder,
    depth: usize,
}

type Captured = Result<Node, ViewError>;
type Opened<'a> = Result<Container<'a>, ViewError>;

impl<'a> Capture<'a> {
    #[inline]
    fn open(self, variant: Option<&'static str>) -> Opened<'a> {
        let depth = self.depth + 1 + usize::from(variant.is_some());
        self.recorder.reach(depth)?;
        let start = self.recorder.open.len();
        Ok(Container { recorder: self.recorder, depth, start, end: start, key: None, variant, raw: None })
    }

    fn share<T: Serialize + ?Sized>(self, part: &T) -> Captured {
        let Capture { recorder, depth } = self;
        let identity = (std::ptr::from_ref(part).addr(), typeid::of::<T>());
        if let Some(&(id, levels)) = recorder.shared.get(&identity) {
            recorder.reach(depth + levels)?;
            return Ok(Node::Part(id));
        }
        let deepest_outside = std::mem::replace(&mut recorder.deepest, depth);
        let node = part.serialize(Capture { recorder, depth })?;
        let id = recorder.flat.add_part(node);
        recorder.shared.insert(identity, (id, recorder.deepest - depth));
        recorder.deepest = recorder.deepest.max(deepest_outside);
        Ok(Node::Part(id))
    }
}

macro_rules! integers {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Captured {
            Ok(Node::Number(value as f64))
        }
    )*};
}

impl<'a> Serializer for Capture<'a> {
    type Ok = Node;
    type Error = ViewError;
    type SerializeSeq = Container<'a>;
    type SerializeTuple = Container<'a>;
    type SerializeTupleStruct = Container<'a>;
    type SerializeTupleVariant = Container<'a>;
    type SerializeMap = Container<'a>;
    type SerializeStruct = Container<'a>;
    type SerializeStructVariant = Container<'a>;

    integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    fn serialize_f32(self, value: f32) -> Captured {
        self.serialize_f64(number::widen(value))
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Captured {
        Ok(number::normalise(value).map_or(Node::Null, Node::Number))
    }

    fn serialize_bool(self, value: bool) -> Captured {
        Ok(Node::Bool(value))
    }

    fn serialize_char(self, value: char) -> Captured {
        self.recorder.text(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, value: &str) -> Captured {
        self.recorder.text(value)
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Captured {
        let recorder = self.recorder;
        display(value, &mut recorder.displayed)?;
        recorder.make_room(recorder.displayed.len())?;
        Ok(Node::Text(recorder.flat.add_text(&recorder.displayed)))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Captured {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Captured {
        Ok(Node::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Captured {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Captured {
        Ok(Node::Null)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Captured {
        Ok(Node::Null)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Captured {
        self.recorder.text(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Captured {
        if name == shared::MARKER { self.share(value) } else { value.serialize(self) }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, variant: &str, value: &T) -> Captured {
        self.collect_map([(variant, value)])
    }

    fn serialize_seq(self, _: Option<usize>) -> Opened<'a> {
        self.open(None)
    }

    fn serialize_tuple(self, _: usize) -> Opened<'a> {
        self.open(None)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Opened<'a> {
        self.open(None)
    }

    fn serialize_tuple_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Opened<'a> {
        self.open(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Opened<'a> {
        self.open(None)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Opened<'a> {
        self.open(None)
    }

    fn serialize_struct_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Opened<'a> {
        self.open(Some(variant))
    }
}

/// Replaces `buffer` with the value's text. serde's own way allocates a `String` each time.
pub(super) fn display<T: Display + ?Sized>(value: &T, buffer: &mut String) -> Result<(), ViewError> {
    buffer.clear();
    write!(buffer, "{value}").map_err(ViewError::custom)
}

/// An open array or object, whose members so far are `recorder.open[start..end]`.
pub(super) struct Container<'a> {
    recorder: &'a mut Recorder,
    depth: usize,
    start: usize,
    end: usize,
    /// The key of the next value; without one it is left out.
    key: Option<KeyId>,
    /// An enum variant's data is wrapped in an object with this one key.
    variant: Option<&'static str>,
    /// What a `RawValue` holds, which stands in for the container.
    raw: Option<Node>,
}

impl Container<'_> {
    #[inline]
    fn push<T: Serialize + ?Sized>(&mut self, key: KeyId, value: &T) -> Result<(), ViewError> {
        let node = value.serialize(Capture { recorder: self.recorder, depth: self.depth })?;
        self.recorder.make_room(size_of::<Entry>())?;
        self.recorder.open.truncate(self.end);
        self.recorder.open.push(Entry { key, node });
        self.end += 1;
        Ok(())
    }

    #[inline]
    fn name<T: Serialize + ?Sized>(&mut self, key: &T, is_field: bool) -> Result<Option<KeyId>, ViewError> {
        key.serialize(MapKey { keys: &mut self.recorder.keys, displayed: &mut self.recorder.displayed, is_field })
    }

    #[inline]
    fn field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), ViewError> {
        if name == RAW_JSON {
            return self.raw_json(&serde_json::to_value(value).map_err(ViewError::custom)?);
        }
        self.name(name, true)?.map_or(Ok(()), |key| self.push(key, value))
    }

    fn raw_json(&mut self, text: &serde_json::Value) -> Result<(), ViewError> {
        let value: serde_json::Value = text.as_str().unwrap_or_default().parse().map_err(ViewError::custom)?;
        self.raw = Some(value.serialize(Capture { recorder: self.recorder, depth: self.depth - 1 })?);
        Ok(())
    }

    fn close_array(self) -> Captured {
        let members = self.recorder.flat.add_entries(&self.recorder.open[self.start..self.end]);
        self.close(Node::Array(members))
    }

    fn close_object(self) -> Captured {
        self.recorder.open.truncate(self.end);
        let node = self.raw.unwrap_or_else(|| self.recorder.object(self.start));
        self.close(node)
    }

    fn close(mut self, node: Node) -> Captured {
        self.recorder.open.truncate(self.start);
        let Some(variant) = self.variant else { return Ok(node) };
        let member = self.name(variant, false)?.map(|key| Entry { key, node });
        Ok(Node::Object(self.recorder.flat.add_entries(member.as_slice())))
    }
}

macro_rules! containers {
    ($($trait:ident: $method:ident($($name:ident)?) => $add:ident($key:expr), $close:ident;)*) => {$(
        impl ser::$trait for Container<'_> {
            type Ok = Node;
            type Error = ViewError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<(), ViewError> {
                self.$add($key, value)
            }

            fn end(self) -> Captured {
                self.$close()
            }
        }
    )*};
}

containers! {
    SerializeSeq: serialize_element() => push(0), close_array;
    SerializeTuple: serialize_element() => push(0), close_array;
    SerializeTupleStruct: serialize_field() => push(0), close_array;
    SerializeTupleVariant: serialize_field() => push(0), close_array;
    SerializeStruct: serialize_field(name) => field(name), close_object;
    SerializeStructVariant: serialize_field(name) => field(name), close_object;
}

impl ser::SerializeMap for Container<'_> {
    type Ok = Node;
    type Error = ViewError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), ViewError> {
        self.key = self.name(key, false)?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), ViewError> {
        self.key.take().map_or(Ok(()), |key| self.push(key, value))
    }

    fn end(self) -> Captured {
        self.close_object()
    }
}
