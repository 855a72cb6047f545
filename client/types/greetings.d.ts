/** What a room's greeting reveals when it is compared with those before it. */
export class Greetings {
    /** @param {number} [gameVersion] the one that the page was written for; by default the first that it meets */
    constructor(gameVersion?: number);
    /**
     * @param {{ gameVersion?: number, rollback?: { at: number, tick: number } }} greeting
     * @param {number} seenTick the latest that the client was shown before it
     * @returns {{ ticksLost: number, newerVersion: number | undefined }}
     */
    read({ gameVersion, rollback }: {
        gameVersion?: number;
        rollback?: {
            at: number;
            tick: number;
        };
    }, seenTick: number): {
        ticksLost: number;
        newerVersion: number | undefined;
    };
    /**
     * True once for each version that is above all before it.
     * @param {number | undefined} gameVersion
     */
    isNewer(gameVersion: number | undefined): boolean;
    /** The next greeting is another room's. */
    moved(): void;
    #private;
}
