import { byId, element, enable } from './page.js';
import { Table } from './table.js';

/**
 * @typedef {{ suit: keyof typeof SUITS, rank: number }} Card
 * @typedef {object} View
 * @property {Card[]} hand
 * @property {{ id: string, name: string, cards: number }[]} players
 * @property {Card | null} top
 * @property {number} deck
 * @property {string | null} turn
 * @property {string | null} winner
 * @property {string | null} departed_winner
 */
/** @typedef {{ type: 'deal' | 'draw' } | { type: 'play', card: Card }} Command */

// U+FE0E asks phones for the plain sign rather than the emoji.
const SUITS = { clubs: '♣\ufe0e', diamonds: '♦\ufe0e', hearts: '♥\ufe0e', spades: '♠\ufe0e' };
const RANKS = ['A', '2', '3', '4', '5', '6', '7', '8', '9', '10', 'J', 'Q', 'K'];

/** @type {Table<View, Command>} */
const table = new Table('cards', {
  // A drawn card cannot be predicted: the deck is the server's secret.
  apply(view, command) {
    if (command.type !== 'play' || !isPlayable(view, command.card)) return;
    view.hand = view.hand.filter((card) => nameOf(card) !== nameOf(command.card));
    view.top = command.card;
  },
  show,
  seats: 4,
});
byId('deal').onclick = () => table.attempt({ type: 'deal' }, 'in_progress');
byId('draw').onclick = () => table.attempt({ type: 'draw' });

/** @type {Map<string, HTMLElement>} by the card's name */
const handButtons = new Map();

/** @param {Card} card */
const nameOf = ({ suit, rank }) => `${RANKS[rank - 1]} of ${suit}`;

/**
 * @param {View} view
 * @param {Card} card
 */
function isPlayable({ turn, top }, { suit, rank }) {
  return turn === table.room?.you && (suit === top?.suit || rank === top?.rank);
}

/**
 * @param {'button' | 'div'} tag
 * @param {Card} card
 */
function face(tag, card) {
  const { suit, rank } = card;
  const made = element(tag, { className: `card ${suit}` }, RANKS[rank - 1], element('small', {}, SUITS[suit]));
  made.setAttribute('aria-label', nameOf(card));
  if (tag === 'button') made.onclick = () => table.attempt({ type: 'play', card });
  else made.setAttribute('role', 'img');
  return made;
}

/**
 * A card that stays in the hand keeps its button, and so the focus.
 * @param {View} view
 */
function showHand(view) {
  const held = view.hand.map(nameOf);
  for (const [name, button] of handButtons) if (!held.includes(name)) button.remove();
  view.hand.forEach((card, place) => {
    const button = handButtons.get(nameOf(card)) ?? face('button', card);
    handButtons.set(nameOf(card), button);
    button.classList.toggle('playable', isPlayable(view, card));
    const occupant = byId('hand').children.item(place);
    if (occupant !== button) byId('hand').insertBefore(button, occupant);
  });
}

/**
 * @param {View} view
 * @returns {import('./table.js').Summary}
 */
function show(view) {
  const { players, top, deck, turn, winner, departed_winner } = view;
  byId('deal').hidden = turn !== null;
  enable(byId('deal'), players.length >= 2);
  enable(byId('draw'), turn === table.room?.you);
  byId('deck').textContent = deck > 0 ? String(deck) : '';
  byId('top').replaceChildren(top ? face('div', top) : element('div', { className: 'card empty' }));
  showHand(view);
  return {
    players: players.map(({ id, name, cards }) => ({ id, name, detail: cards === 1 ? '1 card' : `${cards} cards` })),
    turn: turn ?? undefined,
    winner: winner && departed_winner ? { id: winner, name: departed_winner } : players.find(({ id }) => id === winner),
    idle: players.length < 2 ? 'Waiting for a second player' : 'Ready to deal',
  };
}
