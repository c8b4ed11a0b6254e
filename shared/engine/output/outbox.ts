import type { JsonLines } from '../../formats/json-lines.js';
import { countWrites } from '../../operators/outputs/write-codec.js';
import type { Append } from '../log.js';
import type { Runs } from './forwarded.js';

/** For the stage's sink: each row's last write, or else records of its topic, as they are. */
export type Writes = {
  readonly sink: string;
  /** Where that is. Absent for a connector, whose table may change, and in the outboxes of 0.1.0. */
  readonly place?: string | undefined;
} & (
  | { readonly packs: readonly string[] }
  | {
      readonly offsets: Runs;
      /** Never stored. Spares the process that read the records from reading them again. */
      readonly lines?: JsonLines;
    }
);

/** Everything that one commit sends. This is a stored format. */
export interface Outbox {
  /** For internal topics. Receivers drop repeats, so anyone may send these at any time. */
  readonly messages: readonly Append[];
  /** For users' topics and the dead-letter topic. */
  readonly records: readonly Append[];
  readonly writes?: Writes | undefined;
}

export function rowsIn({ messages, records, writes }: Outbox): number {
  const counts = [
    ...[...messages, ...records].flatMap(({ batches }) => batches.map(({ count }) => count)),
    ...(writes && 'packs' in writes ? writes.packs.map(countWrites) : []),
    ...(writes && 'offsets' in writes ? writes.offsets.map(([, count]) => count) : []),
  ];
  return counts.reduce((sum, count) => sum + count, 0);
}

/** No JSON text holds it. */
const BETWEEN_PACKS = '\x1e';

type Sized = Omit<Append, 'batches'> & {
  readonly batches: readonly (readonly [
    count: number,
    baseTime: number,
    maxTime: number,
    bytes: number,
  ])[];
};

/** A line of JSON that describes the batches, then their bytes, then the sink's packs. */
export function encodeOutbox({ messages, records, writes }: Outbox): Buffer {
  const sized = (appends: readonly Append[]): Sized[] =>
    appends.map((append) => ({
      ...append,
      batches: append.batches.map(({ count, baseTime, maxTime, bytes }) => [
        count,
        baseTime,
        maxTime,
        bytes.length,
      ]),
    }));
  const packs = writes && 'packs' in writes ? writes.packs : [];
  const offsets = writes && 'offsets' in writes ? writes.offsets : null;
  const description = [
    sized(messages),
    sized(records),
    writes?.sink ?? null,
    offsets,
    writes?.place,
  ];
  return Buffer.concat([
    Buffer.from(`${JSON.stringify(description)}\n`),
    ...[...messages, ...records].flatMap((append) => append.batches.map((batch) => batch.bytes)),
    Buffer.from(packs.join(BETWEEN_PACKS)),
  ]);
}

export function decodeOutbox(bytes: Buffer): Outbox {
  let at = bytes.indexOf('\n') + 1;
  const [messages, records, sink, offsets, place] = JSON.parse(bytes.toString('utf8', 0, at)) as [
    Sized[],
    Sized[],
    string | null,
    Runs | null,
    (string | null)?,
  ];
  const filled = (appends: readonly Sized[]): Append[] =>
    appends.map((append) => ({
      ...append,
      batches: append.batches.map(([count, baseTime, maxTime, length]) => {
        at += length;
        return { count, baseTime, maxTime, bytes: bytes.subarray(at - length, at) };
      }),
    }));
  const outbox = { messages: filled(messages), records: filled(records) };
  if (sink === null) return outbox;
  const writes = offsets ? { offsets } : { packs: bytes.toString('utf8', at).split(BETWEEN_PACKS) };
  return { ...outbox, writes: { sink, place: place ?? undefined, ...writes } };
}
