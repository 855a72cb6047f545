//! The serializer that turns a view into the flat form. It maps Rust to JSON as serde_json does.

use std::fmt::{Display, Write};

use serde::ser::{self, Error, Serialize, Serializer};

use super::flat::{Double, Entry, Node};
use super::keys::KeyId;
use super::map_key::{LEFT_OUT, MapKey};
use super::recorder::Recorder;
use super::{ViewError, number, shared};

/// The struct and field name by which serde_json's `RawValue` hands over its text.
const RAW_JSON: &str = "$serde_json::private::RawValue";
/// The size of the send is checked when a container closes, and after each run of this many members.
const MEMBERS_PER_CHECK: usize = 256;

/// Serialises one value, which lies inside `depth` containers, to the end of the recorder's open members.
pub(super) struct Capture<'a> {
    pub recorder: &'a mut Recorder,
    pub depth: u32,
    pub key: KeyId,
}

type Captured = Result<(), ViewError>;
type Opened<'a> = Result<Container<'a>, ViewError>;

impl<'a> Capture<'a> {
    #[inline]
    fn put(self, node: Node) -> Captured {
        self.recorder.open.push(Entry { key: self.key, node });
        Ok(())
    }

    fn text(self, text: &str) -> Captured {
        self.recorder.check_capacity(text.len())?;
        let span = self.recorder.flat.add_text(text);
        self.put(Node::Text(span))
    }

    #[inline]
    fn open(self, variant: Option<&'static str>) -> Opened<'a> {
        let Capture { recorder, depth, key } = self;
        let (depth, start) = (depth + 1 + u32::from(variant.is_some()), recorder.open.len());
        recorder.reach(depth)?;
        Ok(Container { recorder, depth, own_key: key, start, end: start, key: None, variant, is_raw: false })
    }

    #[inline]
    fn share<T: Serialize + ?Sized>(self, part: &T) -> Captured {
        let id = self.recorder.share(part, self.depth)?;
        self.put(Node::Part(id))
    }
}

macro_rules! integers {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Captured {
            self.put(Node::Number(Double(value as f64)))
        }
    )*};
}

impl<'a> Serializer for Capture<'a> {
    type Ok = ();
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
        self.put(number::normalise(value).map_or(Node::Null, |x| Node::Number(Double(x))))
    }

    fn serialize_bool(self, value: bool) -> Captured {
        self.put(Node::Bool(value))
    }

    fn serialize_char(self, value: char) -> Captured {
        self.text(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, value: &str) -> Captured {
        self.text(value)
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Captured {
        let recorder = &mut *self.recorder;
        display(value, &mut recorder.displayed)?;
        recorder.check_capacity(recorder.displayed.len())?;
        let span = recorder.flat.add_text(&recorder.displayed);
        self.put(Node::Text(span))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Captured {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Captured {
        self.put(Node::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Captured {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Captured {
        self.put(Node::Null)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Captured {
        self.put(Node::Null)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Captured {
        self.text(variant)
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
    depth: u32,
    own_key: KeyId,
    start: usize,
    end: usize,
    /// The key of the next value; without one it is left out.
    key: Option<KeyId>,
    /// An enum variant's data is wrapped in an object with this one key.
    variant: Option<&'static str>,
    /// It is a `RawValue`, and its one member stands in for it.
    is_raw: bool,
}

impl Container<'_> {
    #[inline]
    fn push<T: Serialize + ?Sized>(&mut self, key: KeyId, value: &T) -> Captured {
        // A member that failed may have left some of itself behind.
        self.recorder.open.truncate(self.end);
        value.serialize(Capture { recorder: self.recorder, depth: self.depth, key })?;
        self.end += 1;
        if self.end.is_multiple_of(MEMBERS_PER_CHECK) { self.recorder.check_capacity(0) } else { Ok(()) }
    }

    #[inline]
    fn name<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<Option<KeyId>, ViewError> {
        key.serialize(MapKey { keys: &mut self.recorder.keys, displayed: &mut self.recorder.displayed })
    }

    #[inline]
    fn field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Captured {
        match name {
            RAW_JSON => self.raw_json(&serde_json::to_value(value).map_err(ViewError::custom)?),
            LEFT_OUT => Ok(()),
            _ => {
                let key = self.recorder.keys.intern_field(name);
                self.push(key, value)
            }
        }
    }

    fn raw_json(&mut self, text: &serde_json::Value) -> Captured {
        let value: serde_json::Value = text.as_str().unwrap_or_default().parse().map_err(ViewError::custom)?;
        self.recorder.open.truncate(self.start);
        (self.end, self.is_raw) = (self.start, false);
        value.serialize(Capture { recorder: self.recorder, depth: self.depth - 1, key: self.own_key })?;
        (self.end, self.is_raw) = (self.start + 1, true);
        Ok(())
    }

    fn close_array(self) -> Captured {
        let members = self.recorder.flat.add_entries(&self.recorder.open[self.start..self.end]);
        self.close(Node::Array(members))
    }

    fn close_object(self) -> Captured {
        let node =
            if self.is_raw { self.recorder.open[self.start].node } else { self.recorder.object(self.start..self.end) };
        self.close(node)
    }

    #[inline]
    fn close(mut self, mut node: Node) -> Captured {
        self.recorder.open.truncate(self.start);
        if let Some(variant) = self.variant {
            let member = self.name(variant)?.map(|key| Entry { key, node });
            self.recorder.open.extend(member);
            node = self.recorder.object(self.start..self.recorder.open.len());
            self.recorder.open.truncate(self.start);
        }
        self.recorder.open.push(Entry { key: self.own_key, node });
        self.recorder.check_capacity(0)
    }
}

macro_rules! containers {
    ($($trait:ident: $method:ident($($name:ident)?) => $add:ident($key:expr), $close:ident;)*) => {$(
        impl ser::$trait for Container<'_> {
            type Ok = ();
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
    type Ok = ();
    type Error = ViewError;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), ViewError> {
        self.key = self.name(key)?;
        Ok(())
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), ViewError> {
        self.key.take().map_or(Ok(()), |key| self.push(key, value))
    }

    #[inline]
    fn serialize_entry<K: Serialize + ?Sized, V: Serialize + ?Sized>(&mut self, key: &K, value: &V) -> Captured {
        self.name(key)?.map_or(Ok(()), |key| self.push(key, value))
    }

    fn end(self) -> Captured {
        self.close_object()
    }
}
