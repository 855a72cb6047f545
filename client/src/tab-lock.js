import { deadline } from './deadline.js';

/** How long a page that is being reloaded gets to let go, and how long other tabs get to object. */
const WAIT_MS = 750;

/**
 * Takes a name for as long as this page is open, unless another page of this origin has it.
 * @param {string} name
 * @param {boolean} [wasOurs] this tab had it before a reload, so the page that has it may be about to go
 * @returns {Promise<boolean>}
 */
export async function holdName(name, wasOurs = false) {
  if (!globalThis.document) return true;
  if (!navigator.locks) return holdByBroadcast(name);
  const giveUp = new AbortController();
  return new Promise((resolve) => {
    const hold = (/** @type {Lock | null} */ lock) => {
      resolve(lock !== null);
      return lock && new Promise(() => {});
    };
    if (wasOurs) afterWait(() => giveUp.abort());
    const options = wasOurs ? { signal: giveUp.signal } : { ifAvailable: true };
    // Any other error means that the page may not use locks, as in a sandboxed frame.
    navigator.locks
      .request(name, options, hold)
      .catch((error) => resolve(error.name === 'AbortError' ? false : holdByBroadcast(name)));
  });
}

/**
 * Waits in two halves, so that a page that is busy throughout one of them reads its messages in the other.
 * @param {() => void} then
 */
function afterWait(then) {
  deadline(WAIT_MS / 2, () => deadline(WAIT_MS / 2, then));
}

/**
 * A page on plain HTTP has no Web Locks. It announces its claim, and any page with an earlier one objects.
 * @param {string} name
 * @returns {Promise<boolean>}
 */
async function holdByBroadcast(name) {
  /** @type {BroadcastChannel} */
  let channel;
  try {
    channel = new BroadcastChannel(name);
  } catch {
    return true; // The browser forbids this too, so there is nobody to ask.
  }
  const ours = Date.now() + Math.random();
  let held = false;
  return new Promise((resolve) => {
    channel.onmessage = ({ data: { claim, refused } }) => {
      if (claim && (held || ours < claim)) channel.postMessage({ refused: claim });
      else if (!held && (claim || refused === ours)) {
        channel.close();
        resolve(false);
      }
    };
    channel.postMessage({ claim: ours });
    afterWait(() => resolve((held = true)));
  });
}
