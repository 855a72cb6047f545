// Plays or shows one match. A live room, a spectator's and a replay all go through this code.
import { BufferedInterpolator, Inputs, type Room } from '../client/index.js';
import { readControls, readTrigger } from './controls.ts';
import { clear, draw, type Scene } from './draw.ts';
import { showHit, showLastSeen, showShot } from './effects.ts';
import { showKill, showMatch } from './hud.ts';
import { angleTo, canAct, move, RELOAD, trace } from './world.ts';
import type { Controls, Fighter, Kill, Point, Shot, View } from './world.ts';

export type DuelRoom = Room<View, Shot, Kill>;

/** A thumb's shot that is off by less than this, in radians, goes to the enemy. */
const AIM_HELP = 0.2;
/** A longer step is a respawn, and is not blended. */
const snapDistance = 100;

/** The room that is on the screen, and its last frame. */
export let shown: { room: DuelRoom; scene: Scene } | undefined;

/** Runs until the room is closed. */
export function play(room: DuelRoom) {
  const me = new Inputs<View, Controls, Fighter>(room, {
    read: () => readControls(shown?.scene.own),
    own: ({ fighters, you }) => (you ? fighters[you] : undefined),
    step: move,
    snapDistance,
  });
  const others = new BufferedInterpolator(room, ['x', 'y', 'aim'], { angles: ['aim'], snapDistance });
  let reloadedAt = 0;
  let last: Scene | undefined;

  room.on('state', (view) => {
    others.update(view.fighters);
    showMatch(view);
  });
  room.on('message', (kill) => room.state && showKill(room.state.match, kill));

  /** A shot is aimed in the frame that was on the screen when the player fired. */
  function shoot(scene: Scene, now: number) {
    const { fires, byThumb } = readTrigger();
    if (!fires || now < reloadedAt || !scene.own || !canAct(scene.own) || !room.ticking) return;
    reloadedAt = now + (RELOAD * 1000) / room.tickRate;
    const end = fire(scene, scene.you!, readControls(scene.own).aim, byThumb ? AIM_HELP : 0);
    // The next view tells all that came of it, so a refusal needs no handling.
    room.send(end).catch(() => {});
  }

  requestAnimationFrame(function frame(now) {
    if (room.status === 'closed') return clear();
    requestAnimationFrame(frame);
    if (!room.state) return;
    if (last) shoot(last, now);

    const scene: Scene = { ...room.state, fighters: {} };
    for (const [key, fighter] of Object.entries(room.state.fighters))
      scene.fighters[key] = { ...fighter, ...others.at(key) };
    const own = me.state;
    // The gun follows the mouse at once, and not only at the next tick.
    if (own) scene.own = scene.fighters[scene.you!] = { ...own, aim: readControls(own).aim };
    if (last) showChanges(last, scene);
    draw((last = scene), now);
    shown = { room, scene };
  });
}

/** Shows a fighter's shot, and gives the point at which it ends. */
function fire({ match, fighters }: Scene, key: string, aim: number, aimHelp = 0): Point {
  const [shooter, { team }] = [fighters[key], match.seats[key]];
  const enemies = Object.entries(fighters).filter(
    ([other, { health }]) => match.seats[other].team !== team && health > 0,
  );
  const helped = enemies
    .map(([, enemy]) => angleTo(shooter, enemy))
    .find((to) => Math.cos(to - aim) > Math.cos(aimHelp));
  const { end } = trace(shooter, helped ?? aim, enemies);
  showShot(shooter, end, team);
  return end;
}

/** Shots and hits are read from the views, so the fog hides them as it hides the fighters. */
function showChanges(last: Scene, scene: Scene) {
  for (const [key, fighter] of Object.entries(scene.fighters)) {
    const before = last.fighters[key] ?? fighter;
    if (fighter.shots > before.shots && key !== scene.you) fire(scene, key, fighter.aim);
    if (fighter.health < before.health) showHit(fighter, scene.match.seats[key].team, key === scene.you);
  }
  for (const [key, fighter] of Object.entries(last.fighters)) {
    if (!scene.fighters[key] && fighter.health > 0) showLastSeen(fighter, scene.match.seats[key].team);
  }
}
