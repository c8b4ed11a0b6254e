import type { BlockReader } from './blocks.js';
import type { Block } from './cache.js';
import { compress, expand } from './compression.js';
import type { Staging } from './staging.js';

/** Bytes that are committed with the head: compressed, cut into blocks, and ended inside it. */
export interface Attachment {
  readonly inline: string;
  readonly blocks: readonly string[];
  /** Of the blocks. */
  readonly bytes: number;
}

/** Up to 16 blocks' worth, a document costs the same for each byte. Beyond, it costs more. */
const CHUNK_MULTIPLES = [16, 8, 4, 2];

/** Below these sizes, a tenth less saves next to nothing. Above them, it takes too long. */
const SQUEEZED_BYTES = { from: 6 * 1024, to: 384 * 1024 };

export function writeAttachment(staging: Staging, data: Buffer): Attachment {
  const { blockBytes, inlineBytes } = staging.layout;
  const isSqueezed = data.length >= SQUEEZED_BYTES.from && data.length <= SQUEEZED_BYTES.to;
  const text = compress(data, isSqueezed ? 'small' : 'fast');
  const blocks: string[] = [];
  let at = 0;
  // A block costs as much to create and delete as a head of its size does to replace, and the head
  // is replaced anyway. So the tail rides there, if that leaves room for the rest.
  while (text.length - at > 3 * inlineBytes) {
    const multiple = CHUNK_MULTIPLES.find((n) => at + n * blockBytes <= text.length) ?? 1;
    const body = text.slice(at, at + multiple * blockBytes);
    blocks.push(staging.add(body, toChunk(body)));
    at += body.length;
  }
  return { inline: text.slice(at), blocks, bytes: at };
}

export async function readAttachment(reader: BlockReader, stored: Attachment): Promise<Buffer> {
  const chunks = await Promise.all(stored.blocks.map((id) => reader.read(id, toChunk)));
  return expand(chunks.map((chunk) => chunk.text).join('') + stored.inline);
}

function toChunk(text: string): Block & { readonly text: string } {
  return { text, memory: text.length };
}
