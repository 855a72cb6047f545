import { byId, element, enable, guestName } from './page.js';
import { Table } from './table.js';

/**
 * @typedef {'X' | 'O'} Mark
 * @typedef {object} View
 * @property {(Mark | null)[]} board
 * @property {Record<string, Mark | undefined>} marks
 * @property {Record<string, string | undefined>} names
 * @property {Mark | null} turn
 * @property {number | null} deadline
 * @property {Mark | 'draw' | null} winner
 * @property {{ id: string, name: string | null } | null} departed_winner
 */
/** @typedef {{ type: 'play', cell: number } | { type: 'again' }} Command */

const LINES = [
  [0, 1, 2],
  [3, 4, 5],
  [6, 7, 8],
  [0, 3, 6],
  [1, 4, 7],
  [2, 5, 8],
  [0, 4, 8],
  [2, 4, 6],
];

/** @type {Table<View, Command>} */
const table = new Table('tic-tac-toe', {
  // Whose turn it is goes unchecked on purpose, so that there is a refusal to see.
  apply: ({ board, marks }, command, you) => command.type === 'play' && (board[command.cell] ??= marks[you] ?? null),
  show,
  seats: 2,
  hasAudience: true,
});
const squares = Array.from({ length: 9 }, (_, cell) => element('button', { onclick: () => play(cell) }));
squares.forEach((square) => enable(square, false));
byId('board').append(...squares);
byId('again').onclick = () => table.attempt({ type: 'again' }, 'not_over');
setInterval(showClock, 250);

/** @param {number} cell */
async function play(cell) {
  squares[cell].classList.remove('refused');
  if (!(await table.attempt({ type: 'play', cell }))) squares[cell].classList.add('refused');
}

/**
 * @param {View} view
 * @returns {import('./table.js').Summary}
 */
function show({ board, marks, names, turn, winner, departed_winner: departed }) {
  const seated = marks[table.room?.you ?? ''] !== undefined;
  const line = LINES.find((cells) => cells.every((cell) => winner && board[cell] === winner));
  squares.forEach((square, cell) => {
    square.dataset.mark = board[cell] ?? '';
    square.setAttribute('aria-label', `Square ${cell + 1}: ${board[cell] ?? 'empty'}`);
    enable(square, seated && winner === null);
    square.classList.toggle('predicted', board[cell] !== table.room?.state?.board[cell]);
    square.classList.toggle('won', line?.includes(cell) ?? false);
  });
  byId('again').hidden = !seated || winner === null;
  showClock();

  const players = Object.entries(marks)
    .map(([id, mark = '']) => ({ id, name: names[id] || guestName(id), detail: mark }))
    .sort((a, b) => b.detail.localeCompare(a.detail));
  const holderOf = (/** @type {string | null} */ mark) => players.find(({ detail }) => detail === mark);
  return {
    players,
    turn: holderOf(turn)?.id,
    winner: departed ? { id: departed.id, name: departed.name ?? guestName(departed.id) } : holderOf(winner),
    idle: winner === 'draw' ? 'A draw' : 'Waiting for a second player',
  };
}

/** The deadline is in the server's time, which the device's clock may be far from. */
function showClock() {
  const { room } = table;
  const deadline = room?.status !== 'closed' && room?.state?.deadline;
  byId('clock').textContent = deadline ? `${Math.max(0, Math.ceil((deadline - room.serverNow()) / 1000))} s` : '';
}
