// Paints a scene on the canvas. On an upright screen the map is turned, so that it fills the screen there too.
import { byId } from '../page.js';
import { drawEffects, TEAM_COLOURS } from './effects.ts';
import { along, angleTo, isDashing, reach } from './world.ts';
import { DASH, HEALTH, HEIGHT, MEDKIT, RADIUS, SIGHT, WALLS, WIDTH } from './world.ts';
import type { Fighter, Point, Seat, View } from './world.ts';

/** A view, with each fighter where they are to be drawn. */
export type Scene = View & { own?: Fighter };

const TURN = 2 * Math.PI;
const CORNERS = WALLS.flatMap(({ left, top, right, bottom }) =>
  [left, right].flatMap((x) => [
    { x, y: top },
    { x, y: bottom },
  ]),
);
const ALL_ROUND = Array.from({ length: 24 }, (_, index) => (index / 24 - 0.5) * TURN);

const canvas = byId('map') as HTMLCanvasElement;
const pen = canvas.getContext('2d', { alpha: false })!;
/** The floor and the walls, which are painted once for each size. */
const backdrop = document.createElement('canvas');
let toCanvas = new DOMMatrix();
let isTurned = false;
let labelSize = 13;

new ResizeObserver(() => {
  const density = Math.min(devicePixelRatio, 2);
  backdrop.width = canvas.width = Math.max(1, Math.round(canvas.clientWidth * density));
  backdrop.height = canvas.height = Math.max(1, Math.round(canvas.clientHeight * density));
  isTurned = canvas.height > canvas.width;
  labelSize = Math.max(canvas.clientWidth, canvas.clientHeight) < 700 ? 18 : 13;
  toCanvas = isTurned
    ? new DOMMatrix([0, -canvas.height / WIDTH, canvas.width / HEIGHT, 0, 0, canvas.height])
    : new DOMMatrix([canvas.width / WIDTH, 0, 0, canvas.height / HEIGHT, 0, 0]);
  paintBackdrop(backdrop.getContext('2d')!);
  clear();
}).observe(canvas);

export const directionOnMap = ({ x, y }: Point): Point => (isTurned ? { x: -y, y: x } : { x, y });

/** Takes a place in the window. */
export function placeOnMap({ x, y }: Point): Point {
  const { left, top, width } = canvas.getBoundingClientRect();
  const density = canvas.width / width;
  return toCanvas.inverse().transformPoint({ x: (x - left) * density, y: (y - top) * density });
}

export function clear() {
  pen.resetTransform();
  pen.drawImage(backdrop, 0, 0);
  pen.setTransform(toCanvas);
  pen.lineCap = 'round';
}

export function draw({ match, fighters, you, own }: Scene, now: number) {
  clear();
  if (own) drawSight(own, '#8fa8ff', own.health > 0 ? 0.36 : 0.14);
  else
    for (const key in fighters)
      if (fighters[key].health > 0) drawSight(fighters[key], TEAM_COLOURS[match.seats[key].team], 0.14);
  if (match.hasMedkit) drawMedkit(now);
  for (const key in fighters) drawFighter(fighters[key], match.seats[key], key === you);
  drawEffects(pen, now);
}

function paintBackdrop(pen: CanvasRenderingContext2D) {
  pen.setTransform(toCanvas);
  pen.fillStyle = '#0a0d19';
  pen.fillRect(0, 0, WIDTH, HEIGHT);
  TEAM_COLOURS.forEach((colour, team) => {
    const glow = pen.createLinearGradient(team * WIDTH, 0, team ? WIDTH - 150 : 150, 0);
    glow.addColorStop(0, `${colour}2a`);
    glow.addColorStop(1, `${colour}00`);
    pen.fillStyle = glow;
    pen.fillRect(0, 0, WIDTH, HEIGHT);
  });
  pen.fillStyle = '#8fa8ff10';
  for (let x = 40; x < WIDTH; x += 40) pen.fillRect(x - 0.5, 0, 1, HEIGHT);
  for (let y = 20; y < HEIGHT; y += 40) pen.fillRect(0, y - 0.5, WIDTH, 1);
  ring(pen, MEDKIT, 46, '#8fa8ff28', 2);

  for (const { left, top, right, bottom } of WALLS) {
    pen.beginPath();
    pen.roundRect(left + 1, top + 1, right - left - 2, bottom - top - 2, 3);
    Object.assign(pen, {
      fillStyle: '#1a2142',
      strokeStyle: '#6474d8',
      lineWidth: 2,
      shadowColor: '#4f5fe0',
      shadowBlur: 14,
    });
    pen.fill();
    pen.shadowBlur = 0;
    pen.stroke();
    pen.fillStyle = '#252e5c';
    pen.fillRect(left + 8, top + 8, right - left - 16, bottom - top - 16);
  }
}

