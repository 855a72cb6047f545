//! Keeps what has been made of files, so that each is compressed or rewritten once, and all its downloads share it.

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ahash::AHashMap;
use tokio::task::spawn_blocking;

use super::content::{Content, Identity, Place};
use super::find::Page;

/// With this much kept, further files are sent uncompressed. Evicting instead would let a large site keep a CPU busy.
const MAX_BYTES: u64 = 128 << 20;
/// An entry that nobody has asked for in this time goes when another is made.
const KEEP: Duration = Duration::from_mins(10);

/// A form of a file, or why the file has no such form.
pub(super) type Made<T = Content> = Result<T, String>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Rewritten,
    Gzip,
}

type Key = (PathBuf, Identity, Form);

struct Entry {
    made: Made,
    used: Instant,
}

#[derive(Default)]
pub(super) struct Cache {
    entries: Mutex<AHashMap<Key, Entry>>,
    /// One is held while a form is made, so that a crowd that asks for it waits for it. Gzip can take long, so it has its own.
    making: [tokio::sync::Mutex<()>; 2],
}

impl Cache {
    /// `make` may block.
    pub(super) async fn get(
        &self,
        page: &Page,
        form: Form,
        make: impl FnOnce(&Page) -> io::Result<Made<Vec<u8>>> + Send + 'static,
    ) -> io::Result<Made> {
        let key = (page.origin.clone(), page.content.identity, form);
        if let Some(made) = self.kept(&key) {
            return Ok(made);
        }
        let _making = self.making[usize::from(form == Form::Gzip)].lock().await;
        if let Some(made) = self.kept(&key) {
            return Ok(made);
        }
        if self.sweep(&key, Instant::now()) >= MAX_BYTES && form == Form::Gzip {
            return Ok(Err("the cache is full".into()));
        }
        let page = page.clone();
        let made = spawn_blocking(move || make(&page).map(|made| made.map(into_content))).await??;
        self.entries().insert(key, Entry { made: made.clone(), used: Instant::now() });
        Ok(made)
    }

    fn entries(&self) -> MutexGuard<'_, AHashMap<Key, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn kept(&self, key: &Key) -> Option<Made> {
        self.entries().get_mut(key).map(|entry| {
            entry.used = Instant::now();
            entry.made.clone()
        })
    }

    /// Drops the idle entries, and those that `new` replaces, and returns the size of the rest. An entry that is being
    /// downloaded stays, so that its memory is still counted.
    fn sweep(&self, new: &Key, now: Instant) -> u64 {
        let mut entries = self.entries();
        entries.retain(|(origin, _, form), entry| {
            let is_in_use = matches!(&entry.made, Ok(Content { place: Place::Memory(bytes), .. })
                if !bytes.is_empty() && !bytes.is_unique());
            let is_replaced = origin.as_os_str() == new.0.as_os_str() && *form == new.2;
            is_in_use || (now < entry.used + KEEP && !is_replaced)
        });
        entries.values().flat_map(|entry| &entry.made).map(|content| content.identity.len).sum()
    }
}

fn into_content(bytes: Vec<u8>) -> Content {
    let version = crc32fast::hash(&bytes);
    Content::in_memory(bytes.into_boxed_slice().into(), version)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(name: &str, version: u32) -> Page {
        Page { name: name.into(), origin: name.into(), content: Content::in_memory("text".into(), version) }
    }

    async fn gzip(cache: &Cache, page: Page, len: u64) -> Made {
        cache.get(&page, Form::Gzip, move |_| Ok(Ok(vec![0; len as usize]))).await.unwrap()
    }

    #[tokio::test]
    async fn a_form_is_made_once_for_each_version() {
        let cache = Cache::default();
        let (first, second) = tokio::join!(gzip(&cache, page("a", 1), 5), gzip(&cache, page("a", 1), 6));
        assert_eq!([first, second].map(|made| made.unwrap().identity.len), [5, 5]);
        assert_eq!(gzip(&cache, page("a", 2), 7).await.unwrap().identity.len, 7);
        assert_eq!(cache.entries().len(), 1);
    }

    #[tokio::test]
    async fn a_full_cache_compresses_nothing_until_an_entry_is_idle() {
        let cache = Cache::default();
        let download = gzip(&cache, page("a", 1), MAX_BYTES).await;
        assert!(gzip(&cache, page("b", 1), 1).await.is_err());
        let other = ("b".into(), page("b", 1).content.identity, Form::Gzip);
        assert_eq!(cache.sweep(&other, Instant::now() + KEEP), MAX_BYTES);
        drop(download);
        assert_eq!(cache.sweep(&other, Instant::now() + KEEP), 0);
        assert!(gzip(&cache, page("b", 1), 1).await.is_ok());
    }
}
