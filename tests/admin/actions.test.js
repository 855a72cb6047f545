// Kicking, deleting and searching on the dashboard, and what our own client makes of it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { shows } from '../support/browser.js';
import { stallingDisk } from '../support/preload.js';
import { until } from '../support/until.js';
import { openDashboard } from './browser.js';
import { PROBE, api, ask, editStore, play, relayClient, start } from './support.js';

for (const [action, button, method] of [
  ['deletion', '#delete', 'DELETE'],
  ['kick', '#seats button', 'POST'],
]) {
  test(`a ${action} that has been sent cannot be cancelled`, async (t) => {
    const disk = stallingDisk(t);
    const server = await start(t, PROBE, undefined, disk.env);
    const ann = await play(t, server, 'probe/a', 'ann');
    const page = await openDashboard(t, server, 'rooms/probe/a');
    await page.click(button);
    disk.stall();
    await Promise.all([page.waitForRequest((request) => request.method() === method), page.click('#confirm')]);
    assert.equal(await page.isDisabled('#cancel'), true);
    for (let presses = 0; presses < 3; presses++) {
      await page.keyboard.press('Escape');
      await shows(page, 'dialog[open] #pending', 'can no longer be cancelled');
    }
    disk.resume();
    await page.locator('dialog').waitFor({ state: 'hidden' });
    await until(() => ann.ending);
  });
}

test('a deletion that gets no answer is not called cancelled', async (t) => {
  const server = await start(t, PROBE);
  await play(t, server, 'probe/a', 'ann');
  const page = await openDashboard(t, server, 'rooms/probe/a');
  await page.click('#delete');
  await server.stop('SIGKILL');
  await page.click('#confirm');
  await shows(page, '#failure', 'It may still take effect');
  await page.click('#cancel:text("Close")');
  await page.click('#delete');
  await shows(page, '#cancel', 'Cancel');
});

for (const [pointer, aim, press] of [
  ['mouse', (button) => button.hover(), (page) => page.mouse.down().then(() => page.mouse.up())],
  ['keyboard', (button) => button.focus(), (page) => page.keyboard.press('Enter')],
]) {
  test(`a kick with the ${pointer} hits the player who was aimed at, and names them`, async (t) => {
    const server = await start(t, PROBE);
    const players = [];
    for (const name of ['Ann', 'Bob', 'Cat']) players.push(await play(t, server, 'probe/a', `p${players.length}`, { name }));
    const [ann, bob, cat] = players;
    const page = await openDashboard(t, server, 'rooms/probe/a');
    await aim(page.getByLabel('Kick Bob, p1'));
    await ann.leave();
    await shows(page, '#seats li', /Ann.*left/);
    assert.equal(await page.getByLabel('Kick Ann').isDisabled(), true);

    await press(page);
    assert.equal(await page.innerText('#question'), 'Kick Bob p1?');
    assert.match(await page.innerText('#consequence'), /in probe\/a,/);
    await page.click('#confirm');
    assert.deepEqual([await until(() => bob.ending), cat.ending], ['4003 kicked', undefined]);
    await page.click('#search');
    await until(async () => (await page.locator('#seats li').count()) === 1);
  });
}

test("search finds a relay room by the log's id, also one whose save does not load", async (t) => {
  const server = await start(t, PROBE);
  const { id, code } = await relayClient(t, server).join({ name: 'Ann' });
  await relayClient(t, server).join({ name: 'Bob' });
  const page = await openDashboard(t, server);
  for (const search of [id, ` ${id.toUpperCase()} `, id.slice(0, 8)]) {
    await page.fill('#search', '');
    await shows(page, '#range', 'of 2');
    await page.fill('#search', search);
    await shows(page, '#range', 'of 1');
    await page.click(`#rooms a:text("party/${code}")`);
    await shows(page, '#room-facts', id);
  }

  await editStore(server, (records) => records.map((record) => ({ ...record, value: Buffer.from('rubbish') })));
  await until(() => server.log.includes(id));
  await page.fill('#search', id);
  await shows(page, '#rooms tr', `${id}unreadable`);
});

test('our room client stays out after a kick or a deletion, though it reconnects after other closes', async (t) => {
  const server = await start(t, PROBE);
  const [ann, bob] = [await play(t, server, 'probe/a', 'ann', { reconnect: true }), await play(t, server, 'probe/a', 'bob', { reconnect: true })];
  const eve = await play(t, server, 'probe/a', 'eve', { reconnect: true, spectate: true });
  const page = await openDashboard(t, server, 'rooms/probe/a');
  await page.getByLabel('Kick bob').click();
  await page.click('#confirm');
  assert.deepEqual([await until(() => bob.ending), bob.status], ['4003 kicked', 'closed']);
  await until(() => ann.players.length === 1 && ann.state.log.includes('leave:bob'));

  await page.click('#delete');
  await page.click('#confirm');
  for (const client of [ann, eve]) {
    assert.deepEqual([await until(() => client.ending), client.status], ['4003 room_deleted', 'closed']);
  }
  for (const client of [ann, bob]) await assert.rejects(client.send({ type: 'add', n: 1 }));
  assert.equal((await ask(server, 'GET /api/rooms/probe/a')).status, 404);
});

test('our relay client learns that an operator kicked it or deleted its room, and stays out', async (t) => {
  const server = await start(t, PROBE);
  const [ann, bob] = [relayClient(t, server), relayClient(t, server)];
  const told = new Map();
  for (const client of [ann, bob]) client.on('error', ({ message }) => told.set(client, message));
  const { id, code } = await ann.join({ name: 'Ann' });
  await bob.join({ name: 'Bob', code });
  const page = await openDashboard(t, server, `relay-rooms/${id}`);
  await page.getByLabel('Kick Bob').click();
  await page.click('#confirm');
  assert.deepEqual([await until(() => bob.ending), bob.lobby], ['4007 kicked', undefined]);
  assert.match(told.get(bob), /an operator removed you/);
  await until(() => bob.status === 'open' && ann.lobby.players.length === 1);
  assert.equal(bob.lobby, undefined);

  await page.click('#delete');
  await page.click('#confirm');
  assert.deepEqual([await until(() => ann.ending), ann.lobby], ['4005 room_inactive', undefined]);
  assert.match(told.get(ann), /an operator deleted the room/);
  await until(() => ann.status === 'open');
  assert.equal((await api(server, 'GET /api/rooms')).total, 0);
});
