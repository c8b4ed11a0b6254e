import { createHash } from 'node:crypto';
import { Refusal } from '../../errors.js';
import { SELF_CONTAINED } from './changes.js';
import { type Fields, isRecord, uuidText } from './readers.js';
import { dateText } from './temporal.js';

/** What Debezium sends in place of a large value that an update did not change. */
export class Placeholder {
  private readonly text: string;
  /** Its bytes, under each `binary.handling.mode`. */
  private readonly binary: readonly string[];
  private readonly uuid: string;
  private readonly numbers: string;
  private readonly dates: string;
  private readonly hstore: string;
  private readonly length: number;

  constructor(setting = '__debezium_unavailable_value') {
    const isHex = setting.startsWith('hex:');
    const bytes = isHex ? Buffer.from(setting.slice(4), 'hex') : Buffer.from(setting);
    const text = bytes.toString();
    this.text = text;
    const base64 = bytes.toString('base64');
    const urlSafe = base64.replaceAll('+', '-').replaceAll('/', '_');
    this.binary = [...new Set([base64, urlSafe, bytes.toString('hex')])];
    this.uuid = nameUuid(bytes);
    this.numbers = bytes.join();
    this.dates = Array.from(bytes, dateText).join();
    this.length = bytes.length;
    this.hstore = JSON.stringify({ [text]: text });
  }

  /** Fills a row's unchanged columns from the row as it was. Undefined if it has none. */
  completer(
    row: Fields,
    before?: unknown,
    connector?: unknown,
  ): ((previous: unknown) => Fields) | undefined {
    const columns = Object.keys(row).filter((column) => this.is(row[column]));
    if (columns.length === 0) return undefined;
    return (previous) => {
      const values = columns.map((column) => {
        const earlier = [previous, before].find(
          (each) => isRecord(each) && (each[column] ?? null) !== null && !this.is(each[column]),
        );
        if (earlier) return [column, (earlier as Fields)[column]];
        throw missingValue(column, connector);
      });
      return { ...row, ...Object.fromEntries(values) };
    };
  }

  /** Whether JSON text may hold it. */
  occursIn(json: Buffer): boolean {
    return [this.text, ...this.binary, this.uuid, this.numbers].some((form) => json.includes(form));
  }

  /** It takes the shape of its column: text, bytes, a map, or an array of text, bytes, UUIDs, integers or dates. */
  private is(value: unknown): boolean {
    if (typeof value === 'string')
      return value === this.text || this.binary.includes(value) || value === this.hstore;
    if (!Array.isArray(value)) return isRecord(value) && value[this.text] === this.text;
    if (value.length === 1) return value[0] === this.uuid || this.is(value[0]);
    if (value.length !== this.length || typeof value[0] === 'object') return false;
    return [this.numbers, this.dates].includes(value.join());
  }
}

function missingValue(column: string, connector: unknown): Refusal {
  const cause = `The change leaves out "${column}", which is large and did not change`;
  if (SELF_CONTAINED.includes(connector))
    return new Refusal(
      'invalid',
      `${cause}. Changes from MySQL and MariaDB must hold whole rows. Set binlog_row_image=FULL at the source, and write the row again.`,
    );
  const mayBePostgres = connector === undefined || connector === 'postgresql';
  return new Refusal(
    'invalid',
    `${cause}, and its earlier value is not known here. Write that column again, or have Debezium take a snapshot of the row.` +
      (mayBePostgres ? ' In PostgreSQL, REPLICA IDENTITY FULL on the table prevents this.' : ''),
  );
}

/** Version 3, with no namespace, as Java's `UUID.nameUUIDFromBytes` makes it. */
function nameUuid(name: Buffer): string {
  const bytes = createHash('md5').update(name).digest();
  bytes[6] = (bytes[6]! & 0x0f) | 0x30;
  bytes[8] = (bytes[8]! & 0x3f) | 0x80;
  return uuidText(bytes);
}
