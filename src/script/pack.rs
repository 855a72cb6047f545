//! JavaScript values to MessagePack. Everything that leaves a game takes this way.
//!
//! A state is followed by *links*, if it needs any: pairs of numbers that restore what MessagePack cannot say. Objects and
//! arrays are numbered in the order that they begin. `(n, m)` says that n is the same object as m, and `(n, n)` that n has
//! no prototype. Any other reader stops before the links, and sees plain data.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::BuildHasherDefault;
use std::rc::Rc;

use ahash::AHasher;
use rmp::encode::{
    ByteBuf, write_array_len, write_bool, write_f64, write_map_len, write_nil, write_sint, write_str, write_str_len,
};
use rquickjs::{Array, Ctx, Object, Value};

use super::packed::{PART, Packed};
use super::raw::{self, Fields};
use super::unfit::{Unfit, step};
use crate::sync::MAX_DEPTH;

/// Far above what any message, view or result may have.
const MAX_VALUE_BYTES: usize = 64 << 20;
const MAX_SAFE_INTEGER: f64 = ((1u64 << 53) - 1) as f64;

/// Addresses are not a player's to choose, so the hash needs no random key, which all cores would draw from one counter.
type Numbers = HashMap<usize, u32, BuildHasherDefault<AHasher>>;

/// The addresses of `Object.prototype` and `Array.prototype`.
#[derive(Clone, Copy, Default)]
pub(super) struct Prototypes(usize, usize);

impl Prototypes {
    pub(super) fn of(ctx: &Ctx) -> rquickjs::Result<Self> {
        let address = |object: &Object| object.get_prototype().map_or(0, |prototype| raw::address(&prototype));
        Ok(Self(address(&Object::new(ctx.clone())?), address(Array::new(ctx.clone())?.as_object())))
    }
}

/// A state as some hook left it. It serves as the save, as the copy to go back to, and as the shared parts of views.
pub(super) struct Snapshot {
    pub whole: Packed,
    /// The number of each of the state's objects, by its address. It means nothing once the state has changed.
    numbers: Numbers,
    starts: Vec<u32>,
    parts: OnceCell<Vec<Packed>>,
}

impl Snapshot {
    /// Fails for whatever would not come back the same. `sizes` is [`Self::sizes`] of an earlier one.
    pub(super) fn take(
        state: &Value,
        plain: Prototypes,
        sizes: (usize, usize),
        max_bytes: usize,
    ) -> Result<Self, Unfit> {
        if !state.is_object() {
            return Err(Unfit::new("is no object"));
        }
        let (numbers, starts) =
            (Numbers::with_capacity_and_hasher(sizes.1, Default::default()), Vec::with_capacity(sizes.1));
        let purpose = Purpose::State { numbers, starts, links: Vec::new() };
        let mut packer = Packer { out: ByteBuf::with_capacity(sizes.0 + sizes.0 / 8), max_bytes, plain, purpose };
        packer.value(state, None)?;
        let Packer { mut out, purpose: Purpose::State { numbers, starts, links }, .. } = packer else { unreachable!() };
        out.as_mut_vec().extend(links.into_iter().flatten().flat_map(u32::to_le_bytes));
        Ok(Self { whole: Packed::new(out.into_vec()), numbers, starts, parts: OnceCell::new() })
    }

    pub(super) fn of_nothing() -> Self {
        let (numbers, starts, parts) = Default::default();
        Self { whole: Packed::new(vec![rmp::Marker::Null.to_u8()]), numbers, starts, parts }
    }

    pub(super) fn sizes(&self) -> (usize, usize) {
        (self.whole.bytes.len(), self.starts.len())
    }

    pub(super) fn number_of(&self, object: &Value) -> Option<u32> {
        self.numbers.get(&raw::address(object)).copied()
    }

    /// Each of the state's objects, by its number. `sync` knows a shared part by its address in here.
    pub(super) fn parts(&self) -> &[Packed] {
        let part = |&start: &u32| Packed { bytes: Rc::clone(&self.whole.bytes), start: start as usize };
        self.parts.get_or_init(|| self.starts.iter().map(part).collect())
    }
}

/// A value that is only sent, and so need not come back the same. Objects of `shared` are written as their numbers.
pub(super) fn pack(value: &Value, plain: Prototypes, shared: Option<&Snapshot>) -> Result<Packed, Unfit> {
    let (out, purpose) = (ByteBuf::with_capacity(256), Purpose::Send(shared));
    let mut packer = Packer { out, max_bytes: MAX_VALUE_BYTES, plain, purpose };
    packer.value(value, None)?;
    Ok(Packed::new(packer.out.into_vec()))
}

enum Purpose<'a> {
    State { numbers: Numbers, starts: Vec<u32>, links: Vec<[u32; 2]> },
    Send(Option<&'a Snapshot>),
}

struct Packer<'a> {
    out: ByteBuf,
    max_bytes: usize,
    plain: Prototypes,
    purpose: Purpose<'a>,
}

/// An object that is being written, and those around it.
struct Open<'a> {
    address: usize,
    depth: usize,
    outer: Option<&'a Open<'a>>,
}

