import { readerOf } from '../formats/debezium/connect-types.js';
import { type Fields, isRecord } from '../formats/debezium/readers.js';
import type { ConnectMessage } from '../formats/format.js';
import { type Data, DECIMAL, decimalData, type Schema, written } from './data.js';

/** A key or value that came with a schema. Each sink writes its types in a way of its own. */
export class Typed implements Data {
  constructor(
    readonly schema: Schema,
    readonly value: unknown,
  ) {}

  toJSON(): unknown {
    return written(this, readable);
  }
}

/** A `Typed`, or the payload alone if it has no schema or is null. */
export function typedOf({ schema, payload, exact }: ConnectMessage): unknown {
  if (!isRecord(schema) || payload === null) return payload;
  return new Typed(schema, exact === undefined ? payload : withDigits(schema, payload, exact));
}

export function payloadOf(decoded: unknown): unknown {
  return decoded instanceof Typed ? decoded.value : decoded;
}

/** Decimals as exact text, and times as SQL's, as `debezium()` reads them. */
export function readable({ schema, value }: Data): unknown {
  if (schema.name === undefined || (typeof value === 'object' && !isDebeziumValue(schema)))
    return undefined;
  return readerOf(schema)?.(value, undefined);
}

/** Whether a struct stands for one value. */
function isDebeziumValue({ name }: Schema): boolean {
  return /^io\.debezium\.(data\.VariableScaleDecimal|time\.)/.test(name!);
}

/** Makes bytes of each decimal that came as a number, and that parsing may have rounded. */
function withDigits(schema: Schema | undefined, value: unknown, exact: unknown): unknown {
  if (schema?.name === DECIMAL && typeof value === 'number' && typeof exact === 'string')
    return decimalData(exact, Number(schema.parameters?.scale ?? 0)).value;
  if (!schema || typeof value !== 'object' || value === null) return value;
  const members = value as Fields;
  for (const key of Object.keys(members)) {
    const of = schema.fields?.find(({ field }) => field === key) ?? schema.items ?? schema.values;
    members[key] = withDigits(of, members[key], (exact as Fields)[key]);
  }
  return members;
}
