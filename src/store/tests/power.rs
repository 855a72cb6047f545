//! Loss of power and failed syncs, on a simulated disk that keeps only what was synced.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::ops::Bound;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use fastrand::Rng;

use super::*;
use crate::store::layout::Record;
use crate::store::local::Local;

const SECTOR_BYTES: usize = 512;

thread_local! {
    static DISK: RefCell<Option<SimulatedDisk>> = const { RefCell::new(None) };
}

/// Stands in for a sync, on a thread that has a simulated disk.
pub(crate) fn simulated_sync(file: &File) -> Option<io::Result<()>> {
    // The disk is borrowed while it checks what a loss of power left, and that needs no syncs.
    DISK.with(|disk| disk.try_borrow_mut().map_or(Some(Ok(())), |mut disk| Some(disk.as_mut()?.sync(file))))
}

type Inode = u64;

struct SimulatedDisk {
    dir: PathBuf,
    rng: Rng,
    /// Every file and folder that was seen, held open so that no other gets its number.
    files: HashMap<Inode, File>,
    synced_bytes: HashMap<Inode, Vec<u8>>,
    synced_names: HashMap<Inode, Vec<(OsString, Inode)>>,
    /// The records as they were last confirmed, and as they are if the commit in flight is applied.
    allowed: [Changes; 2],
    fails_one_sync_in: u32,
    failures: u32,
    power_cuts: u32,
}

fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

impl SimulatedDisk {
    fn see(&mut self, path: &Path) -> Inode {
        let file = File::open(path).unwrap();
        let inode = file.metadata().unwrap().ino();
        self.files.entry(inode).or_insert(file);
        inode
    }

    fn names(&mut self, folder: Inode) -> Vec<(OsString, Inode)> {
        let paths = dir::entries(&path_of(&self.files[&folder])).unwrap();
        let names = paths.iter().map(|path| (path.file_name().unwrap().to_owned(), self.see(path)));
        names.filter(|(name, _)| name != reserve::FILE).collect()
    }

    fn sync(&mut self, file: &File) -> io::Result<()> {
        let (path, inode) = (path_of(file), self.see(&path_of(file)));
        // Nearly all syncs are the journal's, so the others are chosen more often.
        let is_journal = fs::read_link(&path)?.file_name().unwrap().to_string_lossy().starts_with("journal");
        let rarity = if is_journal { 4 } else { 1 };
        if self.rng.u32(..4 * rarity) == 0 {
            self.cut_power();
        }
        let fails = self.fails_one_sync_in > 0 && self.rng.u32(..self.fails_one_sync_in) == 0;
        match (path.is_dir(), fails) {
            (true, false) => {
                let names = self.names(inode);
                self.synced_names.insert(inode, names);
            }
            (false, false) => _ = self.synced_bytes.insert(inode, fs::read(&path)?),
            (true, true) => {}
            // Linux gives up on the pages that it could not write, so a second sync does not write them either.
            (false, true) => File::options().write(true).open(&path)?.write_all_at(&self.torn_bytes(inode), 0)?,
        }
        self.failures += u32::from(fails);
        if fails { Err(io::Error::from_raw_os_error(libc::EIO)) } else { Ok(()) }
    }

    /// The file with each sector, and its length, either as they were synced or as they are now.
    fn torn_bytes(&mut self, inode: Inode) -> Vec<u8> {
        let mut bytes = self.synced_bytes.get(&inode).cloned().unwrap_or_default();
        let latest = fs::read(path_of(&self.files[&inode])).unwrap();
        if self.rng.bool() {
            bytes.resize(latest.len(), 0);
        }
        let kept_percent = self.rng.choice([0, 50, 95, 100]).unwrap();
        for (old, new) in bytes.chunks_mut(SECTOR_BYTES).zip(latest.chunks(SECTOR_BYTES)) {
            let length = old.len().min(new.len());
            if self.rng.u8(..100) < kept_percent {
                old[..length].copy_from_slice(&new[..length]);
            }
        }
        bytes
    }

