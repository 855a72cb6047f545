//! Notices changed files by looking at them, which also works on a shared or a network file system.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Each file's inode, size and time of change.
type Stamps = BTreeMap<PathBuf, (u64, u64, i64, i64)>;

pub(super) struct Watch {
    folders: Vec<PathBuf>,
    /// As they were when changes were last given, and at the last look.
    told: Stamps,
    seen: Stamps,
    syntax_errors: BTreeMap<PathBuf, String>,
}

impl Watch {
    pub(super) fn new(folders: Vec<PathBuf>, imports: &[PathBuf]) -> Self {
        let seen = look(&folders, imports);
        let syntax_errors = seen.keys().filter_map(|file| Some((file.clone(), syntax_error(file)?))).collect();
        Self { folders, told: seen.clone(), seen, syntax_errors }
    }

    /// What has come, changed or gone in the folders or among `imports`. It waits until two looks agree, since an editor may
    /// save in several steps.
    pub(super) fn changes(&mut self, imports: &[PathBuf]) -> BTreeSet<PathBuf> {
        let now = look(&self.folders, imports);
        if std::mem::replace(&mut self.seen, now) != self.seen || self.told == self.seen {
            return BTreeSet::new();
        }
        let told = std::mem::replace(&mut self.told, self.seen.clone());
        let all = told.keys().chain(self.seen.keys());
        let changed: BTreeSet<_> = all.filter(|&file| told.get(file) != self.seen.get(file)).cloned().collect();
        self.syntax_errors.retain(|file, _| !changed.contains(file));
        self.syntax_errors.extend(changed.iter().filter_map(|file| Some((file.clone(), syntax_error(file)?))));
        changed
    }

    pub(super) fn syntax_errors(&self) -> impl Iterator<Item = &String> {
        self.syntax_errors.values()
    }
}

fn look(folders: &[PathBuf], imports: &[PathBuf]) -> Stamps {
    // A package may have hundreds of files, and this one changes when any is installed.
    let mut files = vec![PathBuf::from("package.json")];
    files.extend(imports.iter().filter(|file| file.iter().all(|step| step != "node_modules")).cloned());
    folders.iter().for_each(|folder| _ = files_under(folder, &mut files));
    let stamp =
        |file: PathBuf| fs::metadata(&file).ok().map(|it| (file, (it.ino(), it.len(), it.mtime(), it.mtime_nsec())));
    files.into_iter().filter_map(stamp).collect()
}

fn syntax_error(file: &Path) -> Option<String> {
    let name = file.to_str().filter(|name| name.ends_with(".ts") && !name.ends_with(".d.ts"))?;
    let source = fs::read_to_string(name).ok()?;
    let shown = std::env::current_dir().ok().and_then(|here| file.strip_prefix(here).ok()).unwrap_or(file);
    crate::strip::strip(&source, shown).err().map(|error| error.to_string())
}

/// Leaves out packages, hidden files and editors' backups, and follows no link to a folder.
pub(in crate::server) fn files_under(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_name().as_encoded_bytes() {
            [b'.' | b'#', ..] | [.., b'~'] | b"node_modules" => {}
            _ if entry.file_type()?.is_dir() => files_under(&entry.path(), files)?,
            _ => files.push(entry.path()),
        }
    }
    Ok(())
}
