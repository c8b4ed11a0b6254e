import avsc, { type Schema, type Type } from 'avsc';
import { messageOf, Refusal } from '../../errors.js';
import { narrow } from '../debezium/decimals.js';
import type { Fields } from '../debezium/readers.js';
import type { AvroType, UnionType } from './schema.js';

/** Members that take no bytes, such as nulls, which one value may hold. */
const MAX_EMPTY_MEMBERS = 10_000;

/** The library refuses many real names, so it knows fields and symbols only by their places. */
const placeNames: string[] = [];

export function placeName(place: number): string {
  placeNames[place] ??= `_${place}`;
  return placeNames[place];
}

export function placeOf(name: string): number {
  return Number(name.slice(1));
}

/** The library's cursor over bytes. */
interface Tap {
  readLong(): number;
}

interface Readable {
  _read(tap: Tap): unknown;
}

export interface StoredMap {
  readonly entries: readonly { readonly key: string; readonly value: unknown }[];
}

/**
 * Avro's binary encoding of one schema. In a _stored_ value, fields and symbols go by `placeName`,
 * unions are wrapped, and logical types are left as they are written.
 */
export class AvroBinary {
  private readonly names = new Map<AvroType, string>();
  private readonly type: Type;
  /** How many more members of arrays and maps may be read. */
  private readonly budget = { members: 0 };

  constructor(schema: AvroType) {
    const { budget } = this;
    /** The library makes room for any length that it reads, so a few bad bytes could fill the memory. */
    class BoundedArray extends avsc.types.ArrayType {
      _read(tap: Tap): unknown[] {
        const items: unknown[] = [];
        for (let count = tap.readLong(); count; count = tap.readLong()) {
          // A negative count is followed by the block's size in bytes.
          if (count < 0) tap.readLong();
          budget.members -= Math.abs(count);
          if (budget.members < 0) throw new Error('truncated buffer');
          for (let left = Math.abs(count); left > 0; left--)
            items.push((this.itemsType as unknown as Readable)._read(tap));
        }
        return items;
      }
    }
    const typeHook = (node: unknown, options: object): Type | undefined => {
      if (node === 'long') return exactLong();
      const isArray = (node as Fields).type === 'array';
      return isArray ? new BoundedArray(node as Schema, options) : undefined;
    };
    const options = { typeHook, wrapUnions: true, omitRecordMethods: true };
    this.type = avsc.Type.forSchema(this.describe(schema) as Schema, options);
  }

  read(bytes: Buffer): unknown {
    this.budget.members = bytes.length + MAX_EMPTY_MEMBERS;
    try {
      return this.type.fromBuffer(bytes);
    } catch (error) {
      throw new Refusal('undecodable', `The bytes do not fit their schema: ${messageOf(error)}.`);
    }
  }

  write(stored: unknown): Buffer {
    return this.type.toBuffer(stored);
  }

  wrap(branch: AvroType, stored: unknown): unknown {
    return stored === null ? null : { [this.nameOf(branch)]: stored };
  }

  /** For a stored value that is not null. */
  unwrap(union: UnionType, wrapped: unknown): [branch: AvroType, stored: unknown] {
    const branch = union.branches.find((each) => Object.hasOwn(wrapped!, this.nameOf(each)))!;
    return [branch, (wrapped as Fields)[this.nameOf(branch)]];
  }

  private nameOf(type: AvroType): string {
    return this.names.get(type) ?? type.kind;
  }

  private describe(type: AvroType): unknown {
    if (type.kind === 'union') return type.branches.map((branch) => this.describe(branch));
    if (type.kind === 'array') return { type: 'array', items: this.describe(type.members) };
    if (type.kind === 'map') return this.describeMap(type, type.members);
    if (!('name' in type) || this.names.has(type)) return this.nameOf(type);
    const head = { type: type.kind, name: placeName(this.names.size) };
    this.names.set(type, head.name);
    if (type.kind === 'fixed') return { ...head, size: type.size };
    if (type.kind === 'enum')
      return { ...head, symbols: type.symbols.map((_, place) => placeName(place)) };
    const fields = type.fields.map((field, place) => ({
      name: placeName(place),
      type: this.describe(field.type),
    }));
    return { ...head, fields };
  }

  /** The library's own maps lose the key `__proto__`. A record around an array has the same bytes. */
  private describeMap(map: AvroType, values: AvroType): unknown {
    const name = placeName(this.names.size);
    this.names.set(map, name);
    const fields = [
      { name: 'key', type: 'string' },
      { name: 'value', type: this.describe(values) },
    ];
    const items = { type: 'record', name: `${name}Entry`, fields };
    return { type: 'record', name, fields: [{ name: 'entries', type: { type: 'array', items } }] };
  }
}

/** A number where that is exact, and a bigint past 2^53. */
function exactLong(): Type {
  return avsc.types.LongType.__with({
    fromBuffer: (bytes: Buffer) => narrow(bytes.readBigInt64LE()),
    toBuffer(value: number | bigint): Buffer {
      const bytes = Buffer.allocUnsafe(8);
      bytes.writeBigInt64LE(BigInt(value));
      return bytes;
    },
    fromJSON: (value: number | bigint) => narrow(BigInt(value)),
    toJSON: (value: number | bigint) => value,
    isValid: (value: unknown) => typeof value === 'bigint' || Number.isSafeInteger(value),
    compare: (a: number | bigint, b: number | bigint) => Number(a > b) - Number(a < b),
  });
}
