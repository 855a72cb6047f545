import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openClientTab, openWindow } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';

const RELEASES = Number(process.env.TEST_RELEASES ?? 10);

test('over a slow link, a press shows in the next frame and a release never goes back', async (t) => {
  const proxy = await startProxy(t, await startServer(t, 'examples/range'), { roundTripMs: 150, jitterMs: 30 });
  const page = await openClientTab(await openWindow(t), proxy.url);
  const tries = await page.evaluate(async (releases) => {
    const { Inputs, ServerClient } = window.tickshard;
    const room = await new ServerClient().join('range', 'a');
    const keys = { x: 0 };
    const me = new Inputs(room, {
      read: () => keys,
      own: (view, you) => ({ x: view.places[you] }),
      step: (player, { x }) => (player.x = Math.max(-400, Math.min(player.x + x * 10, 400))),
    });
    const draw = async (ms) => {
      const frames = [];
      for (const end = performance.now() + ms; frames.length === 0 || performance.now() < end;) {
        await new Promise(requestAnimationFrame);
        frames.push({ x: me.state.x, at: performance.now() });
      }
      return frames;
    };
    while (room.lastInputTick === 0) await draw(0);

    const tries = [];
    while (tries.filter(({ disturbed }) => !disturbed).length < releases && tries.length < 10 * releases) {
      const { corrections } = me;
      const frames = (await draw(200)).slice(-1);
      const direction = (keys.x = frames[0].x > 0 ? -1 : 1);
      frames.push(...(await draw(40 + ((tries.length * 37) % 120))));
      keys.x = 0;
      frames.push(...(await draw(300)));
      // A loaded machine stalls the page or the room, and the guess is then rightly corrected.
      const stalled = frames.some(({ at }, i) => at - frames[i - 1]?.at > 200);
      const steps = frames.slice(1).map(({ x }, i) => (x - frames[i].x) * direction);
      tries.push({ disturbed: stalled || me.corrections > corrections, first: steps[0], least: Math.min(...steps) });
    }
    return tries;
  }, RELEASES);

  const calm = tries.filter(({ disturbed }) => !disturbed);
  const count = (isOne) => tries.filter(isOne).length;
  t.diagnostic(
    `of ${tries.length} tries, ${tries.length - calm.length} met a stall or a late input, ` +
      `${count(({ first }) => first <= 0)} did not move at once, and ${count(({ least }) => least < 0)} went back`,
  );
  assert.equal(calm.length, RELEASES);
  assert.deepEqual(
    calm.filter(({ first, least }) => first <= 0 || least < 0),
    [],
  );
});
