import type { SinkWrite } from '../../plan/sink-target.js';
import { type Origin, Row } from '../row.js';

const DELETE = 1;
/** No JSON text holds it, so bodies need no escaping. */
const SEPARATOR = '\x1e';

/** A column for each thing that a dead letter needs of a write. Times are less the first. */
type Columns = [
  firstTime: number,
  identities: string[],
  tags: number[],
  times: number[],
  topics: string[],
  partitions: number[],
  offsets: number[],
];

/** On its way to a sink, a write is a row whose key is its identity and whose value is its body. */
export function rowOfWrite(write: SinkWrite, time: number, clock: number, origin: Origin): Row {
  const row = new Row(write.identity, write.body, time, clock, origin);
  row.tag = write.deleted ? DELETE : 0;
  return row;
}

export function writeOf(row: Row): SinkWrite {
  return { identity: row.key as string, body: row.value as string, deleted: row.tag === DELETE };
}

/** One or more writes as text with no tab or line break, for a buffer or an outbox. */
export function encodeWrites(rows: readonly Row[]): string {
  const firstTime = rows[0]!.time;
  const columns: Columns = [
    firstTime,
    rows.map(({ key }) => key as string),
    rows.map(({ tag }) => tag),
    rows.map(({ time }) => time - firstTime),
    rows.map(({ origin }) => origin.topic),
    rows.map(({ origin }) => origin.partition),
    rows.map(({ origin }) => origin.offset),
  ];
  return [JSON.stringify(columns), ...rows.map(({ value }) => value)].join(SEPARATOR);
}

export function decodeWrites(text: string): Row[] {
  const [head, ...bodies] = text.split(SEPARATOR);
  const [firstTime, identities, tags, times, topics, partitions, offsets]: Columns = JSON.parse(
    head!,
  );
  return bodies.map((body, order) => {
    const time = firstTime + times[order]!;
    const row = new Row(identities[order], body, time, time, {
      topic: topics[order]!,
      partition: partitions[order]!,
      offset: offsets[order]!,
      order,
      record: undefined,
    });
    row.tag = tags[order]!;
    return row;
  });
}
