//! The native half of a room's members. `js/room.js` has the other, and `client/room/index.d.ts` their types.

use std::time::SystemTime;

use rquickjs::prelude::{Func, Opt};
use rquickjs::{Ctx, IntoJs, Object, Result, Value};

use super::convert::{Changes, Json, OrThrow, Placed, Who, shown};
use super::live::{Held, Live};
use super::packed::Packed;
use super::scope::{Access, Scope};
use super::unpack::from_serde;
use crate::room::guard::guard;
use crate::room::{Cx, Target};

/// Lends `work` the room. A panic in there becomes an error that names the game's line.
pub(super) fn with_room<T>(
    ctx: &Ctx,
    changes: bool,
    work: impl FnOnce(&mut Cx, &Live, Access) -> Result<T>,
) -> Result<T> {
    let ran =
        Scope::with(|scope| match scope {
            Some(Scope { access: Access::Read, .. }) if changes => {
                Err("a view, shouldTick or ticksWhileEmpty may only read, and has no random numbers".into())
            }
            Some(Scope { live, .. }) if let Err(limit) = live.engine.meter.check() => Err(limit.to_string()),
            Some(Scope { cx: Some(cx), live, access }) => guard(|| work(cx, live, *access)),
            _ => Err("this needs a room, and there is none in a constructor, migrate, history or a module's top level"
                .into()),
        });
    // A panic's message ends with its place in this program, which would tell the game's author nothing.
    ran.map_err(|why| without_place(&why).to_owned()).or_throw(ctx)?
}

/// Each line defines a native function. `reads` may be called from views too.
macro_rules! members {
    ($native:ident, $ctx:ident, $cx:ident: $($kind:ident $name:literal ($($argument:ident: $type:ty),*) => $body:expr;)*) => {$({
        fn member<'js>($ctx: Ctx<'js>, $($argument: $type),*) -> Result<Value<'js>> {
            with_room(&$ctx, stringify!($kind) == "changes", |$cx, _, _| $body.into_js(&$ctx))
        }
        $native.set($name, Func::from(member))?;
    })*};
}

