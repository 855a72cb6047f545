import { once } from 'node:events';
import { createServer } from 'node:net';

// Below the range that the kernel gives out, so that nothing takes a port between here and its server's start.
const [FIRST, COUNT] = [12_000, 20_000];
let next = Math.floor(Math.random() * COUNT);

/** A port on loopback that is free now, and that this process has not been given before. */
export async function freePort() {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = FIRST + (next++ % COUNT);
    const listener = createServer().listen(port, '127.0.0.1');
    if (await once(listener, 'listening').catch(() => false)) {
      await once(listener.close(), 'close');
      return port;
    }
  }
  throw new Error('no free port');
}
