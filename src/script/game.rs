//! A game's code, and the engine that each core makes of it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use rquickjs::{Promise, Undefined};

use super::bundle::Bundle;
use super::convert::Json;
use super::engine::{Engine, LOAD_TIME};
use super::fail;
use super::rules::ScriptRules;
use super::scope::Access;
use super::settings::{Shape, Written};
use crate::room::rules::{Code, GameKind, Rules};
use crate::room::{Data, DataError, watchdog};

thread_local! {
    /// This core's engine for each game that it has had a room of.
    static ENGINES: RefCell<Vec<(Weak<Shape>, Rc<Engine>)>> = const { RefCell::new(Vec::new()) };
}

struct Script {
    bundle: Arc<Bundle>,
    /// Nothing else holds it, so engines can tell by it that their game has been replaced.
    shape: Arc<Shape>,
}

/// Runs the modules once, to find any fault and to read the room's settings.
pub(super) fn load(name: &'static str, bundle: Bundle) -> Result<GameKind, String> {
    let bundle = Arc::new(bundle);
    let checked = start(&bundle).and_then(|(_, written)| written.check());
    let (settings, mut declared, shape) = checked.map_err(|why| format!("{}: {why}", bundle.entry))?;
    let code = Arc::new(Script { bundle, shape: shape.into() });
    for queue in declared.queues.iter_mut().filter(|_| shape.has_can_match) {
        let (script, name) = (code.clone(), queue.name.clone());
        queue.rule = Some(Arc::new(move |a, b| script.rules().is_ok_and(|rules| rules.can_match(&name, [a, b]))));
    }
    Ok(GameKind { name, settings, version: shape.version, is_demo: false, declared: declared.into(), code })
}

fn start(bundle: &Arc<Bundle>) -> Result<(Engine, Written), String> {
    let engine = Engine::new(bundle.clone()).map_err(|error| format!("cannot start JavaScript: {error}"))?;
    let written = engine.run(LOAD_TIME, |ctx| {
        engine.enter(ctx, (None, Access::Free), "load", (&bundle.entry, Undefined))?.get::<Promise>()?.finish()
    });
    let Json(written) = written.map_err(|stop| stop.to_string())?;
    Ok((engine, written))
}

impl Script {
    fn rules(&self) -> Result<ScriptRules, String> {
        let _running = watchdog::hook("load");
        ENGINES.with_borrow_mut(|engines| {
            engines.retain(|(shape, _)| shape.strong_count() > 0);
            let own = Arc::downgrade(&self.shape);
            let engine = match engines.iter().find(|(shape, _)| shape.ptr_eq(&own)) {
                Some((_, engine)) => engine.clone(),
                None => engines.push_mut((own, start(&self.bundle)?.0.into())).1.clone(),
            };
            Ok(ScriptRules::new(engine, *self.shape))
        })
    }
}

impl Code for Script {
    fn create(&self) -> Box<dyn Rules> {
        Box::new(self.rules().unwrap_or_else(|why| fail(why)))
    }

    fn load(&self, version: u32, saved: &Data) -> Result<Box<dyn Rules>, DataError> {
        let mut rules = self.rules()?;
        rules.load(version, saved)?;
        Ok(Box::new(rules))
    }
}
