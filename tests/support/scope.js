/** Stands in for a test's `t` where there is none: `end` runs what `after` was given, the last first. */
export function scope() {
  const endings = [];
  return {
    after: (ending) => endings.push(ending),
    async end() {
      while (endings.length) await endings.pop()();
    },
  };
}
