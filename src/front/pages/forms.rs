//! What is made of a file: its type, its text as a browser needs it, and its gzip. Making a form blocks.

use std::io::{self, Read};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::cache::Made;
use super::find::Page;

/// Files of other sizes are sent as they are.
const GZIP_BYTES: std::ops::RangeInclusive<u64> = 512..=256 << 20;
const MAX_REWRITTEN_BYTES: u64 = 8 << 20;

pub(super) fn is_typescript(name: &str) -> bool {
    cfg!(feature = "typescript") && Path::new(name).extension().is_some_and(|ending| ending == "ts" || ending == "mts")
}

pub(super) fn media_type(name: &str) -> String {
    let guess = mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream");
    match if is_typescript(name) { "text/javascript" } else { guess } {
        text if text.starts_with("text/") => format!("{text}; charset=utf-8"),
        other => other.into(),
    }
}

/// Pictures, sound and video are compressed already. Unknown types are worth a try, as Godot's `.pck` is one.
pub(super) fn may_shrink(page: &Page) -> bool {
    let media_type = media_type(&page.name);
    let is_media = ["image/", "audio/", "video/"].iter().any(|kind| media_type.starts_with(kind));
    GZIP_BYTES.contains(&page.content.identity.len) && (!is_media || media_type == "image/svg+xml")
}

pub(super) fn gzip(page: &Page) -> io::Result<Made<Vec<u8>>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let len = io::copy(&mut page.content.reader()?, &mut encoder)?;
    let bytes = encoder.finish()?;
    Ok(if bytes.len() as u64 <= len - len / 10 { Ok(bytes) } else { Err("it hardly shrinks".into()) })
}

/// Strips a TypeScript file's types, and appends `html_suffix` to any other.
pub(super) fn rewrite(page: &Page, html_suffix: &str) -> io::Result<Made<Vec<u8>>> {
    if page.content.identity.len > MAX_REWRITTEN_BYTES {
        return Ok(Err(format!("{} is over {} MiB", page.name, MAX_REWRITTEN_BYTES >> 20)));
    }
    let mut bytes = Vec::new();
    page.content.reader()?.read_to_end(&mut bytes)?;
    #[cfg(feature = "typescript")]
    if is_typescript(&page.name) {
        return Ok(
            strip(&bytes, &page.name).inspect_err(|why| tracing::warn!(?why, "a page's script does not compile"))
        );
    }
    bytes.extend_from_slice(html_suffix.as_bytes());
    Ok(Ok(bytes))
}

#[cfg(feature = "typescript")]
fn strip(bytes: &[u8], name: &str) -> Made<Vec<u8>> {
    let source = str::from_utf8(bytes).map_err(|_| format!("{name} is not UTF-8"))?;
    // A debugger resolves the map's source against the script's own URL, so the path begins at the root.
    let stripped = crate::strip::strip(source, &Path::new("/").join(name)).map_err(|error| error.to_string())?;
    Ok(format!("{}//# sourceMappingURL={}\n", stripped.code, stripped.map_url).into_bytes())
}
