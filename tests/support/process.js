import { spawn } from 'node:child_process';
import { until } from './until.js';

const killers = new Set();

// However the run ends, no process outlives it.
process.on('exit', () => killers.forEach((kill) => kill()));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

/**
 * Starts a process, and gathers what it prints in `log`. The options are `spawn`'s. With `detached`, `kill` ends the
 * process's children too. `exited` resolves to the exit code, which is null if a signal ended it.
 */
export function startProcess([command, ...args], options) {
  const child = spawn(command, args, options);
  const running = {
    child,
    pid: child.pid,
    log: '',
    exited: new Promise((resolve) => child.on('close', resolve)),
    isRunning: () => child.exitCode === null && child.signalCode === null,

    /** Resolves to the match, once the log has one. */
    says: (pattern) =>
      until(() => pattern.exec(running.log)).catch(() => Promise.reject(new Error(`no ${pattern} in:\n${running.log}`))),

    /** Resolves to the exit code. */
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return running.exited;
    },

    kill() {
      if (child.pid && running.isRunning()) process.kill(options?.detached ? -child.pid : child.pid, 'SIGKILL');
    },
  };
  child.on('error', ({ message }) => (running.log += message));
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (running.log += text));
  killers.add(running.kill);
  running.exited.then(() => killers.delete(running.kill));
  return running;
}
