import { integerOf } from '../integers.js';
import { stringifyJson } from '../json.js';
import { fitsInteger } from '../numbers.js';
import { signedBytes } from './decimals.js';
import { type Fields, isRecord } from './readers.js';

const SCHEMA_HEAD = /^\{"schema":.*?,"payload":/s;

/**
 * The key that a moved row had, as `read` gave it then. Its header holds the fields of the primary
 * key, untouched by the key's converter and transforms. So they are put in the form of the new `key`.
 */
export function oldKeyOf(
  old: Fields,
  key: Buffer,
  row: Fields,
  read: (key: Buffer) => unknown,
): unknown {
  const text = key.toString();
  if (text.startsWith('Struct{')) return structText(old);
  const own = read(key);
  const fields = Object.keys(old);
  const field = fields.find((name) => String(row[name]) === String(own)) ?? fields[0] ?? '';
  const part = isRecord(own) ? old : (old[field] ?? null);
  const isBinaryInteger = [4, 8].includes(key.length) && integerOf(key) === row[field];
  if (isBinaryInteger && fitsInteger(part, key.length * 8))
    return read(signedBytes(BigInt(part), key.length));
  const isFramed = key[0]! < 2;
  if (isFramed) return part;
  const head = SCHEMA_HEAD.exec(text)?.[0];
  if (head) return read(Buffer.from(`${head}${stringifyJson(part)}}`));
  const isUnquoted = typeof part === 'string' && !text.startsWith('"');
  return read(Buffer.from(isUnquoted ? part : stringifyJson(part)));
}

/** As `StringConverter` writes it. */
function structText(fields: Fields): string {
  const present = Object.entries(fields).filter(([, value]) => value !== null);
  return `Struct{${present.map(([name, value]) => `${name}=${value}`).join()}}`;
}
