// Loaded with --import, it checks every text message that `ws` receives against docs/asyncapi.json.
import WebSocket from 'ws';
import { faultOf } from './schemas.mjs';

const versions = new WeakMap();
const printed = new Set();
const { emit } = WebSocket.prototype;

WebSocket.prototype.emit = function (event, data, ...rest) {
  if (event === 'message' && !rest[0]) {
    const message = JSON.parse(data);
    if (message.type === 'ProtocolInfo') versions.set(this, message.data.protocol_version ?? 2);
    const version = versions.get(this) ?? /\/v(\d)\/ws/.exec(this.url)[1];
    const fault = faultOf(version, 'Server', message);
    const line = fault ? `misfit ${fault}` : `fits V${version}Server${message.type}`;
    if (!printed.has(line)) console.log(line);
    printed.add(line);
  }
  return emit.call(this, event, data, ...rest);
};
