import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';

const root = new URL('../', import.meta.url);
const read = (url) => readFileSync(url, 'utf8');
const anchorOf = (heading) => heading.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-');

test('every link in the manual leads somewhere', () => {
  const manual = readdirSync(new URL('docs', root)).filter((name) => name.endsWith('.md'));
  const broken = [];
  for (const name of ['README.md', 'SECURITY.md', ...manual.map((name) => `docs/${name}`)]) {
    const page = new URL(name, root);
    const prose = read(page).replace(/^```.*?^```/gms, '');
    for (const [, link] of prose.matchAll(/\]\((?!https?:)([^)\s]+)\)/g)) {
      const target = new URL(link, page);
      const hasAnchor = () => [...read(target).matchAll(/^#+ (.*)/gm)].some(([, text]) => `#${anchorOf(text)}` === target.hash);
      if (!existsSync(target) || (target.hash && !hasAnchor())) broken.push(`${name}: ${link}`);
    }
  }
  assert.deepEqual(broken, []);
});

test("the room protocol's example signs the known token", () => {
  const [, code] = /^```js\n(.*?)^```/ms.exec(read(new URL('docs/room-protocol.md', root)));
  const token = execFileSync(process.execPath, ['--input-type=module'], { input: `${code}console.log(token);` });
  assert.match(`${token}`, /^v1\.[\w-]+\.kNWFvlO-/);
});
