//! Runs a game's test files. They have an engine of their own, and drive the Rust test kit through one native function.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use ahash::AHashMap;
use rquickjs::prelude::Func;
use rquickjs::{Ctx, Promise, Undefined};
use serde::Deserialize;
use serde_json::{Value, json};

use super::bundle::{Bundle, Files};
use super::convert::{Json, OrThrow};
use super::engine::Engine;
use super::fetch::{Answer, STAND_IN};
use super::scope::Access;
use crate::room::GameKind;
use crate::room::guard::guard;
use crate::testing::TestRoom;

const TEST_TIME: Duration = Duration::from_secs(60);

/// What `js/testing.js` asks of a room. A `String` comes first for a player's id.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    Join(String),
    Watch(String),
    Arrive(String, Value),
    Send(String, Value),
    Leave(String),
    Disconnect(String),
    Hold(String, Value),
    Lag(String, u64),
    Advance(u64),
    Crash(u64),
    Restart,
    AllowErrors,
    View(String),
    Messages(String),
    Closed(String),
    Carried(String),
    State,
    Results,
    Replay,
    Errors,
    Now,
    Tick,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Order {
    NewRoom(String, u64),
    Room(usize, Step),
    /// The answer to every `fetch` of this URL.
    Answer(String, Answer),
    Fetched,
}

/// All that one test has made.
#[derive(Default)]
struct Bench {
    rooms: RefCell<Vec<TestRoom<()>>>,
    answers: RefCell<AHashMap<String, Answer>>,
    fetched: RefCell<Vec<Value>>,
}

/// Tells `report` of each test by its name. Fails if the file does not load. Call it on a large stack.
pub(crate) fn run_tests(
    file: &Path,
    games: &[GameKind],
    mut report: impl FnMut(&str, Result<(), String>),
) -> Result<(), String> {
    let unreadable = |error| format!("cannot read {}: {error}", file.display());
    let files = Files::on_disk(Path::new(".").canonicalize().map_err(unreadable)?);
    let bundle = Bundle::collect(&files, &file.canonicalize().map_err(unreadable)?, &mut Vec::new())?;
    let engine = Engine::new(bundle.into()).map_err(|error| error.to_string())?;
    let bench = Rc::<Bench>::default();
    let (games, for_kit, for_fetch) = (games.to_vec(), bench.clone(), bench.clone());
    STAND_IN.set(Some(Box::new(move |request| {
        for_fetch.fetched.borrow_mut().push(json!(request));
        let answer = for_fetch.answers.borrow().get(&request.url).cloned();
        answer.unwrap_or_else(|| Answer::Error(format!("the test has no mockFetch for {}", request.url)))
    })));
    let kit = move |ctx: Ctx, Json(order)| guard(|| for_kit.obey(order, &games)).flatten().map(Json).or_throw(&ctx);

    let names = engine.run(TEST_TIME, |ctx| {
        engine
            .enter(ctx, (None, Access::Free), "findTests", (&engine.bundle.entry, Func::from(kit)))?
            .get::<Promise>()?
            .finish()
    });
    let names: Vec<String> = names.map_err(|stop| stop.to_string())?;
    for (index, name) in names.iter().enumerate() {
        let test = |ctx: &Ctx| {
            engine.enter(ctx, (None, Access::Free), "runTest", (index, Undefined))?.get::<Promise>()?.finish()
        };
        report(name, engine.run(TEST_TIME, test).map_err(|stop| stop.to_string()));
        _ = (bench.rooms.take(), bench.answers.take(), bench.fetched.take());
    }
    Ok(())
}

impl Bench {
    fn obey(&self, order: Order, games: &[GameKind]) -> Result<Value, String> {
        let mut rooms = self.rooms.borrow_mut();
        Ok(match order {
            Order::NewRoom(game, seed) => {
                let kind = games.iter().find(|kind| kind.name == game).ok_or(format!("there is no game {game:?}"))?;
                rooms.push(TestRoom::of(kind.clone(), seed));
                json!(rooms.len() - 1)
            }
            Order::Room(room, step) => take(rooms.get_mut(room).ok_or("a TestRoom lasts for one test")?, step)?,
            Order::Answer(url, answer) => json!(self.answers.borrow_mut().insert(url, answer).is_some()),
            Order::Fetched => json!(*self.fetched.borrow()),
        })
    }
}

/// A request gives the reason that it was refused, or null.
fn take(room: &mut TestRoom<()>, step: Step) -> Result<Value, String> {
    Ok(match step {
        Step::Join(player) => json!(room.join(&player).err()),
        Step::Watch(player) => json!(room.watch(&player).err()),
        Step::Arrive(player, carry) => json!(room.arrive(&player, &carry).err()),
        Step::Send(player, command) => json!(room.send(&player, command).err()),
        Step::Leave(player) => json!(room.leave(&player).err()),
        Step::Disconnect(player) => json!(room.disconnect(&player)),
        Step::Hold(player, controls) => json!(room.hold(&player, controls)),
        Step::Lag(player, ms) => json!(room.lag_ms(&player, ms)),
        Step::Advance(ms) => json!(room.advance_ms(ms)),
        Step::Crash(ms) => json!(room.crash_for_ms(ms)),
        Step::Restart => json!(room.restart()),
        Step::AllowErrors => json!(room.allow_panics()),
        Step::View(player) => room.view(&player).clone(),
        Step::Messages(player) => json!(room.messages(&player)),
        Step::Closed(player) => json!(room.closed(&player)),
        Step::Carried(player) => json!(room.carried(&player).and_then(|carry| carry.read::<Value>().ok())),
        Step::State => room.saved_state()?.read().map_err(|error| error.to_string())?,
        Step::Results => json!(room.results()),
        Step::Replay => json!(room.replay()),
        Step::Errors => json!(room.panics()),
        Step::Now => json!(room.now_ms()),
        Step::Tick => json!(room.tick()),
    })
}
