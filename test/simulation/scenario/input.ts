import type { Header } from '../../../shared/formats/records.js';
import type { Chance } from '../chance.js';

/** Event time starts just before midnight in Tokyo, so that calendar windows meet a boundary. */
export const FIRST_TIME = Date.UTC(2026, 0, 1, 15) - 20_000;
/** How far out of order a record may be and still be on time. */
export const GRACE = 3_000;
/** A record that is filtered out, and only moves its partition's clock past every window. */
export const LAST_REF = 'last';
const FILTERED = { ref: LAST_REF, lane: '', k: '', n: 0, needs: 0 };

const MINUTE = 60_000;
const YEAR = 365 * 24 * 60 * MINUTE;
/** The wall clock when a run starts. */
export const START = FIRST_TIME + 60 * MINUTE;

export type WrongClock = 'a fast timestamp' | 'a payload time ahead';

/** Records that give no usable time. Those that are valid are filtered out like the last one. */
export const JUNK = {
  invalid: { time: FIRST_TIME, value: { ref: '#0' }, flaw: 'invalid' },
  1970: { time: 1_000, value: FILTERED },
  'next year': { time: START + YEAR, value: FILTERED, isAhead: true },
} as const;

export const KEYS = ['k0', 'k1', 'k2'];
const TABLES = ['rates', 'facts', 'dimensions'];

/** Every stream carries these, so that steps combine freely. */
export interface Value {
  /** Starts with `#` and the number of the record that it came from. */
  ref: string;
  /** Its source partition and key: order holds within a lane. */
  lane: string;
  k: string;
  n: number;
  /** The version of its key's rate that had been written before it was. */
  needs: number;
  /** Its time, where its topic takes that from the payload. */
  at?: number;
}

export interface Input {
  topic: string;
  partition: number;
  key: string | null;
  time: number;
  /** The log's, if that is not `time`. */
  timestamp?: number;
  /** Its time is wrong. */
  isAhead?: boolean;
  /** Null is a tombstone, and text is sent as it is. */
  value: unknown;
  headers?: Header[];
  /** It is sent without its `n`, which is 0. */
  lacksN?: boolean;
  /** The dead letter that it must become. */
  flaw?: 'undecodable' | 'invalid';
}

interface Wishes {
  /** The partitions of each topic. */
  topics: Map<string, number>;
  /** Those whose records may lack their `n`. */
  mendedTopics?: Set<string>;
  hasLateRecords: boolean;
  hasLastRecord: boolean;
  isSorted?: boolean;
  wrongClock?: WrongClock;
  needsClockFirst?: boolean;
  /** The only record that its partition ever gets. */
  junk?: Input;
}

/** Records in the order in which they are written. */
export function inputFor(chance: Chance, wishes: Wishes) {
  const { topics, mendedTopics, hasLateRecords, hasLastRecord, isSorted, wrongClock, junk } =
    wishes;
  const names = [...topics.keys()];
  const versions = new Map<string, number>();
  const inputs: Input[] = [];
  let now = FIRST_TIME;

  const rowOf = (topic: string): Input => {
    const number = chance.between(0, KEYS.length - 1);
    const key = KEYS[number];
    const version = inputs.length + 1;
    if (topic === 'rates') versions.set(key, version);
    const isDelete = topic !== 'rates' && chance.odds(0.25);
    const n = topic === 'rates' ? version : chance.between(0, 9);
    const value = isDelete ? null : { k: key, n };
    return { topic, partition: number % topics.get(topic), key, time: now, value };
  };

  const recordOf = (topic: string): Input => {
    const partition = chance.between(0, topics.get(topic) - 1);
    const k = chance.pick([...KEYS, 'k1']);
    const ref = `#${inputs.length}`;
    const behind = hasLateRecords ? chance.pick([0, GRACE, 5 * GRACE]) : chance.pick([0, GRACE]);
    const time = now - 500 * chance.between(0, isSorted ? 0 : behind / 500);
    if (topic === junk?.topic && partition === junk.partition) return junk;
    const place = { topic, partition, key: null, time };
    if (chance.odds(0.03)) return { ...place, value: `{${ref}`, flaw: 'undecodable' };
    if (chance.odds(0.03)) return { ...place, value: { ref }, flaw: 'invalid' };
    if (chance.odds(0.03)) return { ...place, value: null };
    const lane = `${topic}${partition}${k}`;
    return {
      ...place,
      value: { ref, lane, k, n: chance.between(0, 9), needs: versions.get(k) ?? 0 },
    };
  };

  for (let left = chance.between(6, 14) + 3 * names.length; left > 0; left--) {
    now += chance.pick([500, 1_000, 2_000, 6_000]);
    const topic = chance.pick(names);
    const input = TABLES.includes(topic) ? rowOf(topic) : recordOf(topic);
    const lacksN = mendedTopics?.has(topic) && input.value?.k && chance.odds(0.3);
    inputs.push(lacksN ? { ...input, lacksN, value: { ...input.value, n: 0 } } : input);
  }
  if (hasLastRecord)
    inputs.push({ topic: 'a', partition: 0, key: null, time: now + 10 * MINUTE, value: FILTERED });
  if (wrongClock) setOneAhead(chance, inputs, wishes);
  return inputs;
}

function setOneAhead(
  chance: Chance,
  inputs: Input[],
  { wrongClock, needsClockFirst }: Wishes,
): void {
  const records = inputs.filter(({ topic, value }) => topic === 'a' && value?.k);
  const isFirst = (record: Input) =>
    record === records.find(({ partition }) => partition === record.partition);
  const wrong = chance.pick(records.filter((it) => !(needsClockFirst && isFirst(it))).slice(0, 5));
  if (wrongClock === 'a payload time ahead') for (const { value, time } of records) value.at = time;
  if (!wrong) return;
  wrong.isAhead = true;
  if (wrongClock === 'a fast timestamp') {
    wrong.time = START + chance.pick([55 * MINUTE, YEAR]);
    return;
  }
  // The first of these is still behind the wall clock, as on a backlog.
  wrong.timestamp = wrong.time;
  wrong.time += chance.pick([30 * MINUTE, 12 * 60 * MINUTE]);
  wrong.value.at = wrong.time;
}
