//! What `rquickjs` has no safe call for.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::{ptr, slice};

use rquickjs::{Ctx, Error, Module, Object, Result, Value, WriteOptions, qjs};

/// Tells one object from all others that are alive.
pub(super) fn address(object: &Value) -> usize {
    // SAFETY: it only reads the value's bits.
    unsafe { qjs::JS_VALUE_GET_PTR(object.as_raw()) }.addr()
}

/// An object's own enumerable fields. Reading them runs no JavaScript unless the object is a `Proxy`.
pub(super) struct Fields<'a, 'js> {
    object: &'a Object<'js>,
    names: *mut qjs::JSPropertyEnum,
    count: u32,
}

impl<'a, 'js> Fields<'a, 'js> {
    pub(super) fn of(object: &'a Object<'js>) -> Result<Self> {
        let (ctx, mut names, mut count) = (object.ctx().as_raw().as_ptr(), ptr::null_mut(), 0);
        let flags = (qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_ENUM_ONLY).cast_signed();
        // SAFETY: the object keeps its context alive.
        let status = unsafe { qjs::JS_GetOwnPropertyNames(ctx, &mut names, &mut count, object.as_raw(), flags) };
        if status < 0 { Err(Error::Exception) } else { Ok(Self { object, names, count }) }
    }

    pub(super) fn len(&self) -> u32 {
        self.count
    }

    fn atom(&self, index: u32) -> qjs::JSAtom {
        assert!(index < self.count);
        // SAFETY: `names` has `count` entries, which hold their atoms until it is freed.
        unsafe { (*self.names.add(index as usize)).atom }
    }

    /// `None` for a getter or a setter.
    #[inline]
    pub(super) fn value(&self, index: u32) -> Option<Value<'js>> {
        let (ctx, mut field) = (self.object.ctx(), MaybeUninit::uninit());
        let raw = ctx.as_raw().as_ptr();
        // SAFETY: a result of 1 means that `field` is filled, and that its three values are ours to free.
        unsafe {
            if qjs::JS_GetOwnProperty(raw, field.as_mut_ptr(), self.object.as_raw(), self.atom(index)) != 1 {
                return None;
            }
            let field = field.assume_init();
            if field.flags & qjs::JS_PROP_GETSET.cast_signed() == 0 {
                return Some(Value::from_raw(ctx.clone(), field.value));
            }
            qjs::JS_FreeValue(raw, field.getter);
            qjs::JS_FreeValue(raw, field.setter);
        }
        None
    }

    /// Hands `read` the field's name. It is UTF-8, unless it has half of a surrogate pair.
    #[inline]
    pub(super) fn name<T>(&self, index: u32, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let (ctx, mut length) = (self.object.ctx().as_raw().as_ptr(), 0);
        // SAFETY: the text has `length` bytes, and stays until it is freed here.
        unsafe {
            let text = qjs::JS_AtomToCStringLen(ctx, &mut length, self.atom(index));
            if text.is_null() {
                return Err(Error::Exception);
            }
            let result = read(slice::from_raw_parts(text.cast(), length as usize));
            qjs::JS_FreeCString(ctx, text);
            Ok(result)
        }
    }
}

impl Drop for Fields<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: these came from `JS_GetOwnPropertyNames`, and are freed once.
        unsafe { qjs::JS_FreePropertyEnum(self.object.ctx().as_raw().as_ptr(), self.names, self.count) }
    }
}

/// A compiled module, which another core loads several times faster than it could parse the source.
pub(super) struct Bytecode(Vec<u8>);

impl Bytecode {
    pub(super) fn of(module: &Module) -> Result<Self> {
        module.write(WriteOptions::default()).map(Self)
    }

    /// It must outlive the runtime.
    pub(super) fn load<'js>(&self, ctx: &Ctx<'js>) -> Result<Module<'js>> {
        // SAFETY: this process wrote the bytes, and a runtime's loader holds the bundle that has them.
        unsafe { Module::load(ctx.clone(), &self.0) }
    }
}
