// Test files run side by side, so each process takes its ports from blocks of its own. It holds a block's first port.
import { once } from 'node:events';
import { createServer } from 'node:net';

// Below the range that the kernel gives out, so that nothing takes a port between here and its server's start.
const [FIRST, BLOCKS, BLOCK_SIZE] = [12_000, 200, 100];

/** Resolves to a listener, unless the port is taken. */
async function listen(port) {
  const listener = createServer((socket) => socket.destroy()).listen(port, '127.0.0.1');
  return (await once(listener, 'listening').catch(() => false)) && listener;
}

async function* freePorts() {
  const offset = Math.floor(Math.random() * BLOCKS);
  for (let block = 0; block < BLOCKS; block++) {
    const first = FIRST + ((offset + block) % BLOCKS) * BLOCK_SIZE;
    const claim = await listen(first);
    if (!claim) continue;
    claim.unref();
    for (let port = first + 1; port < first + BLOCK_SIZE; port++) {
      const listener = await listen(port);
      if (listener) yield once(listener.close(), 'close').then(() => port);
    }
  }
  throw new Error('no free port');
}

const ports = freePorts();

/** A port on loopback that is free now, and that no running test has been given before. */
export const freePort = async () => (await ports.next()).value;
