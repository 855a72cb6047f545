// The duel page over a slow link. Its rules have tests of their own, with virtual time, in tests/duel.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import WebSocket from 'ws';
import { Inputs, ServerClient } from '../../client/src/index.js';
import { openWindow, shows } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

const MARKUP = '<img src=x>';
/** What the first match between two newcomers moves their ratings by. */
const FIRST_WIN = 105;

/** The page plays against a rival in Node, under one of the variants of the rules in tests/duel. */
async function startMatch(t, variant) {
  const rooms = fileURLToPath(new URL(`../duel/${variant}`, import.meta.url));
  const server = await startServer(t, 'tickshard', { args: ['--rooms', rooms] });
  const slow = await startProxy(t, server, { roundTripMs: 150, jitterMs: 30 });
  const fast = await startProxy(t, server);
  const page = await (await openWindow(t, { viewport: { width: 500, height: 400 } })).newPage();
  await page.goto(`${slow.url}duel.html`);
  await page.waitForSelector('#no-leaders');

  const newPlayer = () => new ServerClient(fast.url, { WebSocket });
  const rival = newPlayer();
  await rival.setName(MARKUP);
  const [room] = await Promise.all([rival.queue('duel'), page.click('#play')]);
  t.after(() => room.close());
  await page.evaluate(addProbe);
  return { server, page, newPlayer, rival, room };
}

/** Runs in the page. Its callbacks for a frame come after the game's, so they see what that frame has drawn. */
async function addProbe() {
  const game = await import('./duel/play.ts');
  const next = () => new Promise(requestAnimationFrame);
  while (!game.shown?.room.lastInputTick) await next();
  const { room } = game.shown;
  const { you } = room.state;
  const probe = (window.probe = {
    room,
    rival: you === 'a1' ? 'b1' : 'a1',
    /** The longest that a frame or a view has come after the last. */
    pauseMs: 0,
    scene: () => game.shown.scene,
    hits: () => room.state.match.seats[you].hits,
    key: (type, code) => document.body.dispatchEvent(new KeyboardEvent(type, { code, bubbles: true })),

    /** The player's own place in each frame, until `isDone`. */
    async frames(isDone) {
      const places = [];
      do {
        await next();
        places.push(game.shown.scene.own);
      } while (!isDone());
      return places;
    },
    framesFor(ms, end = performance.now() + ms) {
      return probe.frames(() => performance.now() >= end);
    },
    /** Until the room has answered every input so far, and so has made any correction. */
    framesUntilConfirmed(tick = room.lastInputTick + 2) {
      return probe.frames(() => room.tick >= tick);
    },
  });

  const pauses =
    (usualMs, last = performance.now()) =>
    () => {
      probe.pauseMs = Math.max(probe.pauseMs, performance.now() - last - usualMs);
      last = performance.now();
    };
  const noteFrame = pauses(1000 / 60);
  room.on('state', pauses(1000 / room.tickRate + 30));
  probe.frames(() => void noteFrame());
}

/** Has the rival run up and down, or to one side and stay there. */
function strafe(room) {
  const course = { y: 1, turns: true };
  new Inputs(room, {
    read() {
      const offset = room.state.fighters[room.state.you].y - 300;
      if (offset * course.y > 50) course.y = course.turns ? -course.y : 0;
      return { y: course.y };
    },
  });
  return course;
}

