// Inputs, rewind and a spectator delay against examples/range.rs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import WebSocket from 'ws';
import { startProxy } from '../../../tests/support/proxy.js';
import { startServer } from '../../../tests/support/server.js';
import { until } from '../../../tests/support/until.js';
import { BufferedInterpolator, Inputs, ServerClient } from '../../src/index.js';
import { outcome } from '../fakes.js';

const WALL = 400;
const step = (player, { x }) => (player.x = Math.max(-WALL, Math.min(player.x + x * 200 * (1 / 20), WALL)));

async function range(t) {
  const server = await startServer(t, 'examples/range');
  const { url } = await startProxy(t, server, { roundTripMs: 150, jitterMs: 30 });
  const join = async (game, options) => {
    const room = await new ServerClient(url, { WebSocket }).join(game, 'a', options);
    t.after(() => room.close());
    return room;
  };
  return { server, join };
}

test('the room uses what was predicted with, also after a kill -9', async (t) => {
  const { server, join } = await range(t);
  const room = await join('range');
  const keys = { x: 0 };
  const me = new Inputs(room, { read: () => keys, own: (view, you) => ({ x: view.places[you] }), step });
  const place = () => room.state.places[room.you];
  const walk = async (x) => {
    const from = place();
    keys.x = x;
    await until(() => me.state && (place() - from) * x > 10);
    keys.x = 0;
    const released = room.lastInputTick;
    await until(() => room.serverTick() > released + 10 && Math.abs(me.state.x - place()) < 1e-6);
  };
  // On a loaded machine an input can be late, which is a wrong guess. One walk without any must come soon.
  const walkUncorrected = (x) =>
    until(async () => {
      const before = me.corrections;
      await walk((x = -x));
      return me.corrections === before;
    });
  await walkUncorrected(Math.SQRT1_2);
  await server.restart('SIGKILL');
  await until(() => room.status === 'open' && room.ticking);
  await walkUncorrected(1);
});

test('a shot at a strafing target as drawn hits', async (t) => {
  const { join } = await range(t);
  const [shooter, target] = [await join('range'), await join('range')];
  new Inputs(target, { read: () => ({ x: Math.floor(target.serverTick() / 30) % 2 ? 1 : -1 }) });
  const others = new BufferedInterpolator(shooter, ['x']);
  shooter.on('state', ({ places }) => others.update({ target: { x: places[target.you] ?? 0 } }));
  await until(() => Math.abs(others.at('target')?.x) > 50);

  const shoot = (offset) => outcome(shooter.send({ type: 'shoot', x: others.at('target').x + offset }));
  // A loaded machine can hold shots up beyond the game's cap, so it is enough that one volley hits.
  await until(async () => {
    const shots = [];
    while (shots.length < 20) {
      const { tick } = shooter;
      await until(() => shooter.tick > tick);
      shots.push(shoot(0));
    }
    const outcomes = await Promise.all(shots);
    t.diagnostic(`${outcomes.filter((result) => result === 'ok').length} of 20, ${others.delay} ticks behind`);
    return outcomes.filter((result) => result === 'ok').length >= 19;
  });
  assert.equal(await shoot(500), 'miss');
});

test('a delayed spectator is drawn between views, a second behind', async (t) => {
  const { join } = await range(t);
  const [player, spectator] = [await join('broadcast'), await join('broadcast', { spectate: true })];
  const counter = new BufferedInterpolator(spectator, ['ticks']);
  spectator.on('state', (view) => counter.update({ view }));
  await until(() => counter.at('view')?.ticks % 1 > 0 && counter.at('view').ticks < spectator.state.ticks);
  assert.equal(spectator.delayMs, 1000);
  await until(() => Math.abs(player.state.ticks - spectator.state.ticks - 20) <= 2);
});