pub(super) fn define(native: &Object) -> Result<()> {
    members! { native, ctx, cx:
        reads "roomId"() => &**cx.room_id();
        reads "tick"() => cx.tick() as f64;
        reads "seq"() => cx.seq() as f64;
        reads "players"() => cx.players().map(Who).collect::<Vec<_>>();
        reads "spectators"() => cx.spectators();
        reads "invited"() => Json(cx.invited());
        reads "replayId"() => Json(cx.replay_id());
        reads "timerDue"(name: String) => cx.timer_due_ms(&name).map(|due_ms| due_ms as f64);
        reads "input"(player: String) => from_serde(&ctx, cx.input_json(&player))?;
        reads "seenBy"(player: String) => cx.seen_json(&player).map(|seen| from_serde(&ctx, seen));
        changes "random"() => cx.dice().fraction();
        changes "uuid"() => cx.dice().uuid().to_string();
        changes "send"(player: String, message: Packed) => cx.send(&player, &message);
        changes "broadcast"(message: Packed) => cx.broadcast(&message);
        changes "setTimer"(name: String, ms: f64) => cx.set_timer(name, ms as u64) as f64;
        changes "setUptimeTimer"(name: String, ms: f64) => cx.set_uptime_timer(name, ms as u64) as f64;
        changes "clearTimer"(name: String) => cx.clear_timer(name);
        changes "removePlayer"(player: String, reason: String) => cx.remove_player(&player, reason);
        changes "movePlayer"(player: String, to: Target, carry: Packed) => cx.move_player_to(&player, to, &carry);
        changes "signal"(to: Target, data: Packed) => cx.signal(to, &data);
        changes "signalIfWatched"(to: Target, data: Packed) => cx.signal_if_watched(to, &data);
        changes "newRoomId"() => cx.new_room_id().to_string();
        changes "reply"(reply: Packed) => cx.reply(&reply);

        reads "options"() => Json(cx.options_json());
        reads "code"() => Json(cx.code());
        reads "queue"() => Json(cx.queue());
        reads "heldSeats"() => cx.held_seats().collect::<Vec<_>>();
        reads "seatData"(player: String) => cx.seat_data_json(&player).map(Json);
        reads "team"(player: String) => cx.team(&player);
        changes "setMaxPlayers"(seats: Json<usize>) => cx.set_max_players(seats.0);
        changes "setOpen"(is_open: bool) => cx.set_open(is_open);
        changes "setInfo"(info: Packed) => cx.set_info(&info);
        changes "backfill"(team: Opt<Json<Option<usize>>>) => cx.backfill(team.0.and_then(|team| team.0).unwrap_or(0));
        changes "cancelBackfill"() => cx.cancel_backfill();

        reads "claims"(player: String) => cx.claims_json(&player).map(Json);
        reads "profile"(player: String) => cx.profile(&player).map(shown).map(Json);
        changes "award"(player: String, award: Json<Changes>) => cx.award(&player, award.0.into());
        changes "rate"(stat: String, teams: Json<Vec<Placed>>) =>
            cx.rate(&stat, teams.0.into_iter().map(|team| (team.place, team.players)));

        changes "finishMatch"(result: Packed) => cx.try_finish_match(&result).or_throw(&ctx)?;
        changes "saveNow"() => cx.save_now();
        changes "deleteRoom"() => cx.delete_room();
    }
    native.set("now", Func::from(now))?;
    native.set("touch", Func::from(touch))?;
    native.set("setState", Func::from(set_state))?;
    native.set("helper", Func::from(helper))?;
    native.set("copy", Func::from(|value: Packed| value))?;
    let state_at = |ctx: Ctx, tick: f64| with_room(&ctx, false, |_, live, _| Ok(live.state_at(tick as u64)));
    native.set("stateAt", Func::from(state_at))
}

/// The room's time, and outside any room the system's.
fn now() -> f64 {
    let in_room = Scope::with(|scope| scope?.cx.as_ref().map(|cx| cx.now_ms()));
    in_room.unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64) as f64
}

/// The game is about to write to `target`. Returns whether later writes are still of interest.
fn touch(ctx: Ctx, target: Value) -> Result<bool> {
    let watch_on = Scope::with(|scope| {
        let Some(Scope { live, access, .. }) = scope else { return Ok(false) };
        let is_state =
            live.known_snapshot().map(|snapshot| target.is_object() && snapshot.number_of(&target).is_some());
        match (*access, is_state) {
            (Access::Read, Some(true)) => Err("a view, shouldTick or ticksWhileEmpty may not change the state"),
            (Access::Read, _) | (_, Some(false)) => Ok(true),
            _ => {
                live.wrote.set(true);
                Ok(false)
            }
        }
    });
    watch_on.or_throw(&ctx)
}

fn set_state<'js>(ctx: Ctx<'js>, state: Value<'js>) -> Result<()> {
    with_room(&ctx, true, |_, live, _| {
        live.set_state(Some(state));
        Ok(())
    })
}

/// What the room keeps as its helper.
pub(super) type Helper = Option<Held>;

/// Gives the helper, after replacing it with `new` if that is given.
fn helper<'js>(ctx: Ctx<'js>, Opt(new): Opt<Value<'js>>) -> Result<Option<Value<'js>>> {
    with_room(&ctx, false, |cx, live, _| {
        // Nothing watches writes to it, so a refusal must have it built again.
        live.wrote.set(true);
        let mut helper = cx.helper(Helper::default);
        if let Some(new) = new {
            *helper = Some(Held::new(new, &live.engine));
        }
        helper.as_ref().map(|helper| helper.get(&ctx)).transpose()
    })
}

fn without_place(panic: &str) -> &str {
    panic.rsplit_once(" at ").filter(|(_, place)| place.contains(".rs:")).map_or(panic, |(message, _)| message)
}
