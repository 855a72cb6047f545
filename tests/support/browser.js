import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after } from 'node:test';
import { chromium } from 'playwright-core';
import { PATIENCE_MS } from './until.js';

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  // WebRTC between two pages of a machine that may have nothing but loopback.
  '--allow-loopback-in-peer-connection',
  '--disable-features=WebRtcHideLocalIpsWithMdns',
];

function findChromium() {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const path = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(path, 'no Chromium on PATH: install it, or set CHROMIUM to its path');
  return path;
}

let launched;
after(async () => (await launched)?.close());

/** One user's browser window, until the test `t` ends. An error in any of its pages fails the test. */
export async function openWindow(t, options) {
  launched ??= chromium.launch({ executablePath: findChromium(), args: FLAGS });
  const context = await (await launched).newContext({ viewport: { width: 860, height: 600 }, ...options });
  const errors = [];
  context.setDefaultTimeout(PATIENCE_MS);
  context.on('weberror', (failure) => errors.push(failure.error()));
  context.on('console', (message) => {
    if (/^tickshard:|Content Security Policy/.test(message.text())) errors.push(message.text());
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
