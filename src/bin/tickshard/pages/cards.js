import { guest, Predictor, RoomClient } from './client/index.js';
import { byId, control, element, guestName, roomPath, showPlayers, showStatus } from './page.js';
import { SlowSocket } from './slow-socket.js';
import { attempt, setUpTable } from './table.js';

/**
 * @typedef {{ suit: keyof typeof SUITS, rank: number }} Card
 * @typedef {object} View
 * @property {Card[]} hand
 * @property {{ id: string, name: string | null, cards: number }[]} players
 * @property {Card | null} top
 * @property {number} deck
 * @property {string | null} turn
 * @property {string | null} winner
 */
/** @typedef {{ type: 'deal' | 'draw' } | { type: 'play', card: Card } | { type: 'name', name: string }} Command */

// U+FE0E asks phones for the plain sign rather than the emoji.
const SUITS = { clubs: '♣\ufe0e', diamonds: '♦\ufe0e', hearts: '♥\ufe0e', spades: '♠\ufe0e' };
const RANKS = ['A', '2', '3', '4', '5', '6', '7', '8', '9', '10', 'J', 'Q', 'K'];

/** @type {RoomClient<View, Command>} */
const room = new RoomClient(roomPath('cards'), { token: guest(), WebSocket: SlowSocket, onStatus: showStatus });
new Predictor(room, {
  // A drawn card cannot be predicted: the deck is the server's secret.
  apply(view, command) {
    if (command.type !== 'play' || !isPlayable(view, command.card)) return;
    view.hand = view.hand.filter(({ suit, rank }) => suit !== command.card.suit || rank !== command.card.rank);
    view.top = command.card;
  },
  onState: show,
});
setUpTable(room);
byId('deal').onclick = () => attempt(room, { type: 'deal' });
byId('draw').onclick = () => attempt(room, { type: 'draw' });

/**
 * @param {View} view
 * @param {Card} card
 */
function isPlayable({ turn, top }, { suit, rank }) {
  return turn === room.you && (suit === top?.suit || rank === top?.rank);
}

/**
 * @param {'button' | 'div'} tag
 * @param {Card} card
 */
function face(tag, { suit, rank }) {
  const properties = { className: `card ${suit}`, ariaLabel: `${RANKS[rank - 1]} of ${suit}` };
  return element(tag, properties, RANKS[rank - 1], element('small', {}, SUITS[suit]));
}

/** @param {View} view */
function show(view) {
  const { hand, players, top, deck, turn, winner } = view;
  const nameOf = (/** @type {string} */ id) => players.find((player) => player.id === id)?.name || guestName(id);
  showPlayers(
    players.map(({ id, cards }) => ({
      name: nameOf(id),
      you: id === room.you,
      detail: cards === 1 ? '1 card' : `${cards} cards`,
      active: id === turn,
    })),
  );

  let headline = players.length < 2 ? 'Waiting for a second player' : 'Ready to deal';
  if (winner) headline = winner === room.you ? 'You win' : `${nameOf(winner)} wins`;
  else if (turn) headline = turn === room.you ? 'Your turn' : `${nameOf(turn)} to play`;
  byId('headline').textContent = headline;

  byId('deal').hidden = turn !== null;
  control('deal').disabled = players.length < 2;
  control('draw').disabled = turn !== room.you;
  byId('deck').textContent = deck > 0 ? String(deck) : '';
  byId('top').replaceChildren(top ? face('div', top) : element('div', { className: 'card empty' }));
  byId('hand').replaceChildren(
    ...hand.map((card) => {
      const button = face('button', card);
      button.classList.toggle('playable', isPlayable(view, card));
      button.onclick = () => attempt(room, { type: 'play', card });
      return button;
    }),
  );
}
