import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * A TCP proxy on loopback in front of `server`, until the test `t` ends. It adds `roundTripMs`, and up to `jitterMs`
 * more in each direction. With `prefix` it serves everything under that path only. With `idleMs` it cuts a connection
 * that has been quiet for that long.
 */
export async function startProxy(t, server, { roundTripMs = 0, jitterMs = 0, prefix = '', idleMs = 0 } = {}) {
  /** The sockets that each direction reads from. */
  const sources = { up: new Set(), down: new Set() };

  function forward(direction, from, to, rewrite) {
    let last = Promise.resolve();
    const later = (task) => {
      const due = roundTripMs + jitterMs > 0 && sleep(roundTripMs / 2 + Math.random() * jitterMs);
      last = last.then(() => due).then(task);
    };
    sources[direction].add(from);
    from.setNoDelay();
    from.on('data', (chunk) => later(() => to.write(rewrite(chunk))));
    from.on('error', () => {});
    from.on('close', () => {
      sources[direction].delete(from);
      // Where the other direction is blocked, the far end does not get to hear of it.
      if (!to.isPaused()) later(() => to.end());
    });
  }

  const stripPrefix = (chunk) => {
    const text = chunk
      .toString('latin1')
      .replace(/^(GET|POST|PUT|DELETE) (\S+)(?= HTTP\/1\.1\r\n)/, (_, method, path) =>
        path.startsWith(`${prefix}/`) ? `${method} ${path.slice(prefix.length)}` : `${method} /outside-the-prefix`,
      );
    return Buffer.from(text, 'latin1');
  };

  const listener = createServer((client) => {
    if (proxy.down) return client.destroy();
    client.setTimeout(idleMs, () => client.destroy());
    const upstream = connect(server.port, '127.0.0.1');
    forward('up', client, upstream, stripPrefix);
    forward('down', upstream, client, (chunk) => chunk);
  });
  // A cleanup that fails skips the later ones, and a listener that is left over must not keep the test running.
  await once(listener.listen(0, '127.0.0.1').unref(), 'listening');

  const proxy = {
    url: `http://127.0.0.1:${listener.address().port}${prefix}/`,
    /** While this is set, new connections are ended at once. */
    down: false,
    /** Holds up one direction of the connections that are open now. Gives a function that lets it flow again. */
    block(direction) {
      const blocked = [...sources[direction]].map((socket) => socket.pause());
      return () => blocked.forEach((socket) => socket.resume());
    },
    /** Ends the connections that are open now, losing what was on its way. */
    cut() {
      for (const socket of [...sources.up, ...sources.down]) socket.destroy();
    },
  };
  t.after(() => {
    listener.close();
    proxy.cut();
  });
  return proxy;
}
