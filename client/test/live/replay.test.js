// Replay against examples/range.rs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import WebSocket from 'ws';
import { startServer } from '../../../tests/support/server.js';
import { until } from '../../../tests/support/until.js';
import { Inputs, ServerClient } from '../../src/index.js';
import { outcome } from '../fakes.js';

/** Where the player stood in each tick that a view showed. */
function follow(room, id) {
  const places = new Map();
  room.on('state', (view) => places.set(room.tick, view.places[id]));
  return places;
}

test("a replay shows what a spectator saw, to the match's players only", async (t) => {
  const { url } = await startServer(t, 'examples/range');
  const [ann, bob] = [new ServerClient(url, { WebSocket }), new ServerClient(url, { WebSocket })];
  const [room, spectator] = [await ann.join('range', 'a'), await bob.join('range', 'a', { spectate: true })];
  t.after(() => [room, spectator].forEach((client) => client.close()));
  const seen = follow(spectator, room.you);
  new Inputs(room, { read: () => ({ x: 1 }) });
  await until(() => spectator.state?.places[room.you] >= 200);
  const walked = [...seen].filter(([, x]) => x > 0);
  await room.send({ type: 'endRound' });

  const id = room.state.replay;
  const replay = await until(() =>
    ann.replay(id, { paused: true }).catch(({ reason }) => assert.equal(reason, 'no_such_replay')),
  );
  t.after(() => replay.close());
  const played = follow(replay, room.you);
  replay.speed = 8;
  replay.play();
  await new Promise((resolve) => replay.on('ended', resolve));
  assert.deepEqual(
    walked.map(([tick]) => [tick, played.get(tick)]),
    walked,
  );

  await replay.seek(replay.durationMs / 2);
  assert.equal(replay.state.places[room.you], played.get(replay.tick));
  assert.ok(replay.tick < Math.max(...played.keys()));
  assert.equal(await outcome(bob.replay(id)), 'forbidden');
});
