import type { Command, State } from '../rooms/my-game.ts';
import { BufferedInterpolator, guest, Inputs, RoomClient } from './client/index.js';
import type { Controls, Point } from './rules.ts';

const [field, star, status] = ['field', 'star', 'status'].map((id) => document.getElementById(id)!);

// The query makes it a new module each time, so that the page can follow a change of the rules without reloading.
const loadRules = (): Promise<typeof import('./rules.ts')> => import(`./rules.ts?${Date.now()}`);
let rules = await loadRules();

const room = new RoomClient<State, Command>('rooms/my-game/lobby', { token: guest() });
room.on('rules', async () => (rules = await loadRules()));
// After a deploy that raises the room's `version`, this page no longer fits its views. A guest keeps their seat.
room.on('outdated', () => location.reload());
room.on('status', (now, cause) => {
  status.dataset.status = now;
  status.textContent = cause?.reason ? `${now}: ${cause.reason}` : now;
});

let controls: Controls = { x: 0, y: 0, steering: false };
field.onpointerdown = field.onpointermove = ({ clientX, clientY }) => {
  const { left, top, width } = field.getBoundingClientRect();
  controls = { x: ((clientX - left) / width) * rules.SIZE, y: ((clientY - top) / width) * rules.SIZE, steering: true };
};

const send = (command: Command) => room.send(command).catch((refusal) => console.log(refusal.reason));
addEventListener('keydown', ({ key }) => {
  if (key === 'c') send('recolour');
});

// Your own dot moves at once: this sends the controls for each tick, and runs the rules ahead of the room.
const own = new Inputs<State, Controls, Point>(room, {
  read: () => controls,
  own: ({ dots }, you) => dots[you] && { x: dots[you].x, y: dots[you].y },
  step: (dot, input) => rules.step(dot, input),
  fields: ['x', 'y'],
});

// The others are drawn a little in the past, between two positions that the room sent.
const others = new BufferedInterpolator(room, ['x', 'y'], { maxExtrapolationTicks: 0 });
room.on('state', ({ dots }) => others.update(dots));

function place(element: HTMLElement, { x, y }: Point) {
  element.style.setProperty('--x', String(x));
  element.style.setProperty('--y', String(y));
  return element;
}

requestAnimationFrame(function draw() {
  requestAnimationFrame(draw);
  if (!room.state) return;
  place(star, room.state.star);
  field.querySelectorAll('.dot').forEach((old) => old.remove());
  for (const [id, sent] of Object.entries(room.state.dots)) {
    const dot = place(document.createElement('div'), (id === room.you ? own.state : others.at(id)) ?? sent);
    dot.className = id === room.you ? 'dot you' : 'dot';
    dot.style.setProperty('--hue', String(sent.hue));
    dot.textContent = String(sent.score);
    field.append(dot);
  }
});
