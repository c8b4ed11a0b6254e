const INTEGER_BITS = { TINYINT: 8, SMALLINT: 16, INT: 32, BIGINT: 64, LARGEINT: 128 };
const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)?)?$/;
const BOOLEANS = { true: true, 1: true, false: false, 0: false };

/**
 * How a Doris column takes a JSON value. The function throws for a row that is filtered. Out of
 * strict mode, a bad value becomes NULL and long text is cut.
 */
export function castTo(definition: string) {
  const [, type, size, scale] = /^(\w+)(?:\((\d+)(?:, *(\d+))?\))?/.exec(definition.toUpperCase());
  const isRequired = /NOT NULL/i.test(definition);
  const cast = casterOf(type, size && Number(size), Number(scale ?? 0));
  return (value, strict, name) => {
    const text = typeof value === 'object' ? JSON.stringify(value) : String(value);
    const result = value === null ? null : cast(text, strict);
    if (result === undefined && strict) {
      throw new Error(`column(${name}) value is incorrect while strict mode is true`);
    }
    if (isRequired && (result ?? null) === null) {
      throw new Error(`column(${name}) values is null while columns is not nullable`);
    }
    return result ?? null;
  };
}

function casterOf(type: string, size: number | undefined, scale: number) {
  if (type in INTEGER_BITS) return (text) => integer(text, INTEGER_BITS[type]);
  switch (type) {
    case 'BOOLEAN':
      return (text) => BOOLEANS[text];
    case 'FLOAT':
    case 'DOUBLE':
      return (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : undefined);
    case 'DECIMAL':
      return (text) => decimal(text, size ?? 38, scale);
    case 'DATE':
      return (text) => dateTime(text, 0)?.slice(0, 10);
    case 'DATETIME':
      return (text) => dateTime(text, size ?? 0);
    case 'CHAR':
    case 'VARCHAR':
    case 'STRING':
    case 'TEXT':
    case 'ARRAY':
    case 'JSON':
      return (text, strict) => {
        if (!size || Buffer.byteLength(text) <= size) return text;
        return strict ? undefined : Buffer.from(text).toString('utf8', 0, size);
      };
    default:
      throw new Error(`The stand-in has no column type ${type}.`);
  }
}

function integer(text: string, bits: number) {
  if (text === 'true' || text === 'false') return Number(text === 'true');
  if (!/^-?\d+$/.test(text) || BigInt.asIntN(bits, BigInt(text)) !== BigInt(text)) return undefined;
  return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
}

/** Rounds to the scale, as Doris does even in strict mode. */
function decimal(text: string, precision: number, scale: number) {
  const match = /^(-?)(\d+)(?:\.(\d+))?$/.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = ''] = match;
  const tenths = BigInt(whole + fraction.padEnd(scale + 1, '0').slice(0, scale + 1));
  const units = String((tenths + 5n) / 10n);
  if (units.length > precision) return undefined;
  const digits = units.padStart(scale + 1, '0');
  return sign + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

/** The stand-in's time zone is UTC. */
function dateTime(text: string, digits: number) {
  const [, date, time = '00:00:00', fraction = '', zone = 'Z'] = DATE_TIME.exec(text) ?? [];
  const instant = new Date(`${date}T${time}${zone}`);
  if (Number.isNaN(instant.getTime())) return undefined;
  const seconds = instant.toISOString().slice(0, 19).replace('T', ' ');
  return digits ? `${seconds}.${fraction.padEnd(digits, '0').slice(0, digits)}` : seconds;
}
