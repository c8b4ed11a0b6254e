import { hashText } from '../../formats/hash.js';
import { ID_HEADER } from '../../formats/headers.js';
import type { Header, LogRecord } from '../../formats/records.js';
import type { Place } from '../../operators/row.js';

/** The most that the header adds to a record. */
export const ID_HEADER_BYTES = 256;

/**
 * An id is `writer:place:number`, and one writer's numbers rise within a partition. The place keeps
 * a copy that another program made elsewhere, perhaps in another order, from passing as a repeat.
 */
export function idPrefix(writer: string, place: Place): string {
  return `${writer}:${placeCode(place)}:`;
}

export function idHeader(prefix: string, number: number): Header {
  return [ID_HEADER, Buffer.from(prefix + number, 'latin1')];
}

/** Notes the record's id in `highest`, and tells whether it had been read before. */
export function isRepeat(
  record: LogRecord,
  place: Place,
  highest: Record<string, number>,
): boolean {
  const id = idOf(record);
  if (id === undefined) return false;
  const [writer = '', code, digits] = id.split(':');
  const number = Number(digits);
  if (code !== placeCode(place) || !Number.isSafeInteger(number)) return false;
  if (number <= (highest[writer] ?? 0)) return true;
  highest[writer] = number;
  return false;
}

export function writerOf(record: LogRecord): string | undefined {
  return idOf(record)?.split(':')[0];
}

function idOf({ headers }: LogRecord): string | undefined {
  return headers.findLast(([name]) => name === ID_HEADER)?.[1]?.toString('latin1');
}

function placeCode({ topic, partition }: Place): string {
  return (hashText(topic, partition) >>> 0).toString(36);
}
