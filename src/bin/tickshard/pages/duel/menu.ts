// The player's name and party, and the leaderboard.
import { type Party, Refusal, ServerClient } from '../client/index.js';
import { byId, control, element, explain, guestName, notify } from '../page.js';

const PARTY_POLL_MS = 2_000;

export const server = new ServerClient();
let party: Party | undefined;

export function showFailure(error: unknown) {
  if (!(error instanceof Refusal)) throw error;
  notify(explain(error.reason));
}

export async function refreshMenu() {
  const [profile, board] = await Promise.all([
    server.profile(),
    server.leaderboard('rating', { limit: 5 }),
    server.party().then(showParty),
  ]);
  Object.assign(control('name'), { placeholder: guestName(profile.id), defaultValue: profile.name ?? '' });
  const you = board.you && { ...board.you, id: profile.id, name: profile.name };
  const entries = you && !board.entries.some(({ id }) => id === you.id) ? [...board.entries, you] : board.entries;
  const rows = entries.map(({ rank, id, name, value }) => {
    const cells = [
      element('bdi', {}, `${rank}. ${name ?? guestName(id)}`),
      element('span', {}, String(Math.round(value))),
    ];
    return element('li', { className: id === profile.id ? 'active' : '' }, ...cells);
  });
  byId('leaders').replaceChildren(...rows);
  byId('no-leaders').hidden = rows.length > 0;
}

function showParty(now: Party | undefined) {
  party = now;
  byId('no-party').hidden = !(byId('party').hidden = !party);
  if (!party) return;
  byId('party-code').textContent = party.code;
  byId('party-link').setAttribute('href', `?party=${party.code}`);
  byId('members').textContent = party.members.map(({ id, name }) => name ?? guestName(id)).join(' and ');
}

export const joinParty = (code: string) => server.joinParty(code).then(showParty, showFailure);

control('name').onchange = () => server.setName(control('name').value.trim()).then(refreshMenu).catch(showFailure);
byId('new-party').onclick = () => server.createParty().then(showParty, showFailure);
byId('leave-party').onclick = () => server.leaveParty().then(() => showParty(undefined), showFailure);
byId('no-party').onsubmit = (event) => {
  event.preventDefault();
  joinParty(control('code').value);
};
setInterval(() => {
  if (party && document.body.dataset.screen === 'menu' && !document.hidden) server.party().then(showParty, showFailure);
}, PARTY_POLL_MS);
