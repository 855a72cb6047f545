/**
 * Far past its limit, the server closes the connection without saying why.
 * @param {string | Uint8Array} message
 */
export function checkSize(message: string | Uint8Array, maxBytes?: number): void;
/**
 * @param {Delivery} delivery
 * @param {boolean} isBytes
 */
export function checkDelivery({ class: name, key }: Delivery, isBytes: boolean): void;
export type Delivery = {
    class?: "reliable" | "volatile";
    key?: undefined;
} | {
    class: "latest";
    key: number;
};
