import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ProtobufCodec } from '../../../shared/formats/protobuf/codec.js';
import { askJava, compileProto, type Question } from './java.js';

const IMPORTS =
  'protobuf/timestamp protobuf/duration protobuf/wrappers protobuf/struct protobuf/any protobuf/field_mask type/date type/timeofday type/money type/decimal type/dayofweek';
const PROTO3 = `syntax = "proto3";
package shop;
${IMPORTS.replace(/\S+/g, 'import "google/$&.proto";')}
message Row {
  int32 i32 = 1; int64 i64 = 2; uint32 u32 = 3; uint64 u64 = 4; sint32 s32 = 5; sint64 s64 = 6;
  fixed32 f32 = 7; fixed64 f64 = 8; sfixed32 sf32 = 9; sfixed64 sf64 = 10;
  float small = 11; double large = 12; bool flag = 13; string full_name = 14; bytes raw = 15;
  Size size = 16; optional int32 maybe = 17; Row next = 18;
  repeated sint64 packed = 19; repeated string words = 20; repeated Size sizes = 21;
  map<string, int32> by_name = 22; map<int64, string> by_id = 23; map<bool, Size> by_flag = 24;
  map<uint64, Line> lines = 25;
  oneof payment { string card = 26; int32 cash = 27; }
  google.protobuf.Timestamp at = 28; google.protobuf.Duration wait = 29;
  google.protobuf.Int64Value boxed = 30; google.protobuf.Struct extra = 31;
  google.type.Date day = 32; google.type.TimeOfDay clock = 33; google.type.Money price = 34;
  google.type.Decimal exact = 35; google.type.DayOfWeek weekday = 36;
  google.protobuf.Any any = 37; google.protobuf.FieldMask mask = 38;
  enum Size { NONE = 0; LARGE = 1; BELOW = -1; }
  message Line { int32 n = 1; }
}`;
const PROTO2 = `syntax = "proto2";
message Old {
  required int32 id = 1; optional string name = 2 [default = "none"]; optional int64 count = 3;
  repeated int32 loose = 4; repeated int32 packed = 5 [packed = true];
  optional group Part = 6 { optional int32 n = 7; }
}`;

/** Java is given the message alone, without the zero that says it is the file's first. */
function codecOf(source: string) {
  const codec = new ProtobufCodec(source);
  return {
    written: (value: unknown) => Buffer.from(codec.encode(value)).toString('hex', 1),
    read: (hex: string) => codec.decode(Buffer.from(`00${hex}`, 'hex')) as object,
  };
}

