/** Why `send` or `leave` failed. */
export class CommandRejected extends Error {
    /**
     * @param {string} reason the room's own; `not_connected` (never sent); `disconnected` (sent, but its fate is
     *   unknown); or `too_many_commands`
     */
    constructor(reason: string);
    /** @readonly */
    readonly reason: string;
}
/**
 * @template Command
 * @typedef {object} Pending
 * @property {number} id
 * @property {Command | undefined} command
 * @property {boolean} isLeave
 * @property {string} text
 * @property {boolean} sent
 * @property {import('./link.js').Timer} [expiry]
 * @property {(reason?: string) => void} finish
 */
/**
 * The commands that await an answer, and the client's half of running each exactly once.
 * @template Command
 */
export class Commands<Command> {
    /**
     * @param {number} keepMs how long a command waits for a connection
     * @param {(text: string) => void} transmit
     * @param {(settled: { id: number, reason?: string }[]) => void} onSettled called once they have all left
     */
    constructor(keepMs: number, transmit: (text: string) => void, onSettled: (settled: {
        id: number;
        reason?: string;
    }[]) => void);
    /** How many commands and leaves await an answer. */
    get size(): number;
    /** The same array until it changes. */
    get unconfirmed(): {
        id: number;
        command: Command;
    }[];
    /**
     * @param {{ t: 'cmd', data: Command, seen?: number } | { t: 'leave', data?: undefined, seen?: undefined }} frame
     * @returns {{ id: number, outcome: Promise<void> }}
     */
    add({ t, data, seen }: {
        t: "cmd";
        data: Command;
        seen?: number;
    } | {
        t: "leave";
        data?: undefined;
        seen?: undefined;
    }): {
        id: number;
        outcome: Promise<void>;
    };
    /** @param {{ c?: number, from?: number, refused?: [number, string][] }} welcome */
    welcomed({ c, from, refused }: {
        c?: number;
        from?: number;
        refused?: [number, string][];
    }): void;
    /** @param {number} id a view has come that shows every command up to this one */
    shown(id: number): void;
    /**
     * @param {number} id
     * @param {string} [reason] none for an ack
     */
    answered(id: number, reason?: string): void;
    /** @param {string} reason */
    unreadable(reason: string): void;
    /** The connection was closed over a message's size. Sending that one again would close the next one too. */
    tooLarge(): void;
    disconnected(): void;
    /** Fails every command. A leave succeeds, since the client stays away whether or not the room has heard of it. */
    abandon(): void;
    #private;
}
export type Pending<Command> = {
    id: number;
    command: Command | undefined;
    isLeave: boolean;
    text: string;
    sent: boolean;
    expiry?: import("./link.js").Timer;
    finish: (reason?: string) => void;
};
