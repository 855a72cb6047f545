// Fills a store with many records by way of a backup, whose format is in docs/storage.md.
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { Encoder, decode } from '@msgpack/msgpack';
import { run } from '../tests/support/commands.js';

const [MAGIC_BYTES, HEAD_BYTES, PLACE_BYTES, WAKE_BYTES] = [16, 13, 3, 9];
const encoder = new Encoder();

/** Splits a backup into its frames, from the start to the end. */
function* framesOf(backup) {
  for (let at = MAGIC_BYTES, kind; kind !== 'E'; ) {
    kind = String.fromCharCode(backup[at + 4]);
    yield backup.subarray(at, (at += HEAD_BYTES + Number(backup.readBigUInt64BE(at + 5))));
  }
}

/** `place` is the record's space and slot. */
function readRecord(frame) {
  if (frame.toString('latin1', 4, 5) !== 'R') return undefined;
  const [key, end] = [HEAD_BYTES + 8, HEAD_BYTES + 8 + Number(frame.readBigUInt64BE(HEAD_BYTES))];
  const name = frame.toString('utf8', key + PLACE_BYTES, end);
  return { place: frame.subarray(key, key + PLACE_BYTES), name, value: frame.subarray(end + WAKE_BYTES) };
}

function recordFrame(place, name, value) {
  const [keyBytes, data] = [PLACE_BYTES + name.length, encoder.encodeSharedRef(value)];
  const frame = Buffer.allocUnsafe(HEAD_BYTES + 8 + keyBytes + WAKE_BYTES + data.length).fill(0);
  frame.write('R', 4);
  frame.writeUInt32BE(frame.length - HEAD_BYTES, 9);
  frame.writeUInt32BE(crc32(frame.subarray(4, HEAD_BYTES)));
  frame.writeUInt32BE(keyBytes, HEAD_BYTES + 4);
  frame.set(place, HEAD_BYTES + 8);
  frame.write(name, HEAD_BYTES + 8 + PLACE_BYTES);
  frame.set(data, frame.length - data.length);
  return frame;
}

/**
 * Restarts the server with nothing but copies of some records. For each prefix of a name, `copies` has their number, and
 * a function that gives the name and value of each from the value that the server itself has saved.
 */
export async function multiplyRecords(server, copies) {
  const command = (name) => run(server.binary, [name, 'backup', '--data-dir', 'data'], { cwd: server.directory });
  const file = join(server.directory, 'backup');
  await server.stop('SIGTERM');
  await command('backup');
  const backup = readFileSync(file);
  const frames = [...framesOf(backup)];
  const parts = [backup.subarray(0, MAGIC_BYTES), frames[0]];
  for (const [prefix, [count, copy]] of Object.entries(copies)) {
    // A room has the same name as its listing, but a lower space.
    const named = frames.map(readRecord).filter((record) => record?.name.startsWith(prefix));
    const { place, value } = named.sort((one, two) => one.place[0] - two.place[0]).at(-1);
    const model = decode(value);
    for (let i = 0; i < count; i++) parts.push(recordFrame(place, ...copy(model, i)));
  }
  const body = Buffer.concat([...parts, frames.at(-1)]);
  writeFileSync(file, Buffer.concat([body, createHash('sha256').update(body).digest()]));
  rmSync(join(server.directory, 'data'), { recursive: true });
  await command('restore');
  await server.start();
}
