//! A JavaScript runtime with one bundle in it.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rquickjs::prelude::List;
use rquickjs::{Context, Ctx, Error, Function, IntoJs, Module, Object, Persistent, Result, Value};

use super::bundle::{Bundle, Loader};
use super::meter::{Exceeded, Meter};
use super::pack::Prototypes;
use super::raw;
use super::scope::Access;
use super::{console, members, near, tasks};

pub(super) const LOAD_TIME: Duration = Duration::from_secs(5);
pub(super) const HOOK_TIME: Duration = Duration::from_millis(100);
const MAX_REASON_BYTES: usize = 256;
const MAX_MESSAGE_BYTES: usize = 500;
/// Only cycles need the collector. It runs when the heap has grown by half, and by this much.
const GARBAGE_BYTES: usize = 4 << 20;

pub(super) type Outcome<T = ()> = std::result::Result<T, Stop>;

/// Why code did not finish.
pub(super) enum Stop {
    /// It called `reject` with this reason.
    Refused(String),
    Failed(String),
    /// It passed a limit, at this place.
    Exceeded(Exceeded, String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(reason) => write!(f, "reject({reason:?}) was called where there is nothing to refuse"),
            Self::Failed(message) => f.write_str(message),
            Self::Exceeded(limit, place) => write!(f, "{limit}{place}"),
        }
    }
}

thread_local! {
    /// A game's tests set it, so that a state that cannot be saved always fails the very command that made it.
    pub(super) static CHECKS_EVERY_COMMAND: Cell<bool> = const { Cell::new(false) };
}

