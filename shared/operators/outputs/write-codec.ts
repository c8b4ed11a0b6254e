import type { SinkWrite } from '../../plan/sink-target.js';
import { type Origin, Row } from '../row.js';

const DELETE = 1;
/** A pack takes no more writes once it is this long. */
const PACK_LENGTH = 24 * 1024;
const [PLAIN, WITH_DELETES] = ['+', '-'];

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

/**
 * Writes as a few long texts, which a buffer or an outbox can hold for less than it could rows.
 * A pack is a sign of whether it deletes, its columns as JSON, and then each body on a line.
 */
export function packWrites(rows: readonly Row[]): string[] {
  const packs: string[] = [];
  for (let [from, to] = [0, 0]; from < rows.length; from = to) {
    for (let length = 0; to < rows.length && length < PACK_LENGTH; to++)
      length += (rows[to]!.key as string).length + (rows[to]!.value as string).length;
    packs.push(packOf(rows.slice(from, to)));
  }
  return packs;
}

export function hasDeletes(pack: string): boolean {
  return pack[0] === WITH_DELETES;
}

export function countWrites(pack: string): number {
  let count = 0;
  for (let at = pack.indexOf('\n'); at >= 0; at = pack.indexOf('\n', at + 1)) count++;
  return count;
}

export function bodiesOf(pack: string): string {
  return pack.slice(pack.indexOf('\n') + 1);
}

function packOf(rows: readonly Row[]): string {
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
  const sign = columns[2].includes(DELETE) ? WITH_DELETES : PLAIN;
  return [sign + JSON.stringify(columns), ...rows.map(({ value }) => value)].join('\n');
}

export function unpackWrites(pack: string): Row[] {
  const [head, ...bodies] = pack.split('\n');
  const [firstTime, identities, tags, times, topics, partitions, offsets]: Columns = JSON.parse(
    head!.slice(1),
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