    fn copy_torn(&mut self, inode: Inode, to: &Path) {
        if !self.files[&inode].metadata().unwrap().is_dir() {
            return fs::write(to, self.torn_bytes(inode)).unwrap();
        }
        fs::create_dir_all(to).unwrap();
        let synced = self.synced_names.get(&inode).cloned().unwrap_or_default();
        for (name, inode) in if self.rng.bool() { synced } else { self.names(inode) } {
            self.copy_torn(inode, &to.join(name));
        }
    }

    fn cut_power(&mut self) {
        self.power_cuts += 1;
        let (left, root) = (tempfile::tempdir().unwrap(), self.see(&self.dir.clone()));
        self.copy_torn(root, left.path());
        let found = all_records(&mut Local::open_or_create(left.path()).unwrap());
        assert!(self.allowed.contains(&found), "power cut {} left other records than were saved", self.power_cuts);
    }
}

fn all_records(local: &mut Local) -> Changes {
    let keys = until_ok(|| local.keys(Bound::Unbounded, |_| true, usize::MAX));
    keys.into_iter().map(|key| (key.clone(), until_ok(|| local.load(&key)).unwrap())).collect()
}

fn until_ok<T>(mut work: impl FnMut() -> Result<T, StoreError>) -> T {
    loop {
        match work() {
            Ok(value) => return value,
            Err(error) => assert!(matches!(error, StoreError::Io { .. }), "{error}"),
        }
    }
}

/// The records grow enough for a checkpoint, and then most are deleted, which starts a compaction.
fn changes_of_step(step: u64, records: &Changes, rng: &mut Rng) -> Changes {
    let named = |index: u64| key(&format!("{index:02}"));
    if step == 100 {
        return (6..30).map(|index| (named(index), None)).collect();
    }
    let change = |key: Key| {
        let old = records.get(&key).cloned().flatten().filter(|_| rng.bool());
        let mut value = old.map_or_else(|| noise(rng.u64(..), 60_000), |old| old.value);
        value[rng.usize(..60_000)] ^= 1;
        (key, Some(Record { value, wake_ms: Some(step) }))
    };
    let count = if step < 100 { 30 } else { 6 };
    [named(step % count), named(step * 7 % count)].map(change).into()
}

/// Returns the disk, and the generation of sled that the store ended with.
fn run(seed: u64, fails_one_sync_in: u32) -> (SimulatedDisk, u64) {
    let (dir, mut rng, mut records) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed), Changes::new());
    let (files, synced_bytes, synced_names, allowed, failures, power_cuts) = Default::default();
    DISK.set(Some(SimulatedDisk {
        dir: dir.path().into(),
        rng: rng.fork(),
        files,
        synced_bytes,
        synced_names,
        allowed,
        fails_one_sync_in,
        failures,
        power_cuts,
    }));
    let allow = |index: usize, records: &Changes| {
        DISK.with_borrow_mut(|disk| disk.as_mut().unwrap().allowed[index] = records.clone());
    };
    let mut local = until_ok(|| Local::open_or_create(dir.path()));
    for step in 0..115 {
        let mut changes = changes_of_step(step, &records, &mut rng);
        records.extend(changes.clone());
        records.retain(|_, record| record.is_some());
        allow(1, &records);
        until_ok(|| local.commit(&mut changes));
        allow(0, &records);
        if step == 40 {
            until_ok(|| local.empty_journal());
        } else if step == 70 {
            drop(local);
            local = until_ok(|| Local::open_or_create(dir.path()));
        }
        until_ok(|| local.maintain());
    }
    assert!(all_records(&mut local) == records);
    (DISK.take().unwrap(), generation(dir.path()))
}

#[test]
fn loss_of_power_at_any_sync_loses_nothing_confirmed() {
    let (disk, generation) = run(1, 0);
    assert!(disk.power_cuts >= 10, "{}", disk.power_cuts);
    assert_eq!(generation, 3, "one generation is made by each start, and one by the compaction");
}

#[test]
fn a_failed_sync_is_never_relied_on() {
    let (disk, _) = run(2, 25);
    assert!(disk.failures >= 3 && disk.power_cuts >= 10, "{} and {}", disk.failures, disk.power_cuts);
}
