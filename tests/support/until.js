import { setTimeout as sleep } from 'node:timers/promises';

/** Far more than anything takes, so that a loaded machine fails nothing. */
export const PATIENCE_MS = 30_000;

/** Resolves to the first truthy value of `check`. */
export async function until(check) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(10)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`never true: ${check}`);
}
