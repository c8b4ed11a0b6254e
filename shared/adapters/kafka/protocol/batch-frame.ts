import { createCRC32, type IHasher } from 'hash-wasm';
import { type Piece, piecesOf } from '../../../formats/batch-pieces.js';
import type { RecordBatch } from '../../../formats/records.js';
import type { Compression } from '../types.js';
import { CODECS, compress, decompressor } from './compression.js';

/** Where each field of a version 2 batch header starts. */
const AT = {
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTime: 27,
  maxTime: 35,
  producerId: 43,
  producerEpoch: 51,
  sequence: 53,
  count: 57,
};
export const HEADER_BYTES = 61;
const FLAGS = { codec: 0x07, appendTime: 0x08, transactional: 0x10, control: 0x20 };
const MAGIC = 2;
const CASTAGNOLI = 0x82f63b78;

let hasher: Promise<IHasher> | undefined;

async function crc32c(...pieces: Buffer[]): Promise<number> {
  hasher ??= createCRC32(CASTAGNOLI);
  const crc = (await hasher).init();
  for (const piece of pieces) crc.update(piece);
  return Number.parseInt(crc.digest(), 16);
}

export interface BatchOrigin {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly sequence: number;
  readonly transactional: boolean;
}

/** A batch as a broker takes it: its header, then its records. */
export async function frameBatch(
  batch: RecordBatch,
  origin: BatchOrigin,
  compression: Compression,
): Promise<[header: Buffer, records: Buffer]> {
  const records = await compress(compression, batch.bytes);
  const header = Buffer.allocUnsafe(HEADER_BYTES).fill(0);
  const attributes = CODECS[compression] | (origin.transactional ? FLAGS.transactional : 0);
  header.writeInt32BE(HEADER_BYTES - AT.leaderEpoch + records.length, AT.length);
  header.writeInt32BE(-1, AT.leaderEpoch);
  header.writeInt8(MAGIC, AT.magic);
  header.writeInt16BE(attributes, AT.attributes);
  header.writeInt32BE(batch.count - 1, AT.lastOffsetDelta);
  header.writeBigInt64BE(BigInt(batch.baseTime), AT.baseTime);
  header.writeBigInt64BE(BigInt(batch.maxTime), AT.maxTime);
  header.writeBigInt64BE(origin.producerId, AT.producerId);
  header.writeInt16BE(origin.producerEpoch, AT.producerEpoch);
  header.writeInt32BE(origin.sequence, AT.sequence);
  header.writeInt32BE(batch.count, AT.count);
  header.writeUInt32BE(await crc32c(header.subarray(AT.attributes), records), AT.crc);
  return [header, records];
}

/** A fetched batch, whose records are not decoded until they are wanted. */
export class Frame {
  readonly baseOffset: number;
  /** Past its last offset, even if compaction has removed that record. */
  readonly endOffset: number;
  readonly count: number;
  private readonly attributes: number;

  constructor(readonly bytes: Buffer) {
    if (bytes[AT.magic] !== MAGIC) throw new Error('it has a format from before Kafka 0.11');
    this.baseOffset = Number(bytes.readBigInt64BE(0));
    this.endOffset = this.baseOffset + bytes.readInt32BE(AT.lastOffsetDelta) + 1;
    this.count = bytes.readInt32BE(AT.count);
    this.attributes = bytes.readInt16BE(AT.attributes);
  }

  /** Whether it holds a transaction marker rather than records. */
  get isControl(): boolean {
    return (this.attributes & FLAGS.control) !== 0;
  }

  /** Its producer, if it is part of a transaction. */
  get transaction(): bigint | undefined {
    if ((this.attributes & FLAGS.transactional) === 0) return undefined;
    return this.bytes.readBigInt64BE(AT.producerId);
  }

  /** The broker's time, where the topic puts that in place of every record's own. */
  get appendTime(): number | undefined {
    return this.attributes & FLAGS.appendTime ? this.time(AT.maxTime) : undefined;
  }

  get isCompressed(): boolean {
    return (this.attributes & FLAGS.codec) !== CODECS.none;
  }

  /** The records of a compressed batch. */
  async inflate(): Promise<AsyncIterator<Piece>> {
    const decompress = await decompressor(this.attributes & FLAGS.codec);
    const batch = await this.open();
    return piecesOf(batch, this.baseOffset, decompress(batch.bytes));
  }

  /** Its records as they are stored. */
  async open(): Promise<RecordBatch> {
    if ((await crc32c(this.bytes.subarray(AT.attributes))) !== this.bytes.readUInt32BE(AT.crc)) {
      throw new Error('its checksum is wrong');
    }
    const bytes = this.bytes.subarray(HEADER_BYTES);
    const { count } = this;
    return { count, baseTime: this.time(AT.baseTime), maxTime: this.time(AT.maxTime), bytes };
  }

  private time(at: number): number {
    return Number(this.bytes.readBigInt64BE(at));
  }
}

/** The whole batches in fetched bytes. The broker may have cut the last one short. */
export function* framesOf(bytes: Buffer): Generator<Frame> {
  for (let at = 0; at + AT.leaderEpoch <= bytes.length; ) {
    const end = at + AT.leaderEpoch + bytes.readInt32BE(at + AT.length);
    if (end > bytes.length) return;
    yield new Frame(bytes.subarray(at, end));
    at = end;
  }
}
