// As index.js, for the lobby page's import.
export * from '../../../client/src/tab-lock.js';
