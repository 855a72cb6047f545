import { mkdirSync, writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { emptyFolder } from '../support/commands.js';
import { startServer } from '../support/server.js';

export function writeFiles(folder, files) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
}

/** Starts the stock server on a folder of these files. Its parent, `outside`, is the test's own too. */
export async function serve(t, files, options = {}) {
  const outside = emptyFolder(t);
  const folder = join(outside, 'web');
  mkdirSync(folder);
  writeFiles(folder, files);
  const server = await startServer(t, 'tickshard', { args: ['--pages', folder], ...options });

  /** Resolves to the response once its head is there. Unlike `fetch`, it changes neither the path nor the body. */
  const open = (path, headers, method) =>
    new Promise((resolve, reject) => {
      const request = options.certificate ? httpsRequest : httpRequest;
      request(server.url, { path, headers, method, agent: false, ca: options.certificate?.pem }, resolve).on('error', reject).end();
    });

  async function get(...request) {
    const response = await open(...request);
    const body = await buffer(response);
    return { status: response.statusCode, headers: response.headers, body, text: `${body}` };
  }
  return { server, outside, folder, open, get };
}
