import { isAt, openTab, openWindow, steer } from '../support/browser.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

/** Runs a stock binary in an empty folder. With the page and the client that it holds, one player sees another move. */
export async function playArena(t, binary) {
  const url = `${(await startServer(t, binary)).url}arena.html`;
  const window = await openWindow(t);
  const [ann, bob] = [await openTab(window, url), await openTab(window, url)];
  await ann.uncheck('#wander');
  const place = await steer(ann, 80, 320);
  await until(() => isAt(bob, '.other', place));
}
