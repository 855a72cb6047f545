import assert from 'node:assert/strict';
import { createServer } from 'node:net';

const portsGiven = new Set();

/** A port that is free now and that no other server of this run was given. */
export async function freePort() {
  for (let attempt = 0; attempt < 100; attempt++) {
    const listener = createServer();
    await new Promise((resolve, reject) => listener.on('error', reject).listen(0, '127.0.0.1', resolve));
    const { port } = listener.address();
    await new Promise((resolve) => listener.close(resolve));
    if (portsGiven.has(port)) continue;
    portsGiven.add(port);
    return port;
  }
  assert.fail('no free port');
}
