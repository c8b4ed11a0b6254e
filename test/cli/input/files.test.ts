import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { decimal, topic } from 'headrace';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { openContent } from '../../../shared/cli/input/bytes.js';
import { entriesOf } from '../../../shared/cli/input/layout.js';
import { parseJson } from '../../../shared/formats/json.js';
import { jsonLines, workIn } from '../../support/command-line.js';

const Item = z.object({ itemId: z.string(), price: z.number(), ref: z.bigint().optional() });
const ITEMS = [
  { itemId: '007', price: 1234.5, ref: 9007199254740993n },
  { itemId: 'Zoë, "Z"', price: 2 },
];
const CSV = 'itemId,price,ref\n007,1234.5,9007199254740993\n"Zoë, ""Z""",2,\n';
const FIRST = '{"itemId":"007","price":1234.5,"ref":9007199254740993}';
const SECOND = JSON.stringify(ITEMS[1]);
const PRETTY = `${FIRST.replaceAll(',"', ',\n  "').replace('{', '{\n  ')}`;

async function collect(content, name, declared, options = {}) {
  const entries = [];
  for await (const some of entriesOf(content, name, declared, options)) entries.push(...some);
  return entries;
}

async function read(name, text, { schema = Item, format = 'json', times = {}, ...options } = {}) {
  workIn({ [name]: text });
  const content = await openContent({ path: name, encoding: options.encoding });
  return collect(content, name, topic('items', schema, { format, ...times }), options);
}

const valuesOf = (entries) => entries.map(({ row, bytes }) => row ?? parseJson(String(bytes)));

async function cell(schema, text, options = {}) {
  const file = `a,b\n"${text.replaceAll('"', '""')}",x\n`;
  const [entry] = await read('a.csv', file, { schema: z.object({ a: schema }), ...options });
  return entry.fault ?? entry.row.a;
}

