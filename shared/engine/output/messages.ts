import type { Place } from '../../operators/row.js';
import { compressBytes, expandBytes } from '../../state/compression.js';
import { stop } from '../task/signals.js';

const MAGIC = 'headrace ';
const FORMAT = 1;
const NEWLINE = 0x0a;

/** At three bytes a character, still within the limit on a record. */
const MAX_CHARACTERS = 300_000;

/** Less text than this takes longer to set up compression for than to send. */
const MIN_COMPRESSED = 4_096;

const SMALL_TEXT = 64 * 1024;

/** Who sent a message. As a `Place`, it is the partition that the sender reads. */
export interface Envelope extends Place {
  readonly stage: string;
  readonly epoch: number;
  /** Counts from 1, without gaps, for each sending task and receiving partition. */
  readonly number: number;
  readonly mark?: number | undefined;
}

/** The rows of each channel, one to a line. */
export type Channels = ReadonlyMap<string, readonly string[]>;

/** One channel's rows, each ended by a newline. */
export interface Lines {
  readonly text: string;
  readonly count: number;
}

type Size = [channel: string, count: number, length: number];

type Header = [format: number, envelope: Envelope, sizes: Size[], isCompressed: boolean];

export interface Message {
  readonly envelope: Envelope;
  /** Expands only when called, so a repeat costs nothing. */
  channels(): ReadonlyMap<string, Lines>;
}

/** Splits rows among as few messages as hold them. No rows still make one, for a mark. */
export function pack(channels: Channels): Channels[] {
  const parts = [new Map<string, string[]>()];
  let characters = 0;
  for (const [channel, lines] of channels) {
    let part: string[] | undefined;
    for (const line of lines) {
      if (characters > 0 && characters + line.length > MAX_CHARACTERS) {
        parts.push(new Map());
        part = undefined;
        characters = 0;
      }
      if (!part) {
        part = [];
        parts.at(-1)!.set(channel, part);
      }
      part.push(line);
      characters += line.length + 1;
    }
  }
  return parts;
}

/** One line of JSON that names the sender and measures each channel's rows, and then the rows. */
export function sealMessage(envelope: Envelope, channels: Channels): Buffer {
  const sizes: Size[] = [];
  let text = '';
  for (const [channel, lines] of channels) {
    const own = `${lines.join('\n')}\n`;
    sizes.push([channel, lines.length, own.length]);
    text += own;
  }
  const isCompressed = text.length >= MIN_COMPRESSED;
  const header = `${MAGIC}${JSON.stringify([FORMAT, envelope, sizes, isCompressed])}\n`;
  if (!isCompressed) return Buffer.from(header + text);
  return Buffer.concat([
    Buffer.from(header),
    compressBytes(text, text.length <= SMALL_TEXT ? 'small' : 'fast'),
  ]);
}

/** Undefined for bytes that are not one of our messages. */
export function openMessage(bytes: Buffer | null): Message | undefined {
  const headerEnd = bytes?.indexOf(NEWLINE) ?? -1;
  if (!bytes || headerEnd < 0 || bytes.toString('latin1', 0, MAGIC.length + 1) !== `${MAGIC}[`)
    return undefined;
  const header = bytes.toString('utf8', MAGIC.length, headerEnd);
  const [format, envelope, sizes, isCompressed] = JSON.parse(header) as Header;
  if (format > FORMAT) {
    throw stop(
      'MESSAGE_FORMAT',
      'A newer release of Headrace wrote this message. Upgrade, and then run "headrace resume".',
    );
  }
  return {
    envelope,
    channels() {
      const body = bytes.subarray(headerEnd + 1);
      const text = (isCompressed ? expandBytes(body) : body).toString();
      let end = 0;
      return new Map(
        sizes.map(([channel, count, length]) => {
          end += length;
          return [channel, { text: text.slice(end - length, end), count }];
        }),
      );
    },
  };
}
