import { mock } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import FakeTimers from '@sinonjs/fake-timers';
import { Puppet } from './puppet.js';

/** An address as the log has it: without the client's random name, and with the query in order. */
export function plainAddress(address) {
  const { pathname, searchParams } = new URL(address);
  if (searchParams.has('client')) searchParams.set('client', 'NAME');
  searchParams.sort();
  return `${pathname}?${searchParams}`;
}

/** Plays a script's steps to the JavaScript client in virtual time, and gives the log. */
export async function play(steps) {
  const clock = FakeTimers.install({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });
  const entries = [];
  const log = (...entry) => entries.push([clock.now, ...entry]);
  let socket, answer;
  const mocks = [
    mock.method(Math, 'random', () => 1),
    mock.method(console, 'error', () => {}),
    mock.method(globalThis, 'fetch', async () => {
      if (!answer) throw new TypeError('fetch failed');
      return { status: answer[0], json: async () => answer[1] };
    }),
  ];

  class WebSocket {
    readyState = 0;

    constructor(url) {
      socket = this;
      log('connect', plainAddress(url));
    }

    send(data) {
      if (typeof data === 'string') log('text', data === 'ping' ? data : JSON.parse(data));
      else log('binary', Buffer.from(data).toString('hex'));
    }

    close() {
      this.readyState = 3;
    }
  }

  const puppet = new Puppet(WebSocket, log);
  const world = {
    pause: (ms) => clock.jump(ms),
    open() {
      socket.readyState = 1;
      socket.onopen();
    },
    text: (data) => socket.onmessage({ data }),
    binary: (hex) => socket.onmessage({ data: Uint8Array.from(Buffer.from(hex, 'hex')).buffer }),
    close(code, reason, httpAnswer) {
      [socket.readyState, answer] = [3, httpAnswer];
      socket.onclose({ code, reason });
    },
  };
  const frame = async () => {
    await setImmediate();
    puppet.frame();
  };

  try {
    for (const [at, action, ...args] of steps) {
      while (clock.now < at) {
        clock.tick(1);
        await frame();
      }
      if (action in world) world[action](...args);
      else puppet[action](...args);
      await frame();
    }
    return JSON.parse(JSON.stringify(entries));
  } finally {
    clock.uninstall();
    for (const mocked of mocks) mocked.mock.restore();
  }
}
