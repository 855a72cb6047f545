import { playArena } from './arena-play.js';
import { guest, RoomClient } from './client/index.js';
import { roomPath } from './page.js';

const path = roomPath('arena');
if (path) playArena(new RoomClient(path, { token: guest() }));
