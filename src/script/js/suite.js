/** The test file that this engine has loaded, if it has. */
export const suite = {
  /** @type {{ name: string, body: () => unknown }[]} */
  tests: [],

  /** @type {(order: unknown) => any} */
  kit() {
    throw new Error('tickshard/testing works only under `tickshard test`');
  },
};
