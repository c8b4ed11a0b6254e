import type { ZodType } from 'zod';
import { Refusal } from '../errors.js';
import { bytes, jsonFormat, text } from '../formats/builtin.js';
import type { Format, Part } from '../formats/format.js';
import { javaInteger } from '../formats/integers.js';
import type { Key } from '../formats/keys.js';
import { isPlainObject } from '../formats/kinds.js';
import { hasPart, mayTakeDigits } from '../formats/schema-parts.js';
import { checkOptions, checkPartitions } from '../options.js';
import { planError } from '../plan/names.js';
import type { Topic } from '../plan/topic.js';
import { type Duration, toMs } from '../time/duration.js';
import { TIME_UNITS, type TimeReader, type TimeUnit, timeReader } from '../time/event-time.js';
import type { DateOrder } from '../time/spellings.js';

const FORMATS: Readonly<Record<string, () => Format>> = {
  json: jsonFormat,
  text: () => text,
  bytes: () => bytes,
};
const KEY_FORMATS: Readonly<Record<string, Format>> = {
  text,
  short: javaInteger('short'),
  int: javaInteger('int'),
  long: javaInteger('long'),
};
const TOPIC_NAME = /^(?!\.{1,2}$)[A-Za-z0-9._-]{1,249}$/;

/** How a topic's records are keyed, timed and encoded, and how it is created. */
export interface TopicOptions<V, K> {
  /** A function that derives the key from the value, or a schema for the record's own key. Default: its text. */
  readonly key?: ((value: V) => K) | ZodType<K> | undefined;
  /** Event time as text, a number or a Date. Default: the record's timestamp. */
  readonly time?: ((value: V) => string | number | bigint | Date) | undefined;
  /** The unit of a `time` that is a number. Default: `'ms'`. */
  readonly timeUnit?: TimeUnit | undefined;
  /** The order of day, month and year in a `time` such as `03/04/2026`, which could be either. */
  readonly dateOrder?: DateOrder | undefined;
  /** The IANA zone of a `time` that is text with no offset. */
  readonly zone?: string | undefined;
  /** Default: `'json'`. */
  readonly format?: 'json' | 'text' | 'bytes' | Format | undefined;
  /** How keys are read and written: as text, by Java's integer serializers, or by a format such as `avro()`. */
  readonly keyFormat?: 'text' | 'short' | 'int' | 'long' | Format | undefined;
  /** How many partitions the topic is created with. */
  readonly partitions?: number | undefined;
  /** Whether it is created compacted. Default: only if it holds a table by its record keys. */
  readonly compacted?: boolean | undefined;
  /** After this long with no record, event time follows the wall clock, so that windows close. */
  readonly closeAfterIdle?: Duration | undefined;
}

/**
 * Declares a topic and the schema of its values.
 *
 * @example
 * const orders = topic('orders', Order, { key: (o) => o.id, time: (o) => o.placedAt });
 */
export function topic<V, In, K extends Key | null | undefined = string | null>(
  name: string,
  schema: ZodType<V, In>,
  options: TopicOptions<NonNullable<V>, K> = {},
): Topic<V, K, In> {
  if (typeof name !== 'string' || !TOPIC_NAME.test(name)) {
    throw planError(
      'BAD_NAME',
      `"${name}" cannot name a topic. Use up to 249 letters, digits, "-", "_" and ".".`,
    );
  }
  const where = `topic("${name}")`;
  if (typeof schema?.safeParse !== 'function') {
    throw planError('BAD_OPTION', `The second argument of ${where} must be a zod schema.`);
  }
  checkOptions(where, options, {
    key: 'any',
    time: 'function',
    timeUnit: TIME_UNITS,
    dateOrder: ['dmy', 'mdy', 'ymd'],
    zone: 'any',
    format: typeof options.format === 'object' ? 'any' : Object.keys(FORMATS),
    keyFormat: typeof options.keyFormat === 'object' ? 'any' : Object.keys(KEY_FORMATS),
    partitions: 'any',
    compacted: 'any',
    closeAfterIdle: 'any',
  });
  const { key, time, format = 'json', keyFormat, closeAfterIdle } = options;
  if (key !== undefined && typeof key !== 'function' && typeof key.safeParse !== 'function') {
    throw planError('BAD_OPTION', `"key" in ${where} must be a function or a zod schema.`);
  }
  const { timeUnit, zone, dateOrder } = options;
  const timeOptions = { timeUnit, zone, dateOrder };
  const readTime = timeReader(timeOptions);
  return Object.freeze({
    name,
    schema,
    format: typeof format === 'string' ? FORMATS[format]!() : forTopic(format, name, 'value'),
    keyFormat:
      typeof keyFormat === 'string'
        ? KEY_FORMATS[keyFormat]
        : keyFormat && forTopic(keyFormat, name, 'key'),
    takesDigits: hasPart(schema, mayTakeDigits),
    keyOf: typeof key === 'function' ? (key as (value: unknown) => K) : undefined,
    keySchema: typeof key === 'function' ? undefined : key,
    timeOf: time && namingFields(time as (value: unknown) => unknown, readTime),
    timeOptions,
    partitions: checkPartitions(where, options.partitions),
    compacted: options.compacted,
    closeAfterIdle:
      closeAfterIdle === undefined ? undefined : toMs(closeAfterIdle, 'closeAfterIdle'),
  });
}

const topicFormats = new WeakMap<Format, Map<string, Format>>();

/** The same each time, so that two like declarations of a topic still read alike. */
function forTopic(format: Format, name: string, part: Part): Format {
  if (!format.forTopic) return format;
  const made = topicFormats.get(format) ?? new Map<string, Format>();
  const subject = `${name}-${part}`;
  if (!made.has(subject)) made.set(subject, format.forTopic(name, part));
  topicFormats.set(format, made);
  return made.get(subject)!;
}

/** Reads a value's time. A refusal names the fields that `time` looked at. */
function namingFields(
  time: (value: unknown) => unknown,
  readTime: TimeReader,
): NonNullable<Topic['timeOf']> {
  return (value, loggedAt) => {
    const raw = time(value);
    try {
      return readTime(raw, loggedAt);
    } catch (error) {
      if (!(error instanceof Refusal) || !isPlainObject(value)) throw error;
      const fields = new Set<string>();
      const get = (target: object, field: string | symbol): unknown => {
        fields.add(String(field));
        return Reflect.get(target, field);
      };
      time(new Proxy(value, { get }));
      if (fields.size === 0) throw error;
      throw new Refusal(error.reason, `${[...fields].join(', ')}: ${error.message}`);
    }
  };
}