impl Packer<'_> {
    fn is_state(&self) -> bool {
        matches!(self.purpose, Purpose::State { .. })
    }

    #[inline]
    fn value(&mut self, value: &Value, outer: Option<&Open>) -> Result<(), Unfit> {
        if let Some(number) = value.as_number() {
            let whole = number as i64;
            if (whole as f64).to_bits() == number.to_bits() && number.abs() <= MAX_SAFE_INTEGER {
                _ = write_sint(&mut self.out, whole);
            } else {
                _ = write_f64(&mut self.out, number);
            }
        } else if let Some(object) = value.as_object() {
            self.container(object, outer)?;
        } else if let Some(text) = value.as_string() {
            self.text(text.clone().to_cstring()?.as_bytes())?;
        } else if let Some(flag) = value.as_bool() {
            _ = write_bool(&mut self.out, flag);
        } else if value.is_null() || (value.is_undefined() && !self.is_state()) {
            _ = write_nil(&mut self.out);
        } else {
            return Err(Unfit::of_kind(value));
        }
        if self.out.as_slice().len() > self.max_bytes {
            return Err(Unfit::new(format!("takes the whole past {} bytes", self.max_bytes)));
        }
        Ok(())
    }

    #[inline]
    fn text(&mut self, text: &[u8]) -> Result<(), Unfit> {
        if text.is_ascii() || str::from_utf8(text).is_ok() {
            _ = write_str_len(&mut self.out, text.len() as u32);
            self.out.as_mut_vec().extend_from_slice(text);
            Ok(())
        } else if self.is_state() {
            Err(Unfit::new("has half of a character: call toWellFormed() on it"))
        } else {
            _ = write_str(&mut self.out, &String::from_utf8_lossy(text));
            Ok(())
        }
    }

    fn container(&mut self, object: &Object, outer: Option<&Open>) -> Result<(), Unfit> {
        if let Purpose::Send(Some(shared)) = self.purpose
            && let Some(number) = shared.number_of(object)
        {
            self.out.as_mut_vec().push(PART.to_u8());
            self.out.as_mut_vec().extend(number.to_be_bytes());
            return Ok(());
        }
        let open = Open { address: raw::address(object), depth: outer.map_or(1, |outer| outer.depth + 1), outer };
        if std::iter::successors(outer, |outer| outer.outer).any(|outer| outer.address == open.address) {
            return Err(Unfit::new("refers to an object that holds it, which is a cycle"));
        }
        if open.depth > MAX_DEPTH {
            return Err(Unfit::new(format!("is nested more than {MAX_DEPTH} deep")));
        }
        let prototype = if object.is_proxy() { Some(0) } else { object.get_prototype().map(|it| raw::address(&it)) };
        let is_array = object.is_array();
        if prototype.is_some_and(|prototype| prototype != if is_array { self.plain.1 } else { self.plain.0 }) {
            return Err(Unfit::of_kind(object));
        }
        if let Purpose::State { numbers, starts, links } = &mut self.purpose {
            let number = starts.len() as u32;
            starts.push(self.out.as_slice().len() as u32);
            let first = *numbers.entry(open.address).or_insert(number);
            if first != number || prototype.is_none() {
                links.push([number, first]);
            }
        }
        if is_array { self.items(object, &open) } else { self.fields(object, &open) }
    }

    fn items(&mut self, array: &Object, open: &Open) -> Result<(), Unfit> {
        let length = array.get::<_, f64>(rquickjs::atom::PredefinedAtom::Length)? as u32;
        _ = write_array_len(&mut self.out, length);
        for index in 0..length {
            self.value(&array.get(index)?, Some(open)).map_err(|unfit| unfit.inside(format!("[{index}]")))?;
        }
        // Names come after all the indices.
        match self.is_state().then(|| Fields::of(array)).transpose()? {
            Some(all) if all.len() > length => {
                Err(Unfit::new("is no index of its array").inside(all.name(length, step)?))
            }
            _ => Ok(()),
        }
    }

    /// As in JSON, a field that is `undefined` is left out.
    fn fields(&mut self, object: &Object, open: &Open) -> Result<(), Unfit> {
        let fields = Fields::of(object)?;
        let start = self.out.as_slice().len();
        _ = write_map_len(&mut self.out, fields.len());
        let (header, mut written) = (start..self.out.as_slice().len(), 0u32);
        for index in 0..fields.len() {
            let packed = match fields.value(index) {
                Some(value) if value.is_undefined() => continue,
                Some(value) => {
                    fields.name(index, |name| self.text(name))?.and_then(|()| self.value(&value, Some(open)))
                }
                None => Err(Unfit::new("is a getter, and not data")),
            };
            packed.map_err(|unfit| unfit.inside(fields.name(index, step).unwrap_or_default()))?;
            written += 1;
        }
        match &mut self.out.as_mut_vec()[header] {
            [small] => *small = rmp::Marker::FixMap(written as u8).to_u8(),
            [_, count @ ..] => count.copy_from_slice(&written.to_be_bytes()[4 - count.len()..]),
            [] => {}
        }
        Ok(())
    }
}