describe('the same records are read from', () => {
  it.each([
    ['JSON Lines', 'a.jsonl', `${FIRST}\n${SECOND}`],
    ['Windows JSON Lines with blanks', 'a.json', `\ufeff${FIRST}\r\n \r\n${SECOND}\r\n\r\n`],
    ['gzip under any name', 'a', gzipSync(`\ufeff${FIRST}\n${SECOND}\n`)],
    ['an array on one line', 'a.jsonl', `[${FIRST},${SECOND}]`],
    ['an array with an item a line', 'a', `[\n${FIRST},\n${SECOND}\n]\n`],
    ['a pretty array', 'a.json', `[\r\n  ${PRETTY},\n  ${SECOND},\n]`],
    ['pretty objects in a row', 'a', `${PRETTY}\n${JSON.stringify(ITEMS[1], null, 2)}`],
    ['CSV', 'a.csv', CSV],
    ['CSV under any name', 'a', CSV],
    ['CSV from Excel', 'A.CSV', `\ufeffsep=,\r\n${CSV.replaceAll('\n', '\r\n')},,\r\n`],
    ['CSV with old Mac line ends', 'a.csv', CSV.replaceAll('\n', '\r')],
    ['CSV under a title', 'a.csv', `Price list, 2024,\n,,\n\n${CSV}`],
    ['CSV with other names', 'a.csv', CSV.replace('itemId,price', 'Item ID,PRICE')],
    ['joined CSV files', 'a.csv', CSV.replace('\n"', '\nitemId,price,ref\n"')],
    [
      'padded CSV',
      'a.csv',
      'itemId, price, ref\n007, 1234.5, 9007199254740993\n "Zoë, ""Z""" , 2,',
    ],
    ['semicolons', 'a.csv', 'ref;price;itemId\n9007199254740993;1.234,5;007\n;2;"Zoë, ""Z"""'],
    ['TSV', 'a.tsv', 'itemId\tprice\tref\n007\t1,234.50\t9007199254740993\nZoë, "Z"\t2\t\n'],
  ])('%s', async (_, name, text) => {
    expect(valuesOf(await read(name, text))).toEqual(ITEMS);
  });

  it.each([
    ['utf-16', Buffer.from(`\ufeff${CSV}`, 'utf16le')],
    ['windows-1252', Buffer.from(CSV, 'latin1')],
  ])('%s, once it is named', async (encoding, bytes) => {
    await expect(read('a.csv', bytes)).rejects.toThrow(`--encoding ${encoding}`);
    expect(valuesOf(await read('a.csv', bytes, { encoding }))).toEqual(ITEMS);
  });

  it('a file that arrives in any chunks', async () => {
    const schema = z.object({ a: z.string(), b: z.string() });
    const text = fc.string({ unit: fc.constantFrom(...'x é",\\\n[]{}') }).map((s) => `-${s}`);
    const quote = (value) => `"${value.replaceAll('"', '""')}"`;
    const writers = {
      json: (rows) => JSON.stringify(rows, null, 1),
      jsonl: jsonLines,
      csv: (rows) => `a,b\n${rows.map(({ a, b }) => `${quote(a)},${quote(b)}\r\n`).join('')}`,
    };
    const rowsOf = fc.array(fc.record({ a: text, b: text }));
    const property = fc.asyncProperty(
      rowsOf,
      fc.integer({ min: 1, max: 9 }),
      async (rows, size) => {
        for (const [format, write] of Object.entries(writers)) {
          const head = Buffer.from(write(rows));
          const chunks = Array.from({ length: head.length }, (_, n) =>
            head.subarray(n * size, (n + 1) * size),
          ).filter(({ length }) => length > 0);
          const entries = await collect({ head, chunks }, 'a', topic('t', schema), { format });
          expect(valuesOf(entries)).toEqual(rows);
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('a cell', () => {
  it.each([
    ['a nullable number', z.number().nullable(), '', null],
    ['a nullable number', z.number().nullable(), 'NULL', null],
    ['a coerced number', z.coerce.number(), '', undefined],
    ['a default', z.string().nullable().default('d'), '', undefined],
    ['text', z.string(), '', ''],
    ['text', z.string(), ' 1.0 ', ' 1.0 '],
    ['a number', z.number(), '1.234', 1.234],
    ['a number', z.number(), '0,125', 0.125],
    ['a number', z.number(), '1,234,567', 1234567],
    ['a number', z.number(), '0x10', expect.stringContaining('is not a number')],
    ['a number', z.number(), '１２', 12],
    ['a bigint', z.bigint(), '9007199254740993.0', 9007199254740993n],
    ['a coerced boolean', z.coerce.boolean(), 'FALSE', false],
    ['an enum', z.enum(['paid', 'open']), 'Paid', 'paid'],
    ['text or a number', z.union([z.string(), z.number()]), '7', 7],
    ['text or a number', z.union([z.string(), z.number()]), '007', '007'],
    [
      'text or a number',
      z.union([z.string(), z.number()]),
      '0.10000000000000000001',
      '0.10000000000000000001',
    ],
    ['a decimal', decimal(), '1.000000000000000001', '1.000000000000000001'],
    ['a decimal', decimal(), '−1.234.567,10', '-1234567.10'],
    ['a decimal', decimal(), '+.5', '0.5'],
    ['a decimal', decimal().nullable(), 'N/A', null],
    ['a decimal', decimal(), '$5', expect.stringContaining('is not a number')],
    ['an ISO time', z.iso.datetime(), '2024-01-02 03:04:05Z', '2024-01-02T03:04:05Z'],
    ['a list', z.array(z.string()), '["a"]', ['a']],
    ['anything', z.any(), '12.5', 12.5],
  ])('for %s is typed by it (%#)', async (_, schema, text, expected) => {
    expect(await cell(schema, text)).toEqual(expected);
  });

  it("for a date is read by the topic's dateOrder and zone", async () => {
    const times = { dateOrder: 'dmy', zone: 'Europe/Berlin' };
    expect(await cell(z.date(), '03/04/2026 09:30', { times })).toBe('2026-04-03T07:30:00.000Z');
    await expect(cell(z.date(), '03/04/2026')).rejects.toThrow('dateOrder');
  });

  it('fills a nested field from a dotted column', async () => {
    const schema = z.object({ id: z.number(), home: z.object({ zip: z.string() }) });
    expect(valuesOf(await read('a.csv', 'id,home.zip\n1,01234\n', { schema }))).toEqual([
      { id: 1, home: { zip: '01234' } },
    ]);
  });

  it('that could be two numbers is refused, unless the file or --decimal settles it', async () => {
    await expect(cell(z.number(), '1,234')).rejects.toThrow(
      'line 2: "1,234" in the column "a" could be 1234 or 1.234. Add --decimal',
    );
    await expect(read('a.csv', 'itemId;price\na;1.234\n')).rejects.toThrow('could be');
    expect(await cell(z.number(), '1,234', { decimal: '.' })).toBe(1234);
    const settled = await read('a.csv', 'itemId;price\na;1.234\nb;2,5\n');
    expect(settled.map(({ row }) => row.price)).toEqual([1234, 2.5]);
  });

  it('that could be two dates is refused', async () => {
    await expect(cell(z.coerce.date(), '01/02/2024')).rejects.toThrow('Write it as 2024-01-31');
  });
});

describe('one bad line spoils no other', () => {
  const outline = (entries) => entries.map(({ line, fault }) => [line, fault?.slice(0, 15)]);

  it('in CSV', async () => {
    const text = 'itemId,price\n"two\nlines",1\n"open,2\nb,3,4\n\n7" disc,5\n"c",6\nd\n';
    expect(outline(await read('a.csv', text))).toEqual([
      [2, undefined],
      [4, 'A quote is neve'],
      [5, 'The row has 3 c'],
      [7, undefined],
      [8, undefined],
      [9, 'The row has 1 c'],
    ]);
  });

  it('in a JSON array, which must be closed', async () => {
    const entries = await read('a.json', `[\n{"a": "open\n},\noops,\n${SECOND}\n`);
    expect(entries.map(({ line, item }) => [line, item]).slice(0, 3)).toEqual([
      [2, 1],
      [4, 2],
      [5, 3],
    ]);
    expect(String(entries[2].bytes)).toBe(SECOND);
    expect(entries[3].fault).toContain('cut short');
  });

  it('at the start of JSON Lines', async () => {
    const entries = await read('a', `[INFO] itemId,price\n${SECOND}\n`);
    expect(entries.map(({ bytes }) => String(bytes))).toEqual(['[INFO] itemId,price', SECOND]);
  });
});

it('finds the header for a schema with no fields, though rows end in a delimiter', async () => {
  const entries = await read('a.csv', 'Report\na,b\n1,x,\n2,y,\n3,z,\n', { schema: z.any() });
  expect(valuesOf(entries).map(({ a }) => a)).toEqual([1, 2, 3]);
});

it('takes lines of arrays as records where the schema wants arrays', async () => {
  const schema = z.array(z.number());
  expect(valuesOf(await read('a', '[1,2]\n', { schema }))).toEqual([[1, 2]]);
  expect(valuesOf(await read('a', '[[1,2],[3]]', { schema }))).toEqual([[1, 2], [3]]);
});

it('takes text as it is, and blank lines only where they are values', async () => {
  const lines = async (schema) =>
    (await read('a.csv', '1\r\n\r\n[2', { schema, format: 'text' })).map((e) => String(e.bytes));
  expect(await lines(z.string())).toEqual(['1', '', '[2']);
  expect(await lines(z.coerce.number())).toEqual(['1', '[2']);
});

it('refuses a line with no end before it fills memory', async () => {
  const endless = gzipSync(Buffer.alloc(40 * 1024 * 1024, 'x'), { level: 1 });
  await expect(read('a.gz', endless, { format: 'text' })).rejects.toThrow('runs past 32 MB');
});

it('keeps the empty lines of a quoted cell, and gives up on a quote that stays open', async () => {
  const schema = z.object({ a: z.string(), b: z.string() });
  const long = `x${'\n'.repeat(40_000)}\r\ny${'z'.repeat(70_000)}\n\nz`;
  const text = `a,b\n\n \n"${long}",1\n\n"open,2\n${'c,3\n'.repeat(70_000)}`;
  const [first, open, ...rest] = await read('a.csv', text, { schema });
  expect([first.line, first.row]).toEqual([4, { a: long.replace('\r', ''), b: '1' }]);
  expect([open.line, open.fault]).toEqual([40_009, expect.stringContaining('never closed')]);
  expect([rest.length, rest.at(-1).line]).toEqual([70_000, 110_009]);
});