/** Lights what can be seen from a place, with a ray past each side of each corner. */
function drawSight(eye: Point, colour: string, brightness: number) {
  const angles = CORNERS.flatMap((corner) => [-0.001, 0.001].map((side) => angleTo(eye, corner) + side));
  pen.beginPath();
  for (const angle of [...angles, ...ALL_ROUND].sort((a, b) => a - b)) {
    const { x, y } = along(eye, angle, reach(eye, angle, SIGHT));
    pen.lineTo(x, y);
  }
  const light = pen.createRadialGradient(eye.x, eye.y, 0, eye.x, eye.y, SIGHT);
  light.addColorStop(0, colour);
  light.addColorStop(0.85, `${colour}50`);
  light.addColorStop(1, `${colour}00`);
  Object.assign(pen, { fillStyle: light, globalAlpha: brightness });
  pen.fill();
  pen.globalAlpha = 1;
}

function drawMedkit(now: number) {
  disc(MEDKIT, 17 + 3 * Math.sin(now / 250), '#86efac30');
  pen.fillStyle = '#86efac';
  pen.fillRect(MEDKIT.x - 9, MEDKIT.y - 3, 18, 6);
  pen.fillRect(MEDKIT.x - 3, MEDKIT.y - 9, 6, 18);
}

function drawFighter(fighter: Fighter, { team, name, isBot }: Seat, isYou: boolean) {
  const colour = TEAM_COLOURS[team];
  if (fighter.health === 0) return ring(pen, fighter, RADIUS - 4, `${colour}50`, 2);
  if (isYou) ray(fighter, RADIUS, reach(fighter, fighter.aim, SIGHT), `${colour}38`, 1.5);
  disc(fighter, RADIUS + (isDashing(fighter) ? 16 : 8), `${colour}${isDashing(fighter) ? 50 : 20}`);
  ray(fighter, 0, RADIUS + 9 - Math.min(fighter.reload, 9) / 2, '#0a0d19', 11);
  ray(fighter, 0, RADIUS + 9 - Math.min(fighter.reload, 9) / 2, '#e9ecf5', 6);
  disc(fighter, RADIUS, colour);
  disc(fighter, RADIUS - 5, '#0a0d19');
  disc(along(fighter, fighter.aim, 3), 6, isYou ? '#fff' : colour);
  if (fighter.shield > 0) ring(pen, fighter, RADIUS + 9, '#ffffffa0', 2);
  if (isYou && fighter.dash > 0) ring(pen, fighter, RADIUS + 5, '#fcd34d', 2, 1 - fighter.dash / DASH);

  // The label stays upright, and on the map.
  pen.save();
  pen.translate(fighter.x, fighter.y);
  if (isTurned) pen.rotate(TURN / 4);
  const isAtTop = (isTurned ? WIDTH - fighter.x : fighter.y) < 60;
  for (let point = 0; point < HEALTH; point++) {
    pen.fillStyle = point < fighter.health ? colour : '#ffffff28';
    pen.fillRect((point - HEALTH / 2) * 10 + 1, isAtTop ? 28 : -32, 8, 4);
  }
  Object.assign(pen, {
    font: `600 ${labelSize}px system-ui, sans-serif`,
    textAlign: 'center',
    fillStyle: '#e9ecf5',
  });
  pen.fillText(isYou ? 'You' : `${[...name].slice(0, 14).join('')}${isBot ? ' (bot)' : ''}`, 0, isAtTop ? 49 : -38);
  pen.restore();
}

function disc({ x, y }: Point, radius: number, colour: string) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
  pen.fillStyle = colour;
  pen.fill();
}

function ring(
  pen: CanvasRenderingContext2D,
  { x, y }: Point,
  radius: number,
  colour: string,
  width: number,
  share = 1,
) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, share * TURN);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.stroke();
}

/** A line along a fighter's aim. */
function ray(fighter: Fighter, from: number, to: number, colour: string, width: number) {
  pen.beginPath();
  for (const { x, y } of [along(fighter, fighter.aim, from), along(fighter, fighter.aim, to)]) pen.lineTo(x, y);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.stroke();
}
