//! The arguments and results of native functions.

use std::collections::BTreeMap;

use rquickjs::{Ctx, Exception, FromJs, IntoJs, Object, Result, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::pack::{Prototypes, pack};
use super::packed::Packed;
use super::scope::Scope;
use super::unpack::unpack;
use crate::RoomId;
use crate::room::{Award, Player, Profile, Target, json};

/// Takes any of serde's values into JavaScript or out of it.
pub(super) struct Json<T>(pub T);

impl<'js, T: Serialize> IntoJs<'js> for Json<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let data = crate::room::Data::new(&self.0).or_throw(ctx)?;
        unpack(ctx, data.bytes())
    }
}

impl<'js, T: DeserializeOwned> FromJs<'js> for Json<T> {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        rmp_serde::from_slice(&Packed::from_js(ctx, value)?.bytes).map(Self).or_throw(ctx)
    }
}

impl<'js> FromJs<'js> for Packed {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        Scope::with(|scope| scope.map_or(Ok(()), |scope| scope.live.engine.meter.check())).or_throw(ctx)?;
        let packed =
            pack(&value, Prototypes::of(ctx)?, None).map_err(|unfit| format!("the value{unfit}")).or_throw(ctx)?;
        Scope::with(|scope| scope.into_iter().for_each(|scope| scope.live.engine.meter.count_work(packed.bytes.len())));
        Ok(packed)
    }
}

impl<'js> IntoJs<'js> for Packed {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        unpack(ctx, &self.bytes)
    }
}

pub(super) struct Who<'a>(pub &'a Player);

impl<'js> IntoJs<'js> for Who<'_> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let player = Object::new(ctx.clone())?;
        player.set("id", &self.0.id)?;
        player.set("connected", self.0.connected)?;
        self.0.name.iter().try_for_each(|name| player.set("name", name))?;
        Ok(player.into_value())
    }
}

pub(super) trait OrThrow<T> {
    fn or_throw(self, ctx: &Ctx) -> Result<T>;
}

impl<T, E: ToString> OrThrow<T> for std::result::Result<T, E> {
    fn or_throw(self, ctx: &Ctx) -> Result<T> {
        self.map_err(|why| Exception::throw_type(ctx, &why.to_string()))
    }
}

/// A room's id, or `{ game, id, options? }`.
impl<'js> FromJs<'js> for Target {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Elsewhere {
            game: String,
            id: RoomId,
            options: Option<serde_json::Value>,
        }

        if value.is_string() {
            return Json::<RoomId>::from_js(ctx, value).map(|id| id.0.into());
        }
        let Json(Elsewhere { game, id, options }) = Json::from_js(ctx, value)?;
        let options = options.map(json::options).transpose().or_throw(ctx)?;
        Ok(options.iter().fold(Target::new(&game, id), Target::options))
    }
}

/// A profile, without what only the server needs.
pub(super) fn shown(Profile { name, stats, data, .. }: &Profile) -> serde_json::Value {
    serde_json::json!({ "name": name, "stats": stats, "data": data })
}

/// An award.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Changes {
    add: BTreeMap<String, f64>,
    max: BTreeMap<String, f64>,
    min: BTreeMap<String, f64>,
    data: BTreeMap<String, serde_json::Value>,
}

impl From<Changes> for Award {
    fn from(Changes { add, max, min, data }: Changes) -> Self {
        let award = add.iter().fold(Award::new(), |award, (stat, &by)| award.add(stat, by));
        let award = max.iter().fold(award, |award, (stat, &value)| award.max(stat, value));
        let award = min.iter().fold(award, |award, (stat, &value)| award.min(stat, value));
        data.iter().fold(award, |award, (key, value)| award.data(key, value))
    }
}

/// A team at the end of a rated match.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Placed {
    pub place: usize,
    pub players: Vec<String>,
}
