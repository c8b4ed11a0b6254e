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

type Header = [
  format: number,
  envelope: Envelope,
  counts: [string, number][],
  isCompressed: boolean,
];

export interface Message {
  readonly envelope: Envelope;
  /** Expands only when called, so a repeat costs nothing. */
  channels(): Channels;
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

/** One line of JSON that names the sender and counts each channel's rows, and then the rows. */
export function sealMessage(envelope: Envelope, channels: Channels): Buffer {
  const counts = [...channels].map(([channel, lines]) => [channel, lines.length]);
  const text = [...channels.values()].map((lines) => lines.join('\n')).join('\n');
  const isCompressed = text.length >= MIN_COMPRESSED;
  const header = `${MAGIC}${JSON.stringify([FORMAT, envelope, counts, isCompressed])}\n`;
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
  const [format, envelope, counts, isCompressed] = JSON.parse(header) as Header;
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
      const lines = (isCompressed ? expandBytes(body) : body).toString().split('\n');
      return new Map(counts.map(([channel, count]) => [channel, lines.splice(0, count)]));
    },
  };
}
