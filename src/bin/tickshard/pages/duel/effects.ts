// Tracers, sparks and rings, which fade by themselves and change nothing in the game.
import { byId } from '../page.js';
import { along, angleTo, distance, type Fighter, type Point, RADIUS } from './world.ts';

/** `paint` gets the share of its time that has passed. */
type Effect = { colour: string; ms: number; since?: number; paint(pen: CanvasRenderingContext2D, age: number): void };

export const TEAM_COLOURS = ['#5eead4', '#fb7ba8'];

let effects: Effect[] = [];

export function showShot(shooter: Point, end: Point, team: number) {
  const [angle, length] = [angleTo(shooter, end), distance(shooter, end)];
  const muzzle = Math.min(RADIUS + 10, length);
  for (const [colour, width] of [
    [TEAM_COLOURS[team], 6],
    ['#fff', 2],
  ] as const) {
    const tail = (age: number) => along(shooter, angle, muzzle + (length - muzzle) * age ** 2);
    effects.push({ colour, ms: 220, paint: (pen, age) => line(pen, tail(age), end, width * (1 - age / 2)) });
  }
  sparks(along(shooter, angle, muzzle), '#fff', 4, 12);
  sparks(end, '#fcd34d', 6, 22);
}

export function showHit(fighter: Fighter, team: number, isYou: boolean) {
  const isKill = fighter.health === 0;
  sparks(fighter, TEAM_COLOURS[team], isKill ? 30 : 10, isKill ? 100 : 44);
  effects.push({
    colour: '#fff',
    ms: isKill ? 450 : 160,
    paint(pen, age) {
      pen.lineWidth = 3;
      pen.arc(fighter.x, fighter.y, RADIUS + Math.sqrt(age) * (isKill ? 60 : 8), 0, 2 * Math.PI);
    },
  });
  if (isYou) byId('hurt').animate({ opacity: [1, 0] }, 400);
}

export function showLastSeen({ x, y }: Point, team: number) {
  effects.push({
    colour: TEAM_COLOURS[team],
    ms: 600,
    paint(pen) {
      pen.lineWidth = 2;
      pen.arc(x, y, RADIUS - 2, 0, 2 * Math.PI);
    },
  });
}

function sparks(from: Point, colour: string, count: number, spread: number) {
  const flights = Array.from({ length: count }, () => [
    Math.random() * 2 * Math.PI,
    spread * (0.4 + Math.random() * 0.6),
  ]);
  effects.push({
    colour,
    ms: 150 + spread * 5,
    paint(pen, age) {
      for (const [angle, far] of flights)
        line(pen, along(from, angle, far * age), along(from, angle, far * Math.sqrt(age)), 2);
    },
  });
}

function line(pen: CanvasRenderingContext2D, from: Point, to: Point, width: number) {
  pen.lineWidth = width;
  pen.moveTo(from.x, from.y);
  pen.lineTo(to.x, to.y);
}

export function drawEffects(pen: CanvasRenderingContext2D, now: number) {
  effects = effects.filter((effect) => {
    const age = (now - (effect.since ??= now)) / effect.ms;
    if (age >= 1) return false;
    Object.assign(pen, { globalAlpha: 1 - age, strokeStyle: effect.colour });
    pen.beginPath();
    effect.paint(pen, age);
    pen.stroke();
    return true;
  });
  pen.globalAlpha = 1;
}
