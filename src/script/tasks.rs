//! `defer`, `fetch` and `act`. Each stretch of a task between two `fetch`es runs as a hook of its own.

use std::any::Any;
use std::rc::Rc;

use rquickjs::prelude::Func;
use rquickjs::{Ctx, Function, Object, Result, Undefined, Value};

use super::convert::{Json, OrThrow};
use super::fail;
use super::fetch::{self, Answer, Request};
use super::live::{Held, Live};
use super::members::{Helper, with_room};
use super::scope::{Access, Scope};
use crate::room::{Cx, Task, TaskResult};

pub(super) fn define(native: &Object) -> Result<()> {
    native.set("defer", Func::from(defer))?;
    native.set("attempt", Func::from(attempt))?;
    native.set("state", Func::from(state))?;
    native.set("report", Func::from(report))?;
    let check_state = |ctx: Ctx| {
        with_room(&ctx, true, |_, live, _| {
            live.changed();
            live.snapshot(&ctx).map(drop).or_throw(&ctx)
        })
    };
    native.set("checkState", Func::from(check_state))
}

fn nothing() -> Task {
    Task(Box::new(|| Box::new(())))
}

/// Has `then` called once this hook has committed, with the answer to `request` if there is one.
fn defer<'js>(ctx: Ctx<'js>, then: Value<'js>, Json(request): Json<Option<Request>>) -> Result<()> {
    with_room(&ctx, true, |cx, live, access| {
        let task = match request {
            None => nothing(),
            Some(request) if access == Access::Task => Task(Box::new(|| Box::new(fetch::send(request)))),
            Some(_) => return Err("fetch works only inside this.defer()").or_throw(&ctx),
        };
        let (then, shape) = (Held::new(then, &live.engine), live.shape);
        let resume = move |room: &mut dyn Any, cx: &mut Cx, result: TaskResult| {
            let answer =
                result.map_or_else(|why| Some(Answer::Error(why.to_string())), |it| it.downcast().ok().map(|it| *it));
            let run = |live: &Live, cx: &mut Cx| {
                let call =
                    |ctx: &Ctx| live.call(ctx, Access::Task, "resume", (then.get(ctx)?, Json(&answer))).map(drop);
                live.change(cx, Access::Task, call).map_err(|stop| stop.to_string())
            };
            let ran = match room.downcast_ref::<Live>() {
                Some(live) if Rc::ptr_eq(&live.engine, &then.engine) => run(live, cx),
                Some(live) if live.shape.version == shape.version => {
                    lend(live, &Live::new(then.engine.clone(), shape), cx, run)
                }
                _ => Err("a task was dropped, because the game's version changed while it ran".into()),
            };
            ran.unwrap_or_else(|why| fail(why));
        };
        cx.defer_erased(task, Box::new(resume));
        Ok(())
    })
}

/// The rules have been replaced while a task ran, and its code is in the old engine. So the state goes there and back.
fn lend(
    live: &Live,
    old: &Live,
    cx: &mut Cx,
    run: impl FnOnce(&Live, &mut Cx) -> std::result::Result<(), String>,
) -> std::result::Result<(), String> {
    old.try_restore(&live.try_snapshot()?.whole.bytes)?;
    cx.helper(Helper::default).take();
    run(old, cx)?;
    cx.helper(Helper::default).take();
    live.try_restore(&old.try_snapshot()?.whole.bytes)
}

/// Runs `part`, and undoes all that it has done if it returns false.
fn attempt<'js>(ctx: Ctx<'js>, part: Function<'js>) -> Result<bool> {
    with_room(&ctx, true, |cx, live, access| {
        live.changed();
        let (before, mut result) = (live.snapshot(&ctx).or_throw(&ctx)?, Ok(false));
        let is_kept = cx.attempt(|cx| {
            result = Scope { live, cx: Some(cx), access }.enter(|| part.call((Undefined,)));
            matches!(result, Ok(true))
        });
        if !is_kept && result.is_ok() {
            live.restore(&ctx, &before.whole.bytes)?;
            cx.helper(Helper::default).take();
        }
        result
    })
}

fn state(ctx: Ctx) -> Result<Option<Value>> {
    with_room(&ctx, false, |_, live, _| live.state(&ctx))
}

/// A task has failed, but what it did before must stay. So another hook fails in its place, for the log and the dashboard.
fn report(ctx: Ctx, message: String, stack: String) -> Result<()> {
    with_room(&ctx, true, |cx, live, _| {
        let message = live.engine.explain(&message, &stack);
        cx.defer_erased(nothing(), Box::new(|_, _, _| fail(message)));
        Ok(())
    })
}
