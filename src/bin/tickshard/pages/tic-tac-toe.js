import { guest, Predictor, RoomClient } from './client/index.js';
import { byId, control, element, guestName, roomPath, showPlayers, showStatus } from './page.js';
import { SlowSocket } from './slow-socket.js';
import { attempt, setUpTable } from './table.js';

/**
 * @typedef {'X' | 'O'} Mark
 * @typedef {object} View
 * @property {(Mark | null)[]} board
 * @property {Record<string, Mark | undefined>} marks
 * @property {Record<string, string | undefined>} names
 * @property {Mark | null} turn
 * @property {number | null} deadline
 * @property {Mark | 'draw' | null} winner
 */
/** @typedef {{ type: 'play', cell: number } | { type: 'again' } | { type: 'name', name: string }} Command */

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

const squares = Array.from({ length: 9 }, (_, cell) =>
  element('button', { disabled: true, onclick: () => play(cell) }),
);
byId('board').append(...squares);
byId('again').onclick = () => attempt(room, { type: 'again' });
setInterval(showClock, 250);

let room = connect(false);

/** @param {boolean} spectate */
function connect(spectate) {
  /** @type {RoomClient<View, Command>} */
  const client = new RoomClient(roomPath('tic-tac-toe'), { token: guest(), WebSocket: SlowSocket, spectate });
  client.on('status', (status, cause) => {
    if (cause?.reason === 'room_full') room = connect(true);
    else showStatus(status, cause);
  });
  new Predictor(client, {
    // Whose turn it is goes unchecked on purpose, so that there is a refusal to see.
    apply: ({ board, marks }, command, you) => command.type === 'play' && (board[command.cell] ??= marks[you] ?? null),
    onState: show,
  });
  setUpTable(client);
  control('name').disabled = spectate;
  return client;
}

/** @param {number} cell */
async function play(cell) {
  squares[cell].classList.remove('refused');
  if (!(await attempt(room, { type: 'play', cell }))) squares[cell].classList.add('refused');
}

/** @param {View} view */
function show({ board, marks, names, turn, winner }) {
  const mine = marks[room.you ?? ''];
  const line = LINES.find((cells) => cells.every((cell) => winner && board[cell] === winner));
  squares.forEach((square, cell) => {
    square.dataset.mark = board[cell] ?? '';
    square.ariaLabel = `Square ${cell + 1}: ${board[cell] ?? 'empty'}`;
    square.disabled = !mine || winner !== null;
    square.classList.toggle('predicted', board[cell] !== room.state?.board[cell]);
    square.classList.toggle('won', line?.includes(cell) ?? false);
  });

  const players = Object.entries(marks)
    .map(([id, mark]) => ({
      name: names[id] || guestName(id),
      you: id === room.you,
      detail: mark ?? '',
      active: mark === turn,
    }))
    .sort((a, b) => b.detail.localeCompare(a.detail));
  showPlayers(players);

  const nameOf = (/** @type {Mark} */ mark) => players.find(({ detail }) => detail === mark)?.name ?? mark;
  let headline = 'Waiting for a second player';
  if (winner === 'draw') headline = 'A draw';
  else if (winner) headline = winner === mine ? 'You win' : `${nameOf(winner)} wins`;
  else if (turn) headline = turn === mine ? 'Your turn' : `${nameOf(turn)} to play`;
  byId('headline').textContent = mine ? headline : `Watching: ${headline}`;
  byId('again').hidden = !mine || winner === null;
  showClock();
}

function showClock() {
  const deadline = room.state?.deadline;
  byId('clock').textContent = deadline ? `${Math.max(0, Math.ceil((deadline - Date.now()) / 1000))} s` : '';
}
