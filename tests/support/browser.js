import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after } from 'node:test';
import { chromium, firefox } from 'playwright-core';
import { PATIENCE_MS } from './until.js';

/** The browser that the tests drive: Chromium, or with `TEST_BROWSER=firefox` a stock Firefox. */
const isFirefox = process.env.TEST_BROWSER === 'firefox';

const CHROMIUM_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  // WebRTC between two pages of a machine that may have nothing but loopback.
  '--allow-loopback-in-peer-connection',
  '--disable-features=WebRtcHideLocalIpsWithMdns',
];

const FIREFOX_PREFERENCES = {
  // No background networking: the tests use addresses, so no name need resolve.
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'dom.push.connection.enabled': false,
  // WebRTC on loopback, as above.
  'media.peerconnection.ice.loopback': true,
  'media.peerconnection.ice.obfuscate_host_addresses': false,
};

/** Firefox reports a connection that fails as an error of the page, though no script threw. */
const FIREFOX_NETWORK_NOTICE =
  /Firefox can’t establish|was interrupted while the page|Cross-Origin Request Blocked.*did not succeed|WebRTC: ICE failed/;

function findProgram(variable, names) {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const path = process.env[variable] ?? onPath.find(existsSync);
  assert.ok(path, `no ${names[0]} on PATH: install it, or set ${variable} to its path`);
  return path;
}

function launch() {
  if (isFirefox) {
    // This channel speaks WebDriver BiDi, and so needs no build of Playwright's own. package.json pins Playwright,
    // because later versions send a command that Firefox ESR lacks.
    const executablePath = findProgram('FIREFOX', ['firefox-esr', 'firefox']);
    return firefox.launch({ channel: 'moz-firefox', executablePath, firefoxUserPrefs: FIREFOX_PREFERENCES });
  }
  const executablePath = findProgram('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']);
  return chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
}

let launched;
after(async () => (await launched)?.close());

/**
 * One user's browser window, until the test `t` ends. An error in any of its pages fails the test, unless it is a
 * console message that matches `expected`. The other options are Playwright's.
 */
export async function openWindow(t, { expected, ...options } = {}) {
  launched ??= launch();
  const context = await (await launched).newContext({ viewport: { width: 860, height: 600 }, ...options });
  const errors = [];
  context.setDefaultTimeout(PATIENCE_MS);
  context.on('weberror', (failure) => {
    if (!FIREFOX_NETWORK_NOTICE.test(`${failure.error().name}: ${failure.error().message}`))
      errors.push(failure.error());
  });
  context.on('console', (message) => {
    const text = message.text();
    if (/^tickshard:|Content.Security.Policy/.test(text) && !expected?.test(text)) errors.push(text);
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  return context;
}

/** Opens a demo page in a new tab, and waits until it is connected. */
export async function openTab(context, url) {
  const page = await context.newPage();
  await page.goto(url);
  await hasStatus(page, 'open');
  return page;
}

/** Opens an empty page at this server's origin, with the client's exports in `window.tickshard`. */
export async function openClientTab(context, url) {
  const page = await context.newPage();
  await page.goto(`${url}health`);
  await page.evaluate(async () => void (window.tickshard = await import('./client/index.js')));
  return page;
}

export const hasStatus = (page, status) => page.waitForSelector(`#status[data-status="${status}"]`);

export const shows = (page, selector, text) => page.locator(selector, { hasText: text }).waitFor();

/** Where the arena draws each of the dots that `selector` picks. */
export const dots = (page, selector) =>
  page.$$eval(`${selector} > .dot`, (all) =>
    all.map((dot) =>
      dot
        .getAttribute('transform')
        .match(/-?[\d.]+/g)
        .map(Number),
    ),
  );

/** Clicks a place in the arena, and gives it back. */
export async function steer(page, x, y) {
  const { width } = await page.locator('#field').boundingBox();
  await page.click('#field', { position: { x: (x * width) / 400, y: (y * width) / 400 } });
  return [x, y];
}

export const isAt = async (page, selector, [x, y]) =>
  (await dots(page, selector)).some((at) => Math.hypot(at[0] - x, at[1] - y) <= 1.5);
