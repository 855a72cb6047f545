// The `arena` and `arena-near` of docs/rooms.md, written for Colyseus.
const START = 200;
const SPEED = 120;
const TICK_MS = 50;
const VIEW_RADIUS = 300;

/** Gives the options of `defineServer`. The caller passes all that comes from its own version of Colyseus. */
export function arenas({ core: { defineRoom, Room, validate }, z, StateView, Dot, State, NearState, timestep }) {
  class Arena extends Room {
    state = new State();
    patchRate = TICK_MS;

    messages = {
      move: validate(z.object({ x: z.number(), y: z.number() }), (client, { x, y }) => {
        const dot = this.state.dots.get(client.sessionId);
        dot.tx = x;
        dot.ty = y;
      }),
    };

    onCreate() {
      this[timestep](() => this.tick(TICK_MS / 1000), TICK_MS);
    }

    onJoin(client) {
      this.state.dots.set(client.sessionId, new Dot({ x: START, y: START, tx: START, ty: START }));
    }

    async onDrop(client) {
      await this.allowReconnection(client, 30);
    }

    onLeave(client) {
      this.state.dots.delete(client.sessionId);
    }

    tick(dt) {
      this.state.dots.forEach((dot) => {
        const dx = dot.tx - dot.x;
        const dy = dot.ty - dot.y;
        const distance = Math.hypot(dx, dy);
        const step = Math.min(distance, SPEED * dt);
        if (step > 0) {
          dot.x = Math.round((dot.x + (dx / distance) * step) * 10) / 10;
          dot.y = Math.round((dot.y + (dy / distance) * step) * 10) / 10;
        }
      });
    }
  }

  /** Colyseus has no spatial index, so this scans all pairs. */
  class NearArena extends Arena {
    state = new NearState();

    onJoin(client) {
      super.onJoin(client);
      client.view = new StateView();
    }

    tick(dt) {
      super.tick(dt);
      // Copy positions out once: schema getters are too slow for an n-squared loop.
      const dots = [...this.state.dots.values()];
      const xs = Float64Array.from(dots, (dot) => dot.x);
      const ys = Float64Array.from(dots, (dot) => dot.y);
      for (const client of this.clients) {
        const { x, y } = this.state.dots.get(client.sessionId);
        const before = client.userData ?? new Set();
        const near = new Set();
        for (let i = 0; i < dots.length; i++) {
          if ((xs[i] - x) ** 2 + (ys[i] - y) ** 2 <= VIEW_RADIUS ** 2) near.add(dots[i]);
        }
        for (const dot of near) if (!before.has(dot)) client.view.add(dot);
        for (const dot of before) if (!near.has(dot) && client.view.has(dot)) client.view.remove(dot);
        client.userData = near;
      }
    }
  }

  return {
    greet: false,
    rooms: { arena: defineRoom(Arena), "arena-near": defineRoom(NearArena) },
    express: (app) => app.get("/readyz", (_, response) => response.send("OK")),
  };
}
