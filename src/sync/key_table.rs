//! The key tables of b1.
//!
//! A table belongs to the room, so that a patch is encoded once for everyone. But a client is sent every entry, and a
//! map key can be a secret: the id of a hidden unit, the name of a card. So there are two tables. One takes any name,
//! and serves only clients that have been shown the same views since it was started. The other, for everyone else,
//! takes only the names of struct fields.

use super::flat::PartId;
use super::keys::{KeyId, Keys};
use super::wire;

const MAX_ENTRIES: usize = 8192;
const MAX_NAME_UTF16_UNITS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Table {
    Common,
    Fields,
}

/// The key numbers that a client holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum KnownKeys {
    None,
    /// In b1, the first `count` entries of the table with this `serial`.
    Entries {
        serial: u64,
        count: u16,
    },
    /// In b2, those of every key in its baseline.
    Baseline,
}

#[derive(Default)]
pub(super) struct KeyTable {
    /// Tells this table from the room's other one, and from itself before a restart.
    serial: u64,
    /// By [`KeyId`].
    numbers: Vec<Option<u16>>,
    /// The names as they are sent, and where each starts.
    entries: Vec<u8>,
    starts: Vec<u32>,
}

impl KeyTable {
    pub(crate) fn number(&self, id: KeyId) -> Option<u16> {
        *self.numbers.get(id as usize)?
    }

    fn add(&mut self, id: KeyId, name: &str) -> Option<u16> {
        if self.is_full() || name.encode_utf16().nth(MAX_NAME_UTF16_UNITS).is_some() {
            return None;
        }
        self.numbers.resize(self.numbers.len().max(id as usize + 1), None);
        self.numbers[id as usize] = Some(self.starts.len() as u16);
        self.starts.push(self.entries.len() as u32);
        wire::string(name, &mut self.entries);
        self.number(id)
    }

    fn is_full(&self) -> bool {
        self.starts.len() == MAX_ENTRIES
    }

    fn restart(&mut self) {
        self.serial += 2;
        self.numbers.clear();
        self.entries.clear();
        self.starts.clear();
    }

    /// How many entries a client holds, unless what it holds is not from this table.
    pub(crate) fn held_by(&self, known: KnownKeys) -> Option<usize> {
        match known {
            KnownKeys::Entries { serial, count } if serial == self.serial => Some(count.into()),
            _ => None,
        }
    }

    pub(crate) fn all(&self) -> KnownKeys {
        KnownKeys::Entries { serial: self.serial, count: self.starts.len() as u16 }
    }

    pub(crate) fn write_entries(&self, first: usize, out: &mut Vec<u8>) {
        wire::uint((self.starts.len() - first) as u64, out);
        if let Some(&start) = self.starts.get(first) {
            out.extend_from_slice(&self.entries[start as usize..]);
        }
    }
}

pub(super) struct KeyTables {
    common: KeyTable,
    fields: KeyTable,
    /// The length of `common` when this send began.
    earlier_entries: usize,
    /// The one view that may add to `common` in this send.
    common_view: Option<PartId>,
    restart_wanted: bool,
}

impl Default for KeyTables {
    fn default() -> Self {
        let fields = KeyTable { serial: 1, ..KeyTable::default() };
        Self { common: KeyTable::default(), fields, earlier_entries: 0, common_view: None, restart_wanted: false }
    }
}

impl KeyTables {
    pub(crate) fn begin_send(&mut self) {
        if std::mem::take(&mut self.restart_wanted) || self.common.is_full() {
            self.common.restart();
        }
        if self.fields.is_full() {
            self.fields.restart();
        }
        self.earlier_entries = self.common.starts.len();
        self.common_view = None;
    }

    /// The table for a client that is being brought to `view`.
    pub(crate) fn choose(&mut self, known: KnownKeys, view: PartId) -> Table {
        if self.common_view.is_some_and(|common_view| common_view != view) {
            return Table::Fields;
        }
        if self.common.held_by(known).unwrap_or(0) < self.earlier_entries {
            // A newcomer must not learn the names of earlier views. It can take part once the table starts again.
            self.restart_wanted = true;
            return Table::Fields;
        }
        self.common_view = Some(view);
        Table::Common
    }

    pub(crate) fn get(&self, table: Table) -> &KeyTable {
        match table {
            Table::Common => &self.common,
            Table::Fields => &self.fields,
        }
    }

    /// The key's number, which it is given now if it has none and may have one.
    pub(crate) fn enter(&mut self, table: Table, id: KeyId, keys: &Keys) -> Option<u16> {
        self.get(table).number(id).or_else(|| match table {
            Table::Common => self.common.add(id, keys.name(id)),
            Table::Fields if keys.is_field(id) => self.fields.add(id, keys.name(id)),
            Table::Fields => None,
        })
    }

    /// The id is going to stand for another name. That never happens to a field's.
    pub(crate) fn free(&mut self, id: KeyId) {
        if let Some(number) = self.common.numbers.get_mut(id as usize) {
            *number = None;
        }
    }
}
