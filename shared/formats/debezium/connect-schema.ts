import { Refusal } from '../../errors.js';
import { decimalText, MAX_VARIABLE_SCALE, narrow, signedOf } from './decimals.js';
import {
  bytesOf,
  decimalReader,
  type Fields,
  isRecord,
  membersReader,
  type Reader,
  readBits,
  readMember,
  structReader,
  ticksReader,
} from './readers.js';
import { dateText, dateTimeText, timeText, type Unit } from './temporal.js';
import { readIsoText, readStructured } from './written-times.js';

export type Temporal = readonly ['date'] | readonly ['time' | 'datetime', Unit];

/** The schema names under which Kafka Connect and Debezium count days or ticks. */
export const TEMPORAL_SCHEMAS: ReadonlyMap<unknown, Temporal> = new Map<string, Temporal>([
  ['org.apache.kafka.connect.data.Date', ['date']],
  ['org.apache.kafka.connect.data.Time', ['time', 3]],
  ['org.apache.kafka.connect.data.Timestamp', ['datetime', 3]],
  ['io.debezium.time.Date', ['date']],
  ['io.debezium.time.Time', ['time', 3]],
  ['io.debezium.time.MicroTime', ['time', 6]],
  ['io.debezium.time.NanoTime', ['time', 9]],
  ['io.debezium.time.Timestamp', ['datetime', 3]],
  ['io.debezium.time.MicroTimestamp', ['datetime', 6]],
  ['io.debezium.time.NanoTimestamp', ['datetime', 9]],
]);

export const BITS_SCHEMA = 'io.debezium.data.Bits';

/** The days or ticks that PostgreSQL's `infinity` and `-infinity` arrive as, by the unit. */
const INFINITE: Readonly<Record<Unit | 'days', readonly (readonly [bigint, bigint])[]>> = {
  // A snapshot and the log differ.
  days: [
    [-622_191_234n, -625_821_272n],
    [-2_147_472_692n, -2_147_472_691n],
  ],
  3: [[9_223_372_036_825_200n, -9_223_372_036_832_400n]],
  6: [[9_223_372_036_825_200_000n, -9_223_372_036_832_400_000n]],
  9: [[2n ** 63n - 1n, -(2n ** 63n)]],
};

/** A count of microseconds below this has overflowed, from a year past 294247. */
const OVERFLOWED = -9_223_372_036_832_400_000n;

export function temporalReader([kind, unit]: Temporal, decimals?: number): Reader {
  if (kind === 'time') return ticksReader((ticks) => timeText(ticks, unit, decimals));
  const infinite = new Map(
    INFINITE[unit ?? 'days'].flatMap(([above, below]) => [
      [narrow(above), 'infinity'],
      [narrow(below), '-infinity'],
    ]),
  );
  return ticksReader((ticks) => {
    if (unit === 6 && ticks < OVERFLOWED)
      throw new Refusal(
        'invalid',
        'has overflowed at the source, so set time.precision.mode=isostring there',
      );
    return infinite.get(ticks) ?? (unit ? dateTimeText(ticks, unit, decimals) : dateText(ticks));
  });
}

export const readVariableDecimal: Reader = (value) =>
  decimalText(signedOf(bytesOf((value as Fields).value)), scaleOf(value), MAX_VARIABLE_SCALE);

/** Compiles a Kafka Connect schema. Undefined if its values are right as JSON has them. */
export function readerOfSchema(schema: unknown): Reader | undefined {
  if (!isRecord(schema)) return undefined;
  const temporal = TEMPORAL_SCHEMAS.get(schema.name);
  if (temporal) return temporalReader(temporal);
  if (/^io\.debezium\.time\.Iso/.test(String(schema.name))) return readIsoText;
  if (/^io\.debezium\.time\.Structured/.test(String(schema.name))) return readStructured;
  switch (schema.name) {
    case 'org.apache.kafka.connect.data.Decimal':
      return decimalReader(scaleOf(schema.parameters));
    case 'io.debezium.data.VariableScaleDecimal':
      return readVariableDecimal;
    case BITS_SCHEMA:
      return readBits;
  }
  switch (schema.type) {
    case 'struct':
      return readerOfFields(schema.fields);
    case 'array':
      return membersReader(readerOfSchema(schema.items));
    case 'map':
      return readerOfMap(readerOfSchema(schema.keys), readerOfSchema(schema.values));
    default:
      return undefined;
  }
}

function readerOfFields(fields: unknown): Reader | undefined {
  const readers = (Array.isArray(fields) ? fields : []).flatMap((field: Fields) => {
    const read = readerOfSchema(field);
    return read ? [[String(field.field), read] as const] : [];
  });
  return readers.length > 0 ? structReader(readers) : undefined;
}

/** A map is an object if its keys are text, and an array of pairs otherwise. */
function readerOfMap(readKey?: Reader, readValue?: Reader): Reader | undefined {
  if (!readKey && !readValue) return undefined;
  const readPairs = membersReader((pair, exact) =>
    [readKey, readValue].map((read, side) => readMember(read, pair, exact, side)),
  );
  const readValues = membersReader(readValue);
  return (value, exact) => (Array.isArray(value) ? readPairs : readValues)?.(value, exact) ?? value;
}

function scaleOf(holder: unknown): number {
  const scale = Number(isRecord(holder) ? holder.scale : undefined);
  if (Number.isInteger(scale)) return scale;
  throw new Refusal('invalid', 'has a decimal with no scale');
}
