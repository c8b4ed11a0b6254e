import { Refusal } from '../../errors.js';
import type { Change } from '../change.js';
import { Deleted } from '../format.js';
import { documentChange } from './mongodb.js';
import { type Fields, isRecord } from './readers.js';

const ENVELOPE_FIELD = /^(op|before|after|source|ts_[mun]s|transaction|updateDescription)$/;

/** The connectors whose changes hold whole rows, under the `binlog_row_image` that Debezium requires. */
export const SELF_CONTAINED: readonly unknown[] = ['mysql', 'mariadb'];

export function isEnvelope(value: Fields): boolean {
  const { op, before, after, source } = value;
  if (typeof op !== 'string' || op.length !== 1) return false;
  if (isRecord(after) || isRecord(before) || isRecord(source)) return true;
  const isOfDocuments = isDocumentText(after) || (op === 'd' && !after && !before);
  return isOfDocuments && Object.keys(value).every((field) => ENVELOPE_FIELD.test(field));
}

/** Whether a value is an envelope, or a row that was flattened in `rewrite` mode. */
export function isChange(value: unknown): value is Fields {
  return isRecord(value) && ('__deleted' in value || isEnvelope(value));
}

/** The database that an envelope comes from, as Debezium names it. */
export function connectorOf({ source }: Fields): unknown {
  return isRecord(source) ? source.connector : undefined;
}

/** Reads a decoded envelope or flattened row. `key` decodes its record's key. */
export function changeOfMessage(message: unknown, key: () => unknown = () => null): Change {
  if (!isRecord(message)) throw new Refusal('invalid', 'A Debezium change must be an object.');
  if (!isEnvelope(message)) return flattenedChange(message);
  const { op, source } = message;
  const isSelfContained = SELF_CONTAINED.includes(connectorOf(message));
  const change = rowChange(message, isSelfContained) ?? documentChange(message, key);
  const { ts_ms: ms, lsn } = isRecord(source) ? source : ({} as Fields);
  const position = typeof lsn === 'number' || typeof lsn === 'bigint' ? String(lsn) : undefined;
  if (change) return { ...change, time: timeOf(ms), position, isSelfContained };
  throw new Refusal(
    'invalid',
    op === 't'
      ? 'The source table was truncated, and the change names no rows. Empty the target yourself.'
      : `The Debezium change with op "${op}" holds no row.`,
  );
}

/** The row of a decoded envelope or flattened row: as a `Deleted` if the change removes it. */
export function rowOfChange(message: unknown): unknown {
  if (message === null) return null;
  const { kind, row } = changeOfMessage(message);
  if (row === undefined) throw new Refusal('invalid', 'The change holds only part of a document.');
  return kind === 'delete' ? new Deleted(row) : row;
}

/** The envelope or flattened row, with another row in place of its own. */
export function withRow(message: Fields, row: unknown): Fields {
  if (!isEnvelope(message)) return { ...(row as Fields), __deleted: message.__deleted };
  return { ...message, [message.op === 'd' ? 'before' : 'after']: row };
}

function rowChange({ op, before, after }: Fields, isSelfContained: boolean): Change | undefined {
  const previous = isRecord(before) ? before : undefined;
  // PostgreSQL's delete may hold just the key, with nulls, zeros or defaults for the rest.
  if (op === 'd')
    return previous && { kind: 'delete', row: previous, ...(isSelfContained && { previous }) };
  if (!isRecord(after)) return undefined;
  if (op === 'u') return { kind: 'update', row: after, previous };
  return op === 'c' || op === 'r' ? { kind: 'insert', row: after } : undefined;
}

function flattenedChange(message: Fields): Change {
  const { __deleted: deleted, ...row } = message;
  const kind = deleted === 'true' || deleted === true ? 'delete' : 'update';
  return { kind, row: '__deleted' in message ? row : message, time: timeOf(row.__source_ts_ms) };
}

/** Some versions give a snapshot's rows the time 0. */
function timeOf(ms: unknown): number | undefined {
  return typeof ms === 'number' && Number.isInteger(ms) && ms > 0 && ms < 1e15 ? ms : undefined;
}

function isDocumentText(value: unknown): boolean {
  return typeof value === 'string' && value.startsWith('{');
}
