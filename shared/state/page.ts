import { compress, expand } from './compression.js';
import { commonPrefix, type Entries, type EntryList } from './entries.js';
import { hashKeys } from './filter.js';

/**
 * The unit of compression: all keys, then all values, in one string that is searched in place.
 * Stored as varints (the count, then each length in UTF-16 units) followed by that text.
 */
export class Page implements Entries {
  readonly length: number;
  readonly prefix: string;

  private constructor(
    private readonly text: string,
    /** Where each key starts, then each value, then the end of the text. */
    private readonly starts: Uint32Array,
  ) {
    this.length = starts.length >>> 1;
    this.prefix = this.length === 0 ? '' : commonPrefix(this.key(0), this.key(this.length - 1));
  }

  static of({ keys, values }: EntryList): Page {
    const parts = keys.concat(values);
    const starts = new Uint32Array(parts.length + 1);
    for (let i = 0; i < parts.length; i++) starts[i + 1] = starts[i]! + parts[i]!.length;
    return new Page(parts.join(''), starts);
  }

  static decode(encoded: string): Page {
    const bytes = expand(encoded);
    let at = 0;
    const readVarint = (): number => {
      let value = 0;
      for (let shift = 0; ; shift += 7) {
        const byte = bytes[at++]!;
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80)) return value;
      }
    };
    const starts = new Uint32Array(2 * readVarint() + 1);
    for (let i = 1; i < starts.length; i++) starts[i] = starts[i - 1]! + readVarint();
    return new Page(bytes.toString('utf8', at), starts);
  }

  encode(): string {
    const { starts, text } = this;
    const bytes = Buffer.allocUnsafe(4 * starts.length + Buffer.byteLength(text));
    let at = 0;
    for (let i = 0; i < starts.length; i++) {
      let value = i === 0 ? this.length : starts[i]! - starts[i - 1]!;
      for (; value > 0x7f; value >>>= 7) bytes[at++] = value | 0x80;
      bytes[at++] = value;
    }
    return compress(bytes.subarray(0, at + bytes.write(text, at)));
  }

  /** About how many bytes it takes in memory. Text beyond Latin-1 takes two a character. */
  get memory(): number {
    const width = /[\u0100-\uffff]/.test(this.text) ? 2 : 1;
    return this.text.length * width + this.starts.byteLength + 300;
  }

  addHashesTo(hashes: number[]): void {
    hashKeys(this.text, this.starts, this.length, this.prefix, hashes);
  }

  key(position: number): string {
    return this.text.slice(this.starts[position], this.starts[position + 1]);
  }

  value(position: number): string {
    return this.key(this.length + position);
  }

  get(key: string): string | undefined {
    const position = this.seek(key);
    const found = position < this.length && this.compare(position, key, 0) === 0;
    return found ? this.value(position) : undefined;
  }

  seek(key: string): number {
    const { prefix } = this;
    for (let i = 0; i < prefix.length; i++) {
      const difference = key.charCodeAt(i) - this.text.charCodeAt(i);
      if (difference !== 0) return difference > 0 ? this.length : 0;
    }
    let low = 0;
    let high = this.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.compare(middle, key, prefix.length) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private compare(position: number, key: string, skip: number): number {
    const start = this.starts[position]!;
    const length = this.starts[position + 1]! - start;
    const end = Math.min(length, key.length);
    for (let i = skip; i < end; i++) {
      const difference = this.text.charCodeAt(start + i) - key.charCodeAt(i);
      if (difference !== 0) return difference;
    }
    return length - key.length;
  }
}