/// The promises that have been rejected with nobody to catch that, by their addresses, and what they were rejected with.
type Uncaught = Rc<RefCell<Vec<(usize, Persistent<Value<'static>>)>>>;

/// Values are declared before the context, so that they are dropped before it.
pub(super) struct Engine {
    enter: Persistent<Function<'static>>,
    describe: Persistent<Function<'static>>,
    /// It is empty except while code runs.
    uncaught: Uncaught,
    pub plain: Prototypes,
    pub bundle: Arc<Bundle>,
    /// A state of this game could not be saved, and it was too late to tell which command had done that.
    pub checks_every_command: Cell<bool>,
    /// `canMatch` has passed a limit. A queue could ask it thousands of times.
    pub has_runaway_rule: Cell<bool>,
    collect_at_bytes: Cell<usize>,
    pub meter: Rc<Meter>,
    context: Context,
}

impl Engine {
    /// It has our own modules, and has not run the bundle's yet.
    pub(super) fn new(bundle: Arc<Bundle>) -> Result<Self> {
        let meter = Rc::<Meter>::default();
        let runtime = meter.runtime()?;
        runtime.set_loader(Loader(bundle.clone()), Loader(bundle.clone()));
        // The time that collecting takes depends on all rooms, so it must not count against one hook.
        runtime.set_gc_threshold(usize::MAX);
        let uncaught = Uncaught::default();
        let list = uncaught.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_caught| {
            let (mut list, promise) = (list.borrow_mut(), raw::address(&promise));
            if !is_caught {
                list.push((promise, Persistent::save(&ctx, reason)));
            } else if let Some(place) = list.iter().rposition(|&(listed, _)| listed == promise) {
                list.remove(place);
            }
        })));
        let context = Context::full(&runtime)?;
        let (enter, describe, plain) = context.with(|ctx| -> Result<_> {
            let native = Object::new(ctx.clone())?;
            members::define(&native)?;
            console::define(&native, bundle.entry.clone())?;
            near::define(&native)?;
            tasks::define(&native)?;
            ctx.globals().set("native", native)?;
            let host: Object = Module::import(&ctx, "tickshard:host.js")?.finish()?;
            Ok((host.get("enter")?, host.get("describe")?, Prototypes::of(&ctx)?))
        })?;
        let (checks_every_command, has_runaway_rule, collect_at_bytes) =
            (CHECKS_EVERY_COMMAND.get().into(), false.into(), GARBAGE_BYTES.into());
        Ok(Self {
            uncaught,
            enter,
            describe,
            plain,
            bundle,
            checks_every_command,
            has_runaway_rule,
            collect_at_bytes,
            meter,
            context,
        })
    }

    /// For work that runs none of the game's code, and so has no limits.
    pub(super) fn with<T>(&self, work: impl FnOnce(&Ctx) -> T) -> T {
        self.context.with(|ctx| work(&ctx))
    }

    /// Calls `enter` of `js/host.js`.
    pub(super) fn enter<'js>(
        &self,
        ctx: &Ctx<'js>,
        (state, access): (Option<Value<'js>>, Access),
        hook: &str,
        arguments: (impl IntoJs<'js>, impl IntoJs<'js>),
    ) -> Result<Value<'js>> {
        self.enter.clone().restore(ctx)?.call((state, access as u8, hook, arguments.0, arguments.1))
    }

    /// Runs `code` within the limits, and then whatever promises it has settled. None is left over for another room.
    pub(super) fn run<T>(&self, max_time: Duration, code: impl FnOnce(&Ctx) -> Result<T>) -> Outcome<T> {
        self.context.with(|ctx| {
            let (result, exceeded) = self.meter.limit(&self.context, max_time, || {
                let result = code(&ctx).map_err(|error| thrown(&ctx, error)).and_then(|value| {
                    ctx.drain_jobs().map(|()| value).map_err(|job| job.into_value(&ctx).unwrap_or_else(|_| ctx.catch()))
                });
                let result = result.and_then(|value| match self.uncaught.take().into_iter().next() {
                    Some((_, reason)) => Err(reason.restore(&ctx).unwrap_or_else(|error| thrown(&ctx, error))),
                    None => Ok(value),
                });
                if result.is_err() {
                    self.meter.forbid_calls();
                    while ctx.drain_jobs().is_err() {}
                }
                result
            });
            let result = match (result, exceeded) {
                (Ok(value), None) => Ok(value),
                (Ok(_), Some(limit)) => Err(Stop::Exceeded(limit, String::new())),
                (Err(error), _) => Err(self.describe(&ctx, error, exceeded)),
            };
            self.uncaught.take();
            if self.meter.live_bytes() > self.collect_at_bytes.get() {
                ctx.run_gc();
                self.collect_at_bytes.set(self.meter.live_bytes() * 3 / 2 + GARBAGE_BYTES);
            }
            result
        })
    }

    fn describe<'js>(&self, ctx: &Ctx<'js>, error: Value<'js>, exceeded: Option<Exceeded>) -> Stop {
        let (described, _) = self.meter.limit(&self.context, HOOK_TIME, || {
            let described = self.describe.clone().restore(ctx).and_then(|describe| describe.call((error,)));
            self.meter.forbid_calls();
            while ctx.drain_jobs().is_err() {}
            described.inspect_err(|_| drop(ctx.catch()))
        });
        let List((text, stack)): List<(String, Option<String>)> =
            described.unwrap_or_else(|_| List(("it threw something that cannot be shown".into(), Some(String::new()))));
        match (exceeded, stack) {
            (Some(limit), stack) => Stop::Exceeded(limit, self.bundle.places(&stack.unwrap_or_default())),
            (None, Some(stack)) => Stop::Failed(self.explain(&text, &stack)),
            (None, None) => Stop::Refused(text[..text.floor_char_boundary(MAX_REASON_BYTES)].into()),
        }
    }

    pub(super) fn explain(&self, message: &str, stack: &str) -> String {
        format!("{}{}", &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)], self.bundle.places(stack))
    }
}

fn thrown<'js>(ctx: &Ctx<'js>, error: Error) -> Value<'js> {
    let message = match error {
        Error::Exception => return ctx.catch(),
        Error::WouldBlock => "a module awaits something that never comes".into(),
        error => error.to_string(),
    };
    message.into_js(ctx).unwrap_or_else(|_| ctx.catch())
}
