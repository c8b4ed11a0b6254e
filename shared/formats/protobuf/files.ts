import protobuf, { type NamespaceBase, type Type } from 'protobufjs';

const PROTO3 = 'syntax = "proto3";';
const OPTIONS = 'File Message Field Oneof Enum EnumValue Service Method';
const DAYS = 'DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY';
const MONTHS =
  'MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER';

const numbered = (members: readonly string[], first: number): string =>
  members.map((member, place) => `${member} = ${place + first};`).join(' ');
const message = (name: string, ...fields: string[]): string =>
  `message ${name} { ${numbered(fields, 1)} }`;
const enumeration = (name: string, symbols: string): string =>
  `enum ${name} { ${numbered(symbols.split(' '), 0)} }`;

/** Files that Confluent's serializers import and never register, beyond those that the library has. */
const UNREGISTERED: Readonly<Record<string, string>> = {
  // Options change nothing on the wire, so they need only something to extend.
  'google/protobuf/descriptor.proto': OPTIONS.split(' ')
    .map((of) => message(`${of}Options`))
    .join(' '),
  'confluent/type/decimal.proto': message(
    'Decimal',
    'bytes value',
    'uint32 precision',
    'int32 scale',
  ),
  'google/type/date.proto': message('Date', 'int32 year', 'int32 month', 'int32 day'),
  'google/type/timeofday.proto': message(
    'TimeOfDay',
    'int32 hours',
    'int32 minutes',
    'int32 seconds',
    'int32 nanos',
  ),
  'google/type/decimal.proto': message('Decimal', 'string value'),
  'google/type/money.proto': message('Money', 'string currency_code', 'int64 units', 'int32 nanos'),
  'google/type/latlng.proto': message('LatLng', 'double latitude', 'double longitude'),
  'google/type/fraction.proto': message('Fraction', 'int64 numerator', 'int64 denominator'),
  'google/type/dayofweek.proto': enumeration('DayOfWeek', DAYS),
  'google/type/month.proto': enumeration('Month', MONTHS),
};

/** A message, with those declared inside it in their order, which is how a record names its type. */
export interface Declared {
  readonly type: Type;
  readonly nested: readonly Declared[];
}

/** Parses a `.proto` file and all that it imports, and gives the file's own messages. */
export function parseProto(source: string, references: ReadonlyMap<string, string>): Declared[] {
  const root = new protobuf.Root();
  const loaded = new Set<string>();
  const parse = (text: string): protobuf.IParserResult =>
    protobuf.parse(text, root, { keepCase: true });

  function load({ imports = [], weakImports = [] }: protobuf.IParserResult): void {
    for (const path of [...imports, ...weakImports]) {
      if (loaded.has(path)) continue;
      loaded.add(path);
      const bundled = protobuf.common.get(path);
      if (bundled) root.addJSON(bundled.nested!);
      else if (Object.hasOwn(UNREGISTERED, path))
        parse(`${PROTO3} package ${path.split('/').slice(0, -1).join('.')}; ${UNREGISTERED[path]}`);
      // Any other file that is missing matters only if one of its types is used.
      else if (references.has(path)) load(parse(references.get(path)!));
    }
  }

  const file = parse(source);
  const declared = messagesIn(file.package ? root.define(file.package) : root);
  load(file);
  root.resolveAll();
  return declared;
}

function messagesIn(namespace: NamespaceBase): Declared[] {
  return namespace.nestedArray
    .filter((each) => each instanceof protobuf.Type)
    .map((type) => ({ type, nested: messagesIn(type) }));
}
