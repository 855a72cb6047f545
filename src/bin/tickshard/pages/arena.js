import { playArena } from './arena-play.js';
import { guest, RoomClient } from './client/index.js';
import { byId, control, roomPath } from './page.js';
import { link, SlowSocket } from './slow-socket.js';

const path = roomPath('arena');
if (path) {
  // Frequent pings keep the round trip on show fresh.
  const room = new RoomClient(path, { token: guest(), WebSocket: SlowSocket, pingIntervalMs: 250 });
  playArena(room, { isOn: (feature) => control(feature).checked });
  showFigures(room);
}

/** @param {RoomClient} room */
function showFigures(room) {
  room.on('presence', (seats) => (byId('count').textContent = String(seats.filter((seat) => seat.connected).length)));
  let countedAt = performance.now();
  setInterval(() => {
    const seconds = (performance.now() - countedAt) / 1000;
    byId('rtt').textContent = room.status === 'open' && room.rtt !== undefined ? `${Math.round(room.rtt)} ms` : '–';
    byId('bytes').textContent = `${Math.round(link.bytesReceived / seconds)} B/s`;
    link.bytesReceived = 0;
    countedAt = performance.now();
  }, 1000);
}
