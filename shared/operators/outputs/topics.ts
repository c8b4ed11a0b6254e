import { SCHEMA_ID_HEADERS } from '../../formats/frame.js';
import { AHEAD_HEADER } from '../../formats/headers.js';
import { type Key, windowedKeyText } from '../../formats/keys.js';
import { type Header, recordBytes } from '../../formats/records.js';
import { check } from '../../formats/schema.js';
import type { OperationOf } from '../../plan/nodes.js';
import { prepareToEncode, valueEncoder } from '../../plan/topic-codec.js';
import { copiedKey, encodeKeyFor } from '../../plan/topic-keys.js';
import {
  eachRow,
  handleEach,
  type Operator,
  type Publication,
  type StepContext,
} from '../operator.js';
import type { Row } from '../row.js';
import { oversized } from '../row-codec.js';

const AHEAD: Header = [AHEAD_HEADER, Buffer.from('true')];

export function encode({ topic, from }: OperationOf<'encode'>, context: StepContext): Operator {
  const encodeValue = valueEncoder(topic);
  const limit = context.outputs.maxRecordBytes(topic.name);

  /** A table's deletes have no value to derive a key from, so its rows all keep their own. */
  const keyOf = (row: Row, derived: unknown): Publication['key'] => {
    if (from === 'windowedTable') return windowedKeyText(row.key as Key, row.window!);
    if (from === 'stream' && topic.keyOf) return encodeKeyFor(topic, derived);
    if (topic.keySchema && row.key !== null) check(topic.keySchema, row.key, 'key');
    // A table's key may also come from state, and must be the same bytes each time.
    const copied = from === 'stream' ? copiedKey(topic, row.key, row.origin.record) : undefined;
    return copied ?? encodeKeyFor(topic, row.key);
  };

  /** A schema id describes the bytes that were read, and would mislead the reader of any others. */
  const describesOtherBytes = (name: string, { origin }: Row, { key }: Publication): boolean =>
    name === SCHEMA_ID_HEADERS.value
      ? topic.format.name !== 'bytes'
      : name === SCHEMA_ID_HEADERS.key &&
        !(key !== null && origin.record?.key?.equals(Buffer.from(key)));

  return {
    async process(rows) {
      await prepareToEncode(topic);
      return handleEach(context, rows, (row, out) => {
        const encoded = row.value === null ? undefined : encodeValue(row.value);
        const record: Publication = {
          key: keyOf(row, encoded?.key),
          value: encoded?.payload ?? null,
        };
        const couldBeLarge =
          row.headers.length > 0 ||
          3 * ((record.key?.length ?? 0) + (record.value?.length ?? 0)) > limit;
        const bytes = couldBeLarge ? recordBytes(record.key, record.value, row.headers) : 0;
        if (bytes > limit) throw oversized(`record for "${topic.name}"`, bytes, limit);
        const written = row.with(record);
        if (row.headers.length > 0)
          written.headers = row.headers.filter(([name]) => !describesOtherBytes(name, row, record));
        if (row.assumedTime !== undefined) written.headers = [...written.headers, AHEAD];
        out.push(written);
      });
    },
  };
}

export function publish({ topic }: OperationOf<'publish'>, context: StepContext): Operator {
  return eachRow(context, (row) =>
    context.outputs.publish(topic, row.value as Publication, row.time, row.headers),
  );
}