test('a press shows in the next frame, a release never goes back, and a wall does not shake', async (t) => {
  const { page, room } = await startMatch(t, 'range');
  strafe(room);
  const { good, stalled, bad } = await page.evaluate(async () => {
    const { probe } = window;
    const tries = { good: 0, stalled: 0, bad: [] };
    await probe.framesFor(1_000);
    for (let count = 0; tries.good < 100 && count < 300; count++) {
      const places = [probe.scene().own];
      const [code, direction] = places[0].y > 300 ? ['KeyW', -1] : ['KeyS', 1];
      probe.key('keydown', code);
      places.push(...(await probe.framesFor(10 + ((count * 37) % 70))));
      probe.key('keyup', code);
      places.push(...(await probe.framesUntilConfirmed()));

      const steps = places.slice(1).map(({ y }, index) => (y - places[index].y) * direction);
      if (steps[0] > 0 && Math.min(...steps) >= 0) tries.good++;
      // A busy machine holds up an input for longer than the link does, and the guess is then rightly corrected.
      else if (probe.pauseMs > 30) tries.stalled++;
      else tries.bad.push(steps);
      probe.pauseMs = 0;
      // The correction must have faded before the next try.
      if (Math.min(...steps) < 0 || steps.at(-1) !== 0) await probe.framesFor(200);
    }
    return tries;
  });
  t.diagnostic(`${stalled} further tries were spoilt by a stall of the machine`);
  assert.deepEqual({ good, bad }, { good: 100, bad: [] });

  const atWall = await page.evaluate(async () => {
    const { probe } = window;
    const { room } = probe;
    probe.key('keydown', 'KeyW');
    probe.key('keydown', 'Space');
    await probe.frames(() => room.state.fighters[room.state.you].y < 200);
    let last;
    await probe.frames(
      () => probe.scene().own.y === room.state.fighters[room.state.you].y && last === (last = probe.scene().own.y),
    );
    await probe.framesFor(200);
    return (await probe.framesFor(2_000)).map(({ x, y }) => `${x} ${y}`);
  });
  assert.match([...new Set(atWall)].join(), /^(350 144|610 176)$/);
});

test('shots at a strafing target as it is drawn hit, and a stamp beyond the cap gains nothing', async (t) => {
  const { page, room } = await startMatch(t, 'range');
  const course = strafe(room);
  const { hits, misses, late, agesMs } = await page.evaluate(async () => {
    const { probe } = window;
    const { room } = probe;
    const map = document.getElementById('map');
    const shots = { hits: 0, misses: 0, late: 0, agesMs: [] };
    await probe.framesFor(1_000);
    while (shots.hits + shots.misses < 40 && shots.late < 100) {
      await probe.frames(() => probe.scene().fighters[probe.rival]);
      const { x, y } = probe.scene().fighters[probe.rival];
      const [before, { seenTick }, { left, top, width }] = [probe.hits(), room, map.getBoundingClientRect()];
      const mouse = { clientX: left + (x * width) / 960, clientY: top + (y * width) / 960, bubbles: true };
      const answered = new Promise((resolve) => {
        const stop = room.on('settled', (_, refusal) => resolve(stop() ?? { refusal, tick: room.tick }));
      });
      for (const type of ['pointerdown', 'pointerup']) map.dispatchEvent(new PointerEvent(type, mouse));
      await probe.framesFor(0);
      const [{ refusal, tick }] = await Promise.all([answered, probe.framesFor(310)]);
      shots.agesMs.push(Math.round(((tick - 1 - seenTick) * 1000) / room.tickRate));
      if (probe.hits() > before) shots.hits++;
      // A stall of the machine can take a shot past the cap, or make it catch up with the one before.
      else if (refusal || shots.agesMs.at(-1) > room.rewindMs) shots.late++;
      else shots.misses++;
    }
    return shots;
  });
  t.diagnostic(`${hits} hits, ${misses} misses, and ${late} further shots that a stall of the machine held up`);
  t.diagnostic(`the stamps were ${Math.min(...agesMs)} to ${Math.max(...agesMs)} ms old`);
  assert.ok(hits >= 38, `${hits} of 40 hit`);

  const settle = async (y) => {
    Object.assign(course, { y, turns: false });
    await until(() => course.y === 0);
    return page.evaluate(async () => {
      const { probe } = window;
      const end = probe.room.tick + 24;
      await probe.frames(() => probe.room.seenTick > end);
      const { x, y } = probe.scene().fighters[probe.rival];
      return { x, y, tick: probe.room.seenTick };
    });
  };
  const [then, now] = [await settle(1), await settle(-1)];
  const hitsWithOldStamp = ({ x, y }) =>
    page.evaluate(
      async ({ x, y, tick }) => {
        const { probe } = window;
        await probe.framesFor(400);
        const before = probe.hits();
        probe.room.drew(tick);
        await probe.room.send({ x, y });
        return probe.hits() - before;
      },
      { x, y, tick: then.tick },
    );
  assert.deepEqual([await hitsWithOldStamp(then), await hitsWithOldStamp(now)], [0, 1]);
});

/** Gathers the views of a room or a replay, each with its tick. */
function record(room, views = []) {
  room.on('state', (view) => {
    if (!isDeepStrictEqual(view, views.at(-1)?.view)) views.push({ tick: room.tick, view });
  });
  return views;
}

