import { ByteReader } from './byte-reader.js';
import { setOwn } from './json.js';

/**
 * Reads the MessagePack map that the relay puts around binary game data. The payload stays as its sender wrote it.
 * @param {ArrayBuffer} message
 * @returns {{ from_player: string, data: Uint8Array, seq?: number, epoch?: number }}
 */
export function openEnvelope(message) {
  const reader = new ByteReader(message);
  const head = reader.byte();
  if (head >> 4 !== 0x8) throw new TypeError('binary game data is not in a map');
  /** @type {any} */
  const fields = {};
  for (let left = head & 0xf; left > 0; left--) setOwn(fields, String(readScalar(reader)), readScalar(reader));
  reader.end();
  const hex = Array.from(fields.from_player, (byte) => byte.toString(16).padStart(2, '0')).join('');
  const sender = hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  return { from_player: sender, data: fields.payload, seq: fields.seq, epoch: fields.epoch };
}

/**
 * An envelope holds only unsigned integers, strings and bytes.
 * @param {ByteReader} reader
 */
function readScalar(reader) {
  const tag = reader.byte();
  if (tag < 0x80) return tag;
  if (tag >= 0xa0 && tag <= 0xbf) return reader.text(tag - 0xa0);
  if (tag >= 0xc4 && tag <= 0xc6) return reader.bytes(reader.bigEndian(2 ** (tag - 0xc4)));
  if (tag >= 0xcc && tag <= 0xcf) return reader.bigEndian(2 ** (tag - 0xcc));
  if (tag >= 0xd9 && tag <= 0xdb) return reader.text(reader.bigEndian(2 ** (tag - 0xd9)));
  throw new TypeError('unexpected MessagePack type');
}
