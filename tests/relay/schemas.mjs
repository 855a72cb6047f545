import { readFileSync } from 'node:fs';
import Ajv from 'ajv';

export const DOCUMENT = JSON.parse(readFileSync(new URL('../../docs/asyncapi.json', import.meta.url), 'utf8'));

const ajv = new Ajv({ format: false }).addSchema({ components: DOCUMENT.components }, 'relay');

/** What the document finds wrong with a message from the `Client` or the `Server`, if anything. */
export function faultOf(version, side, message) {
  const validate = ajv.getSchema(`relay#/components/schemas/V${version}${side}${message.type}`);
  if (!validate) return `v${version} has no ${message.type}`;
  return validate(message) ? undefined : `v${version} ${message.type}: ${JSON.stringify(validate.errors)}`;
}
