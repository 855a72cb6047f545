//! Runs a game's test files. They have an engine of their own, and drive the Rust test kit through one native function.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use ahash::AHashMap;
use indexmap::IndexMap;
use rquickjs::prelude::Func;
use rquickjs::{Ctx, Promise, Undefined};
use serde::Deserialize;
use serde_json::{Value, json};

use super::bundle::{Bundle, Files};
use super::convert::{Changes, Json, OrThrow, shown};
use super::engine::{CHECKS_EVERY_COMMAND, Engine};
use super::fetch::{Answer, STAND_IN};
use super::game;
use super::scope::Access;
use crate::room::GameKind;
use crate::room::guard::guard;
use crate::room::names::is_word;
use crate::testing::{Entry, TestRoom};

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
    Create(Value),
    Reserve(Value, IndexMap<String, Value>),
    Call(Value),
    Signal(String, Value),
    SetClaims(String, Value),
    Award(String, Changes),
    Queue(String, String, Entry),
    QuickJoin(String, Value),
    Profile(String),
    Matches,
    Listing,
    Signals,
    Id,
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
    /// With a game's name or the path of a room's file, and a seed.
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
    let engine = Engine::new(collect(file)?.into()).map_err(|error| error.to_string())?;
    CHECKS_EVERY_COMMAND.set(true);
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

fn collect(file: &Path) -> Result<Bundle, String> {
    let unreadable = |error| format!("cannot read {}: {error}", file.display());
    let files = Files::on_disk(Path::new(".").canonicalize().map_err(unreadable)?);
    Bundle::collect(&files, &file.canonicalize().map_err(unreadable)?, &mut Vec::new())
}

impl Bench {
    fn obey(&self, order: Order, games: &[GameKind]) -> Result<Value, String> {
        let mut rooms = self.rooms.borrow_mut();
        Ok(match order {
            Order::NewRoom(game, seed) => {
                let kind = match games.iter().find(|kind| kind.name == game) {
                    Some(kind) => kind.clone(),
                    None if is_word(&game) => return Err(format!("there is no game {game:?}")),
                    None => game::load("test", collect(game.as_ref())?)?,
                };
                rooms.push(TestRoom::of(kind, seed));
                json!(rooms.len() - 1)
            }
            Order::Room(room, step) => take(rooms.get_mut(room).ok_or("a TestRoom lasts for one test")?, step)?,
            Order::Answer(url, answer) => json!(self.answers.borrow_mut().insert(url, answer).is_some()),
            Order::Fetched => json!(*self.fetched.borrow()),
        })
    }
}

/// A request gives `{"Ok": value}` or `{"Err": reason}`.
fn take(room: &mut TestRoom<()>, step: Step) -> Result<Value, String> {
    Ok(match step {
        Step::Join(player) => json!(room.join(&player)),
        Step::Watch(player) => json!(room.watch(&player)),
        Step::Arrive(player, carry) => json!(room.arrive(&player, &carry)),
        Step::Send(player, command) => json!(room.send(&player, command)),
        Step::Leave(player) => json!(room.leave(&player)),
        Step::Disconnect(player) => json!(room.disconnect(&player)),
        Step::Hold(player, controls) => json!(room.hold(&player, controls)),
        Step::Lag(player, ms) => json!(room.lag_ms(&player, ms)),
        Step::Advance(ms) => json!(room.advance_ms(ms)),
        Step::Crash(ms) => json!(room.crash_for_ms(ms)),
        Step::Restart => json!(room.restart()),
        Step::AllowErrors => json!(room.allow_panics()),
        Step::Create(options) => json!(room.create(options)),
        Step::Reserve(options, seats) => json!(room.reserve(options, seats.iter().map(|(id, data)| (&**id, data)))),
        Step::Call(body) => json!(room.call(body)),
        Step::Signal(from, data) => json!(room.signal(&from, &data)),
        Step::SetClaims(player, claims) => json!(room.set_claims(&player, claims)),
        Step::Award(player, award) => json!(room.award(&player, award.into())),
        Step::Queue(player, queue, entry) => json!(room.queue_with(&player, &queue, entry)),
        Step::QuickJoin(player, options) => json!(room.quick_join(&player, options)),
        Step::Profile(player) => shown(&room.profile(&player)),
        Step::Matches => json!(room.matches()),
        Step::Listing => json!(room.listing()),
        Step::Signals => {
            room.signals().iter().map(|(to, data)| json!({ "to": to, "data": data.read::<Value>().ok() })).collect()
        }
        Step::Id => json!(room.id()),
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
