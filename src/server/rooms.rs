//! The `rooms` folder: its games at start-up, and their new rules while people play.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::{io, thread};

use ahash::AHashMap;

use super::Server;
use super::check_saves::try_room;
use super::serve::STACK_BYTES;
use crate::room::GameKind;
#[cfg(feature = "typescript")]
use crate::script::from_folder;
use crate::shard::node::Node;
use crate::store::{Reply, Request, Space};

const KEYS_PER_PAGE: usize = 1_000;

#[cfg(not(feature = "typescript"))]
pub(super) const NOT_BUILT: &str = "this binary was built without TypeScript. Use the tickshard program, or add \
                                    \"typescript\" to the features of the tickshard dependency in Cargo.toml";

#[cfg(not(feature = "typescript"))]
fn from_folder(_: &Path, _: &mut Vec<PathBuf>) -> Result<Vec<(GameKind, u64)>, String> {
    Err(NOT_BUILT.into())
}

pub(super) struct Folder {
    pub path: PathBuf,
    /// Of each game's code that is running.
    fingerprints: AHashMap<&'static str, u64>,
    /// The files that the last load read.
    pub files: Vec<PathBuf>,
}

impl Server {
    /// A game of the folder replaces a built-in one of its name.
    pub(super) fn add_rooms(&mut self, folder: Option<&Path>) -> Result<(), String> {
        let Some(mut folder) = folder.map(Folder::new) else { return Ok(()) };
        for (game, fingerprint) in from_folder(&folder.path, &mut folder.files)? {
            folder.fingerprints.insert(game.name, fingerprint);
            self.games.retain(|kind| kind.name != game.name);
            self.games.push(game);
        }
        self.rooms = Some(folder);
        check_queues(&self.games)
    }
}

impl Folder {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.into(), fingerprints: AHashMap::new(), files: Vec::new() }
    }

    /// Loading takes a thread of its own, so that the supervisor goes on watching.
    pub(super) fn reload_on_request(mut self, node: Arc<Node>) -> io::Result<SyncSender<()>> {
        let (ask, requests) = mpsc::sync_channel(1);
        let work = move || requests.iter().for_each(|()| _ = self.reload(&node));
        thread::Builder::new().name("rooms".into()).stack_size(STACK_BYTES).spawn(work).map(|_| ask)
    }

    /// Replaces every game whose code has changed, or none. It logs the outcome.
    pub(super) fn reload(&mut self, node: &Node) -> Result<(), String> {
        match self.replace_games(node) {
            Ok(games) if games.is_empty() => tracing::info!("the rooms have not changed"),
            Ok(games) => tracing::info!("the rooms have new rules: {}", games.join(", ")),
            Err(why) => {
                // The cause can quote a player's text.
                let why = why.replace(char::is_control, " ");
                tracing::error!("the rooms keep their old rules: {why}");
                return Err(why);
            }
        }
        Ok(())
    }

    fn replace_games(&mut self, node: &Node) -> Result<Vec<&'static str>, String> {
        self.files.clear();
        let mut games = from_folder(&self.path, &mut self.files)?;
        for gone in self.fingerprints.keys().filter(|&&name| games.iter().all(|(kind, _)| kind.name != name)) {
            tracing::warn!("the file of the game {gone} has gone, but the game is served until the next restart");
        }
        games.retain(|(kind, fingerprint)| self.fingerprints.get(kind.name) != Some(fingerprint));
        let old = node.setup.games.load();
        let kept = old.iter().filter(|old| games.iter().all(|(kind, _)| kind.name != old.name));
        check_queues(kept.chain(games.iter().map(|(kind, _)| kind)))?;
        check_saves(node, games.iter().map(|(kind, _)| kind))?;
        self.fingerprints.extend(games.iter().map(|(kind, fingerprint)| (kind.name, *fingerprint)));
        let names = games.iter().map(|(kind, _)| kind.name).collect();
        node.replace_games(games.into_iter().map(|(kind, _)| kind).collect());
        Ok(names)
    }
}

/// A demo's queue gives way to another of the same name, so only the other games can clash.
pub(super) fn check_queues<'a>(games: impl IntoIterator<Item = &'a GameKind>) -> Result<(), String> {
    let mut owners = AHashMap::new();
    for (game, queue) in games
        .into_iter()
        .filter(|kind| !kind.is_demo)
        .flat_map(|kind| kind.declared.queues.iter().map(|queue| (kind.name, queue)))
    {
        if let Some(other) = owners.insert(&queue.name, game) {
            return Err(format!("the games {other} and {game} both have a queue named {:?}", queue.name));
        }
    }
    Ok(())
}

/// Fails if a room that loads now would not load with the new rules. A room that is in play is checked by its last save.
fn check_saves<'a>(node: &Node, games: impl Iterator<Item = &'a GameKind>) -> Result<(), String> {
    // A state is read as it is, unless the version has changed.
    let migrating: Vec<_> = games
        .filter_map(|new| Some((new, node.setup.game(new.name).filter(|old| old.version != new.version)?)))
        .collect();
    let ask = |request| node.store.call(request).map_err(|error| format!("cannot read the saved rooms: {error}"));
    let mut after = None;
    while !migrating.is_empty() {
        let Reply::Listed(keys) = ask(Request::List { space: Space::Room, after, limit: KEYS_PER_PAGE })? else {
            return Err("cannot read the saved rooms, because this node has no lease".into());
        };
        for key in &keys {
            let name = String::from_utf8_lossy(&key.name);
            let (game, id) = name.split_once('/').unwrap_or_default();
            if let Some((new, old)) = migrating.iter().find(|(new, _)| new.name == game)
                && let Ok(id) = id.parse::<crate::RoomId>()
                && let Reply::Loaded(Ok(Some(record))) = ask(Request::Load(key.clone()))?
                && let Err(why) = try_room(GameKind::clone(new), id.clone(), record.clone())
                && try_room(old.clone(), id, record).is_ok()
            {
                return Err(format!("the room {name} cannot move to the new ones: {why}"));
            }
        }
        after = keys.into_iter().next_back();
        if after.is_none() {
            break;
        }
    }
    Ok(())
}
