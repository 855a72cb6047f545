//! Files: the JavaScript client, those that a game builds into its binary, and a folder on disk.
//!
//! A shard only reads the request. It then gives the connection to one thread of low priority, which finds the file
//! (`find`), rewrites or compresses it once (`forms`, `cache`), has tower-http apply the request's conditions and range
//! (`answer`), and streams the result (`server`). So no tick waits for a disk or a download.

mod answer;
mod cache;
mod content;
mod find;
mod forms;
mod private;
mod server;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use ahash::AHashMap;
use include_dir::{Dir, include_dir};

pub(crate) use self::private::check_folder;
pub(crate) use self::server::FileServer;

pub(crate) static CLIENT: Dir = include_dir!("$CARGO_MANIFEST_DIR/client/src");

static PLAYGROUND: Dir = include_dir!("$CARGO_MANIFEST_DIR/client/playground");

/// Makes the file at a path, such as `/dev/status.json`, if there is one. It must not wait.
type Generate = Arc<dyn Fn(&str) -> Option<Vec<u8>> + Send + Sync>;

/// What a server serves.
pub(crate) struct Pages {
    /// By path, without the leading slash.
    built_in: AHashMap<String, BuiltIn>,
    /// Its files come before the built-in ones.
    pub folder: Option<PathBuf>,
    /// Whether files carry the headers of cross-origin isolation.
    pub is_isolated: bool,
    /// Is appended to every HTML file.
    pub html_suffix: &'static str,
    /// Is asked before anything else, at every request.
    pub generated: Option<Generate>,
}

struct BuiltIn {
    bytes: &'static [u8],
    /// Computed at the first request, so that a large file costs nothing at start-up.
    version: OnceLock<u32>,
}

impl Default for Pages {
    fn default() -> Self {
        let mut pages =
            Self { built_in: AHashMap::new(), folder: None, is_isolated: false, html_suffix: "", generated: None };
        pages.add_folder("client/", &CLIENT);
        pages
    }
}

impl Pages {
    pub(crate) fn add(&mut self, path: &str, bytes: &'static [u8]) {
        self.built_in.insert(path.trim_start_matches('/').to_owned(), BuiltIn { bytes, version: OnceLock::new() });
    }

    /// Adds the page that shows several players side by side, unless the game has a page of that name.
    pub(crate) fn add_playground(&mut self) {
        if !self.built_in.contains_key("playground/index.html") {
            self.add_folder("playground/", &PLAYGROUND);
        }
    }

    pub(crate) fn add_folder(&mut self, prefix: &str, folder: &Dir<'static>) {
        folder.files().for_each(|file| self.add(&format!("{prefix}{}", file.path().display()), file.contents()));
        folder.dirs().for_each(|inner| self.add_folder(prefix, inner));
    }
}
