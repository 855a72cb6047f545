// Holds a real server to an OpenAPI document.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { load } from 'js-yaml';
import { askAt } from './support.js';

const METHODS = ['get', 'post', 'put', 'patch', 'delete'];

export const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

/** The value with its references filled in. An object may have only the fields that it lists, so a new one fails. */
function resolve(document, value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => resolve(document, item));
  if (value.$ref) {
    const target = value.$ref.split('/').slice(1).reduce((within, key) => within[key], document);
    return resolve(document, target ?? assert.fail(`${value.$ref} leads nowhere`));
  }
  const fields = Object.entries(value).map(([key, field]) => [key, resolve(document, field)]);
  return { ...(value.properties && { additionalProperties: false }), ...Object.fromEntries(fields) };
}

export class Contract {
  #ajv = new Ajv();
  #seen = new Set();

  constructor(file) {
    const document = load(read(file));
    this.operations = Object.entries(resolve(document, document.paths)).flatMap(([path, item]) =>
      METHODS.filter((method) => item[method]).map((method) => ({
        ...item[method],
        route: `${method.toUpperCase()} ${path}`,
        security: item[method].security ?? document.security,
      })),
    );
  }

  /** Every route, with `{}` for each parameter. */
  get routes() {
    return this.operations.map(({ route }) => route.replaceAll(/\{\w+\}/g, '{}')).sort();
  }

  /** Sends a request, which must get this status and an answer as documented. */
  async expect(status, base, line, headers, content) {
    const answer = await askAt(base, line, headers, content);
    assert.equal(answer.status, status, `${line}: ${JSON.stringify(answer.body)}`);
    const matches = ({ route }) => new RegExp(`^${route.replaceAll(/\{\w+\}/g, '[^/]+')}$`).test(line.split('?')[0]);
    const operation = this.operations.find(matches) ?? assert.fail(`${line} is not documented`);
    const response = operation.responses[status] ?? assert.fail(`${operation.route} does not document ${status}`);
    if (status !== 101) this.#check(line, response.content[answer.headers['content-type'].split(';')[0]], answer.body);
    if (status < 300 && content) this.#check(line, operation.requestBody.content['application/json'], content);
    this.#seen.add(`${operation.route} ${status}`);
    return answer.body;
  }

  #check(line, { schema = {} }, value) {
    assert.ok(this.#ajv.validate(schema, value), `${line}: ${this.#ajv.errorsText()} in ${JSON.stringify(value)}`);
  }

  /** The documented routes and statuses that no request has met. */
  get unseen() {
    const all = this.operations.flatMap(({ route, responses }) => Object.keys(responses).map((status) => `${route} ${status}`));
    return all.filter((one) => !this.#seen.has(one));
  }
}

/** The routes in Rust match arms such as `("GET", ["api", "rooms", game])`. An arm with no method counts as a GET. */
export function routesIn(...files) {
  const arms = files.flatMap((file) => [...read(file).matchAll(/\((?:"([A-Z]+)"|\w+), \[("[^\]]*)\]\)[^\n|]*=>/g)]);
  const segment = (pattern) => pattern.match(/^"(.*)"$/)?.[1] ?? '{}';
  return arms.map(([, method = 'GET', path]) => `${method} /${path.split(', ').map(segment).join('/')}`);
}
