import { messageOf } from '../../errors.js';
import { json } from '../../formats/builtin.js';
import { FAULT_HEADER, LINE_HEADER } from '../../formats/file-origin.js';
import { stringifyJson } from '../../formats/json.js';
import { isPlainObject } from '../../formats/kinds.js';
import type { Header, LogRecord } from '../../formats/records.js';
import { widenerOf } from '../../formats/widen.js';
import type { Topic } from '../../plan/topic.js';
import { decodeRecord, valueEncoder } from '../../plan/topic-codec.js';
import { encodeKeyFor } from '../../plan/topic-keys.js';
import { timeReader } from '../../time/event-time.js';
import { type Entry, isTooLongToParse } from './entry.js';
import { looseName } from './fields.js';

const readTime = timeReader({});

export interface RecordRules {
  readonly topic: Topic;
  /** The file, as a dead letter names it. */
  readonly name: string;
  /** The field, or dotted path, that holds the record's key. */
  readonly keyField: string | undefined;
  /** Whether a key's records must share a partition, though the key is in their values. */
  readonly derivesKey: boolean;
  readonly isEnveloped: boolean;
}

interface Parts {
  readonly key?: unknown;
  readonly value: Buffer | null;
  readonly time?: number | undefined;
}

/** Whether values that are given as JSON must be written in another form. */
export function isReencoded({ format }: Topic): boolean {
  return format.name !== 'json' && format.name !== 'debezium';
}

/** Never fails: what cannot be converted is written as it stands, for the source to refuse. */
export function recordMaker(rules: RecordRules): (entry: Entry, now: number) => LogRecord {
  const partsOf = partsReader(rules);
  return (entry, now) => {
    const place = `${rules.name} line ${entry.line}${entry.item ? `, item ${entry.item}` : ''}`;
    const headers: Header[] = [[LINE_HEADER, Buffer.from(place)]];
    let { fault } = entry;
    let record: LogRecord = { offset: 0, timestamp: now, key: null, value: entry.bytes, headers };
    if (isTooLongToParse(entry))
      return rules.derivesKey || rules.keyField || rules.isEnveloped
        ? { ...record, key: Buffer.from(place) }
        : record;
    try {
      const { key, value, time = now } = partsOf(entry);
      record = { offset: 0, timestamp: time, key: keyBytes(rules.topic, key), value, headers };
    } catch (error) {
      fault ??= messageOf(error);
    }
    if (fault) headers.push([FAULT_HEADER, Buffer.from(fault)]);
    if (!rules.derivesKey || record.key) return record;
    // A compacted topic takes no record without a key, not even one that is bound to be refused.
    return { ...record, key: derivedKey(rules.topic, record) ?? Buffer.from(place) };
  };
}

function partsReader({ topic, keyField, isEnveloped }: RecordRules): (entry: Entry) => Parts {
  const { name: format } = topic.format;
  const encodeChecked = valueEncoder(topic);
  const encode = (value: unknown): Buffer => {
    if (!isReencoded(topic)) return Buffer.from(stringifyJson(value));
    if (format === 'bytes' && typeof value === 'string') return Buffer.from(value, 'base64');
    if (format === 'text') return Buffer.from(topic.format.encode(value, topic.name));
    return Buffer.from(encodeChecked(value).payload);
  };
  /** Parsing has rounded the value's long decimals. Those whose digits the schema wants get them back. */
  const withDigits = (value: unknown, bytes: Buffer): unknown => {
    const exact = topic.takesDigits ? json.decodeDigits!(bytes) : undefined;
    if (exact === undefined) return value;
    return widenerOf(topic.schema)?.(value, isEnveloped ? (exact as Parts).value : exact) ?? value;
  };
  if (isEnveloped) {
    return ({ bytes, row }) => {
      const envelope = row ?? json.decode(bytes);
      if (!isPlainObject(envelope) || envelope.value === undefined)
        throw new Error('With --records, each record is { key, value, time }, and needs a value.');
      const { key, value, time } = envelope;
      return {
        key: key ?? (keyField && fieldOf(value, keyField)),
        value: value === null ? null : encode(row ? value : withDigits(value, bytes)),
        time: time === undefined ? undefined : readTime(time as string | number),
      };
    };
  }
  if (format === 'text' || format === 'bytes') return ({ bytes }) => ({ value: bytes });
  if (keyField === undefined && !isReencoded(topic))
    return ({ bytes, row }) => ({ value: row ? encode(row) : bytes });
  return ({ bytes, row }) => {
    const value = row ?? json.decode(bytes);
    return {
      key: keyField && fieldOf(value, keyField),
      value: row || isReencoded(topic) ? encode(row ?? withDigits(value, bytes)) : bytes,
    };
  };
}

function fieldOf(value: unknown, path: string): unknown {
  if (!isPlainObject(value)) return undefined;
  if (Object.hasOwn(value, path)) return value[path];
  const [first = '', ...rest] = path.split('.');
  const name = Object.keys(value).find((each) => looseName(each) === looseName(first));
  if (name === undefined) return undefined;
  return rest.length > 0 ? fieldOf(value[name], rest.join('.')) : value[name];
}

function keyBytes(topic: Topic, key: unknown): Buffer | null {
  const encoded = encodeKeyFor(topic, key);
  return encoded === null ? null : Buffer.from(encoded);
}

function derivedKey(topic: Topic, record: LogRecord): Buffer | null {
  try {
    return keyBytes(topic, decodeRecord(topic, record).key);
  } catch {
    return null;
  }
}