/** How many of `seen`, from the first on, follow each other in `recorded` too. */
function sharedRun(seen, recorded) {
  const start = recorded.findIndex(({ view }) => isDeepStrictEqual(view, seen[0].view));
  const differs = seen.findIndex(
    ({ view }, index) => start < 0 || !isDeepStrictEqual(view, recorded[start + index]?.view),
  );
  return differs < 0 ? seen.length : differs;
}

test('a match goes on through kill -9, with a true replay and one change of rating', async (t) => {
  const { server, page, newPlayer, rival, room } = await startMatch(t, 'short');
  const spectator = await newPlayer().join('duel', room.roomId, { spectate: true });
  t.after(() => spectator.close());
  const seen = record(spectator);
  await until(() => spectator.state?.match.seconds <= 5);
  await server.stop('SIGKILL');
  await until(() => spectator.status !== 'open');
  const beforeCrash = seen.splice(0);
  assert.equal(beforeCrash.at(-1).view.match.result, null);
  await server.start();

  const rivalWins = room.state.match.seats[room.state.you].team === 0;
  await shows(page, '#outcome', rivalWins ? 'Defeat' : 'Victory');
  const { replay: id } = await until(() => spectator.state.match.result);
  const change = rivalWins ? -FIRST_WIN : FIRST_WIN;
  await shows(page, '#rating', `Your rating is ${1000 + change}`);
  await shows(page, '#scores', MARKUP);
  await server.restart('SIGKILL');

  const replay = await rival.replay(id, { paused: true });
  t.after(() => replay.close());
  const recorded = record(replay, [{ tick: replay.tick, view: replay.state }]);
  replay.speed = 64;
  replay.play();
  await new Promise((resolve) => replay.on('ended', resolve));
  const kept = sharedRun(beforeCrash, recorded);
  const ticksTakenBack = beforeCrash.at(-1).tick - beforeCrash[kept - 1].tick;
  assert.ok(kept > 10 && ticksTakenBack <= 30, `${kept} views are kept, and ${ticksTakenBack} ticks are not`);
  assert.equal(sharedRun(seen, recorded), seen.length);
  assert.deepEqual(recorded.at(-1), seen.at(-1));

  await page.click('#watch-replay');
  await page.locator('#position').press('End');
  await page.waitForFunction(() => window.probe.scene().match.result && !window.probe.scene().you);
  await page.click('#leave');
  await shows(page, '#leaders .active', String(1000 + change));
  await shows(page, '#leaders li:not(.active)', `${MARKUP}${1000 - change}`);
  assert.equal(await page.locator('main img').count(), 0);
});

test('a party gets bots for opponents, a phone plays by touch, and a reload keeps the seat', async (t) => {
  const { url } = await startServer(t);
  const host = await (await openWindow(t, { viewport: { width: 500, height: 400 } })).newPage();
  const phone = await (
    await openWindow(t, { viewport: { width: 340, height: 600 }, hasTouch: true, isMobile: true })
  ).newPage();
  await host.goto(`${url}duel.html`);
  await host.click('#new-party');
  await phone.goto(`${url}duel.html${await until(() => host.getAttribute('#party-link', 'href'))}`);
  await shows(phone, '#members', ' and ');
  await host.click('#play');
  await shows(host, '#waiting', 'your party');
  await phone.tap('#play');
  await shows(phone, '#time', ':');
  await host.close();
  await phone.reload();
  await phone.evaluate(addProbe);
  const { match, own } = await phone.evaluate(() => window.probe.scene());
  assert.deepEqual(
    Object.values(match.seats).map(({ team, player }) => `${team} ${player !== null}`),
    ['0 true', '0 true', '1 false', '1 false'],
  );

  // On an upright screen the map is turned, so down is toward the first team's end.
  const touch = await phone.context().newCDPSession(phone);
  const thumbs = (y) => [
    { id: 0, x: 80, y },
    { id: 1, x: 260, y },
  ];
  await touch.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: thumbs(300) });
  await touch.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: thumbs(360) });
  await phone.waitForFunction(({ x, y }) => {
    const { fighters, you } = window.probe.room.state;
    return fighters[you].x < x && fighters[you].y === y && fighters[you].shots > 0;
  }, own);
});
