/** The `RoomOperation`s that await their results. */
export class Operations {
    /**
     * @param {(id: string) => void} transmit
     * @returns {Promise<any>} the result's data
     */
    start(transmit: (id: string) => void): Promise<any>;
    /**
     * @param {{ operation_id: string, result: { type: string, data: any } }} answer
     * @returns {boolean} whether it was still awaited
     */
    finish({ operation_id: id, result: { type, data } }: {
        operation_id: string;
        result: {
            type: string;
            data: any;
        };
    }): boolean;
    /** @param {RelayError} error */
    failAll(error: RelayError): void;
    #private;
}
import { RelayError } from './relay-error.js';
