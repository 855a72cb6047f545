//! One room's state, as JavaScript objects and as a snapshot of them, and the calls of the game's code on it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rquickjs::{Ctx, Exception, IntoJs, Persistent, Result, Value};

use super::engine::{Engine, HOOK_TIME, LOAD_TIME, Outcome};
use super::near::Sight;
use super::pack::Snapshot;
use super::packed::Packed;
use super::scope::{Access, Scope};
use super::settings::Shape;
use super::unpack::unpack;
use crate::room::{Cx, Data};

const MAX_PAST_BYTES: usize = 64 << 20;

/// A value that Rust keeps, and the engine that must outlive it.
pub(super) struct Held {
    value: Persistent<Value<'static>>,
    pub engine: Rc<Engine>,
}

impl Held {
    pub(super) fn new(value: Value, engine: &Rc<Engine>) -> Self {
        Self { value: Persistent::save(&value.ctx().clone(), value), engine: engine.clone() }
    }

    pub(super) fn get<'js>(&self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        self.value.clone().restore(ctx)
    }
}

pub(super) struct Live {
    /// Unset until the first hook, since `initialState` may ask for the room's id, time and dice.
    state: RefCell<Option<Held>>,
    /// Unset once a hook has run, until it is next needed.
    snapshot: RefCell<Option<Rc<Snapshot>>>,
    sizes: Cell<(usize, usize)>,
    /// The hook that is running may have changed the state.
    pub wrote: Cell<bool>,
    /// What the last ticks left, for `stateAt`.
    past: RefCell<VecDeque<(u64, Packed)>>,
    pub sight: RefCell<Sight>,
    pub shape: Shape,
    pub engine: Rc<Engine>,
}

impl Live {
    pub(super) fn new(engine: Rc<Engine>, shape: Shape) -> Self {
        let (state, snapshot, sizes, wrote, past, sight) = Default::default();
        Self { state, snapshot, sizes, wrote, past, sight, shape, engine }
    }

    pub(super) fn has_state(&self) -> bool {
        self.state.borrow().is_some()
    }

    pub(super) fn state<'js>(&self, ctx: &Ctx<'js>) -> Result<Option<Value<'js>>> {
        self.state.borrow().as_ref().map(|state| state.get(ctx)).transpose()
    }

    pub(super) fn set_state(&self, state: Option<Value>) {
        self.state.replace(state.map(|state| Held::new(state, &self.engine)));
        self.changed();
    }

    /// Makes a state of saved bytes. A room that has had no hook is saved as nil.
    pub(super) fn restore(&self, ctx: &Ctx, bytes: &[u8]) -> Result<()> {
        self.set_state(Some(unpack(ctx, bytes)?).filter(|state| !state.is_null()));
        Ok(())
    }

    pub(super) fn changed(&self) {
        self.snapshot.take();
        self.wrote.set(true);
    }

    /// The size of the last snapshot.
    pub(super) fn size_bytes(&self) -> usize {
        self.sizes.get().0
    }

    pub(super) fn known_snapshot(&self) -> Option<Rc<Snapshot>> {
        self.snapshot.borrow().clone()
    }

    /// Walks the state, unless no hook has run since the last time.
    pub(super) fn snapshot(&self, ctx: &Ctx) -> std::result::Result<Rc<Snapshot>, String> {
        if let Some(known) = self.known_snapshot() {
            return Ok(known);
        }
        // The room enforces the limit itself, with a better reason. This one only ends a walk that is far past it.
        let max_bytes = 2 * self.shape.max_state_bytes + (1 << 20);
        let snapshot = match self.state(ctx).map_err(|error| error.to_string())? {
            Some(state) => Snapshot::take(&state, self.engine.plain, self.sizes.get(), max_bytes),
            None => Ok(Snapshot::of_nothing()),
        };
        let snapshot = snapshot.map_err(|unfit| format!("{}: state{unfit}", self.engine.bundle.entry))?;
        self.sizes.set(snapshot.sizes());
        self.engine.meter.count_work(self.size_bytes());
        Ok(self.snapshot.borrow_mut().insert(snapshot.into()).clone())
    }

    /// A tick that is run again, to undo a later hook, replaces itself.
    pub(super) fn remember(&self, tick: u64, state: &Packed) {
        let most = (self.shape.history_ticks as usize).min(MAX_PAST_BYTES / state.bytes.len());
        let mut past = self.past.borrow_mut();
        while past.pop_back_if(|(kept, _)| *kept >= tick).is_some() {}
        past.push_back((tick, state.clone()));
        let surplus = past.len().saturating_sub(most);
        past.drain(..surplus);
    }

    pub(super) fn state_at(&self, tick: u64) -> Option<Packed> {
        let past = self.past.borrow();
        past.binary_search_by_key(&tick, |&(kept, _)| kept).ok().map(|index| past[index].1.clone())
    }

    /// Calls a method of the class, or of `wrapped` in `js/host.js`.
    pub(super) fn call<'js>(
        &self,
        ctx: &Ctx<'js>,
        access: Access,
        hook: &str,
        arguments: (impl IntoJs<'js>, impl IntoJs<'js>),
    ) -> Result<Value<'js>> {
        self.engine.enter(ctx, (self.state(ctx)?, access), hook, arguments)
    }

    /// Runs code that may change the state, which it first makes if there is none.
    pub(super) fn change<T>(&self, cx: &mut Cx, access: Access, code: impl FnOnce(&Ctx) -> Result<T>) -> Outcome<T> {
        self.wrote.set(access != Access::Watched);
        let result = Scope { live: self, cx: Some(cx), access }.enter(|| {
            if !self.has_state() {
                self.begin("initialState", None)?;
            }
            self.engine.run(HOOK_TIME, code)
        });
        if result.is_ok() || self.wrote.get() {
            self.changed();
        }
        result
    }

    /// Takes a copy of what the hook gives as the state, since it may hold the module's frozen objects.
    pub(super) fn begin(&self, hook: &str, saved: Option<(u32, &Data)>) -> Outcome {
        self.engine.run(LOAD_TIME, |ctx| {
            let old = saved.map(|(_, saved)| unpack(ctx, saved.bytes())).transpose()?;
            self.set_state(Some(self.call(ctx, Access::Free, hook, (saved.map(|(version, _)| version), old))?));
            let first = self.snapshot(ctx).map_err(|why| Exception::throw_type(ctx, &why))?;
            self.restore(ctx, &first.whole.bytes)
        })
    }

    pub(super) fn try_snapshot(&self) -> std::result::Result<Rc<Snapshot>, String> {
        self.known_snapshot().map_or_else(|| self.engine.with(|ctx| self.snapshot(ctx)), Ok)
    }

    pub(super) fn try_restore(&self, bytes: &[u8]) -> std::result::Result<(), String> {
        self.engine.with(|ctx| {
            self.restore(ctx, bytes).map_err(|error| rquickjs::CaughtError::from_error(ctx, error).to_string())
        })
    }
}
