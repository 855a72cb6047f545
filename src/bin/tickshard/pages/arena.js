import { playArena } from './arena-play.js';
import { guest, RoomClient } from './client/index.js';
import { byId, control, roomPath } from './page.js';
import { SlowSocket } from './slow-socket.js';

// Frequent pings keep the round trip on show fresh.
const room = new RoomClient(roomPath('arena'), { token: guest(), WebSocket: SlowSocket, pingIntervalMs: 250 });
playArena(room, { isOn: (feature) => control(feature).checked });

room.on('presence', (players) => (byId('count').textContent = String(players.filter((seat) => seat.connected).length)));

let countedAt = performance.now();
setInterval(() => {
  const seconds = (performance.now() - countedAt) / 1000;
  byId('rtt').textContent = room.status === 'open' && room.rtt !== undefined ? `${Math.round(room.rtt)} ms` : '–';
  byId('bytes').textContent = `${Math.round(SlowSocket.bytesReceived / seconds)} B/s`;
  SlowSocket.bytesReceived = 0;
  countedAt = performance.now();
}, 1000);
