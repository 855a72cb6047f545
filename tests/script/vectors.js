// Tickflare's two example rooms, unchanged. TICKSHARD_VECTORS names the folder that has them in `rooms`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { tsc } from '../support/commands.js';
import { gameFolder, STRICT, tickshard } from './support.js';

const ROOMS = ['rooms/arena.ts', 'rooms/ranked-match.ts'];
const TESTS = `import { assert, test, TestRoom } from 'tickshard/testing';
  test('arena', () => {
    const room = new TestRoom('arena');
    room.join('ann');
    assert.refused(() => room.send('ann', null), 'invalid_command');
    room.send('ann', { type: 'move', x: 230, y: 240 });
    assert.equal(room.view('ann').dots.ann, { x: 203.6, y: 204.8, tx: 230, ty: 240 });
    room.crash();
    room.advance(1_000);
    assert.equal(room.view('ann').dots.ann, { x: 230, y: 240, tx: 230, ty: 240 });
  });
  test('ranked-match', () => {
    const room = new TestRoom('ranked-match');
    room.join('ann');
    room.leave('ann');
    room.advance(3_599_000);
    assert.equal(room.results, []);
    room.advance(2_000);
    assert.equal(room.results, [{ winner: null }]);
  });`;

test("Tickflare's rooms run, and have our types", async (t) => {
  const rooms = ROOMS.map((path) => [path, readFileSync(join(process.env.TICKSHARD_VECTORS, path))]);
  const folder = gameFolder(t, { ...Object.fromEntries(rooms), 'tests/a.test.ts': TESTS, 'tickflare.d.ts': "declare module 'tickflare' { export * from 'tickshard/room'; }" });
  assert.match(await tickshard(['test'], folder), /^2 passed$/m);
  await tsc([...STRICT, ...ROOMS, 'tickflare.d.ts'], folder);
});
