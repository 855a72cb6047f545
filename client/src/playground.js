/**
 * What the playground has left on the frame that this page is in: a name to keep the page's guest under, and the link
 * that its traffic takes. A page can only see a frame of its own origin, so no other site can set these.
 * @returns {{ name: string, link: import('./slow-link.js').SlowLink } | undefined}
 */
export const playgroundPlayer = () => /** @type {any} */ (globalThis.frameElement)?.tickshardPlayer;
