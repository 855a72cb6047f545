import { BufferedInterpolator, guest, Interpolator, Predictor, RoomClient } from './client/index.js';

/** @import { Chase, Command, Dot, Point } from './game.js' */

// As in src/game.rs.
const SIZE = 100;
const SPEED = 45;
const TICK_MS = 50;

const [field, star, status] = ['field', 'star', 'status'].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);

/** @type {RoomClient<Chase, Command>} */
const room = new RoomClient('rooms/my-game/lobby', { token: guest() });
room.on('status', (now, cause) => {
  status.dataset.status = now;
  status.textContent = cause?.reason ? `${now}: ${cause.reason}` : now;
});
// After a deploy that raises the game's VERSION, this page no longer fits its views. A guest keeps their seat.
room.on('outdated', () => location.reload());

// Your own dot moves at once: the predictor runs these rules ahead of the server.
const predictor = new Predictor(room, {
  apply({ dots }, command, you) {
    if (command.type === 'steer') dots[you].target = command.to;
  },
  tick: ({ dots }, you) => step(dots[you]),
});
const own = new Interpolator(TICK_MS, ['x', 'y']);

// The others are drawn a little in the past, between two positions that the server sent.
const others = new BufferedInterpolator(room, ['x', 'y'], { maxExtrapolationTicks: 0 });
room.on('state', ({ dots }) => others.update(Object.fromEntries(Object.entries(dots).map(([id, { at }]) => [id, at]))));

/** @param {Dot} dot */
function step({ at, target }) {
  const share = Math.min(1, (SPEED * TICK_MS) / 1000 / Math.hypot(target.x - at.x, target.y - at.y));
  at.x += (target.x - at.x) * share;
  at.y += (target.y - at.y) * share;
}

/** @param {Command} command */
const send = (command) => room.send(command).catch((refusal) => console.log(refusal.reason));

// A pointer moves more often than a room takes commands, so only its latest place is sent, once a tick.
/** @type {Point | undefined} */
let aim;
/** @param {PointerEvent} event */
function point({ clientX, clientY }) {
  const { left, top, width } = field.getBoundingClientRect();
  aim = { x: ((clientX - left) / width) * SIZE, y: ((clientY - top) / width) * SIZE };
}
field.onpointerdown = field.onpointermove = point;
setInterval(() => {
  if (aim && room.status === 'open') send({ type: 'steer', to: aim });
  aim = undefined;
}, TICK_MS);

/**
 * @param {HTMLElement} element
 * @param {Point} point
 */
function place(element, { x, y }) {
  element.style.setProperty('--x', String(x));
  element.style.setProperty('--y', String(y));
  return element;
}

/** @type {Chase | undefined} */
let drawn;
requestAnimationFrame(function draw() {
  requestAnimationFrame(draw);
  const { state } = predictor;
  const { you = '' } = room;
  if (!state) return;
  if (state !== drawn) own.update({ [you]: state.dots[you]?.at });
  drawn = state;

  place(star, state.star);
  field.querySelectorAll('.dot').forEach((old) => old.remove());
  for (const [id, { at, hue, score }] of Object.entries(state.dots)) {
    const dot = place(document.createElement('div'), (id === you ? own : others).at(id) ?? at);
    dot.className = id === you ? 'dot you' : 'dot';
    dot.style.setProperty('--hue', String(hue));
    dot.textContent = String(score);
    field.append(dot);
  }
});
