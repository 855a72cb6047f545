import { assert, test, TestRoom } from 'tickshard/testing';
import type { Command, State } from '../rooms/my-game.ts';

function annsRoom() {
  const room = new TestRoom<State, Command>('my-game');
  room.join('ann');
  return room;
}

test('catching the star scores, and a crash does not take that back', () => {
  const room = annsRoom();
  room.hold('ann', { ...room.state.star, steering: true });
  room.advance(10_000);
  room.crash();
  room.join('bob');
  assert(room.view('bob').dots.ann.score >= 1);
});

test('nobody leaves the field', () => {
  const room = annsRoom();
  room.hold('ann', { x: -50, y: 50, steering: true });
  room.advance(10_000);
  assert.equal(room.state.dots.ann.x, 0);
});
