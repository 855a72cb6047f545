// docs/asyncapi.json, and the code of the relay's guides. engines/tests has that of docs/relay-engines.md.
import { Parser } from '@asyncapi/parser';
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import WebSocket from 'ws';
import { CHECKOUT, emptyFolder, run, tsc } from '../support/commands.js';
import { startProcess } from '../support/process.js';
import { BINARIES, startServer } from '../support/server.js';
import { until } from '../support/until.js';
import { DOCUMENT, faultOf } from './schemas.mjs';
import { startRelay } from './server.mjs';

const read = (path) => readFileSync(`${CHECKOUT}/${path}`, 'utf8');
const blocks = (page, language) => [...read(`docs/${page}.md`).matchAll(RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);

test('the document is valid AsyncAPI', async () => {
  const { document, diagnostics } = await new Parser().parse(JSON.stringify(DOCUMENT));
  const WARNING = 1;
  assert.deepEqual(diagnostics.filter(({ severity }) => severity <= WARNING).map(({ message, path }) => `${path.join('.')}: ${message}`), []);
  assert.deepEqual(document.channels().all().map((channel) => channel.address()), ['/v2/ws', '/v3/ws']);
});

test("each version's shapes are closed, and refer to no other's", () => {
  for (const [name, schema] of Object.entries(DOCUMENT.components.schemas)) {
    JSON.stringify(schema, (_, part) => {
      if (part?.properties) assert.equal(part.additionalProperties, false, name);
      if (part?.$ref) assert.ok(part.$ref.startsWith(`#/components/schemas/${name.slice(0, 2)}`), name);
      return part;
    });
  }
  const fits = (side, type, data) => [2, 3].filter((version) => !faultOf(version, side, { type, data }));
  assert.deepEqual(fits('Server', 'PlayerLeft', { player_id: 'id' }), [2]);
  assert.deepEqual(fits('Server', 'PlayerLeft', { player_id: 'id', epoch: 1, final_seq: 0 }), [3]);
  assert.deepEqual(fits('Server', 'PlayerLeft', { player_id: 'id', epoch: null, final_seq: 0 }), []);
  assert.deepEqual(fits('Client', 'GameData', { data: null }), [2, 3]);
  assert.deepEqual(fits('Client', 'GameData', { data: 1, class: 'volatile' }), [3]);
  assert.deepEqual(fits('Client', 'GameData', { data: 1, clas: 'volatile' }), []);
  assert.deepEqual(fits('Client', 'TransportStatus', { transport: 'webrtc', connected: true }), [3]);
});

test('what the server sends in the conformance scenarios fits the document', async (t) => {
  const server = await startRelay(t, JSON.parse(read('tests/relay/reference.json')));
  const suite = ['--import', './tests/relay/check-schemas.mjs', 'tests/relay/run.mjs', `ws://127.0.0.1:${server.port}`];
  const quick = ['handshake', 'connect-token', 'classes', 'unconvertible', 'rooms/', 'plans/', 'reconnect/', 'spectators/', 'moderation/'];
  const lines = (await run(process.execPath, [...suite, ...quick])).split('\n');
  assert.deepEqual(lines.filter((line) => line.startsWith('misfit')), []);
  const types = Object.keys(DOCUMENT.components.messages).flatMap((id) => /^V3Server(.*)/.exec(id)?.[1] ?? []);
  const unseen = types.filter((type) => !lines.some((line) => line.endsWith(`Server${type}`)));
  assert.deepEqual(unseen, ['Binary', 'GoingAway', 'RelayStats']);
});

test('the recipe gives types that tell the versions apart', async (t) => {
  const folder = emptyFolder(t);
  const recipe = ['--input-type=module', '--eval', blocks('relay-types', 'js')[0]];
  writeFileSync(`${folder}/relay.d.ts`, await run(process.execPath, recipe, { cwd: `${CHECKOUT}/docs` }));
  writeFileSync(`${folder}/use.ts`, blocks('relay-types', 'ts')[0]);
  await tsc(['--strict', '--noEmit', '--module', 'nodenext', 'use.ts'], folder);
});

test('the worked session happens as it is written', async (t) => {
  const { port } = await startServer(t);
  const [players, chosen] = [{}, {}];
  /** What `actual` has of the fields that the page shows. A word in angle brackets takes the first value that it meets. */
  const shown = (actual, expected) => {
    if (typeof expected === 'string' && expected.startsWith('<')) return (chosen[expected] ??= actual) === actual ? expected : actual;
    if (Array.isArray(actual)) return actual.map((item, i) => shown(item, expected[i]));
    if (typeof expected !== 'object') return actual;
    return Object.fromEntries(Object.keys(expected).map((key) => [key, shown(actual[key], expected[key])]));
  };

  for (const line of blocks('relay-session', 'text').join('').trim().split('\n')) {
    const [, name, verb, text] = /^(\w+) (→|←|connects|is cut off) ?(.*)$/.exec(line);
    if (verb === 'connects') {
      const { socket, inbox } = (players[name] = { socket: new WebSocket(`ws://127.0.0.1:${port}/v3/ws`), inbox: [] });
      await once(socket.on('message', (data) => inbox.push(JSON.parse(data))), 'open');
    } else if (verb === '→') {
      const filled = text.replace(/<.*?>/g, (word) => chosen[word]);
      assert.equal(faultOf(3, 'Client', JSON.parse(filled)), undefined);
      players[name].socket.send(filled);
    } else if (verb === '←') {
      assert.deepEqual(shown(await until(() => players[name].inbox.shift()), JSON.parse(text)), JSON.parse(text), line);
    } else {
      players[name].socket.terminate();
    }
  }
  assert.deepEqual([players.Ada.inbox, players.Bob.inbox], [[], []]);
});

test('two copies of the Rust program greet each other', async (t) => {
  assert.ok(read('examples/relay_client.rs').endsWith(blocks('relay-rust', 'rust')[0]));
  const { port } = await startServer(t);
  const [ada, bob] = ['Ada', 'Bob'].map((name) => startProcess([`${BINARIES}/examples/relay_client`, name, `ws://127.0.0.1:${port}/v3/ws`]));
  t.after(() => Promise.all([ada.stop(), bob.stop()]));
  await Promise.all([ada.says(/{"hello":"Bob"}/), bob.says(/{"hello":"Ada"}/)]);
});
