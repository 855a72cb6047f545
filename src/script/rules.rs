//! The room's hooks, as calls of a class's methods.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use rquickjs::{Coerced, Ctx, Exception, IntoJs, Result, Undefined, Value};

use super::convert::{Json, Who};
use super::engine::{Engine, HOOK_TIME, Outcome, Stop};
use super::fail;
use super::live::Live;
use super::pack::{Snapshot, pack};
use super::packed::Packed;
use super::scope::{Access, Scope};
use super::settings::Shape;
use super::unpack::{from_serde, unpack};
use crate::room::rules::{Hook, Rules, run_timers};
use crate::room::{Cx, Data, DataError, Outlook, Player, Ticket, watchdog};
use crate::sync::{Shared, View, ViewError, Views};

/// Walking the state after each command would cost a busy room far more than its ticks do. So commands are checked one by
/// one only while there is credit for that, and otherwise together at the next tick. Each mark adds this much credit, and
/// an eighth of the state's size.
const CREDIT_BYTES: usize = 2 << 10;
/// The credit reaches up to this many walks.
const MAX_CREDIT_WALKS: usize = 4;
/// After a view has passed a limit, no other runs for this long, or a room of hundreds would hold its core for good.
const READ_PAUSE_MS: u64 = 2_000;

pub(super) struct ScriptRules {
    live: Live,
    marked: Packed,
    credit_bytes: usize,
    /// A command since the last mark has not been checked.
    has_unchecked: bool,
    /// The time of the last hook.
    now_ms: u64,
    reads_paused_until_ms: Cell<u64>,
}

impl ScriptRules {
    pub(super) fn new(engine: Rc<Engine>, shape: Shape) -> Self {
        let marked = Snapshot::of_nothing().whole;
        Self {
            live: Live::new(engine, shape),
            marked,
            credit_bytes: usize::MAX,
            has_unchecked: false,
            now_ms: 0,
            reads_paused_until_ms: 0.into(),
        }
    }

    pub(super) fn load(&mut self, version: u32, saved: &Data) -> std::result::Result<(), String> {
        let live = &self.live;
        if version == live.shape.version || saved.bytes() == *self.marked.bytes {
            live.try_restore(saved.bytes())?;
        } else {
            let _running = watchdog::hook("migrate");
            let migrated =
                Scope { live, cx: None, access: Access::Free }.enter(|| live.begin("migrate", Some((version, saved))));
            migrated.map_err(|stop| stop.to_string())?;
        }
        self.marked = live.try_snapshot()?.whole.clone();
        Ok(())
    }

    fn try_snapshot(&self) -> std::result::Result<Rc<Snapshot>, String> {
        let checks = &self.live.engine.checks_every_command;
        self.live.try_snapshot().inspect_err(|_| checks.set(checks.get() || self.has_unchecked))
    }

    fn snapshot(&self) -> Rc<Snapshot> {
        self.try_snapshot().unwrap_or_else(|why| fail(why))
    }

    fn dispatch(&self, hook: Hook, cx: &mut Cx) -> Outcome {
        use Access::{Free, Watched};
        let live = &self.live;
        let (access, method, who) = match hook {
            Hook::Command { seat, .. } => (Watched, "command", Some(cx.player_at(seat))),
            Hook::Tick => (Free, "onTick", None),
            Hook::Join(seat) => (Watched, "onJoin", Some(cx.player_at(seat))),
            Hook::Arrive(seat, _) => (Watched, "onArrive", Some(cx.player_at(seat))),
            Hook::Spectate(who) => (Watched, "onSpectate", Some(who)),
            Hook::Leave(seat) => (Watched, "onLeave", Some(cx.player_at(seat))),
            Hook::Disconnect(seat) => (Free, "onDisconnect", Some(cx.player_at(seat))),
            Hook::Reconnect(seat) => (Free, "onReconnect", Some(cx.player_at(seat))),
            Hook::Empty => (Free, "onEmpty", None),
            Hook::Restore => (Free, "onRestore", None),
            Hook::Create(_) => (Watched, "onCreate", None),
            Hook::Call(_) => (Watched, "call", None),
            Hook::NoShow(_) => (Free, "onNoShow", None),
            Hook::Signal(..) => (Free, "onSignal", None),
            Hook::Timers(_) | Hook::Resume(..) => unreachable!("`run` has these"),
        };
        live.change(cx, access, |ctx| {
            let value = match hook {
                Hook::Command { data, .. } => Some(from_serde(ctx, data)?),
                Hook::Tick => Some(Value::new_float(ctx.clone(), 1.0 / f64::from(live.shape.tick_rate))),
                Hook::Arrive(_, carry) => Some(unpack(ctx, carry.bytes())?),
                Hook::Create(json) | Hook::Call(json) => Some(from_serde(ctx, json)?),
                Hook::NoShow(player) => Some(player.into_js(ctx)?),
                Hook::Signal(from, data) => {
                    return live.call(ctx, access, method, (from, unpack(ctx, data.bytes())?)).map(drop);
                }
                _ => None,
            };
            match who {
                Some(who) => live.call(ctx, access, method, (Who(who), value)).map(drop),
                None => live.call(ctx, access, method, (value, Undefined)).map(drop),
            }
        })
    }

