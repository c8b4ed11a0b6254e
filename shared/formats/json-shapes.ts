import { STRING_OR_NUMBER } from './json.js';
import { JsonScanner } from './json-scanner.js';

/** A text that no shape fits is read as any other. One in this many of those gives a new shape. */
const MISSES_PER_LESSON = 256;
/** A shape that fitted fewer texts than this since the last lesson costs more than it saves. */
const MIN_HITS = MISSES_PER_LESSON / 4;
const MAX_SHAPES = 4;
/** `JSON.parse` is as quick on longer texts, and a string read from one could keep it all alive. */
const MAX_BYTES = 4_096;
const MAX_SCALARS = 128;
/** The compiler recurses into each, and a repeated field can hide any depth from `parseJson`. */
const MAX_CONTAINERS = 128;

const NAME_OR_SCALAR = new RegExp(`(${STRING_OR_NUMBER.source}|true|false|null)(\\s*:)?`, 'g');

interface Shape {
  /** Undefined if the text has another shape. */
  read(scanner: JsonScanner): object | undefined;
  hits: number;
}

/**
 * Reads JSON in a third of the time of `JSON.parse`, because the records of a topic mostly differ
 * only in their scalars. A shape is all the rest of a text, which is compared and never parsed:
 *
 *     {"id":▯,"tags":[▯,▯],"by":{"name":▯}}
 */
export class JsonShapes {
  private shapes: Shape[] = [];
  private misses = 0;
  private readonly scanner = new JsonScanner();

  /** What `parseJson` would give, or undefined if no known shape fits. */
  read(bytes: Buffer, start: number, end: number): object | undefined {
    if (end - start > MAX_BYTES) return undefined;
    if (this.shapes.length > 0) this.scanner.open(bytes, start, end);
    for (const shape of this.shapes) {
      this.scanner.at = start;
      const value = shape.read(this.scanner);
      if (!value) continue;
      shape.hits++;
      return value;
    }
    return undefined;
  }

  /** Notes a text that `read` could not take, and that `parseJson` could. */
  missed(text: string): void {
    if (++this.misses % MISSES_PER_LESSON !== 0) return;
    const proven = this.shapes.filter(({ hits }) => hits >= MIN_HITS);
    this.shapes = proven.sort((a, b) => b.hits - a.hits).slice(0, MAX_SHAPES - 1);
    for (const shape of this.shapes) shape.hits = 0;
    const read = text.length <= MAX_BYTES && /^\s*[[{]/.test(text) && compile(text);
    if (read) this.shapes.push({ read, hits: 0 });
  }
}

/** The code holds only numbers and JSON's punctuation. The names of fields reach it as values. */
function compile(text: string): Shape['read'] | undefined {
  const names: string[] = [];
  const steps: string[] = [];
  let gapStart = 0;
  const literal = text.replace(NAME_OR_SCALAR, (token, name, colon, at) => {
    if (colon) return `[name${names.push(fieldName(name)) - 1}]:`;
    const scalar = `scalar${steps.length}`;
    steps.push(`${passGap(text.slice(gapStart, at))} const ${scalar} = scanner.scalar();`);
    gapStart = at + token.length;
    return scalar;
  });
  if (steps.length > MAX_SCALARS || text.split(/[[{]/).length > MAX_CONTAINERS) return undefined;
  return new Function(
    ...names.map((_, place) => `name${place}`),
    `return (scanner) => {
      const { view, viewOffset, end } = scanner;
      let at;
      ${steps.join('\n')}
      ${passGap(text.slice(gapStart))}
      return scanner.at === end ? (${literal}) : undefined;
    }`,
  )(...names);
}

/** Read as a field's name, it is the one copy that V8 keeps, and compiles as a constant. */
function fieldName(token: string): string {
  return Object.keys(JSON.parse(`{${token}:0}`))[0]!;
}

/** Compares four bytes at a time. */
function passGap(gap: string): string {
  const bytes = Buffer.from(gap);
  const differs: string[] = [];
  for (let at = 0; at < bytes.length; at += bytes.length < 4 ? 1 : 4) {
    const word = Math.min(at, bytes.length - 4);
    differs.push(
      word < 0
        ? `view.getUint8(at + ${at}) !== ${bytes[at]}`
        : `view.getInt32(at + ${word}, true) !== ${bytes.readInt32LE(word)}`,
    );
  }
  return `at = viewOffset + scanner.at;
    if ((scanner.at += ${bytes.length}) > end || ${differs.join(' || ')}) return;`;
}
