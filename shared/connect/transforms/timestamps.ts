import { messageOf, Refusal } from '../../errors.js';
import { narrow } from '../../formats/debezium/decimals.js';
import type { Config } from '../config.js';
import { DATE, type Data, millisOf, type Schema, TIME, TIMESTAMP } from '../data.js';
import { DatePattern, daysAndTime } from './date-pattern.js';
import { type ConnectRecord, fieldsChanger, type PartTransform, unlessNull } from './transform.js';

const NANOS = { milliseconds: 10n ** 6n, seconds: 10n ** 9n, microseconds: 1000n, nanoseconds: 1n };
const MAX_LONG = 2n ** 63n - 1n;

const SCHEMAS = {
  string: { type: 'string' },
  unix: { type: 'int64' },
  Date: { type: 'int32', name: DATE },
  Time: { type: 'int32', name: TIME },
  Timestamp: { type: 'int64', name: TIMESTAMP },
} as const;

export function timestampConverter(config: Config): PartTransform {
  config.required('target.type');
  const target = config.choice('target.type', 'string', 'unix', 'Date', 'Time', 'Timestamp');
  const unit =
    NANOS[
      config.choice('unix.precision', 'milliseconds', 'seconds', 'microseconds', 'nanoseconds')
    ];
  const pattern = patternOf(config, target === 'string');

  function read(data: Data, { timestamp }: ConnectRecord): number | bigint {
    const { schema, value } = data;
    const own = millisOf(data);
    if (own !== undefined) return own;
    if (schema.type === 'int64' && (typeof value === 'bigint' || Number.isInteger(value)))
      return scaled(value as number, unit, NANOS.milliseconds);
    if (typeof value === 'string' && pattern) return pattern.parse(value, timestamp);
    throw new Refusal('invalid', 'is not a time, or is text and "format" is not set');
  }

  function write(ms: number | bigint, isInferred: boolean | undefined): unknown {
    if (target === 'string') return pattern!.format(ms);
    if (target === 'unix') return scaled(ms, NANOS.milliseconds, unit);
    if (target === 'Timestamp') return ms;
    const [days, time] = daysAndTime(ms);
    if (target === 'Time') return time;
    return isInferred ? narrow(BigInt(ms) - BigInt(time)) : days;
  }

  function convert(data: Data, record: ConnectRecord): Data {
    const { type, name, optional, isInferred } = data.schema;
    if (!isInferred && type !== 'string' && type !== 'int64' && name !== DATE && name !== TIME)
      throw new Refusal('invalid', 'is not text, an int64 or one of the times of Kafka Connect');
    // With no schema, nothing tells a date or a time of day from a timestamp.
    const isUntyped = isInferred && (target === 'Date' || target === 'Time');
    const schema: Schema = { ...SCHEMAS[isUntyped ? 'Timestamp' : target], optional, isInferred };
    return { schema, value: data.value === null ? null : write(read(data, record), isInferred) };
  }

  const field = config.text('field');
  if (field === undefined) return convert;
  return unlessNull(fieldsChanger(config, [field], (data, _, record) => convert(data, record)));
}

function patternOf(config: Config, isRequired: boolean): DatePattern | undefined {
  const text = isRequired ? config.required('format') : config.text('format');
  try {
    return text === undefined ? undefined : new DatePattern(text);
  } catch (error) {
    throw config.fault('format', messageOf(error));
  }
}

/** As Java's `TimeUnit`: towards zero, and no further than a long goes. */
function scaled(count: number | bigint, from: bigint, to: bigint): number | bigint {
  const exact = (BigInt(count) * from) / to;
  return narrow(exact > MAX_LONG ? MAX_LONG : exact < ~MAX_LONG ? ~MAX_LONG : exact);
}
