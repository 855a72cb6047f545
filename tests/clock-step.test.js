// The system clock of a running server is corrected, as by NTP on a machine that booted with the wrong time.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PROBE, start } from './admin/support.js';
import { ALL_P2P, GAME } from './relay/harness.mjs';
import { nowSeconds, signToken } from './rooms/server.mjs';
import { connect, enter, relayClients } from './stores/support.js';
import { steppingClock } from './support/preload.js';
import { until } from './support/until.js';

const DAY_S = 86_400;
const CONFIG = `[relay]\nopen = true\n[relay.games.${GAME.relay}]\ntopology = "mesh"
[relay.p2p]\nturn_urls = ["turn:turn.invalid:3478"]\nturn_secret = "a secret for TURN"\nturn_credential_ms = 3600000`;

const isNear = (seconds, wanted) => Math.abs(seconds - wanted) < 60;

/** Whether a token that expires then gets a seat. */
async function admits(t, server, expiresS) {
  const client = connect(t, server, `probe/door-${expiresS}`, 'bob', signToken({ p: 'bob', e: expiresS }));
  return client.frame('welcome', 0).then(
    () => true,
    () => false,
  );
}

for (const [direction, offsetS] of [
  ['forwards', DAY_S],
  ['back', -DAY_S],
]) {
  test(`tokens, TURN, timers and the rooms' time follow a clock that steps ${direction}, and ticks do not`, async (t) => {
    const clock = steppingClock(t);
    const server = await start(t, PROBE, CONFIG, clock.env);
    const ann = await enter(t, server, 'probe/a', 'ann');
    await ann.does({ type: 'later', name: 'in an hour', ms: 3_600_000 });
    await ann.does({ type: 'run', running: true, whileEmpty: false });
    await ann.ticks(2);
    const [began, firstTick] = [performance.now(), ann.tick];

    clock.setOffset(offsetS);
    const serverS = () => nowSeconds() + offsetS;
    await until(async () => {
      const visitor = await enter(t, server, 'probe/a', 'visitor');
      await visitor.leave();
      return isNear(visitor.welcome.now / 1000, serverS());
    });
    assert.deepEqual([await admits(t, server, serverS() - 600), await admits(t, server, serverS() + 600)], [false, true]);
    await until(async () => {
      const { ice_servers } = await (await relayClients(t, server).v3(ALL_P2P)).create();
      return isNear(parseInt(ice_servers.find(({ username }) => username).username), serverS() + 3600);
    });

    await ann.does({ type: 'later', name: 'soon', ms: 200 });
    await ann.sees(({ log }) => log.includes('timer:soon'));
    assert.equal(ann.view.log.includes('timer:in an hour'), offsetS > 0);
    await ann.ticks(10);
    const dueTicks = ((performance.now() - began) / 1000) * 20;
    assert.ok(ann.tick - firstTick < dueTicks + 20, `${ann.tick - firstTick} ticks ran in the time of ${dueTicks}`);
  });
}