/** Fields as callbacks see them, and the same as Java prints them. */
const CASES: [string, [object, string][]][] = [
  [
    PROTO3,
    [
      [{ i32: 0, full_name: '', size: 'NONE', maybe: null, next: null, words: [], card: null }, ''],
      [{ i32: -1, i64: -(2n ** 63n) }, 'i32: -1 i64: -9223372036854775808'],
      [{ u32: 2 ** 32 - 1, u64: 2n ** 64n - 1n }, 'u32: 4294967295 u64: 18446744073709551615'],
      [{ s32: -(2 ** 31), s64: -5 }, 's32: -2147483648 s64: -5'],
      [{ f32: 2 ** 32 - 1, f64: 2n ** 63n }, 'f32: 4294967295 f64: 9223372036854775808'],
      [{ sf32: -2, sf64: -(2 ** 40) }, 'sf32: -2 sf64: -1099511627776'],
      [{ small: 0.1, large: Number.NaN }, 'small: 0.1 large: NaN'],
      [{ large: -0 }, 'large: -0.0'],
      [{ full_name: 'é', raw: Buffer.from([255]) }, 'full_name: "\\303\\251" raw: "\\377"'],
      [{ full_name: '\ufeffa' }, 'full_name: "\\357\\273\\277a"'],
      [{ size: 'BELOW', sizes: ['NONE', 'LARGE'] }, 'size: BELOW sizes: NONE sizes: LARGE'],
      [{ size: 7, sizes: [8] }, 'size: 7 sizes: 8'],
      [{ maybe: 0, cash: 0 }, 'maybe: 0 cash: 0'],
      [{ packed: [0, -1], words: [''] }, 'packed: 0 packed: -1 words: ""'],
      [{ by_name: { '': 0 } }, 'by_name { key: "" value: 0 }'],
      [{ by_name: JSON.parse('{"__proto__":1}') }, 'by_name { key: "__proto__" value: 1 }'],
      [{ by_id: { '-1': 'a' } }, 'by_id { key: -1 value: "a" }'],
      [{ by_id: { 12345678: 'a' } }, 'by_id { key: 12345678 value: "a" }'],
      [{ by_flag: { false: 'LARGE' } }, 'by_flag { key: false value: LARGE }'],
      [
        { lines: { '18446744073709551615': { n: 1 } } },
        'lines { key: 18446744073709551615 value { n: 1 } }',
      ],
      [{ at: '1969-12-31T23:59:59.999999999Z' }, 'at { seconds: -1 nanos: 999999999 }'],
      [{ at: '1970-01-01T00:00:00Z' }, 'at { }'],
      [{ wait: { seconds: 90, nanos: 0 }, boxed: 0 }, 'wait { seconds: 90 } boxed { }'],
      [
        { extra: { a: [null, 0, '', false] } },
        'extra { fields { key: "a" value { list_value { values { null_value: NULL_VALUE } values { number_value: 0.0 } values { string_value: "" } values { bool_value: false } } } } }',
      ],
      [
        { day: '2026-03-14', clock: '09:30:00.500' },
        'day { year: 2026 month: 3 day: 14 } clock { hours: 9 minutes: 30 nanos: 500000000 }',
      ],
      [
        { price: { currency_code: 'EUR', units: 2, nanos: 5 }, exact: '1.10', weekday: 'SUNDAY' },
        'price { currency_code: "EUR" units: 2 nanos: 5 } exact { value: "1.10" } weekday: SUNDAY',
      ],
      [
        { any: { type_url: 'x/y', value: Buffer.from('a') }, mask: { paths: ['a'] } },
        'any { type_url: "x/y" value: "a" } mask { paths: "a" }',
      ],
    ],
  ],
  [
    PROTO2,
    [
      [{ id: 0, name: '', count: null }, 'id: 0 name: ""'],
      [
        { id: 1, name: 'none', count: 0, loose: [1, 2], packed: [3] },
        'id: 1 name: "none" count: 0 loose: 1 loose: 2 packed: 3',
      ],
      [{ id: 1, part: { n: 2 } }, 'id: 1 Part { n: 2 }'],
    ],
  ],
];

it.each(CASES)(
  'Java reads what Headrace writes, and Headrace what Java writes (%#)',
  async (source, cases) => {
    const type = await compileProto(source);
    const { written, read } = codecOf(source);
    const answers = await askJava(
      cases.flatMap(([fields, text]): Question[] => [
        ['proto-text', type, written(fields)],
        ['proto-write', type, text],
      ]),
    );
    for (const [fields, text] of cases) {
      const [theirReading, theirBytes] = answers.splice(0, 2);
      expect.soft(theirReading.trim()).toBe(text);
      expect.soft(read(theirBytes)).toEqual({ ...read(theirBytes), ...fields });
    }
  },
);

it('random messages come back from Java unchanged', async () => {
  const whole = (min: bigint, max: bigint) =>
    fc.bigInt(min, max).map((n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n));
  const [signed, unsigned] = [whole(-(2n ** 63n), 2n ** 63n - 1n), whole(0n, 2n ** 64n - 1n)];
  const text = fc.string({ unit: 'binary' });
  const message = fc.record({
    ...{ i32: fc.integer(), i64: signed, u64: unsigned, s64: signed, f64: unsigned, sf64: signed },
    large: fc.double(),
    full_name: text,
    raw: fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    maybe: fc.option(fc.integer()),
    packed: fc.array(signed),
    by_name: fc.dictionary(text, fc.integer()),
    by_id: fc.dictionary(signed.map(String), text),
    extra: fc.dictionary(text, fc.jsonValue({ maxDepth: 2 })),
  });
  const messages = fc.sample(message, { seed: 1, numRuns: 300 });
  const type = await compileProto(PROTO3);
  const { written, read } = codecOf(PROTO3);
  const copies = await askJava(messages.map((fields) => ['proto-copy', type, written(fields)]));
  expect(copies.map(read)).toEqual(messages.map((fields) => ({ ...read(''), ...fields })));
});
