/** Estimates the server's Unix time, whatever the device's clock says. */
export class ServerTime {
    /** @param {URL} url where the server tells its time */
    constructor(url: URL);
    /**
     * Takes the time from a greeting that has just arrived.
     * @param {number} serverMs
     * @param {number} askedAt the server read its clock at some moment since then
     */
    read(serverMs: number, askedAt: number): void;
    /** @param {number} rtt */
    now(rtt: number): number;
    close(): void;
    #private;
}
