import fc from 'fast-check';

const CONNECT = 'org.apache.kafka.connect.data';
const one = fc.constantFrom;
const quoted = (texts) => texts.map((text) => JSON.stringify(text));
const integers = (bits) => {
  const limit = 2n ** BigInt(bits - 1);
  const any = fc.bigInt({ min: -limit, max: limit - 1n });
  return fc.oneof(any, one(0n, 1n, -1n, 100n, limit - 1n, -limit)).map(String);
};
/** From before the year 1 to past 9999, with whole days and times of day among them. */
const millis = fc.oneof(
  fc.integer({ min: -7e13, max: 3e14 }),
  fc.noBias(fc.integer({ min: 0, max: 2e12 })),
  one(0, 86_399_999, 86_400_000, -1, 1_735_603_200_000, -12_219_292_800_001, -62_135_769_600_000),
);
const base64 = (minLength, maxLength) =>
  quoted(
    fc.uint8Array({ minLength, maxLength }).map((bytes) => Buffer.from(bytes).toString('base64')),
  );
// Java 17 prints some floats with more digits than they need, which later versions do not.
const FRACTIONS = ['1.0', '0.5', '-2.75', '0.1', '300.25', '0.0001', '1.5E7', '-0.0'];
const TEXTS = [
  '',
  'a',
  '李雷 🙂',
  'TRUE',
  '12',
  '-129',
  '+7',
  ' 3',
  '1.5',
  '2e3f',
  'NaN',
  '4294967296',
];

/** Each of Kafka Connect's types, and JSON text for values of it. */
const TYPES = {
  int8: [{ type: 'int8' }, integers(8)],
  int16: [{ type: 'int16' }, integers(16)],
  int32: [{ type: 'int32' }, integers(32)],
  int64: [{ type: 'int64' }, integers(64)],
  float: [{ type: 'float' }, one(...FRACTIONS)],
  double: [{ type: 'double' }, one(...FRACTIONS, '12345678.9', '-3.0E10', '1.0E300')],
  boolean: [{ type: 'boolean' }, one('true', 'false')],
  string: [{ type: 'string' }, quoted(one(...TEXTS))],
  bytes: [{ type: 'bytes' }, base64(0, 4)],
  decimal: [
    { type: 'bytes', name: `${CONNECT}.Decimal`, parameters: { scale: '2' } },
    base64(1, 12),
  ],
  tiny: [{ type: 'bytes', name: `${CONNECT}.Decimal`, parameters: { scale: '9' } }, base64(1, 2)],
  date: [
    { type: 'int32', name: `${CONNECT}.Date` },
    fc.integer({ min: -7e5, max: 3e6 }).map(String),
  ],
  time: [{ type: 'int32', name: `${CONNECT}.Time` }, fc.nat(86_399_999).map(String)],
  timestamp: [{ type: 'int64', name: `${CONNECT}.Timestamp` }, millis.map(String)],
  millis: [
    { type: 'int64', name: 'io.debezium.time.Timestamp' },
    fc.integer({ min: -7e11, max: 2e12 }).map(String),
  ],
  array: [{ type: 'array', items: { type: 'int64' } }, one('[]', '[1,2]')],
  map: [{ type: 'map', keys: { type: 'string' }, values: { type: 'int64' } }, one('{}', '{"k":1}')],
};
export type TypeName = keyof typeof TYPES;
export const ALL_TYPES = Object.keys(TYPES) as TypeName[];
export const UNNAMED_TYPES = ALL_TYPES.filter((type) => !('name' in TYPES[type][0]));
export const NAMES = ['a', 'b', 'c', 'd.e'];

/** A schema, and a value of it as JSON text. */
interface Sample {
  readonly schema: object;
  readonly text: string;
}

export function structOf(fields: Record<string, Sample>, more = {}): Sample {
  const entries = Object.entries(fields);
  return {
    schema: {
      type: 'struct',
      fields: entries.map(([field, { schema }]) => ({ ...schema, field })),
      ...more,
    },
    text: `{${entries.map(([name, { text }]) => `"${name}":${text}`)}}`,
  };
}

