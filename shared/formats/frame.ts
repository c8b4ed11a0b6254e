import { Refusal } from '../errors.js';
import { changed, type Header, type LogRecord } from './records.js';

/** A schema's number in its registry's context, or its GUID. */
export type SchemaId = number | string;

/** Where a registry's serializers may put the frame, in place of before the key or value. */
export const SCHEMA_ID_HEADERS = { key: '__key_schema_id', value: '__value_schema_id' } as const;

/** The registry has the schema that a frame names, and this format cannot read it. */
export class UnreadableSchema extends Refusal {}

/** A zero and a 32-bit id, or a one and a GUID. */
const FRAME_BYTES = [5, 17];

/** How many of these bytes are a registry's frame. Zero if they start with none. */
export function frameLength(bytes: Buffer | null): number {
  const length = bytes?.length ? FRAME_BYTES[bytes[0]!] : undefined;
  return length !== undefined && bytes!.length >= length ? length : 0;
}

/** Ids are Java ints from 1. Asked for a larger one, a registry fails in a way that looks like an outage. */
export function schemaIdOf(bytes: Buffer | null): SchemaId | undefined {
  const length = frameLength(bytes);
  if (length === 0) return undefined;
  if (bytes![0] === 1) return uuidOf(bytes!.subarray(1, length));
  const id = bytes!.readInt32BE(1);
  return id > 0 ? id : undefined;
}

export function uuidOf(bytes: Buffer): string {
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function frameOf(id: number): Buffer {
  const frame = Buffer.alloc(FRAME_BYTES[0]!);
  frame.writeInt32BE(id, 1);
  return frame;
}

/** The record with the frames that its headers hold put before its key and value. */
export function withSchemaIds(record: LogRecord): LogRecord {
  const key = frameIn(record.headers, SCHEMA_ID_HEADERS.key);
  const value = frameIn(record.headers, SCHEMA_ID_HEADERS.value);
  if (!key && !value) return record;
  return changed(record, {
    key: key && record.key ? Buffer.concat([key, record.key]) : record.key,
    value: value && record.value ? Buffer.concat([value, record.value]) : record.value,
  });
}

function frameIn(headers: readonly Header[], wanted: string): Buffer | undefined {
  const frame = headers.findLast(([name]) => name === wanted)?.[1];
  return frame && frameLength(frame) > 0 ? frame : undefined;
}
