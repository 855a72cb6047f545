//! The `check-saves` command: whether this binary's games can load every saved room.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek};
use std::path::Path;
use std::thread;

use super::config::Config;
use super::serve::STACK_BYTES;
use super::{Error, Server, backup, cluster};
use crate::room::guard::{self, guard};
use crate::room::names::{Address, RoomId};
use crate::room::{GameKind, Parked, Room, Start};
use crate::set_aside;
use crate::shard::node::wall_time;
use crate::store::{ArchiveReader, Key, LoadError, Space, Store, StoreError};

/// Is given each saved room in turn.
pub(super) type Visit<'a> = &'a mut dyn FnMut(Key, Result<Vec<u8>, LoadError>);

/// Prints each room that fails, and then a summary. Only one room is in memory at a time.
pub(super) fn run(config: &Config, server: &Server) -> Result<(), Error> {
    guard::quieten();
    let (games, url, data_dir) = (&server.games, &config.cluster.url, &config.data_dir);
    let check = || -> Result<(), Error> {
        let set_aside = set_aside::read(data_dir, games)?;
        let (mut loaded, mut failed, mut unchecked) = (0_u64, 0_u64, BTreeMap::<String, u64>::new());
        let mut visit = |key: Key, record: Result<Vec<u8>, LoadError>| {
            let name = String::from_utf8_lossy(&key.name);
            let (game, id) = name.split_once('/').unwrap_or_default();
            let (Some(kind), Ok(id)) = (games.iter().find(|kind| kind.name == game).cloned(), id.parse()) else {
                return *unchecked.entry(format!("this binary has no game {game:?}")).or_default() += 1;
            };
            let address = Address { game: kind.name, id };
            if set_aside.contains(&address) {
                return *unchecked.entry("set aside".into()).or_default() += 1;
            }
            let outcome =
                record.map_err(|error| error.to_string()).and_then(|record| try_room(kind, address.id, record));
            match outcome {
                Ok(()) => loaded += 1,
                Err(why) => {
                    failed += 1;
                    // The cause can quote a player's text, which must not start a line or steer the terminal.
                    println!("{name}: {}", why.replace(char::is_control, " "));
                }
            }
        };
        match url {
            Some(url) => cluster::visit_rooms(url, &mut visit)?,
            None => visit_rooms(data_dir, &mut visit)?,
        }
        unchecked.iter().for_each(|(why, rooms)| println!("not checked: {rooms} ({why})"));
        if failed > 0 {
            return Err(format!("{failed} of {} saved rooms cannot be loaded by this binary", loaded + failed).into());
        }
        println!("saved rooms that load: {loaded}");
        Ok(())
    };
    thread::scope(|scope| {
        let checking = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, check)?;
        checking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Loads a saved room, and drops it again.
pub(super) fn try_room(kind: GameKind, id: RoomId, record: Vec<u8>) -> Result<(), String> {
    let (parked, now_ms) = (Parked::default(), wall_time().as_millis() as u64);
    let start = Start { kind, id, record: Some(record), parked, seed: 0, boot_ms: now_ms, now_ms };
    guard(|| Room::start(start).map(drop).map_err(|error| error.to_string())).flatten()
}

/// Goes by way of a backup in a nameless file, which a running server of any release can give.
fn visit_rooms(data_dir: &Path, visit: Visit) -> Result<(), Error> {
    backup::require_store(data_dir)?;
    let mut out = BufWriter::new(tempfile::tempfile()?);
    if Store::is_in_use(data_dir)? {
        backup::download(data_dir, &mut out)?;
    } else {
        // Opening a store writes to it, and may raise its format so that the old binary refuses it.
        let (copy, lock) = (tempfile::tempdir()?, File::open(data_dir)?);
        lock.try_lock().map_err(|_| StoreError::InUse { dir: data_dir.into() })?;
        // The store makes an empty folder private, but it is given a full one.
        fs::set_permissions(copy.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        copy_folder(data_dir, copy.path(), copy.path())
            .map_err(|error| format!("cannot copy {} to {}: {error}", data_dir.display(), copy.path().display()))?;
        drop(lock);
        Store::open(copy.path())?.backup(&mut out)?;
    }
    let mut file = out.into_inner()?;
    file.rewind()?;
    let (mut archive, _) = ArchiveReader::start(file)?;
    while let Some((key, record)) = archive.next_record()? {
        if key.space == Space::Room {
            visit(key, record.map(|record| record.value).ok_or(LoadError));
        }
    }
    Ok(())
}

/// Leaves out `whole_copy`, which may itself be inside `from`, and a volume's `lost+found`, which only root can read.
fn copy_folder(from: &Path, to: &Path, whole_copy: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (source, target) = (from.join(&name), to.join(&name));
        if source.is_file() {
            fs::copy(source, target)?;
        } else if source.is_dir() && name != "lost+found" && Some(&*name) != whole_copy.file_name() {
            fs::create_dir(&target)?;
            copy_folder(&source, &target, whole_copy)?;
        }
    }
    Ok(())
}
