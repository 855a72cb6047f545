// The server serves the client at /client/. With `rootDirs` in tsconfig.json, this shows tsc the pages' imports.
export * from '../../../client/src/index.js';
