//! A fuzzer does not get past a checksum, so these try their input both as it is and with the checksums put right.

use std::io::Write;

use tickshard::internals::store::Key;
use tickshard::internals::store::archive::{ArchiveReader, ArchiveWriter, BackupKeys, record_frame};
use tickshard::internals::store::layout::{Head, Record, SUMMARY_KEY, Summary, head_key, key_of_head, seal};

/// A sled key's length in a byte, the key, and its value. What is written reads back the same.
pub fn store_record(input: &[u8]) {
    let Some((&key_bytes, rest)) = input.split_first() else { return };
    let Some((sled_key, value)) = rest.split_at_checked(key_bytes.into()) else { return };
    for sealed in [value, &seal(SUMMARY_KEY, &[value])] {
        assert!(Summary::decode(sealed).is_none_or(|summary| sealed[4..].starts_with(&summary.encode()[4..])));
    }
    let Some(key) = key_of_head(sled_key) else { return };
    assert_eq!(head_key(&key), sled_key);
    for sealed in [value, &seal(sled_key, &[value])] {
        let Some(head) = Head::decode(sled_key, sealed) else { continue };
        let record = Record { value: head.bytes.into(), wake_ms: head.wake_ms };
        let first = record.pieces(&key).next().unwrap();
        let again = Head::decode(sled_key, &first).unwrap();
        assert_eq!((again.size_bytes, again.wake_ms), (record.value.len() as u64, record.wake_ms));
        assert!(record.value.starts_with(again.bytes));
    }
}

/// A backup, or the frames of one: each a kind, a length in a byte, and a body. What is read survives another backup.
pub fn backup(input: &[u8]) {
    let (mut frames, mut rest) = (Vec::new(), input);
    while let [kind, length, after @ ..] = rest {
        let body;
        (body, rest) = after.split_at(after.len().min((*length).into()));
        frames.extend(seal(&[], &[&[*kind], &u64::from(*length).to_be_bytes()]));
        frames.extend(body);
    }
    for archive in [input, &[b"tickshard backup", &frames[..]].concat(), &write(&frames)] {
        let Some(records) = read(archive) else { continue };
        let frames: Vec<u8> = records.iter().flat_map(|(key, record)| record_frame(key, record.as_ref())).collect();
        let again = write(&frames);
        assert_eq!(read(&again).unwrap(), records);
        assert!(read(&again[..input.len() % again.len()]).is_none(), "a backup that is cut short is refused");
    }
}

fn write(frames: &[u8]) -> Vec<u8> {
    let mut archive = Vec::new();
    let mut writer =
        ArchiveWriter::start(&mut archive, &BackupKeys { placement_key: [7; 16], token_secret: None }).unwrap();
    writer.write_all(frames).and_then(|()| writer.finish()).unwrap();
    archive
}

fn read(archive: &[u8]) -> Option<Vec<(Key, Option<Record>)>> {
    let (mut reader, _) = ArchiveReader::start(archive).ok()?;
    std::iter::from_fn(|| reader.next_record().transpose()).collect::<Result<_, _>>().ok()
}
