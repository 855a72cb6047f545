//! Turns a map's key into the name that JSON gives it.

use std::fmt::Display;

use serde::ser::{Impossible, Serialize, Serializer};

use super::ViewError;
use super::capture::display;
use super::keys::{KeyId, Keys};

/// Gives `None` for a key whose entry is left out.
pub(super) struct MapKey<'a> {
    pub keys: &'a mut Keys,
    pub displayed: &'a mut String,
}

type Named = Result<Option<KeyId>, ViewError>;
type Never = Impossible<Option<KeyId>, ViewError>;

/// JavaScript clients skip this key in patches, so it could never be kept up to date.
pub(super) const LEFT_OUT: &str = "__proto__";

#[inline]
fn intern(keys: &mut Keys, name: &str) -> Option<KeyId> {
    (name != LEFT_OUT).then(|| keys.intern(name))
}

macro_rules! integers {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, key: $type) -> Named {
            match TryInto::<u64>::try_into(key).ok() {
                Some(number) => Ok(Some(self.keys.intern_number(number))),
                None => self.serialize_str(itoa::Buffer::new().format(key)),
            }
        }
    )*};
}

macro_rules! refuse {
    ($($method:ident($($type:ty),*) -> $ok:ty;)*) => {$(
        fn $method(self, $(_: $type),*) -> Result<$ok, ViewError> {
            Err(ViewError::BadKey)
        }
    )*};
}

impl Serializer for MapKey<'_> {
    type Ok = Option<KeyId>;
    type Error = ViewError;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    #[inline]
    fn serialize_str(self, key: &str) -> Named {
        Ok(intern(self.keys, key))
    }

    fn collect_str<T: Display + ?Sized>(self, key: &T) -> Named {
        display(key, self.displayed)?;
        Ok(intern(self.keys, self.displayed))
    }

    integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    fn serialize_bool(self, key: bool) -> Named {
        self.serialize_str(if key { "true" } else { "false" })
    }

    fn serialize_char(self, key: char) -> Named {
        self.serialize_str(key.encode_utf8(&mut [0; 4]))
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Named {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, key: &T) -> Named {
        key.serialize(self)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, key: &T) -> Named {
        key.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Named {
        Err(ViewError::BadKey)
    }

    refuse! {
        serialize_f32(f32) -> Self::Ok;
        serialize_f64(f64) -> Self::Ok;
        serialize_bytes(&[u8]) -> Self::Ok;
        serialize_none() -> Self::Ok;
        serialize_unit() -> Self::Ok;
        serialize_unit_struct(&str) -> Self::Ok;
        serialize_seq(Option<usize>) -> Never;
        serialize_tuple(usize) -> Never;
        serialize_tuple_struct(&str, usize) -> Never;
        serialize_tuple_variant(&str, u32, &str, usize) -> Never;
        serialize_map(Option<usize>) -> Never;
        serialize_struct(&str, usize) -> Never;
        serialize_struct_variant(&str, u32, &str, usize) -> Never;
    }
}
