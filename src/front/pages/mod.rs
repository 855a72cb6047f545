//! Files that are built into the binary: the JavaScript client, and a game's own pages.

mod private;

use std::path::PathBuf;

use ahash::AHashMap;
use include_dir::{Dir, include_dir};

pub(crate) use self::private::check_folder;
use super::Front;
use crate::ConnId;
use crate::limits::{Client, LimitReached};
use crate::net::{Net, Request, Response, Transport};

pub(crate) static CLIENT: Dir = include_dir!("$CARGO_MANIFEST_DIR/client/src");

/// By path, without the leading slash.
pub(crate) struct Pages {
    built_in: AHashMap<String, &'static [u8]>,
    pub folder: Option<PathBuf>,
    pub is_isolated: bool,
}

pub(crate) struct FileServer(Pages);

impl FileServer {
    pub(crate) fn start(pages: Pages) -> std::io::Result<Self> {
        Ok(Self(pages))
    }

    pub(super) fn has_folder(&self) -> bool {
        self.0.folder.is_some()
    }
}

impl Front {
    pub(crate) fn begin_download(
        &self,
        net: &mut Net,
        conn: ConnId,
        request: &Request,
        _: Client,
        _: u64,
    ) -> Result<(), LimitReached> {
        net.respond(conn, self.files.0.get(&request.path).unwrap_or_else(|| Response::text(404, "not found")));
        Ok(())
    }

    pub(crate) fn on_download_detached(&self, _: Transport) {}
}

impl Default for Pages {
    fn default() -> Self {
        let mut pages = Self { built_in: AHashMap::new(), folder: None, is_isolated: false };
        pages.add_folder("client/", &CLIENT);
        pages
    }
}

impl Pages {
    pub(crate) fn add(&mut self, path: &str, contents: &'static [u8]) {
        self.built_in.insert(path.trim_start_matches('/').to_owned(), contents);
    }

    pub(crate) fn add_folder(&mut self, prefix: &str, folder: &Dir<'static>) {
        folder.files().for_each(|file| self.add(&format!("{prefix}{}", file.path().display()), file.contents()));
        folder.dirs().for_each(|inner| self.add_folder(prefix, inner));
    }

    pub(crate) fn get(&self, path: &str) -> Option<Response> {
        let index = if path.ends_with('/') { "index.html" } else { "" };
        let path = format!("{}{index}", path.strip_prefix('/')?);
        #[cfg(feature = "typescript")]
        if path.ends_with(".ts") {
            let source = String::from_utf8_lossy(self.built_in.get(&path)?);
            return Some(match crate::strip::strip(&source, path.as_ref()) {
                Ok(js) => Response::new(
                    200,
                    "text/javascript",
                    format!("{}//# sourceMappingURL={}", js.code, js.map_url).into_bytes(),
                ),
                Err(error) => Response::text(500, error.to_string()),
            });
        }
        let media_type = mime_guess::from_path(&path).first_or_octet_stream();
        let charset = if media_type.type_() == "text" { "; charset=utf-8" } else { "" };
        let response = Response::new(200, &format!("{media_type}{charset}"), *self.built_in.get(&path)?);
        Some(response.header("X-Content-Type-Options", "nosniff").header("Cache-Control", "no-cache"))
    }
}
