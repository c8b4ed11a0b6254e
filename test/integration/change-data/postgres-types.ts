/** A value as SQL writes it, and as a row should hold it. One text serves for both. */
type Value = string | readonly [sql: string, value: unknown];

/** PostgreSQL's types, with values from the ends of their ranges. */
const TYPES: Readonly<Record<string, readonly Value[]>> = {
  boolean: [
    ['t', true],
    ['f', false],
  ],
  smallint: [
    ['-32768', -32_768],
    ['32767', 32_767],
  ],
  integer: [['-2147483648', -(2 ** 31)]],
  bigint: [
    ['-9223372036854775808', -(2n ** 63n)],
    ['9007199254740993', 2n ** 53n + 1n],
    ['5', 5],
  ],
  oid: [['4294967295', 2 ** 32 - 1]],
  real: [['0.1', 0.1], ['3.4028235e38', 3.4028235e38], 'NaN', '-Infinity'],
  'double precision': [
    ['5e-324', 5e-324],
    ['1.7976931348623157e308', Number.MAX_VALUE],
    'Infinity',
  ],
  'numeric(10,2)': ['19.99', '-0.05', '0.00', '99999999.99'],
  'numeric(38,0)': ['9'.repeat(38), '-125', '1250'],
  'numeric(5,-2)': ['1234500'],
  numeric: ['1.000000000000000001', '-12', `0.${'0'.repeat(1_200)}1`, `1${'0'.repeat(1_600)}.5`],
  money: ['-92233720368547758.08', '12.34'],
  'bit(1)': [['1', true]],
  'bit(10)': [['1000000001', 513]],
  'bit(64)': [['1'.repeat(64), 2n ** 64n - 1n]],
  'varbit(16)': [['101', 5]],
  'char(3)': [['a', 'a  ']],
  'varchar(20)': ['', '李雷 "q" \\ 🙂', 'two\nlines'],
  citext: ['Mixed'],
  bytea: [['\\x00ff10', 'AP8Q'], ''],
  json: ['{"a":9007199254740993}'],
  jsonb: ['["x"]'],
  xml: ['<a>b</a>'],
  uuid: ['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  mood: ['glad', 'sad'],
  ltree: ['top.science'],
  hstore: [['a=>b', '{"a":"b"}']],
  inet: ['192.0.2.1'],
  cidr: ['192.0.2.0/24'],
  macaddr: ['08:00:2b:01:02:03'],
  macaddr8: ['08:00:2b:01:02:03:04:05'],
  int4range: ['[1,5)'],
  numrange: ['[1.5,2.5]'],
  daterange: ['[2024-02-01,2024-03-01)'],
  tsrange: ['["2024-02-29 13:45:10",)'],
  tsvector: ["'a' 'b'"],
  point: [['(1,2)', { x: 1, y: 2, wkb: 'AQEAAAAAAAAAAADwPwAAAAAAAABA', srid: null }]],
  date: [
    '2024-02-29',
    '1969-12-31',
    '0001-01-01',
    ['5874897-12-31', '+5874897-12-31'],
    'infinity',
    '-infinity',
  ],
  'time(3)': ['13:45:10.120', '23:59:59.999'],
  time: ['00:00:00', '13:45:10.000001', '24:00:00'],
  timetz: [['13:45:10.123456+02', '11:45:10.123456Z']],
  'timestamp(0)': ['2024-02-29 13:45:10', 'infinity', '-infinity'],
  'timestamp(3)': ['1969-12-31 23:59:59.999'],
  timestamp: [
    '2024-02-29 13:45:10.123456',
    '0001-01-01 00:00:00',
    '9999-12-31 23:59:59.999999',
    ['0044-03-15 12:00:00 BC', '-0043-03-15 12:00:00'],
    ['200000-01-01 00:00:00', '+200000-01-01 00:00:00'],
    'infinity',
    '-infinity',
  ],
  timestamptz: [
    ['2024-02-29 13:45:10.123456+08', '2024-02-29T05:45:10.123456Z'],
    'infinity',
    '-infinity',
  ],
  interval: [
    ['1 day 00:00:01.5', 86_401_500_000],
    ['-1 hour', -3_600_000_000],
  ],
  'text[]': [
    ['{a,NULL}', ['a', null]],
    ['{}', []],
  ],
  'integer[]': [['{1,2}', [1, 2]]],
  'numeric(6,2)[]': [['{1.50,-2}', ['1.50', '-2.00']]],
  'date[]': [['{2024-02-29}', ['2024-02-29']]],
  'timestamp[]': [['{"2024-02-29 13:45:10.123456"}', ['2024-02-29 13:45:10.123456']]],
};

export const CREATE_TYPES = `CREATE TYPE mood AS ENUM ('glad', 'sad');
  CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;`;

export const COLUMNS = Object.entries(TYPES).map(([type, values]) => ({
  name: `a_${type.replace('[]', '_array').replace(/\W+/g, '_')}`,
  type,
  values: values.map((each) => {
    const [sql, value] = typeof each === 'string' ? [each, each] : each;
    return { sql: `'${sql.replaceAll("'", "''")}'`, value };
  }),
}));
