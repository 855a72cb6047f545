//! The last version of each record in one file of the journal, and how changes to them are encoded.

use super::delta::{self, put_length, take_bytes};
use crate::store::layout::{Record, key_of_head, split_u64};
use crate::store::{Changes, Key};

const DELETE: u8 = 0;
const PUT: u8 = 1;
const PUT_WITH_WAKE: u8 = 2;
/// About what the map and the allocator add to each record.
const OVERHEAD_BYTES: usize = 160;

#[derive(Default)]
pub(crate) struct Versions {
    records: Changes,
    memory_bytes: usize,
}

impl Versions {
    pub(crate) fn records(&self) -> &Changes {
        &self.records
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    pub(crate) fn insert(&mut self, key: Key, record: Option<Record>) {
        let key_bytes = key.name.len() + OVERHEAD_BYTES;
        self.memory_bytes += key_bytes + value_bytes(&record);
        if let Some(old) = self.records.insert(key, record) {
            self.memory_bytes -= key_bytes + value_bytes(&old);
        }
    }

    pub(crate) fn remove(&mut self, key: &Key) {
        if let Some(old) = self.records.remove(key) {
            self.memory_bytes -= key.name.len() + OVERHEAD_BYTES + value_bytes(&old);
        }
    }

    /// Appends the changes to `out`, each as its difference from the version here.
    pub(crate) fn encode(&self, changes: &Changes, out: &mut Vec<u8>) {
        for (key, record) in changes {
            let [slot_high, slot_low] = key.slot.to_be_bytes();
            put_length(out, 3 + key.name.len());
            out.extend_from_slice(&[key.space as u8, slot_high, slot_low]);
            out.extend_from_slice(&key.name);
            let Some(Record { value, wake_ms }) = record else {
                out.push(DELETE);
                continue;
            };
            out.push(if wake_ms.is_some() { PUT_WITH_WAKE } else { PUT });
            out.extend(wake_ms.iter().flat_map(|wake_ms| wake_ms.to_be_bytes()));
            delta::encode(self.value(key), value, out);
        }
    }

    /// Makes the changes that [`encode`](Self::encode) wrote. `None` if it wrote no such bytes.
    pub(crate) fn apply(&mut self, mut input: &[u8]) -> Option<()> {
        while !input.is_empty() {
            let key = key_of_head(take_bytes(&mut input)?)?;
            let kind = *input.split_off_first()?;
            let wake_ms = if kind == PUT_WITH_WAKE { Some(split_u64(input.split_off(..8)?)?.0) } else { None };
            let record = match kind {
                DELETE => None,
                PUT | PUT_WITH_WAKE => Some(Record { value: delta::apply(self.value(&key), &mut input)?, wake_ms }),
                _ => return None,
            };
            self.insert(key, record);
        }
        Some(())
    }

    /// Empty for a record that is not here, whose first version in a file is therefore whole.
    fn value(&self, key: &Key) -> &[u8] {
        self.records.get(key).and_then(Option::as_ref).map_or(&[], |record| &record.value)
    }
}

fn value_bytes(record: &Option<Record>) -> usize {
    record.as_ref().map_or(0, |record| record.value.capacity())
}
