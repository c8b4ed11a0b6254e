import { Refusal } from '../../errors.js';
import { mergeHeaders, RESERVED_HEADERS } from '../../formats/headers.js';
import { isPlainObject, kindOf } from '../../formats/kinds.js';
import type { Header } from '../../formats/records.js';
import type { OperationOf } from '../../plan/nodes.js';
import { eachRow, type Operator, type StepContext } from '../operator.js';
import { returned } from './stateless.js';

export function setHeaders(
  { headersOf }: OperationOf<'setHeaders'>,
  context: StepContext,
): Operator {
  return eachRow(context, (row, out) => {
    const given = returned(headersOf(row.value, row.meta()), 'setHeaders') ?? {};
    if (!isPlainObject(given)) {
      throw new Refusal(
        'invalid',
        `The function given to "setHeaders" returned ${kindOf(given)}. Return an object of headers by name.`,
      );
    }
    const changes = Object.entries(given)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => headerOf(name, value));
    const next = row.with(row.value);
    next.headers = mergeHeaders(changes, row.headers).filter(([name]) => given[name] !== null);
    out.push(next);
  });
}

function headerOf(name: string, value: unknown): Header {
  if (RESERVED_HEADERS.has(name))
    throw new Refusal('invalid', `The header "${name}" is Headrace's own. Use another name.`);
  if (value === null) return [name, null];
  if (typeof value === 'string' || value instanceof Uint8Array) return [name, Buffer.from(value)];
  throw new Refusal(
    'invalid',
    `The header "${name}" cannot be ${kindOf(value)}. Give it text or bytes, or null to remove it.`,
  );
}
