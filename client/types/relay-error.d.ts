/**
 * A refusal by the server, with its `error_code`; or `PROTOCOL_VIOLATION`, `CANCELLED`, `NOT_CONNECTED` or
 * `DISCONNECTED`, which are the client's own.
 */
export class RelayError extends Error {
    /**
     * @param {string} code
     * @param {string} message
     */
    constructor(code: string, message: string);
    /** @readonly */
    readonly code: string;
}
