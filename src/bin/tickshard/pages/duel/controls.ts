// Keys and a mouse, or two thumbs: the left half of the screen moves, and the right half aims and fires.
import { byId } from '../page.js';
import { directionOnMap, placeOnMap } from './draw.ts';
import { angleTo, type Controls, type Point } from './world.ts';

type Stick = { pointer: number; from: Point; push: Point; ring: HTMLElement };

const STICK_PIXELS = 44;
/** A stick that is pushed less than this does nothing. */
const DEAD_ZONE = 0.25;
const ORIGIN = { x: 0, y: 0 };
const KEYS = {
  left: ['KeyA', 'ArrowLeft'],
  right: ['KeyD', 'ArrowRight'],
  up: ['KeyW', 'ArrowUp'],
  down: ['KeyS', 'ArrowDown'],
  dash: ['Space', 'ShiftLeft', 'ShiftRight'],
};

const field = document.querySelector('main')!;
const held = new Set<string>();
const sticks: { move?: Stick; aim?: Stick } = {};
let mouse: Point | undefined;
let aim = 0;
/** A click may be over before the next frame. */
let hasClicked = false;

const isHeld = (name: keyof typeof KEYS) => Number(KEYS[name].some((code) => held.has(code)));
const pushOf = (stick?: Stick) =>
  stick && Math.hypot(stick.push.x, stick.push.y) > DEAD_ZONE ? stick.push : undefined;

/** The controls of a fighter who is drawn at `place`. */
export function readControls(place?: Point): Controls {
  const keys = { x: isHeld('right') - isHeld('left'), y: isHeld('down') - isHeld('up') };
  const [moving, aiming] = [pushOf(sticks.move), pushOf(sticks.aim)];
  const facing = aiming ?? moving;
  if (facing) aim = angleTo(ORIGIN, directionOnMap(facing));
  else if (mouse && place) aim = angleTo(place, placeOnMap(mouse));
  return { ...directionOnMap(moving ?? keys), aim, dash: isHeld('dash') > 0 || held.has('dash') };
}

/** Whether the player wants to fire, and whether with a thumb, which is less exact than a mouse. */
export function readTrigger() {
  const byThumb = pushOf(sticks.aim) !== undefined;
  const fires = hasClicked || held.has('mouse') || byThumb;
  hasClicked = false;
  return { fires, byThumb };
}

addEventListener('keydown', (event) => {
  const isOurs = Object.values(KEYS).flat().includes(event.code) && !event.ctrlKey && !event.metaKey && !event.altKey;
  if (!isOurs || document.body.dataset.screen !== 'playing' || event.target instanceof HTMLButtonElement) return;
  event.preventDefault();
  held.add(event.code);
});
addEventListener('keyup', (event) => held.delete(event.code));
addEventListener('blur', () => held.clear());
field.oncontextmenu = () => document.body.dataset.screen !== 'playing';
byId('dash').onpointerdown = () => held.add('dash');
byId('dash').onpointerup = byId('dash').onpointerleave = () => held.delete('dash');

field.onpointerdown = (event) => {
  if (document.body.dataset.screen !== 'playing') return;
  const from = { x: event.clientX, y: event.clientY };
  mouse = event.pointerType === 'touch' ? undefined : from;
  if (mouse) {
    held.add('mouse');
    hasClicked = true;
  } else {
    const name = from.x < innerWidth / 2 ? 'move' : 'aim';
    showStick((sticks[name] = { pointer: event.pointerId, from, push: ORIGIN, ring: byId(`${name}-stick`) }));
  }
};

addEventListener('pointermove', ({ pointerId, pointerType, clientX, clientY }) => {
  if (pointerType !== 'touch') mouse = { x: clientX, y: clientY };
  const stick = Object.values(sticks).find(({ pointer }) => pointer === pointerId);
  if (!stick) return;
  const [x, y] = [clientX - stick.from.x, clientY - stick.from.y];
  const length = Math.max(STICK_PIXELS, Math.hypot(x, y));
  stick.push = { x: x / length, y: y / length };
  showStick(stick);
});

for (const type of ['pointerup', 'pointercancel'] as const) {
  addEventListener(type, ({ pointerId }) => {
    held.delete('mouse');
    for (const name of ['move', 'aim'] as const) {
      if (sticks[name]?.pointer !== pointerId) continue;
      sticks[name].ring.style.cssText = '';
      delete sticks[name];
    }
  });
}

function showStick({ ring, from, push }: Stick) {
  Object.assign(ring.style, { left: `${from.x}px`, top: `${from.y}px`, opacity: 1 });
  ring.style.setProperty('--push', `${push.x * STICK_PIXELS}px ${push.y * STICK_PIXELS}px`);
}
