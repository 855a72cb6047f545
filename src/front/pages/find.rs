//! Which file a path names. Everything here may block.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hyper::body::Bytes;

use super::Pages;
use super::content::Content;

pub(super) enum Found {
    File(Page),
    /// A folder with an `index.html`, which was asked for without the closing slash.
    Folder,
    Nothing,
}

#[derive(Clone)]
pub(super) struct Page {
    /// Its path in URLs, decoded, and without the leading slash.
    pub name: String,
    /// Its real path if it is on disk, and otherwise its name. Links may give one file many names.
    pub origin: PathBuf,
    pub content: Content,
}

impl Pages {
    /// `name` is a decoded path without its leading slash.
    pub(super) fn find(&self, name: &str) -> io::Result<Found> {
        if name.is_empty() || name.ends_with('/') {
            return Ok(self.open(&format!("{name}index.html"))?.map_or(Found::Nothing, Found::File));
        }
        // TypeScript lets `rules.js` in an import mean `rules.ts`.
        let source = name.strip_suffix(".js").filter(|_| cfg!(feature = "typescript")).map(|stem| format!("{stem}.ts"));
        for name in [Some(name), source.as_deref()].into_iter().flatten() {
            if let Some(page) = self.open(name)? {
                return Ok(Found::File(page));
            }
        }
        Ok(self.open(&format!("{name}/index.html"))?.map_or(Found::Nothing, |_| Found::Folder))
    }

    /// The compressed copy that a build has put beside the page, unless the page is newer.
    pub(super) fn compressed_copy(&self, page: &Page, extension: &str) -> io::Result<Option<Content>> {
        let changed_s = |page: &Page| page.origin.is_absolute().then(|| Some(fs::metadata(&page.origin).ok()?.mtime()));
        let is_current = |copy: &Page| match (changed_s(copy), changed_s(page)) {
            (Some(copy_s), Some(page_s)) => copy_s >= page_s,
            (copy_s, page_s) => copy_s == page_s,
        };
        Ok(self.open(&format!("{}.{extension}", page.name))?.filter(is_current).map(|copy| copy.content))
    }

    fn open(&self, name: &str) -> io::Result<Option<Page>> {
        use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
        match self.folder.as_deref().map(|folder| open_within(folder, name)) {
            Some(Ok(page)) => return Ok(Some(page)),
            Some(Err(error)) if !matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput) => {
                return Err(error);
            }
            _ => {}
        }
        Ok(self.built_in.get(name).map(|file| {
            let version = *file.version.get_or_init(|| crc32fast::hash(file.bytes));
            let content = Content::in_memory(Bytes::from_static(file.bytes), version);
            Page { name: name.into(), origin: name.into(), content }
        }))
    }
}

/// The folder is resolved at each request, so a deploy may replace it, or point a link at another.
fn open_within(folder: &Path, name: &str) -> io::Result<Page> {
    // This also rules out `..`, and an absolute path.
    if name.split('/').any(|part| part.is_empty() || part.starts_with('.')) {
        return Err(ErrorKind::NotFound.into());
    }
    let folder = folder.canonicalize()?;
    let origin = folder.join(name).canonicalize()?;
    let is_public = |inner: &Path| inner.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
    // Opening a named pipe would block for good.
    if !origin.strip_prefix(&folder).is_ok_and(is_public) || !origin.is_file() {
        return Err(ErrorKind::NotFound.into());
    }
    Ok(Page { name: name.into(), content: Content::on_disk(File::open(&origin)?)?, origin })
}
