//! Where the results go.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{Report, html};

pub struct Outputs {
    json: Option<PathBuf>,
    html: Option<PathBuf>,
}

impl Outputs {
    /// Fails now, and not after a long run, if a file cannot be written or would be written over another.
    pub fn new(json: Option<PathBuf>, html: Option<PathBuf>, scenario: Option<&Path>) -> Result<Self> {
        let files = || json.iter().chain(&html).filter(|path| !is_stdout(path));
        let new_files: Vec<_> = files().filter(|path| fs::symlink_metadata(path).is_err()).collect();
        // Only a file that exists can be recognised under another name, so each is created for a moment.
        let checked = files().try_for_each(|path| create(path)).and_then(|()| {
            for path in files() {
                let is_scenario = scenario.is_some_and(|scenario| is_same_file(path, scenario));
                ensure!(!is_scenario, "{} is the scenario: give the results another file", path.display());
            }
            if let Some((json, html)) = json.as_ref().zip(html.as_ref()) {
                let collide = json == html || is_same_file(json, html);
                ensure!(!collide, "--json and --html both name {}: give each its own file", json.display());
            }
            Ok(())
        });
        new_files.into_iter().for_each(|path| _ = fs::remove_file(path));
        checked.map(|()| Self { json, html })
    }

    /// Tries every output, so that one that fails does not lose the results.
    pub fn write(&self, figures: &impl Serialize, report: &Report) -> Result<()> {
        let json = serde_json::to_string_pretty(figures)? + "\n";
        let stdout_is_free = !self.json.iter().chain(&self.html).any(|path| is_stdout(path));
        let written = [
            self.json.as_ref().map(|path| write(path, &json)),
            self.html.as_ref().map(|path| write(path, &html::page(report).0)),
            stdout_is_free.then(|| crate::print(&report.to_string())),
        ];
        written.into_iter().flatten().collect()
    }
}

fn create(path: &Path) -> Result<()> {
    OpenOptions::new().append(true).create(true).open(path).map(drop).with_context(|| cannot_write(path))
}

fn write(path: &Path, text: &str) -> Result<()> {
    if is_stdout(path) { crate::print(text) } else { fs::write(path, text).with_context(|| cannot_write(path)) }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
