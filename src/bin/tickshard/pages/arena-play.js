// Plays the arena: the player's own dot is predicted, and the others are interpolated.
import { Field, SIZE } from './arena-field.js';
import { BufferedInterpolator, Interpolator, Predictor } from './client/index.js';
import { byId, guestName, showStatus } from './page.js';

/** @import { Point } from './arena-field.js' */
/** @import { RoomClient } from './client/index.js' */

/** @typedef {{ dots: Record<string, Point & { tx: number, ty: number }> }} Arena */
/** @typedef {RoomClient<Arena, Point & { type: 'move' }>} ArenaRoom */

const SPEED = 120;
const TICK_MS = 50;
const IDLE_BEFORE_WANDERING_MS = 4000;
const WANDER_EVERY_MS = 1500;

/**
 * @param {ArenaRoom} room
 * @param {{ isOn?: (feature: 'predict' | 'interpolate' | 'wander') => boolean, nameOf?: (id: string) => string }} [options]
 */
export function playArena(room, { isOn = () => true, nameOf = guestName } = {}) {
  const predictor = new Predictor(room, {
    apply: ({ dots }, { x, y }, you) => Object.assign(dots[you], { tx: x, ty: y }),
    tick: ({ dots }, you) => walk(dots[you]),
  });
  // The prediction moves a tick at a time, and this glides between its steps.
  const own = new Interpolator(TICK_MS, ['x', 'y']);
  // Dots stop dead on their target, so a guess ahead would overshoot it.
  const others = new BufferedInterpolator(room, ['x', 'y'], { maxExtrapolationTicks: 0 });
  room.on('state', ({ dots }) => others.update(dots));
  room.on('status', showStatus);

  const field = new Field(
    byId('field'),
    steering(room, () => isOn('wander')),
  );
  /** @type {Arena | undefined} */
  let predicted;
  let lastFrameAt = 0;

  requestAnimationFrame(function frame() {
    requestAnimationFrame(frame);
    const now = performance.now();
    const { state, you = '' } = room;
    const prediction = predictor.state;
    if (!state || !prediction) return;
    // The glide starts at the last frame, so that this one already shows it.
    if (prediction !== predicted) own.update({ [you]: prediction.dots[you] }, lastFrameAt);
    predicted = prediction;
    lastFrameAt = now;

    const away = new Set(room.players.filter(({ connected }) => !connected).map(({ id }) => id));
    const figures = Object.entries(state.dots).map(([id, dot]) => {
      const smoother = id === you && isOn('predict') ? own : isOn('interpolate') ? others : undefined;
      const { x, y } = smoother?.at(id, now) ?? dot;
      return { id, x, y, label: id === you ? 'You' : nameOf(id), you: id === you, away: away.has(id) };
    });
    const mine = prediction.dots[you];
    field.draw(figures, { confirmed: state.dots[you], target: mine && { x: mine.tx, y: mine.ty } }, now);
  });
}

/**
 * The server's rule for one tick of one dot.
 * @param {Arena['dots'][string]} dot
 */
function walk(dot) {
  const share = Math.min(1, (SPEED * TICK_MS) / 1000 / Math.hypot(dot.tx - dot.x, dot.ty - dot.y));
  dot.x = Math.round((dot.x + (dot.tx - dot.x) * share) * 10) / 10;
  dot.y = Math.round((dot.y + (dot.ty - dot.y) * share) * 10) / 10;
}

/**
 * Sends the latest target at most once a tick, which keeps a drag under the room's rate limit.
 * @param {ArenaRoom} room
 * @param {() => boolean} mayWander
 * @returns {(to: Point) => void}
 */
function steering(room, mayWander) {
  /** @type {Point | undefined} */
  let unsent;
  let resting = false;
  let steeredAt = -Infinity;

  function flush() {
    if (!unsent || resting || room.status !== 'open') return;
    // A move that fails needs no handling: the prediction takes it back.
    room.send({ type: 'move', ...unsent }).catch(() => {});
    unsent = undefined;
    resting = true;
    setTimeout(() => {
      resting = false;
      flush();
    }, TICK_MS);
  }

  function wander() {
    if (!mayWander() || performance.now() - steeredAt < IDLE_BEFORE_WANDERING_MS) return;
    const anywhere = () => Math.round(SIZE * (0.1 + 0.8 * Math.random()));
    unsent = { x: anywhere(), y: anywhere() };
    flush();
  }

  setInterval(wander, WANDER_EVERY_MS);
  room.on('status', (status) => {
    const dot = room.state?.dots[room.you ?? ''];
    if (status !== 'open' || !dot) return;
    wander();
    // Even a move that changes nothing lets the predictor measure its lead before the first real one.
    if (!resting) unsent ??= { x: dot.tx, y: dot.ty };
    flush();
  });
  return (to) => {
    steeredAt = performance.now();
    unsent = to;
    flush();
  };
}
