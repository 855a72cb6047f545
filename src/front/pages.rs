//! Files that are built into the binary: the JavaScript client, and a game's own pages.

use ahash::AHashMap;
use include_dir::{Dir, include_dir};

use crate::net::Response;

pub(crate) static CLIENT: Dir = include_dir!("$CARGO_MANIFEST_DIR/client/src");

/// By path, without the leading slash.
pub(crate) struct Pages(AHashMap<String, &'static [u8]>);

impl Default for Pages {
    fn default() -> Self {
        let mut pages = Self(AHashMap::new());
        pages.add_folder("client/", &CLIENT);
        pages
    }
}

impl Pages {
    pub(crate) fn add(&mut self, path: &str, contents: &'static [u8]) {
        self.0.insert(path.trim_start_matches('/').to_owned(), contents);
    }

    pub(crate) fn add_folder(&mut self, prefix: &str, folder: &Dir<'static>) {
        folder.files().for_each(|file| self.add(&format!("{prefix}{}", file.path().display()), file.contents()));
        folder.dirs().for_each(|inner| self.add_folder(prefix, inner));
    }

    pub(crate) fn get(&self, path: &str) -> Option<Response> {
        let index = if path.ends_with('/') { "index.html" } else { "" };
        let path = format!("{}{index}", path.strip_prefix('/')?);
        let media_type = mime_guess::from_path(&path).first_or_octet_stream();
        let charset = if media_type.type_() == "text" { "; charset=utf-8" } else { "" };
        let response = Response::new(200, &format!("{media_type}{charset}"), *self.0.get(&path)?);
        Some(response.header("X-Content-Type-Options", "nosniff").header("Cache-Control", "no-cache"))
    }
}
