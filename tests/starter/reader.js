import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CHECKOUT, run } from '../support/commands.js';

/** The fenced blocks of a page, each with the heading that it stands under. */
export function blocksOf(page) {
  const parts = readFileSync(join(CHECKOUT, page), 'utf8').matchAll(/^## (.*)|^```(.*)\n([^]*?)^```$/gm);
  let section;
  return [...parts].flatMap(([, heading, language, text]) => {
    section = heading ?? section;
    return heading ? [] : [{ section, language, text }];
  });
}

/** Does what a page says: types its `sh` blocks, makes its `diff` edits, and saves its `js` and `ts` files. */
export class Reader {
  #env;
  #server;
  /** What the last command printed. */
  output = '';

  /** `rewrite` is applied to the text of every block. */
  constructor(page, { cwd, env, rewrite }) {
    this.unread = blocksOf(page).map((block) => ({ ...block, text: rewrite(block.text) }));
    this.cwd = cwd;
    this.#env = env;
  }

  /** Follows a section, which must be the next that has blocks. */
  async follow(section) {
    assert.equal(this.unread[0]?.section, section);
    while (this.unread[0]?.section === section) {
      const { language, text } = this.unread.shift();
      const lines = text.trimEnd().split('\n');
      if (language === 'diff') this.#edit(lines);
      else if (language === 'js' || language === 'ts') writeFileSync(join(this.cwd, lines[0].replace('// ', '')), text);
      else if (language === 'sh') for (const line of lines) await this.#type(line);
      else assert.fail(`a reader would not know what to do with a block of ${language}`);
    }
  }

  /** Ctrl-C in the server's terminal. */
  async stopServer(signal = 'SIGINT') {
    const server = this.#server;
    if (!server || server.exitCode !== null || server.signalCode !== null) return;
    process.kill(-server.pid, signal);
    await once(server, 'close');
  }

  #edit([header, ...lines]) {
    const path = join(this.cwd, header.replace('--- ', ''));
    const without = (sign) => lines.flatMap((line) => (line[0] === sign ? [] : `${line.slice(1)}\n`)).join('');
    const around = readFileSync(path, 'utf8').split(without('+'));
    assert.equal(around.length, 2, `${path} must have this once:\n${without('+')}`);
    writeFileSync(path, around.join(without('-')));
  }

  async #type(line) {
    const { cwd } = this;
    if (line.startsWith('cd ')) this.cwd = resolve(cwd, line.slice(3));
    else if (/^(cargo run|tickshard dev)/.test(line)) await this.#startServer(line);
    else this.output = await run('bash', ['-c', line], { cwd, env: this.#env });
  }

  #startServer(line) {
    const options = { cwd: this.cwd, env: { ...process.env, ...this.#env }, detached: true };
    const server = (this.#server = spawn('bash', ['-c', line], { ...options, stdio: ['ignore', 'ignore', 'pipe'] }));
    let log = '';
    return new Promise((resolve, reject) => {
      server.on('close', () => reject(new Error(`${line} ended:\n${log}`)));
      server.stderr.on('data', (chunk) => {
        log += chunk;
        if (/open http:.*\n/.test(log)) resolve((this.output = log));
      });
    });
  }
}
