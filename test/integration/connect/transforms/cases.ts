import fc from 'fast-check';
import {
  ALL_TYPES,
  envelopes,
  leaves,
  messages,
  NAMES,
  records,
  structOf,
  structs,
  UNNAMED_TYPES,
} from './records.js';

const KAFKA = 'org.apache.kafka.connect.transforms';
const UNWRAP = 'io.debezium.transforms.ExtractNewRecordState';
const one = fc.constantFrom;
const some = (...choices) => fc.subarray(choices, { minLength: 1 }).map(String);
const options = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) });
const DEFAULTS = { 'replace.null.with.default': one('true', 'false') };
const anyRows = messages(structs(ALL_TYPES));

/** A connector's keys for these transforms, in order. One may hold its predicate's keys as `when`. */
function configOf(...steps) {
  const under = (prefix, keys) => Object.entries(keys).map(([key, value]) => [prefix + key, value]);
  const keys = steps.flatMap(({ when, ...step }, at) => [
    ...under(`transforms.t${at}.`, when ? { ...step, predicate: `p${at}` } : step),
    ...under(`predicates.p${at}.`, when ?? {}),
  ]);
  return { transforms: steps.map((_, at) => `t${at}`).join(), ...Object.fromEntries(keys) };
}

function ofRecords(type, keys, values = anyRows) {
  return fc.record({
    config: keys.map((own) => configOf({ type, ...own })),
    record: records(values),
  });
}

