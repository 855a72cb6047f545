//! The search for near things. `js/near.js` holds the things, and this only their places.

use ahash::{AHashMap, RandomState};
use rquickjs::prelude::Func;
use rquickjs::{Array, Ctx, Function, Object, Result, Value};

use super::convert::OrThrow;
use super::scope::{Access, Scope};
use crate::near::{Area, Memory, NearIndex};

/// The same key has the same hash in every index.
static KEYS: RandomState = RandomState::with_seeds(1, 2, 3, 4);

/// What each viewer was last shown, if the game's searches have a margin.
#[derive(Default)]
pub(super) struct Sight {
    memories: AHashMap<String, Memory>,
    /// Whose view is being made. All spectators are one viewer, with the empty name.
    viewer: String,
    /// How many searches with a margin that view has had.
    searches: u32,
}

impl Sight {
    pub(super) fn begin_view(&mut self, viewer: &str) {
        viewer.clone_into(&mut self.viewer);
        self.searches = 0;
        self.memories.get_mut(viewer).into_iter().for_each(Memory::begin_view);
    }

    pub(super) fn forget(&mut self, player: &str) {
        self.memories.remove(player);
    }
}

pub(super) fn define(native: &Object) -> Result<()> {
    let is_state = |object: Value| Scope::with(|scope| scope?.live.known_snapshot()?.number_of(&object)).is_some();
    native.set("isState", Func::from(is_state))?;
    native.set("index", Func::from(index))
}

/// Gives the function that searches `places`, each an object with `x` and `y`. Without `keys` they are a list.
fn index<'js>(ctx: Ctx<'js>, places: Array<'js>, keys: Option<Vec<rquickjs::CString<'js>>>) -> Result<Function<'js>> {
    let (x, y) = (rquickjs::Atom::from_str(ctx.clone(), "x")?, rquickjs::Atom::from_str(ctx.clone(), "y")?);
    let point = |place: Result<Value<'js>>| {
        let Some(place) = place?.into_object() else { return Ok(None) };
        Ok(place.get::<_, Value>(x.clone())?.as_number().zip(place.get::<_, Value>(y.clone())?.as_number()))
    };
    let points: Option<Vec<_>> = places.iter().map(point).collect::<Result<_>>()?;
    let index = NearIndex::new(points.ok_or("each of the things needs the numbers x and y").or_throw(&ctx)?);
    let hashes: Vec<u64> = keys.iter().flatten().map(|key| KEYS.hash_one(key.as_bytes())).collect();

    let find = move |ctx: Ctx<'js>, x: f64, y: f64, reach: f64, half_height: Option<f64>, margin: f64| {
        let area = half_height.map_or(Area::circle(x, y, reach), |half_height| Area::rect(x, y, reach, half_height));
        let found = Scope::with(|scope| match scope {
            _ if margin == 0.0 => Ok(index.find(area)),
            Some(Scope { access: Access::Read, live, .. }) => {
                let Sight { memories, viewer, searches } = &mut *live.sight.borrow_mut();
                *searches += 1;
                let key = |number: usize| (*searches, hashes.get(number).copied().unwrap_or(number as u64));
                Ok(memories.entry(viewer.clone()).or_default().find(&index, area, margin, key))
            }
            _ => Err("only a view can search with a margin"),
        });
        found.map(Vec::from_iter).or_throw(&ctx)
    };
    Function::new(ctx, find)
}
