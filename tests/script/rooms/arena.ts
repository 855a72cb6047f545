// The stock `arena` in TypeScript.
import { type Player, reject, Room } from 'tickshard/room';

export interface Dot {
  x: number;
  y: number;
  tx: number;
  ty: number;
}

const SPEED = 120;

export class Arena extends Room<{ dots: Record<string, Dot> }, { x: number; y: number }> {
  protected override tickRate = 20;
  protected override seatTimeoutMs = 30_000;
  protected override emptyLifetimeMs = 60_000;

  protected initialState() {
    return { dots: {} };
  }

  protected parseCommand(raw: any) {
    const isMove = raw?.type === 'move' && typeof raw.x === 'number' && typeof raw.y === 'number';
    return isMove ? raw : reject('invalid_command');
  }

  protected override onJoin({ id }: Player) {
    this.state.dots[id] = { x: 200, y: 200, tx: 200, ty: 200 };
  }

  protected override onLeave({ id }: Player) {
    delete this.state.dots[id];
  }

  protected onCommand({ id }: Player, { x, y }: { x: number; y: number }) {
    const dot = this.state.dots[id];
    dot.tx = x;
    dot.ty = y;
  }

  protected override onTick(dt: number) {
    for (const dot of Object.values(this.state.dots)) {
      const dx = dot.tx - dot.x;
      const dy = dot.ty - dot.y;
      const share = Math.min(1, (SPEED * dt) / Math.hypot(dx, dy));
      dot.x = Math.round((dot.x + dx * share) * 10) / 10;
      dot.y = Math.round((dot.y + dy * share) * 10) / 10;
    }
  }
}
