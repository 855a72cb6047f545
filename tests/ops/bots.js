// Players of the probe game who count their acks, so that a lost or repeated command shows.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until.js';
import { range } from './site.js';

const SEATS = 4;

/** Seats `count` players in ticking rooms. Each then adds 1 about every `intervalMs`, until `finish`. */
export async function startBots(site, count, intervalMs) {
  const rooms = [];
  for (const room of range(count / SEATS)) {
    const clients = await Promise.all(range(SEATS).map((seat) => site.play(`probe/bots-${room}`, `p${seat}`)));
    await clients[0].send({ type: 'run', running: true, whileEmpty: false });
    rooms.push({ clients, acked: 0 });
  }

  let playing = true;
  const refusals = [];
  const bots = rooms.flatMap((room) => room.clients.map((client) => ({ client, room, closes: [] })));
  const loops = bots.map(async (bot) => {
    bot.client.on('status', (_, cause) => cause && bot.closes.push(cause.code));
    while (playing) {
      await sleep(intervalMs * (0.5 + Math.random()));
      try {
        await bot.client.send({ type: 'add', n: 1 });
        bot.room.acked++;
        // When it first had a command acked after each close.
        bot.backAt ??= [];
        bot.backAt[bot.closes.length] ??= performance.now();
      } catch (error) {
        refusals.push(error.reason);
      }
    }
  });

  return {
    bots,
    /** Resolves once every bot has had a command acked after this many closes, or more. */
    arePlaying: (closes = 0) => until(() => bots.every((bot) => bot.backAt?.length > closes)),
    async finish() {
      playing = false;
      await Promise.all(loops);
      await Promise.all(rooms.map(({ clients }) => clients[0].send({ type: 'add', n: 0 })));
      const sum = (of) => rooms.reduce((total, room) => total + of(room), 0);
      const miscounted = sum(({ clients, acked }) => Math.abs(clients[0].state.count - acked));
      const closes = [...new Set(bots.flatMap((bot) => bot.closes))];
      return { acked: sum((room) => room.acked), miscounted, refusals, closes };
    },
  };
}
