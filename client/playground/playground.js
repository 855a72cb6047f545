// Several players' pages side by side. The client in each frame finds its guest's name and its link on the frame.
import { SlowLink } from '../client/index.js';

const MAX_PLAYERS = 9;
const SETTINGS = /** @type {const} */ (['roundTripMs', 'jitterMs']);
const SERVER = new URL('..', location.href);

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 * @returns {any}
 */
const find = (selector, parent = document) => parent.querySelector(selector);

/** @type {Map<number, { link: SlowLink, frame: HTMLIFrameElement }>} by each player's number */
const players = new Map();
const query = new URLSearchParams(location.search);
let page = SERVER;

/** @param {string} address relative to the server's own page */
function openForAll(address) {
  const url = URL.canParse(address, SERVER) ? new URL(address, SERVER) : undefined;
  const isOurs = url?.protocol === SERVER.protocol && url.host === SERVER.host;
  find('#page').value = address;
  find('#problem').textContent = isOurs ? '' : `The page must be on ${SERVER.origin}, or its link cannot be slowed.`;
  if (!url || !isOurs) return;
  page = url;
  query.set('page', address);
  for (const { frame } of players.values()) frame.src = page.href;
}

function addPlayer(roundTripMs = 0, jitterMs = 0) {
  let number = 1;
  while (players.has(number)) number++;
  const name = `Player ${number}`;
  const link = new SlowLink();
  /** @type {HTMLElement} */
  const section = find('#player').content.firstElementChild.cloneNode(true);
  const frame = find('iframe', section);
  section.ariaLabel = find('h2', section).textContent = name;
  section.style.order = String(number);

  for (const setting of SETTINGS) {
    const slider = find(`[name=${setting}]`, section);
    const read = () => (slider.nextElementSibling.value = `${(link[setting] = slider.valueAsNumber)} ms`);
    slider.value = { roundTripMs, jitterMs }[setting];
    slider.oninput = read;
    slider.onchange = update;
    read();
  }
  const cut = find('[name=cut]', section);
  cut.onclick = () => {
    if (link.isCut) link.mend();
    else link.cut();
    cut.textContent = link.isCut ? 'Mend link' : 'Cut link';
    section.classList.toggle('cut', link.isCut);
  };
  find('[name=reload]', section).onclick = () => {
    if (frame.contentDocument) frame.contentWindow.location.reload();
    else frame.src = page.href;
  };
  find('[name=remove]', section).onclick = () => {
    players.delete(number);
    section.remove();
    update();
  };
  // The border shows whose page has the keyboard.
  frame.onload = () => {
    const show = () => section.classList.toggle('focused', frame.contentDocument?.hasFocus() ?? false);
    for (const event of ['focus', 'blur']) frame.contentDocument?.defaultView.addEventListener(event, show);
    show();
  };

  Object.assign(frame, { title: name, tickshardPlayer: { name, link }, src: page.href });
  players.set(number, { link, frame });
  find('#players').append(section);
}

/** Lays the frames out, and keeps the settings in the address, so that they outlast a reload. */
function update() {
  document.body.style.setProperty('--columns', String(Math.ceil(Math.sqrt(players.size))));
  document.body.style.setProperty('--zoom', find('#zoom').value);
  find('#add').disabled = players.size >= MAX_PLAYERS;
  const links = [...players].sort(([a], [b]) => a - b).map(([, { link }]) => `${link.roundTripMs}-${link.jitterMs}`);
  query.set('players', links.join('_'));
  query.set('zoom', find('#zoom').value);
  history.replaceState(null, '', `?${query}`);
}

find('#bar').onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  openForAll(find('#page').value.trim());
  update();
};
find('#add').onclick = () => {
  addPlayer();
  update();
};
find('#zoom').onchange = update;

find('#zoom').value = query.get('zoom');
find('#zoom').value ||= '0.75';
openForAll(query.get('page') ?? '');
for (const link of (query.get('players') || '0-0_150-30').split('_').slice(0, MAX_PLAYERS)) {
  addPlayer(...link.split('-').map((ms) => Number(ms) || 0));
}
update();
