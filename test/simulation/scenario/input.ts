import type { Chance } from '../chance.js';

/** Event time starts just before midnight in Tokyo, so that calendar windows meet a boundary. */
export const FIRST_TIME = Date.UTC(2026, 0, 1, 15) - 20_000;
/** How far out of order a record may be and still be on time. */
export const GRACE = 3_000;
/** A record that is filtered out, and only moves its partition's clock past every window. */
export const LAST_REF = 'last';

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
}

export interface Input {
  topic: string;
  partition: number;
  key: string | null;
  time: number;
  /** Null is a tombstone, and text is sent as it is. */
  value: unknown;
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
}

/** Records in the order in which they are written. */
export function inputFor(chance: Chance, wishes: Wishes) {
  const { topics, mendedTopics, hasLateRecords, hasLastRecord } = wishes;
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
    const time = now - 500 * chance.between(0, behind / 500);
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
  if (hasLastRecord) {
    const value = { ref: LAST_REF, lane: '', k: '', n: 0, needs: 0 };
    inputs.push({ topic: 'a', partition: 0, key: null, time: now + 600_000, value });
  }
  return inputs;
}
