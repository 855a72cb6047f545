import { playArena } from './arena-play.js';
import { guest, RoomClient } from './client/index.js';

playArena(new RoomClient('rooms/arena/lobby', { token: guest() }));
