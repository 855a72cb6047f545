// The environment variable TEST_IO says how the servers of `startServer` drive their sockets.
import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';

const FILTER = fileURLToPath(new URL('../ops/without-io-uring.py', import.meta.url));

/** A command that runs another under a seccomp filter. The script's first lines explain `refusal`. */
export const withoutIoUring = (refusal = '1') => ['python3', FILTER, refusal];

/** For each value: the server's arguments, a command that runs it, and the line of its log that proves the driver. */
const DRIVERS = {
  io_uring: { args: ['--io', 'io_uring'], wrap: [], proof: /sockets use io_uring/ },
  epoll: { args: ['--io', 'epoll'], wrap: [], proof: /sockets use epoll, as the setting/ },
  seccomp: { args: [], wrap: withoutIoUring(), proof: /sockets use epoll, because io_uring is not permitted/ },
};

/** Without TEST_IO, the server chooses. */
export const DRIVER = process.env.TEST_IO ? DRIVERS[process.env.TEST_IO] : { args: [], wrap: [] };
assert.ok(DRIVER, `TEST_IO must be one of: ${Object.keys(DRIVERS).join(', ')}`);
