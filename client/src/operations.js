import { RelayError } from './relay-error.js';

const MAX_PENDING = 64;

/** The `RoomOperation`s that await their results. */
export class Operations {
  /** @type {Map<string, { resolve: (data: any) => void, reject: (error: RelayError) => void }>} */
  #pending = new Map();
  #lastNumber = 0;

  /**
   * @param {(id: string) => void} transmit
   * @returns {Promise<any>} the result's data
   */
  start(transmit) {
    if (this.#pending.size >= MAX_PENDING) throw new RelayError('RATE_LIMIT_EXCEEDED', `${MAX_PENDING} await answers`);
    // The server only echoes the id, but it must look like a UUID.
    const id = `00000000-0000-4000-8000-${String(++this.#lastNumber).padStart(12, '0')}`;
    transmit(id);
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  /**
   * @param {{ operation_id: string, result: { type: string, data: any } }} answer
   * @returns {boolean} whether it was still awaited
   */
  finish({ operation_id: id, result: { type, data } }) {
    const pending = this.#pending.get(id);
    if (type === 'OperationFailed') pending?.reject(new RelayError(data.error_code, data.reason));
    else pending?.resolve(data);
    return this.#pending.delete(id);
  }

  /** @param {RelayError} error */
  failAll(error) {
    for (const { reject } of this.#pending.values()) reject(error);
    this.#pending.clear();
  }
}