    /// Runs code that may change nothing.
    fn read<T>(&self, mut cx: Option<Cx>, code: impl FnOnce(&Ctx) -> Result<T>) -> T {
        let now_ms = cx.as_ref().map_or(self.now_ms, Cx::now_ms);
        if now_ms < self.reads_paused_until_ms.get() {
            fail("it was not run, because a moment ago it passed a limit");
        }
        let live = &self.live;
        let scope = Scope { live, cx: cx.as_mut(), access: Access::Read };
        scope.enter(|| live.engine.run(HOOK_TIME, code)).unwrap_or_else(|stop| {
            if let Stop::Exceeded(..) = stop {
                self.reads_paused_until_ms.set(now_ms + READ_PAUSE_MS);
            }
            fail(stop)
        })
    }

    /// What a hook that may change nothing returns. With `shares`, it refers to the snapshot for objects of the state.
    fn read_value(&self, cx: Option<Cx>, hook: &str, who: Option<&Player>, shares: bool) -> Packed {
        let (live, snapshot) = (&self.live, self.snapshot());
        self.read(cx, |ctx| {
            let value = live.call(ctx, Access::Read, hook, (who.map(Who), Undefined))?;
            pack(&value, live.engine.plain, shares.then_some(&snapshot))
                .map_err(|unfit| Exception::throw_type(ctx, &format!("{}: {hook}(){unfit}", live.engine.bundle.entry)))
        })
    }

    /// The whole state, unless the class has this hook.
    fn capture(
        &self,
        hook: Option<&str>,
        who: Option<&Player>,
        room: Outlook,
        views: &mut Views,
    ) -> std::result::Result<View, ViewError> {
        let snapshot = self.snapshot();
        match hook.filter(|_| self.live.has_state()) {
            None => views.capture(&Shared::new(&snapshot.whole)),
            Some(hook) => {
                self.live.sight.borrow_mut().begin_view(who.map_or("", |who| &who.id));
                let view = room.with_cx(|cx| self.read_value(Some(cx), hook, who, true));
                views.capture(&view.reader(snapshot.parts()))
            }
        }
    }

    /// A queue asks this of rules that have no room.
    pub(super) fn can_match(&self, queue: &str, tickets: [&Ticket; 2]) -> bool {
        let live = &self.live;
        let question =
            |ctx: &Ctx| live.call(ctx, Access::Read, "match", (queue, Json(tickets)))?.get::<Coerced<bool>>();
        let engine = &live.engine;
        if engine.has_runaway_rule.get() {
            fail("canMatch has passed a limit, and is not asked again until the rules change");
        }
        let answer = Scope { live, cx: None, access: Access::Read }.enter(|| engine.run(HOOK_TIME, question));
        engine.has_runaway_rule.set(matches!(answer, Err(Stop::Exceeded(..))));
        answer.unwrap_or_else(|stop| fail(stop)).0
    }

    /// It is asked after every command, so it takes no snapshot.
    fn ask(&self, hook: &str, room: Outlook) -> bool {
        let _running = watchdog::hook(hook);
        let live = &self.live;
        let question = |ctx: &Ctx| live.call(ctx, Access::Read, hook, (Undefined, Undefined))?.get::<Coerced<bool>>();
        live.has_state() && room.with_cx(|cx| self.read(Some(cx), question)).0
    }
}