function ofParts(name, keys, values = anyRows) {
  const ofKeys = fc.record({
    config: keys.map((own) => configOf({ type: `${KAFKA}.${name}$Key`, ...own })),
    // A key that is a bare number or boolean is read as text, since most such keys are.
    record: records(
      fc.constant('1'),
      values.filter((text) => text === null || /^["[{]/.test(text)),
    ),
  });
  return fc.oneof(ofRecords(`${KAFKA}.${name}$Value`, keys, values), ofKeys);
}

const castTypes = one('int8', 'int16', 'int32', 'int64', 'float64', 'boolean', 'string', 'FLOAT32');
const FORMATS = [
  'yyyy-MM-dd',
  'yyyy-MM-dd HH:mm:ss',
  "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
  "yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'",
  'yyyyMMddHHmmss',
  'EEE, d MMM yyyy HH:mm:ss Z',
  "MMMM d, y h:mm a 'o''clock' z",
  'dd/MM/yyyy kk:mm X',
];
const ONLY_WRITTEN = ['YYYY-MM-dd', "yy D u K''S EEEE zzzz LLL"];
const TIME_TEXTS = [
  [
    '2024-02-29',
    '2023-02-31',
    '0001-01-01',
    '1582-10-10',
    '1500-02-29',
    '2024-2-9 and more',
    '2024-14-00',
    '2024/02/29',
  ],
  ['2024-02-29 13:45:10', '9999-12-31 24:60:61', '2024-02-29  3:4:5', '2024-02-29T13:45:10'],
  ['2024-02-29T13:45:10.123+05:30', '2024-02-29T13:45:10.5Z', '2024-02-29T13:45:10.123-0800'],
  ['2024-02-29T13:45:10.123456Z', '1969-12-31T23:59:59.000Z'],
  ['20240229134510', '202402291345100', '2024'],
  [
    'Thu, 29 Feb 2024 13:45:10 -0330',
    'monday, 1 MARCH 2024 01:02:03 GMT',
    'Thu, 29 Feb 2024 13:45:10 GMT+8:00',
  ],
  [
    "May 4, 2024 12:05 AM o'clock UTC",
    "Dec 4, 2024 12:05 pm o'clock +0100",
    "May 4, 2024 3:05 PM o'clock GMT",
  ],
  ['29/02/2024 24:15 +02', '29/02/2024 07:15 Z'],
];
const targets = one('string', 'unix', 'Date', 'Time', 'Timestamp');
const precision = {
  'unix.precision': one('seconds', 'milliseconds', 'microseconds', 'nanoseconds'),
};
const times = ['date', 'time', 'timestamp', 'millis', 'millis', 'int32', 'double'] as const;
const formats = one(...FORMATS, ...ONLY_WRITTEN);

const predicates = one(
  { type: `${KAFKA}.predicates.RecordIsTombstone` },
  { type: `${KAFKA}.predicates.HasHeaderKey`, name: 'skip' },
  { type: `${KAFKA}.predicates.TopicNameMatches`, pattern: 'db\\..*|row' },
  { type: `${KAFKA}.predicates.TopicNameMatches`, pattern: '(?i).*\\Q.items\\E' },
);

/** Configurations and records, by what they try. */
export const CASES = {
  Cast: fc.oneof(
    ofParts(
      'Cast',
      options(
        { spec: fc.tuple(castTypes, castTypes).map(([a, b]) => `a:${a},d.e:${b}`) },
        DEFAULTS,
      ),
    ),
    // Kafka Connect leaves a whole value the name of its old type, which no sink can then write.
    ofParts('Cast', options({ spec: castTypes }), messages(leaves(UNNAMED_TYPES))),
  ),
  ExtractField: ofParts(
    'ExtractField',
    options(
      { field: one(...NAMES, 'a.b', 'b.`d.e`', '`d.e`.a') },
      { 'field.syntax.version': one('V1', 'V2'), ...DEFAULTS },
    ),
  ),
  Flatten: ofParts(
    'Flatten',
    options({}, { delimiter: one('_', '.', '') }),
    messages(structs(ALL_TYPES, 2)),
  ),
  InsertField: ofParts(
    'InsertField',
    options(
      { 'static.field': one('s', 's!', 'c'), 'static.value': one('x', '') },
      {
        'topic.field': one('t?'),
        'partition.field': one('p'),
        'offset.field': one('o!'),
        'timestamp.field': one('ts'),
        ...DEFAULTS,
      },
    ),
  ),
  MaskField: ofParts(
    'MaskField',
    options(
      { fields: one('a', 'b,c') },
      { replacement: one('***', '7', '300', '-1.25'), ...DEFAULTS },
    ),
  ),
  ReplaceField: ofParts(
    'ReplaceField',
    options(
      {},
      {
        include: some(...NAMES),
        exclude: some('b', 'c'),
        renames: some('a:x', 'd.e:y', 'z:w'),
        ...DEFAULTS,
      },
    ),
  ),
  TimestampConverter: fc.oneof(
    ofParts(
      'TimestampConverter',
      options(
        { 'target.type': targets, format: formats, field: one('a', 'b') },
        { ...precision, ...DEFAULTS },
      ),
      messages(structs(times, 0)),
    ),
    ofParts(
      'TimestampConverter',
      options({ 'target.type': targets, format: formats }, precision),
      messages(leaves(times)),
    ),
    fc.nat(FORMATS.length - 1).chain((at) => {
      const rows = one(...TIME_TEXTS[at]).map((text) =>
        structOf({ a: { schema: { type: 'string' }, text: `"${text}"` } }),
      );
      return ofParts(
        'TimestampConverter',
        options({ 'target.type': targets, format: one(FORMATS[at]), field: one('a') }),
        messages(rows),
      );
    }),
  ),
  ValueToKey: ofRecords(`${KAFKA}.ValueToKey`, options({ fields: some('a', 'b') }, DEFAULTS)),
  RegexRouter: ofRecords(
    `${KAFKA}.RegexRouter`,
    one(
      { regex: '([^.]+)\\.([^.]+)\\.([^.]+)', replacement: '$3_$2' },
      { regex: 'p-(.*)', replacement: '$10\\$' },
      { regex: '.*', replacement: 'x_$0' },
      { regex: '(?<first>a|aa)(c)?b??', replacement: '$2$' + '{first}!' },
      { regex: '(?i)DB.SHOP.(.*?)', replacement: '' },
      { regex: 'row', replacement: 'no' },
    ),
  ),
  Filter: ofRecords(
    `${KAFKA}.Filter`,
    options({ when: predicates }, { negate: one('true', 'false') }),
  ),
  ExtractNewRecordState: ofRecords(
    UNWRAP,
    options(
      {},
      {
        'delete.tombstone.handling.mode': one(
          'drop',
          'tombstone',
          'rewrite',
          'rewrite-with-tombstone',
          'delete-to-tombstone',
        ),
        'add.fields': some('op', 'table', 'source.ts_ms', 'ts_ms', 'lsn:position', 'id', 'absent'),
        'add.fields.prefix': one('', 'x_'),
        'route.by.field': one('to'),
        ...DEFAULTS,
      },
    ),
    messages(envelopes),
  ),
  'a chain': fc.record({
    config: fc.tuple(predicates, castTypes, one('true', 'false')).map(([when, type, negate]) =>
      configOf(
        {
          type: UNWRAP,
          'delete.tombstone.handling.mode': 'rewrite',
          'add.fields': 'source.ts_ms',
          'add.headers': 'op',
        },
        {
          type: `${KAFKA}.Filter`,
          when: { type: `${KAFKA}.predicates.HasHeaderKey`, name: '__op' },
          negate: 'true',
        },
        { type: `${KAFKA}.RegexRouter`, regex: 'p-(.*)', replacement: 'db.$1' },
        { type: `${KAFKA}.InsertField$Value`, 'topic.field': 'topic', when, negate },
        {
          type: `${KAFKA}.TimestampConverter$Value`,
          field: '__source_ts_ms',
          'target.type': 'Timestamp',
        },
        { type: `${KAFKA}.ReplaceField$Value`, renames: 'a:id' },
        { type: `${KAFKA}.Cast$Value`, spec: `id:${type},__source_ts_ms:string` },
        { type: `${KAFKA}.ValueToKey`, fields: 'id' },
        { type: `${KAFKA}.ExtractField$Key`, field: 'id' },
      ),
    ),
    record: records(messages(envelopes)),
  }),
};
