import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CHECKOUT, emptyFolder, tsc } from '../support/commands.js';
import { blocksOf } from './reader.js';

// Rust tests hold these two files to what a real game generates, takes and sends.
const FIXTURES = join(CHECKOUT, 'src/typescript/tests');
const { commands, view } = JSON.parse(readFileSync(join(FIXTURES, 'wire.json'), 'utf8'));

const RIGHT = [
  `const view: View = ${JSON.stringify(view)}`,
  ...commands.map((command) => `room.send(${JSON.stringify(command)})`),
  'const gold: number = view.stakes[7].gold',
  'const next: string | null | undefined = room.state?.nextRoom',
  'new Predictor(room, { apply: (draft, command) => command.type === "go" && (draft.nextRoom = command.to) })',
];
const WRONG = [
  'room.send({ type: "fold" })',
  'room.send({ type: "travel", to: "hall" })',
  'room.send({ type: "go" })',
  'room.send({ type: "go", to: 1 })',
  'room.send({ type: "go", to: "hall", fast: true })',
  'room.send({ type: "placeBet", on_square: 7, gold: 1 })',
  'room.send({ type: "placeBet", onSquare: 7, gold: 1n })',
  'room.send({ type: "play", card: "RedJoker" })',
  'room.state?.next_room',
  'room.on("state", ({ pile }) => pile.bottom)',
  'const winner: number | null = view.winner',
  'new Predictor(room, { apply: (draft, command) => (draft.nextRoom = command.to) })',
];

/** Checks a module beside the generated types of a game. */
async function check(t, module, addTypes) {
  const folder = emptyFolder(t);
  mkdirSync(join(folder, 'types'));
  addTypes(join(folder, 'types/game.d.ts'));
  writeFileSync(join(folder, 'page.ts'), module);
  const compilerOptions = { skipLibCheck: false, paths: { tickshard: [join(CHECKOUT, 'client/src/index.js')] } };
  const config = { extends: join(CHECKOUT, 'tsconfig.json'), compilerOptions, include: ['page.ts'] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  await tsc([], folder);
}

test('tsc accepts what is on the wire, and refuses each wrong command and field', (t) => {
  const lines = [
    'import { Predictor, RoomClient } from "tickshard"',
    'import type { Command, View } from "./types/game.js"',
    'const room = new RoomClient<View, Command>("rooms/table/one")',
    ...RIGHT,
    ...WRONG.map((line) => `// @ts-expect-error\n${line}`),
  ];
  return check(t, lines.join(';\n'), (path) => copyFileSync(join(FIXTURES, 'table.d.ts'), path));
});

test("the manual's example", (t) => {
  const { text } = blocksOf('docs/typescript.md').find(({ language }) => language === 'ts');
  const types = 'export type View = { bids: number[] }; export type Command = { type: "bid", gold: number };';
  return check(t, text, (path) => writeFileSync(path, types));
});
