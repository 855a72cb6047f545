/** Checks, for one version 3 connection, that every message of every sender was either delivered or reported as lost. */
export class Ledger {
    /** @param {(problem: string) => void} complain */
    constructor(complain: (problem: string) => void);
    /**
     * Follows any server message but game data.
     * @param {string} type
     * @param {any} data
     */
    observe(type: string, data: any): void;
    /**
     * Counts a message. It is `late` if its sender's seating is over.
     * @param {{ from_player: string, epoch: number, seq: number }} stamp
     * @returns {'current' | 'late' | 'refused'}
     */
    admit({ from_player: id, epoch, seq }: {
        from_player: string;
        epoch: number;
        seq: number;
    }): "current" | "late" | "refused";
    #private;
}
export type Gap = {
    from_player: string;
    epoch: number;
    from_seq: number;
    to_seq: number;
    reason: string;
};
/**
 * one seating's messages; gaps by start
 */
export type Stream = {
    next: number;
    last?: number;
    gaps: Map<number, number>;
};
export type Sender = {
    epoch: number;
    present: boolean;
    streams: Map<number, Stream>;
};
