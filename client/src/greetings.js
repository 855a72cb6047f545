/** What a room's greeting reveals when it is compared with those before it. */
export class Greetings {
  #knownVersion;
  /** @type {{ rollbackAt?: number } | undefined} unset until this room has greeted the client */
  #last;

  /** @param {number} [gameVersion] the one that the page was written for; by default the first that it meets */
  constructor(gameVersion) {
    this.#knownVersion = gameVersion;
  }

  /**
   * @param {{ gameVersion?: number, rollback?: { at: number, tick: number } }} greeting
   * @param {number} seenTick the latest that the client was shown before it
   * @returns {{ ticksLost: number, newerVersion: number | undefined }}
   */
  read({ gameVersion, rollback }, seenTick) {
    const wentBack = this.#last && rollback && rollback.at !== this.#last.rollbackAt;
    this.#last = { rollbackAt: rollback?.at };
    return {
      ticksLost: wentBack ? Math.max(0, seenTick - rollback.tick) : 0,
      newerVersion: this.isNewer(gameVersion) ? gameVersion : undefined,
    };
  }

  /**
   * True once for each version that is above all before it.
   * @param {number | undefined} gameVersion
   */
  isNewer(gameVersion) {
    const isNewer = gameVersion !== undefined && gameVersion > (this.#knownVersion ??= gameVersion);
    if (isNewer) this.#knownVersion = gameVersion;
    return isNewer;
  }

  /** The next greeting is another room's. */
  moved() {
    this.#last = undefined;
  }
}
