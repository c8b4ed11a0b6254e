import { app, count, decimal, pipeline, topic } from 'headrace';
import { testDriver } from 'headrace/testing';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';

const hex = (digits: string) => Buffer.from(digits, 'hex');
const drive = (build) => testDriver(app('producers', [pipeline('case', build)]));
const out = topic('out', z.any());

async function tableOf(options: object, keys: (Buffer | string)[]) {
  const t = await drive((p) => p.table(topic('rows', z.any(), options)).to(out));
  await t.send(
    'rows',
    keys.map((key) => ({ key, value: 1 })),
  );
  return {
    keys: (await t.store('rows').all()).map(({ key }) => key),
    letters: (await t.deadLetters()).map(({ message }) => message),
  };
}

async function valuesOf(schema: z.ZodType, ...payloads: (Buffer | string)[]) {
  const values: unknown[] = [];
  const t = await drive((p) => p.stream(topic('in', schema)).peek((value) => values.push(value)));
  await t.send(
    'in',
    payloads.map((payload) => ({ value: Buffer.from(payload) })),
  );
  return [...values, ...(await t.deadLetters()).map(({ message }) => message)];
}

describe("F22: keys from Java's serializers", () => {
  const ints = ['00000007', '000000c8', 'fffffffe'].map(hex);
  const longs = ['0000000000000007', '00000000000000c8', 'fffffffffffffffe'].map(hex);

  it.each([
    [{}, ints, ['-2', '200', '7']],
    [{}, longs, ['-2', '200', '7']],
    [{ key: z.number() }, ints, [-2, 7, 200]],
    [{ key: z.bigint() }, longs, [-2n, 7n, 200n]],
    [{ keyFormat: 'short', key: z.number() }, [hex('3132')], [0x3132]],
    [{ keyFormat: 'int' }, [hex('31323334')], [String(0x31323334)]],
    [{ keyFormat: 'long', key: z.bigint() }, [hex('7fffffffffffffff')], [2n ** 63n - 1n]],
    [{ key: z.number() }, ['1234', '12345678'], [1234, 12_345_678]],
    [{ keyFormat: 'text' }, [ints[0]], ['\0\0\0\x07']],
  ])('are read as numbers, and text as text (%#)', async (options, sent, keys) => {
    expect(await tableOf(options, sent)).toEqual({ keys, letters: [] });
  });

  it.each([
    [{}, '0007', 'keyFormat'],
    [{}, '7fffffff', 'keyFormat'],
    [{}, '0000000000ffffff', undefined],
    [{}, '0000000001047331', 'keyFormat'],
    [{ key: z.number() }, '0000000001808001', 'keyFormat'],
    [{ keyFormat: 'long' }, '0000000001047331', undefined],
    [{}, '000000000104733131', 'keyFormat'],
    [{ key: z.string() }, '00000007', 'keyFormat'],
    [{ keyFormat: 'long' }, '00000007', 'has 8 bytes, not 4'],
  ])(
    'are never taken for text, nor a framed key for one of them (%#)',
    async (options, key, cause) => {
      expect(await tableOf(options, [hex(key)])).toEqual(
        cause
          ? { keys: [], letters: [expect.stringContaining(cause)] }
          : { keys: [String(BigInt(`0x${key}`))], letters: [] },
      );
    },
  );

  it.each([
    [{}, {}, '000000c8'],
    [{}, { keyFormat: 'long' }, '00000000000000c8'],
    [{}, { keyFormat: 'text' }, '323030'],
    [{ keyFormat: 'int', key: z.number() }, { keyFormat: 'short' }, '00c8'],
  ])('are copied as they are, unless a topic says otherwise (%#)', async (from, to, bytes) => {
    const copies = topic('copies', z.any(), to as object);
    const t = await drive((p) => {
      p.stream(topic('in', z.any(), from as object)).to(copies);
      // A dead letter shows a record's bytes.
      p.stream(copies).map(() => undefined);
    });
    await t.send('in', [{ key: ints[1], value: 1 }]);
    expect((await t.deadLetters()).map(({ key }) => Buffer.from(key).toString('hex'))).toEqual([
      bytes,
    ]);
  });
});

it("F24: JSON is read from behind a registry's frame, and other bytes name their formats", async () => {
  const framed = (body: string) => Buffer.concat([hex('0000000007'), Buffer.from(body)]);
  expect(await valuesOf(z.any(), framed('{"id":1}'), framed('\x02'))).toEqual([
    { id: 1 },
    expect.stringContaining('avro(), protobuf() or jsonSchema()'),
  ]);
});

describe('F25: a long decimal in JSON', () => {
  it.each([
    '1.000000000000000001',
    '-0.12345678901234567890123',
    '123456789012345678901234567890',
    '9007199254740993.5',
    '1.0000000000000000001e-30',
    '1e-400',
    '12.5',
  ])('keeps every digit of %s under decimal()', async (amount) => {
    const schema = z.object({ all: z.array(z.object({ amount: decimal().nullable() })) });
    expect(await valuesOf(schema, `{"all":[{"amount":null},{"amount":${amount}}]}`)).toEqual([
      { all: [{ amount: null }, { amount }] },
    ]);
  });

  it('is a number to a number beside it, and text is left alone', async () => {
    const schema = z.object({ a: z.number(), b: z.coerce.string(), c: z.string() });
    const long = '1.000000000000000001';
    expect(await valuesOf(schema, `{"a":${long},"b":${long},"c":"x:${long}"}`)).toEqual([
      { a: 1, b: long, c: `x:${long}` },
    ]);
  });

  it('is refused by a string, with the schema to use', async () => {
    expect(await valuesOf(z.string(), '1.5')).toEqual([expect.stringContaining('decimal()')]);
  });
});

it('a date that could be two is refused with the option that settles it', async () => {
  expect(await valuesOf(z.date(), '"14 Mar 2026"', '"03/04/2026"')).toEqual([
    new Date('2026-03-14'),
    expect.stringContaining('dateOrder'),
  ]);
});

it('F26: records are grouped by a header that was written over AMQP', async () => {
  const t = await drive((p) =>
    p
      .stream(topic('in', z.any()))
      .groupBy('by-device', (_, { headers }) => headers.device)
      .aggregate('readings', count()),
  );
  const devices = [Buffer.concat([hex('a106'), Buffer.from('pump-1')]), 'pump-1'];
  await t.send(
    'in',
    devices.map((device) => ({ value: 1, headers: { device } })),
  );
  expect(await t.store('readings').all()).toEqual([{ key: 'pump-1', value: 2 }]);
});
