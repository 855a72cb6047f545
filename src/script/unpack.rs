//! Anything that serde can read, to JavaScript values: commands, inputs and saves.

use std::collections::BTreeMap;
use std::fmt;

use rquickjs::object::Property;
use rquickjs::{Array, Atom, Ctx, Exception, IntoJs, Object, Result, Value};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

pub(super) fn from_serde<'de, 'js>(ctx: &Ctx<'js>, data: impl Deserializer<'de>) -> Result<Value<'js>> {
    build(ctx, data, BTreeMap::new())
}

/// Reads MessagePack, and the links that `pack` has put after it.
pub(super) fn unpack<'js>(ctx: &Ctx<'js>, bytes: &[u8]) -> Result<Value<'js>> {
    let mut rest = bytes;
    IgnoredAny::deserialize(&mut rmp_serde::Deserializer::new(&mut rest)).map_err(|error| throw(ctx, error))?;
    let links = rest.as_chunks::<4>().0.as_chunks().0.iter().map(|pair| pair.map(u32::from_le_bytes).into()).collect();
    build(ctx, &mut rmp_serde::Deserializer::from_read_ref(bytes), links)
}

fn build<'de, 'js>(ctx: &Ctx<'js>, data: impl Deserializer<'de>, links: BTreeMap<u32, u32>) -> Result<Value<'js>> {
    Builder { ctx, links, objects: Vec::new() }.deserialize(data).map_err(|error| throw(ctx, error))
}

fn throw(ctx: &Ctx, error: impl fmt::Display) -> rquickjs::Error {
    Exception::throw_type(ctx, &error.to_string())
}

struct Builder<'a, 'js> {
    ctx: &'a Ctx<'js>,
    links: BTreeMap<u32, u32>,
    /// Every object so far, if there are links.
    objects: Vec<Object<'js>>,
}

type Built<'js, E> = std::result::Result<Value<'js>, E>;

impl<'js> Builder<'_, 'js> {
    fn plain<E: de::Error>(&self, value: impl IntoJs<'js>) -> Built<'js, E> {
        value.into_js(self.ctx).map_err(E::custom)
    }

    /// Numbers a new object, and gives the one that is to stand in its place.
    fn begin(&mut self, object: &Object<'js>) -> Result<Value<'js>> {
        if self.links.is_empty() {
            return Ok(object.clone().into_value());
        }
        let number = self.objects.len() as u32;
        let same = match self.links.get(&number) {
            Some(&first) if first == number => object.set_prototype(None).map(|()| object)?,
            Some(&first) => self.objects.get(first as usize).unwrap_or(object),
            None => object,
        };
        let same = same.clone();
        self.objects.push(same.clone());
        Ok(same.into_value())
    }
}

impl<'de, 'js> DeserializeSeed<'de> for &mut Builder<'_, 'js> {
    type Value = Value<'js>;

    fn deserialize<D: Deserializer<'de>>(self, data: D) -> Built<'js, D::Error> {
        data.deserialize_any(self)
    }
}

impl<'de, 'js> Visitor<'de> for &mut Builder<'_, 'js> {
    type Value = Value<'js>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON could hold")
    }

    fn visit_unit<E: de::Error>(self) -> Built<'js, E> {
        self.plain(rquickjs::Null)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Built<'js, E> {
        self.plain(flag)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Built<'js, E> {
        self.plain(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Built<'js, E> {
        self.plain(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Built<'js, E> {
        self.plain(number)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Built<'js, E> {
        self.plain(text)
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Built<'js, E> {
        self.plain(bytes)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Built<'js, A::Error> {
        let array = Array::new(self.ctx.clone()).map_err(de::Error::custom)?;
        let (result, mut length) = (self.begin(array.as_object()).map_err(de::Error::custom)?, 0);
        while let Some(item) = items.next_element_seed(&mut *self)? {
            array.set(length, item).map_err(de::Error::custom)?;
            length += 1;
        }
        Ok(result)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Built<'js, A::Error> {
        let object = Object::new(self.ctx.clone()).map_err(de::Error::custom)?;
        let result = self.begin(&object).map_err(de::Error::custom)?;
        while let Some(name) = fields.next_key_seed(&mut *self)? {
            // Defined, not assigned, so that `__proto__` is a field like any other.
            let field = Property::from(fields.next_value_seed(&mut *self)?).writable().enumerable().configurable();
            let name = Atom::from_value(self.ctx.clone(), &name);
            name.and_then(|name| object.prop(name, field)).map_err(de::Error::custom)?;
        }
        Ok(result)
    }
}
