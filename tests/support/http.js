import { randomBytes } from 'node:crypto';
import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { PATIENCE_MS } from './until.js';

export function upgradeHeaders() {
  return {
    Connection: 'Upgrade',
    Upgrade: 'websocket',
    'Sec-WebSocket-Version': '13',
    'Sec-WebSocket-Key': randomBytes(16).toString('base64'),
  };
}

/** The HTTP status of one request, which with `upgrade` asks for a WebSocket. Other options are Node's own. */
export function statusOf(url, { upgrade, headers, ...options } = {}) {
  headers = { ...(upgrade && upgradeHeaders()), ...headers };
  const send = url.startsWith('https:') ? httpsRequest : httpRequest;
  return new Promise((resolve, reject) => {
    const request = send(url, { headers, agent: false, timeout: PATIENCE_MS, ...options })
      .on('response', (response) => resolve(response.resume().statusCode))
      .on('upgrade', (response, socket) => resolve(socket.destroy() && response.statusCode))
      .on('timeout', () => request.destroy(new Error(`${url} timed out`)))
      .on('error', reject)
      .end();
  });
}