impl Rules for ScriptRules {
    fn run(&mut self, hook: Hook, mut cx: Cx) {
        let _running = watchdog::hook(hook.name());
        self.now_ms = cx.now_ms();
        let (is_command, is_tick) = (matches!(hook, Hook::Command { .. }), matches!(hook, Hook::Tick));
        let outcome = match hook {
            Hook::Resume(resume, result) => {
                resume(&mut self.live, &mut cx, result);
                Ok(())
            }
            Hook::Timers(names) => {
                let (live, mut outcome) = (&self.live, Ok(()));
                run_timers(names, &mut cx, |cx, name| {
                    if outcome.is_ok() {
                        let timer = |ctx: &Ctx| live.call(ctx, Access::Free, "onTimer", (name, Undefined)).map(drop);
                        outcome = live.change(cx, Access::Free, timer);
                    }
                });
                outcome
            }
            hook => self.dispatch(hook, &mut cx),
        };
        match outcome {
            Ok(()) => {}
            Err(Stop::Refused(reason)) if self.live.wrote.get() => return cx.refuse_and_undo(reason.into()),
            Err(Stop::Refused(reason)) => return cx.refuse(reason.into()),
            Err(stop) => fail(stop),
        }
        if is_command && !self.live.engine.checks_every_command.get() {
            let Some(credit_bytes) = self.credit_bytes.checked_sub(self.live.size_bytes()) else {
                return self.has_unchecked = true;
            };
            self.credit_bytes = credit_bytes;
        }
        let snapshot = self.snapshot();
        if is_tick && self.live.shape.history_ticks > 0 {
            self.live.remember(cx.tick(), &snapshot.whole);
        }
    }

    fn mark(&mut self) {
        self.marked = self.snapshot().whole.clone();
        let size_bytes = self.live.size_bytes();
        let credit_bytes = self.credit_bytes.saturating_add(CREDIT_BYTES + size_bytes / 8);
        (self.credit_bytes, self.has_unchecked) =
            (credit_bytes.min(CREDIT_BYTES + MAX_CREDIT_WALKS * size_bytes), false);
    }

    fn rewind(&mut self) {
        let _running = watchdog::hook("rewind");
        self.live.try_restore(&self.marked.bytes).unwrap_or_else(|why| fail(why));
    }

    fn view(&self, who: &Player, room: Outlook, views: &mut Views) -> std::result::Result<View, ViewError> {
        let _running = watchdog::hook("view");
        self.capture(self.live.shape.has_view.then_some("view"), Some(who), room, views)
    }

    /// A room that hides things from its players shows nothing to spectators by default.
    fn spectator_view(&self, room: Outlook, views: &mut Views) -> Option<std::result::Result<View, ViewError>> {
        let _running = watchdog::hook("spectatorView");
        let Shape { has_view, has_spectator_view, .. } = self.live.shape;
        let hook = has_spectator_view.then_some("spectatorView");
        (has_spectator_view || !has_view).then(|| self.capture(hook, None, room, views))
    }

    fn forget_viewer(&mut self, player: &str) {
        self.live.sight.get_mut().forget(player);
    }

    fn history(&self) -> std::result::Result<Vec<u8>, DataError> {
        let _running = watchdog::hook("history");
        let kept = self.read_value(None, "history", None, false);
        let mut reader = kept.reader(&[]);
        reader.only_floats = true;
        Ok(serde_json::to_vec(&reader)?)
    }

    fn should_tick(&self, room: Outlook) -> bool {
        !self.live.shape.has_should_tick || self.ask("shouldTick", room)
    }

    fn ticks_while_empty(&self, room: Outlook) -> bool {
        self.live.shape.has_ticks_while_empty && self.ask("ticksWhileEmpty", room)
    }

    fn save(&self, _: usize) -> std::result::Result<Data, DataError> {
        Ok(Data::from_bytes(self.try_snapshot()?.whole.bytes.to_vec()))
    }

    fn state(&self) -> &dyn Any {
        self
    }
}
