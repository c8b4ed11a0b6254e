import { createRequire } from 'node:module';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readBatch } from '../../shared/formats/batch-reader.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';
import { recordBytes } from '../../shared/formats/records.js';

const encodeWithKafkajs = createRequire(import.meta.url)(
  'kafkajs/src/protocol/recordBatch/record/v0',
);

const bytes = fc.uint8Array({ maxLength: 200, size: 'max' }).map((array) => Buffer.from(array));
const field = fc.oneof(fc.constant(null), fc.string(), fc.string({ unit: 'binary' }), bytes);
const headers = fc.array(fc.tuple(fc.string({ unit: 'binary' }), fc.option(bytes)), {
  maxLength: 3,
});
const bufferOf = (data) => (data === null ? null : Buffer.from(data));

function write(records) {
  const writer = new BatchWriter();
  for (const { key = null, value, timestamp = 0, headers } of records) {
    writer.add(key, value, timestamp, headers);
  }
  return writer.finish();
}

describe('record batches', () => {
  it('return what was written, at any safe times', () => {
    const timestamp = fc.oneof(fc.maxSafeInteger(), fc.integer());
    const record = fc.record({ key: field, value: field, timestamp, headers });
    fc.assert(
      fc.property(fc.array(record), (records) => {
        const read = [];
        for (const batch of write(records)) {
          const part = readBatch(batch, read.length);
          expect(batch.maxTime).toBe(Math.max(...part.map((each) => each.timestamp)));
          expect(batch.baseTime < 0).toBe(part.some((each) => each.timestamp < 0));
          read.push(...part);
        }
        expect(read).toEqual(
          records.map((r, offset) => ({
            ...r,
            offset,
            key: bufferOf(r.key),
            value: bufferOf(r.value),
          })),
        );
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it('hold the same bytes as another Kafka client writes', () => {
    const records = Array.from({ length: 70 }, (_, i) => ({
      key: i % 2 ? null : `schlüssel-${i}`,
      value: i % 5 ? 'v'.repeat(i * 3) : null,
      timestamp: 1e6 + i ** 3 * (i % 3 ? 1 : -1),
      headers: [['h', Buffer.from([i])]],
    }));
    const theirs = records.map(({ key, value, timestamp }, i) => {
      const deltas = { offsetDelta: i, timestampDelta: timestamp - 1e6 };
      return encodeWithKafkajs({ key, value, headers: { h: Buffer.from([i]) }, ...deltas }).buffer;
    });
    expect(write(records)[0].bytes).toEqual(Buffer.concat(theirs));
  });

  it('end near 512 KB, and give a large record its own', () => {
    const sizes = [200_000, 200_000, 200_000, 900_000, 1, 1];
    const batches = write(sizes.map((size) => ({ value: Buffer.alloc(size) })));
    expect(batches.map(({ count }) => count)).toEqual([2, 1, 1, 2]);
  });

  it('honour the gaps that compaction leaves, also when read in part', () => {
    const kept = [0, 4, 5, 9].map((offsetDelta) => encodeWithKafkajs({ offsetDelta }).buffer);
    const batch = { count: 4, baseTime: 0, maxTime: 0, bytes: Buffer.concat(kept) };
    expect(readBatch(batch, 100).map(({ offset }) => offset)).toEqual([100, 104, 105, 109]);
    expect(readBatch(batch, 100, 102, 2).map(({ offset }) => offset)).toEqual([104, 105]);
  });

  it('are refused when cut short anywhere', () => {
    const [batch] = write([{ key: 'k', value: 'value', headers: [['h', Buffer.from('text')]] }]);
    for (let length = 0; length < batch.bytes.length; length++) {
      const cut = { ...batch, bytes: batch.bytes.subarray(0, length) };
      expect(() => readBatch(cut, 0)).toThrow('damaged');
    }
  });

  it('are not changed by later use of their writer', () => {
    const writer = new BatchWriter();
    writer.add(null, 'first', 0);
    const [first] = writer.finish();
    writer.add(null, 'other', 0);
    expect(writer.finish()).toHaveLength(1);
    expect(readBatch(first, 0)[0].value.toString()).toBe('first');
  });

  it('count a record as its key, value and headers in bytes', () => {
    expect(
      recordBytes('é', null, [
        ['ü', Buffer.alloc(3)],
        ['n', null],
      ]),
    ).toBe(8);
  });
});
