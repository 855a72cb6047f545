/**
 * Takes a name for as long as this page is open, unless another page of this origin has it.
 * @param {string} name
 * @param {boolean} [wasOurs] this tab had it before a reload, so the page that has it may be about to go
 * @returns {Promise<boolean>}
 */
export function holdName(name: string, wasOurs?: boolean): Promise<boolean>;
