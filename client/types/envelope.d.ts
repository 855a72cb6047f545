/**
 * Reads the MessagePack map that the relay puts around binary game data. The payload stays as its sender wrote it.
 * @param {ArrayBuffer} message
 * @returns {{ from_player: string, data: Uint8Array, seq?: number, epoch?: number }}
 */
export function openEnvelope(message: ArrayBuffer): {
    from_player: string;
    data: Uint8Array;
    seq?: number;
    epoch?: number;
};
