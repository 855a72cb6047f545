// The way from the menu through the queue to a match, its result and its replay. The address says what a reload shows.
import type { Replay } from '../client/index.js';
import { byId, control, explain, notify, showStatus } from '../page.js';
import { minutes, setText, showResult } from './hud.ts';
import { joinParty, refreshMenu, server, showFailure } from './menu.ts';
import { type DuelRoom, play } from './play.ts';
import type { Kill, Shot, View } from './world.ts';

type Screen = 'menu' | 'waiting' | 'playing' | 'watching' | 'result' | 'replay';

const SPEEDS = [1, 2, 4, 0.5];
/** A profile gets its award a moment after the match, so the result asks a few times. */
const RATING_POLLS_MS = [200, 500, 1_000, 3_000];

/** Aborting it ends the search, the match or the replay that is under way. */
let current = new AbortController();

function show(screen: Screen, query?: string) {
  document.body.dataset.screen = screen;
  for (const part of document.querySelectorAll<HTMLElement>('[data-on]'))
    part.hidden = !part.dataset.on!.split(' ').includes(screen);
  if (query !== undefined) history.replaceState(null, '', location.pathname + query);
}

/** Ends what is under way, and starts `activity`. If that fails, the menu says why. */
function start(activity: (signal: AbortSignal) => Promise<void>) {
  current.abort();
  const { signal } = (current = new AbortController());
  activity(signal).catch((error) => {
    if (signal.aborted) return;
    if (activity !== menu) start(menu);
    showFailure(error);
  });
}

async function menu() {
  show('menu', '');
  await refreshMenu();
}

async function queue(signal: AbortSignal) {
  show('waiting', '');
  setText('waiting', 'Joining the queue');
  const room = await server.queue<View, Shot, Kill>('duel', {
    signal,
    onWaiting: ({ count, missing }) =>
      setText('waiting', missing?.length ? 'Waiting for your party to press Play' : `${count} in the queue`),
  });
  attend(room, signal);
}

/** Comes back to a match, or else watches it. */
async function rejoin(id: string, signal: AbortSignal) {
  const join = (spectate: boolean) => server.join<View, Shot, Kill>('duel', id, { signal, spectate });
  attend(
    await join(false).catch((error) => (error.reason === 'not_invited' ? join(true) : Promise.reject(error))),
    signal,
  );
}

function attend(room: DuelRoom, signal: AbortSignal) {
  const isPlayer = room.state?.you !== undefined;
  show(isPlayer ? 'playing' : 'watching', `?room=${room.roomId}`);
  setText('delay', `Watching, ${room.delayMs / 1000} s behind the players`);
  showStatus('open');
  play(room);
  signal.onabort = () => void room.leave().catch(() => room.close());
  room.on('status', (status, cause) => {
    showStatus(status, cause);
    if (status !== 'closed' || signal.aborted || room.state?.match.result) return;
    start(menu);
    notify(explain(cause?.reason ?? 'room_deleted'));
  });

  const before = server.profile().catch(showFailure);
  const stop = room.on('state', async (view) => {
    const { result } = view.match;
    if (!result || signal.aborted) return;
    stop();
    showResult(view);
    show('result');
    byId('watch-replay').onclick = () => start((signal) => replay(result.replay!, signal));
    setText('rating', result.isRated ? '' : 'Not rated: that takes as many players on each side.');
    if (result.isRated && isPlayer) showRating((await before)?.stats.rating, signal).catch(showFailure);
  });
}

async function showRating(before: number | undefined, signal: AbortSignal) {
  for (const ms of RATING_POLLS_MS) {
    await new Promise((resolve) => setTimeout(resolve, ms));
    const { rating } = (await server.profile()).stats;
    if (signal.aborted) return;
    const change = Math.round(rating) - Math.round(before ?? rating);
    if (rating !== undefined)
      setText('rating', `Your rating is ${Math.round(rating)}${change ? ` (${change > 0 ? '+' : ''}${change})` : ''}`);
    if (rating !== before) return;
  }
}

async function replay(id: string, signal: AbortSignal) {
  const replay: Replay<View, Kill> = await server.replay(id, { signal });
  show('replay', `?replay=${id}`);
  play(replay);

  const position = Object.assign(control('position'), { max: replay.durationMs });
  position.oninput = () => replay.seek(position.valueAsNumber);
  byId('pause').onclick = () => (replay.paused ? replay.play() : replay.pause());
  byId('speed').onclick = () => (replay.speed = SPEEDS[(SPEEDS.indexOf(replay.speed) + 1) % SPEEDS.length]);
  const timer = setInterval(() => {
    position.valueAsNumber = replay.positionMs;
    position.ariaValueText = minutes(replay.positionMs / 1000);
    setText('pause', replay.paused ? 'Play' : 'Pause');
    setText('speed', `${replay.speed}×`);
  }, 100);
  signal.onabort = () => {
    clearInterval(timer);
    replay.close();
  };
}

for (const id of ['play', 'again']) byId(id).onclick = () => start(queue);
for (const id of ['cancel', 'leave', 'to-menu']) byId(id).onclick = () => start(menu);

const { room, replay: replayId, party } = Object.fromEntries(new URLSearchParams(location.search));
if (party) await joinParty(party);
start(room ? (signal) => rejoin(room, signal) : replayId ? (signal) => replay(replayId, signal) : menu);
