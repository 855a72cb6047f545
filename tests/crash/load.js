// Real clients that keep commands going in probe rooms, and then check what became of each command.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { add, range, run } from '../rooms/harness.mjs';
import { until } from '../support/until.js';
import { Bot } from './bot.js';

const PATIENT = { keepCommandsMs: 120_000 };

/** Plays at `url` until the audit. Of the `rooms`, the first `ticking` run a simulation, and the rest are in event mode. */
export async function startLoad(t, url, { rooms, seats, ticking = 0 }) {
  const tables = range(rooms).map((room) => range(seats).map((seat) => new Bot(url, room, seat, PATIENT)));
  const bots = tables.flat();
  const sum = (field) => bots.reduce((total, bot) => total + bot[field], 0);
  const setRunning = (on) => Promise.all(tables.slice(0, ticking).map(([first]) => first.insist(run(on, true))));
  let over = false;
  t.after(() => {
    over = true;
    bots.forEach((bot) => bot.client.close());
  });
  await Promise.all(bots.map((bot) => bot.insist({ type: 'secret', text: bot.secret })));
  await setRunning(true);
  const playing = Promise.all(bots.map((bot) => bot.play(() => over)));

  const load = {
    acked: () => sum('acked'),

    /** The builds of the lottery that have drawn tickets. */
    builds: () => [...new Set(bots.flatMap((bot) => [...bot.tickets.values()].map(parseFloat)))].sort(),

    /** Resolves once every player has had further commands acked. */
    async flows() {
      const before = bots.map((bot) => bot.acked);
      const stuck = () => bots.filter((bot, i) => bot.acked < before[i] + 8);
      await until(() => stuck().length === 0).catch(() => assert.fail(`these have no acks:\n${stuck().join('\n')}`));
    },

    /** Every acked command has run once, and so has at most each one whose fate its client could not learn. */
    async audit() {
      await load.flows();
      over = true;
      await playing;
      await setRunning(false);
      for (const table of tables) {
        await Promise.all(table.map((bot) => bot.insist(add(0))));
        const shared = (bot) => ({ ...bot.client.state, tickets: null });
        const agrees = (bot) => isDeepStrictEqual(shared(bot), { ...shared(table[0]), secret: bot.secret });
        await until(() => table.every(agrees));
        for (const { faults, applied, acked, unknown } of table) {
          assert.deepEqual(faults, []);
          assert.ok(applied >= acked && applied <= acked + unknown, `${applied} ran, of ${acked} + ${unknown}`);
        }
      }
      assert.equal(tables.filter(([first]) => first.client.state.ticks > 0).length, ticking);
      t.diagnostic(`${sum('acked')} acked, ${sum('unknown')} unknown`);
    },
  };
  await load.flows();
  return load;
}

/** Gives the same numbers from 0 to 1 in every run. */
export function seeded(seed) {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}
