import { HeadraceError } from '../../errors.js';

export const DATABASES = ['mysql', 'postgresql', 'sqlserver'] as const;

export type Database = (typeof DATABASES)[number];

export interface SqlType {
  readonly name: string;
  readonly size: number | undefined;
  readonly scale: number | undefined;
  /** What follows the name and the size, such as `unsigned` or `with time zone`. */
  readonly rest: string;
  /** Those that have such a type. */
  readonly databases: readonly Database[];
}

const SQL_TYPE = /^\s*([a-z][a-z\d]*)\s*(?:\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\))?(.*)$/s;

const EVERYWHERE =
  'decimal|numeric|dec|date|time|timestamp|bit|smallint|int|integer|bigint|float|double|real|char|character|varchar|nchar|text|json|geometry';

const TYPE_NAMES: Readonly<Record<Database, RegExp>> = {
  mysql: new RegExp(
    `^(${EVERYWHERE}|fixed|datetime|serial|(tiny|medium)int|bool(ean)?|year|nvarchar|(var)?binary|blob|(tiny|medium|long)(text|blob)|enum|set|geometrycollection|(multi)?(point|linestring|polygon)|vector)$`,
  ),
  postgresql: new RegExp(
    `^(${EVERYWHERE}|money|timetz|timestamptz|interval|varbit|bool(ean)?|int[248]|float[48]|(small|big)?serial|oid|bpchar|citext|bytea|jsonb|xml|uuid|hstore|ltree|enum|inet|cidr|macaddr8?|(int[48]|num|ts|tstz|date)range|point|line|lseg|box|path|polygon|circle|geography|tsvector|vector|halfvec|sparsevec)$`,
  ),
  sqlserver: new RegExp(
    `^(${EVERYWHERE}|(small)?money|(small)?datetime|datetime2|datetimeoffset|tinyint|nvarchar|ntext|xml|(var)?binary|image|uniqueidentifier|rowversion|geography)$`,
  ),
};

/** The most decimals of a second that a column can have. */
const FINEST = { mysql: 6, postgresql: 6, sqlserver: 7 };

export function parseType(column: string, definition: string): SqlType {
  const [, name = '', size, scale, rest = ''] = SQL_TYPE.exec(definition.toLowerCase()) ?? [];
  const databases = DATABASES.filter(
    (each) =>
      TYPE_NAMES[each].test(name) && !(name.includes('time') && Number(size) > FINEST[each]),
  );
  const numberOf = (digits?: string): number | undefined => (digits ? Number(digits) : undefined);
  if (databases.length > 0)
    return { name, size: numberOf(size), scale: numberOf(scale), rest, databases };
  throw new HeadraceError(
    'plan',
    'BAD_COLUMN_TYPE',
    `debezium(): "${definition}" of the column "${column}" is not a type of MySQL, PostgreSQL or SQL Server. ` +
      "Write it as in the table, such as 'decimal(10,2)', 'date' or 'datetime(6)'.",
  );
}
