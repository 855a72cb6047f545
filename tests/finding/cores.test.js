// Finding a game on four cores. tests/cluster/finding.test.js does the same on three nodes.
import { test } from 'node:test';
import { SCENARIOS } from './scenarios.js';
import { startSite } from './support.js';

for (const [name, scenario] of Object.entries(SCENARIOS)) {
  test(name, async (t) => scenario(t, await startSite(t, { cores: 4 })));
}
