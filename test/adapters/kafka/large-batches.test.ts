import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Frame } from '../../../shared/adapters/kafka/protocol/batch-frame.js';
import { Page } from '../../../shared/adapters/kafka/reading/page.js';
import { piecesOf } from '../../../shared/formats/batch-pieces.js';
import { readBatch } from '../../../shared/formats/batch-reader.js';
import { MAX_RECORD_BYTES } from '../../../shared/limits.js';
import { CODEC_NAMES, compressedBatch } from '../../support/compressed-batches.js';
import { appendOf, textsOf } from '../../support/log-conformance.js';

const MEGABYTE = 1024 * 1024;

async function read(bytes: Buffer, from: number, records = 100) {
  const page = new Page(from, { records, bytes: 2 * MEGABYTE });
  await page.add({ bytes, aborted: [], end: Number.MAX_SAFE_INTEGER });
  return page.records;
}

/** Counts what batches inflate to from now on. */
function watch() {
  const seen = { starts: 0, bytes: 0 };
  const { inflate } = Frame.prototype;
  const spy = vi.spyOn(Frame.prototype, 'inflate').mockImplementation(async function () {
    const pieces = await inflate.call(this);
    seen.starts++;
    return {
      async next() {
        const next = await pieces.next();
        seen.bytes += next.value?.bytes ?? 0;
        return next;
      },
    };
  });
  onTestFinished(() => spy.mockRestore());
  return seen;
}

describe.each(CODEC_NAMES)('a large %s batch', (codec) => {
  it('is inflated once, and no further than it is read', async () => {
    const size = 2 * 65_536;
    const bytes = await compressedBatch(codec, Array(300).fill(size));
    const seen = watch();
    expect(await read(bytes, 0, 8)).toHaveLength(8);
    expect(seen.bytes).toBeLessThan(3 * MEGABYTE);

    const keys = ['k0'];
    // Each read starts at the last record of the one before, as a task's does.
    while (keys.length < 300) {
      const records = (await read(bytes, keys.length - 1)).slice(1);
      expect(records.every(({ value }) => value.equals(Buffer.alloc(size, 'x')))).toBe(true);
      keys.push(...records.map(({ key }) => String(key)));
    }
    expect(keys).toEqual(Array.from({ length: 300 }, (_, offset) => `k${offset}`));
    expect(seen.starts).toBe(1);

    // Its start has been dropped by now.
    expect((await read(bytes, 3, 1))[0].offset).toBe(3);
    expect(seen.starts).toBe(2);
  });

  it('gives only the start of a record that is too large to hold, and the others whole', async () => {
    const bytes = await compressedBatch(codec, [1, 40 * MEGABYTE, 2, 5 * MEGABYTE]);
    const [[small, cut, next], [large]] = [await read(bytes, 0), await read(bytes, 3)];
    expect(textsOf([small, next])).toEqual(['x', 'xx']);
    expect([cut.offset, cut.timestamp, String(cut.key)]).toEqual([1, 5, 'k1']);
    expect(cut.value.equals(Buffer.alloc(MAX_RECORD_BYTES + 1, 'x'))).toBe(true);
    expect(cut.headers.map(String)).toEqual([`headrace-cut,${40 * MEGABYTE + 15}`]);
    expect(large.value.length).toBe(5 * MEGABYTE);
  });
});

it('finds the same records wherever the chunks end, and notices a missing end', async () => {
  const values = fc.array(fc.string({ maxLength: 300, size: 'max' }), { minLength: 1 });
  const property = fc.asyncProperty(
    values,
    fc.integer({ min: 1, max: 400 }),
    async (texts, step) => {
      const [batch] = appendOf('t', 0, texts).batches;
      const recordsIn = async (bytes: Buffer) => {
        const chunks = Array.from({ length: Math.ceil(bytes.length / step) }, (_, n) =>
          bytes.subarray(n * step, (n + 1) * step),
        );
        const records = [];
        for await (const piece of piecesOf(batch, 7, chunks)) {
          records.push(...piece.read(0, 1_000));
          expect(piece.endOffset).toBe(7 + records.length);
        }
        return records;
      };
      expect(await recordsIn(batch.bytes)).toEqual(readBatch(batch, 7));
      await expect(recordsIn(batch.bytes.subarray(0, -1))).rejects.toThrow('damaged');
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
});
