/** A MySQL type, the Doris type that holds it, values to write, and how MySQL shows what we should store. */
type Column = readonly [
  mysql: string,
  doris: string,
  values: readonly (string | number)[],
  shown?: string,
];

const TEXTS = ["''", "'plain'", '\'李雷 "q" \\\\ 🙂\'', "'two\\nlines'"];
const BYTES = ["x''", "x'00ff10'", "x'c0'"];
const BASE64 = 'TO_BASE64(?)';

const TYPES: readonly Column[] = [
  ['BOOLEAN', 'TINYINT', [0, 1]],
  ['TINYINT', 'TINYINT', [-128, 127]],
  ['TINYINT UNSIGNED', 'SMALLINT', [0, 255]],
  ['SMALLINT', 'SMALLINT', [-32768, 32767]],
  ['SMALLINT UNSIGNED', 'INT', [65535]],
  ['MEDIUMINT', 'INT', [-8388608, 8388607]],
  ['MEDIUMINT UNSIGNED', 'INT', [16777215]],
  ['INT', 'INT', [-2147483648, 0]],
  ['INT UNSIGNED', 'BIGINT', [4294967295]],
  ['BIGINT', 'BIGINT', ['-9223372036854775808', '9007199254740993', 5]],
  ['BIGINT UNSIGNED', 'LARGEINT', ['18446744073709551615', 0]],
  ['FLOAT', 'FLOAT', [1.5, -0.25]],
  ['DOUBLE', 'DOUBLE', [0.1, -123456.789012345]],
  ['DECIMAL(10,2)', 'DECIMAL(10,2)', ['19.99', '-19.99', '0', '-0.05']],
  ['DECIMAL(38,10)', 'DECIMAL(38,10)', ['1234567890123456789012345678.0123456789']],
  ['BIT(1)', 'BOOLEAN', [0, 1], "ELT(? + 1, 'false', 'true')"],
  ['BIT(10)', 'INT', [513, 0], '? + 0'],
  ['BIT(64)', 'LARGEINT', ['18446744073709551615', 1], '? + 0'],
  ['DATE', 'DATE', ["'2024-02-29'", "'1969-12-31'", "'9999-12-31'"]],
  ['DATETIME', 'DATETIME', ["'2024-02-29 13:45:10'", "'1900-01-01 00:00:00'"]],
  ['DATETIME(3)', 'DATETIME(3)', ["'1969-12-31 23:59:59.999'"]],
  ['DATETIME(6)', 'DATETIME(6)', ["'2024-02-29 13:45:10.123456'", "'9999-12-31 23:59:59.999999'"]],
  ['TIMESTAMP(6)', 'STRING', ["'2024-02-29 05:45:10.123456'"], "CONCAT(REPLACE(?, ' ', 'T'), 'Z')"],
  ['TIME(6)', 'STRING', ["'13:45:10.000001'", "'838:59:58.5'", "'-12:30:00.25'"]],
  ['YEAR', 'INT', [1901, 2155]],
  ['CHAR(20)', 'STRING', TEXTS],
  ['VARCHAR(20)', 'STRING', TEXTS],
  ...['TINY', '', 'MEDIUM', 'LONG'].flatMap((size): Column[] => [
    [`${size}TEXT`, 'STRING', TEXTS],
    [`${size}BLOB`, 'STRING', BYTES, BASE64],
  ]),
  ['BINARY(3)', 'STRING', ["x'00ff10'"], BASE64],
  ['VARBINARY(8)', 'STRING', BYTES, BASE64],
  ["ENUM('a','b')", 'STRING', ["'a'", "'b'"]],
  ["SET('a','b','c')", 'STRING', ["'a,c'", "''"]],
  ['JSON', 'JSON', ["'[9007199254740993]'", '\'["x"]\'']],
  [
    'GEOMETRY',
    'JSON',
    ["ST_GeomFromText('LINESTRING(0 0,1 1)')"],
    'CONCAT(\'{"wkb":"\', TO_BASE64(ST_AsBinary(?)), \'","srid":null}\')',
  ],
];

export const COLUMNS = TYPES.map(([type, doris, values, shown = '?'], index) => ({
  name: `c${index}`,
  type,
  doris,
  values,
  shown: `CAST(${shown.replace('?', `c${index}`)} AS CHAR)`,
}));
