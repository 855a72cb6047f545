//! Reads what `pack` wrote into any serializer, such as that of `sync`.

use std::cell::Cell;
use std::rc::Rc;

use rmp::Marker;
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use crate::sync::Shared;

/// In a view, this and a number stand for an object of the state. MessagePack has no use for the marker.
pub(super) const PART: Marker = Marker::Reserved;

/// The value that begins at `start`.
#[derive(Clone)]
pub(super) struct Packed {
    pub bytes: Rc<Vec<u8>>,
    pub start: usize,
}

impl Packed {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self { bytes: Rc::new(bytes), start: 0 }
    }

    /// Can be serialised once. Each [`PART`] becomes a shared part from `parts`.
    pub(super) fn reader<'a>(&'a self, parts: &'a [Packed]) -> Reader<'a> {
        Reader { rest: Cell::new(&self.bytes[self.start..]), parts, only_floats: false }
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.reader(&[]).serialize(serializer)
    }
}

pub(super) struct Reader<'a> {
    rest: Cell<&'a [u8]>,
    parts: &'a [Packed],
    /// Whole numbers are given as floats too.
    pub only_floats: bool,
}

impl<'a> Reader<'a> {
    #[inline]
    fn take<const N: usize>(&self) -> [u8; N] {
        let (taken, rest) = self.rest.get().split_first_chunk().expect("a packed value is whole");
        self.rest.set(rest);
        *taken
    }

    #[inline]
    fn marker(&self) -> Marker {
        Marker::from_u8(self.take::<1>()[0])
    }

    #[inline]
    fn length(&self, marker: Marker) -> usize {
        match marker {
            Marker::FixStr(length) | Marker::FixArray(length) | Marker::FixMap(length) => length.into(),
            Marker::Str8 => self.take::<1>()[0].into(),
            Marker::Str16 | Marker::Array16 | Marker::Map16 => u16::from_be_bytes(self.take()).into(),
            _ => u32::from_be_bytes(self.take()) as usize,
        }
    }

    #[inline]
    fn text(&self, marker: Marker) -> &'a str {
        let length = self.length(marker);
        let (text, rest) = self.rest.get().split_at(length);
        self.rest.set(rest);
        str::from_utf8(text).expect("packed from a str")
    }
}

impl Serialize for Reader<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole: i64 = match self.marker() {
            Marker::FixPos(number) => number.into(),
            Marker::FixNeg(number) => number.into(),
            Marker::U8 => u8::from_be_bytes(self.take()).into(),
            Marker::I8 => i8::from_be_bytes(self.take()).into(),
            Marker::U16 => u16::from_be_bytes(self.take()).into(),
            Marker::I16 => i16::from_be_bytes(self.take()).into(),
            Marker::U32 => u32::from_be_bytes(self.take()).into(),
            Marker::I32 => i32::from_be_bytes(self.take()).into(),
            Marker::U64 | Marker::I64 => i64::from_be_bytes(self.take()),
            Marker::F64 => return serializer.serialize_f64(f64::from_be_bytes(self.take())),
            marker @ (Marker::True | Marker::False) => return serializer.serialize_bool(marker == Marker::True),
            marker @ (Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32) => {
                return serializer.serialize_str(self.text(marker));
            }
            marker @ (Marker::FixArray(_) | Marker::Array16 | Marker::Array32) => {
                let length = self.length(marker);
                let mut items = serializer.serialize_seq(Some(length))?;
                (0..length).try_for_each(|_| items.serialize_element(self))?;
                return items.end();
            }
            marker @ (Marker::FixMap(_) | Marker::Map16 | Marker::Map32) => {
                let length = self.length(marker);
                let mut fields = serializer.serialize_map(Some(length))?;
                for _ in 0..length {
                    let name = self.text(self.marker());
                    let unread = self.rest.get().len();
                    fields.serialize_entry(name, self)?;
                    // `sync` leaves out a field named `__proto__`, without reading its value.
                    if self.rest.get().len() == unread {
                        _ = serde_json::to_writer(std::io::sink(), self);
                    }
                }
                return fields.end();
            }
            PART => return Shared::new(&self.parts[self.length(PART)]).serialize(serializer),
            _ => return serializer.serialize_unit(),
        };
        if self.only_floats { serializer.serialize_f64(whole as f64) } else { serializer.serialize_i64(whole) }
    }
}
