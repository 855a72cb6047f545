use std::ops::Range;

use serde::Serialize;

use crate::sync::{ViewError, write_json};

/// What hooks have told players with `send` and `broadcast`: finished `msg` frames and whom each is for, in one buffer
/// that is used again.
#[derive(Default)]
pub(super) struct Notices {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    to: Option<Range<usize>>,
    frame: Range<usize>,
}

pub(super) struct Notice<'a> {
    /// A player's id; `None` for everyone.
    pub to: Option<&'a str>,
    pub frame: &'a [u8],
}

/// Capacity above this is given back after a burst.
const KEPT_BYTES: usize = 64 << 10;

impl Notices {
    pub(crate) fn write(&mut self, to: Option<&str>, message: &(impl Serialize + ?Sized)) -> Result<(), ViewError> {
        let to = to.map(|player| self.put(player.as_bytes()));
        let start = self.put(br#"{"t":"msg","d":"#).start;
        write_json(message, &mut self.bytes)?;
        let end = self.put(b"}").end;
        self.entries.push(Entry { to, frame: start..end });
        Ok(())
    }

    pub(crate) fn append(&mut self, other: &Self) {
        for message in other.iter() {
            let entry =
                Entry { to: message.to.map(|player| self.put(player.as_bytes())), frame: self.put(message.frame) };
            self.entries.push(entry);
        }
    }

    fn put(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        start..self.bytes.len()
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Notice<'_>> {
        self.entries.iter().map(|entry| Notice {
            to: entry.to.clone().map(|to| str::from_utf8(&self.bytes[to]).expect("written from a str")),
            frame: &self.bytes[entry.frame.clone()],
        })
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.entries.truncate(len);
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_BYTES);
        self.entries.clear();
    }
}