const orNull = ({ schema }: Sample): Sample => ({
  schema: { ...schema, optional: true },
  text: 'null',
});

/** Some are optional, some of those null, and some have defaults. */
export function leaves(types: readonly TypeName[]): fc.Arbitrary<Sample> {
  return one(...types).chain((type) => {
    const [schema, texts] = TYPES[type] as [object, fc.Arbitrary<string>];
    return fc.tuple(texts, texts, fc.nat(7)).map(([text, other, kind]) => {
      const hasDefault = kind < 2 && !/^-?\d{16}|^-0/.test(other);
      const sample = {
        schema: { ...schema, ...(hasDefault && { default: JSON.parse(other) }) },
        text,
      };
      return kind === 0 || kind === 2 ? orNull(sample) : sample;
    });
  });
}

export function structs(types: readonly TypeName[], depth = 1): fc.Arbitrary<Sample> {
  const inner = () =>
    fc
      .tuple(structs(types, depth - 1), fc.nat(3))
      .map(([each, kind]) => (kind ? each : orNull(each)));
  const field =
    depth > 0
      ? fc.oneof({ arbitrary: leaves(types), weight: 4 }, { arbitrary: inner(), weight: 1 })
      : leaves(types);
  return fc
    .record(Object.fromEntries(NAMES.map((name) => [name, field])), { requiredKeys: ['a'] })
    .map((fields) => structOf(fields));
}

/** Debezium's changes, and now and then a message that is none. */
export const envelopes: fc.Arbitrary<Sample> = fc
  .tuple(
    structs(ALL_TYPES, 0),
    one('c', 'u', 'd', 'r', 't', 'heartbeat'),
    one('"t1"', '" "', 'null'),
    fc.boolean(),
  )
  .map(([fields, op, route, inTransaction]) => {
    const text = (value) => ({ schema: { type: 'string', optional: true }, text: value });
    const long = (value) => ({ schema: { type: 'int64' }, text: value });
    const row = {
      schema: {
        ...fields.schema,
        optional: true,
        fields: [...fields.schema.fields, { ...text('').schema, field: 'to' }],
      },
      text: `${fields.text.slice(0, -1)},"to":${route}}`,
    };
    const transaction = structOf({ id: text('"tx"'), total_order: long('4') }, { optional: true });
    return structOf(
      {
        before: op === 'u' || op === 'd' ? row : orNull(row),
        after: op === 'd' || op === 't' ? orNull(row) : row,
        source: structOf({
          table: text('"rows"'),
          ts_ms: long('5'),
          lsn: long('9007199254740993'),
        }),
        transaction: inTransaction ? transaction : orNull(transaction),
        op: text(`"${op[0]}"`),
        ts_ms: long('6'),
      },
      { name: op === 'heartbeat' ? 'Heartbeat' : 'db.shop.rows.Envelope' },
    );
  });

/** As `JsonConverter` writes them, with a schema or without, and some tombstones. */
export function messages(samples: fc.Arbitrary<Sample>): fc.Arbitrary<string | null> {
  return fc.tuple(samples, fc.noBias(fc.nat(19))).map(([{ schema, text }, kind]) => {
    if (kind === 0 || text === 'null') return null;
    return kind < 8 ? text : `{"schema":${JSON.stringify(schema)},"payload":${text}}`;
  });
}

export function records(
  value: fc.Arbitrary<string | null>,
  key = fc.constant<string | null>(null),
) {
  return fc.record({
    topic: one('rows', 'db.shop.rows', 'db.shop.Items', 'p-rows', 'aab'),
    partition: fc.nat(9),
    offset: fc.nat(),
    timestamp: fc.integer({ min: 1.6e12, max: 1.8e12 }),
    headers: fc.subarray(['trace', 'skip']),
    key,
    value,
  });
}
