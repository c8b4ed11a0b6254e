const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const LOWER_CASE = 0x20;
const E = 0x65;

/** So many digits are exact in a double, as is their power of ten, so one division rounds rightly. */
const EXACT_DIGITS = 15;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const [NULL, TRUE, FALS] = ['null', 'true', 'fals'].map((word) => Buffer.from(word).readInt32LE());
/** Neighbouring records share a text this long. A string that is sliced from it keeps it alive. */
const TEXT_BYTES = 4_096;

/** The bytes that stand for themselves in a string. */
const IS_PLAIN = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(byte >= 0x20 && byte < 0x80 && byte !== QUOTE && byte !== BACKSLASH),
);

/** Reads the scalars of a JSON text. Given anything doubtful, it moves past the end of the text. */
export class JsonScanner {
  bytes: Buffer = Buffer.alloc(0);
  /** Of all the memory that `bytes` lies in, and where it lies. */
  view: DataView = new DataView(this.bytes.buffer);
  viewOffset = 0;
  at = 0;
  end = 0;
  /** A character for each byte from `textStart` on. Slicing it is far quicker than decoding. */
  private text = '';
  private textStart = 0;

  open(bytes: Buffer, start: number, end: number): void {
    const isNext = bytes === this.bytes && start >= this.end;
    if (!isNext || end > this.textStart + this.text.length) {
      this.text = bytes.toString('latin1', start, Math.max(end, start + TEXT_BYTES));
      this.textStart = start;
    }
    if (!isNext) {
      if (bytes.buffer !== this.view.buffer) this.view = new DataView(bytes.buffer);
      this.viewOffset = bytes.byteOffset;
      this.bytes = bytes;
    }
    this.end = end;
  }

  scalar(): unknown {
    const first = this.bytes[this.at]!;
    if (first === QUOTE) return this.string();
    return first <= NINE ? this.number() : this.word();
  }

  private string(): unknown {
    const { bytes } = this;
    const start = this.at + 1;
    let end = start;
    while (IS_PLAIN[bytes[end]!] === 1) end++;
    if (bytes[end] !== QUOTE) return this.encodedString(end);
    this.at = end + 1;
    return this.text.slice(start - this.textStart, end - this.textStart);
  }

  /** A string with escapes, or beyond ASCII, from `end` on. */
  private encodedString(end: number): unknown {
    const { bytes, at } = this;
    let needsParsing = false;
    for (; end < this.end && bytes[end] !== QUOTE; end++) {
      needsParsing ||= bytes[end] === BACKSLASH || bytes[end]! < 0x20;
      if (bytes[end] === BACKSLASH) end++;
    }
    const token = bytes.toString('utf8', at, end + 1);
    this.at = end + 1;
    if (token.includes('\ufffd')) return this.giveUp();
    try {
      return needsParsing ? JSON.parse(token) : token.slice(1, -1);
    } catch {
      return this.giveUp();
    }
  }

  private number(): unknown {
    const { bytes } = this;
    const isNegative = bytes[this.at] === MINUS;
    const start = isNegative ? this.at + 1 : this.at;
    let at = start;
    let digits = 0;
    let scale = 1;
    while (isDigit(bytes[at]!)) digits = digits * 10 + (bytes[at++]! - ZERO);
    if (at === start || (bytes[start] === ZERO && at > start + 1)) return this.giveUp();
    if (bytes[at] === POINT && isDigit(bytes[at + 1]!)) {
      for (at++; isDigit(bytes[at]!); scale *= 10) digits = digits * 10 + (bytes[at++]! - ZERO);
    }
    if (at - start > EXACT_DIGITS || (bytes[at]! | LOWER_CASE) === E) return this.longNumber();
    this.at = at;
    return (isNegative ? -digits : digits) / scale;
  }

  private longNumber(): unknown {
    NUMBER.lastIndex = this.at - this.textStart;
    const value = Number(NUMBER.exec(this.text)?.[0]);
    this.at = NUMBER.lastIndex + this.textStart;
    return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : this.giveUp();
  }

  private word(): unknown {
    const { at } = this;
    // In an object or array, a byte follows even the shortest.
    if (at + 5 > this.end) return this.giveUp();
    const word = this.view.getInt32(this.viewOffset + at, true);
    this.at += 4;
    if (word === NULL) return null;
    if (word === TRUE) return true;
    return word === FALS && this.bytes[this.at++] === E ? false : this.giveUp();
  }

  private giveUp(): undefined {
    this.at = this.end + 1;
  }
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= NINE;
}
