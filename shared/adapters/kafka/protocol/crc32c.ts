import { createCRC32, type IHasher } from 'hash-wasm';

/*
 * Every byte that is read or written is checksummed, and tables manage only a gigabyte a second.
 * But the CRC's polynomial divides y^5275 + y^4508 + y^2751 + 1, where y is a shift by one byte. So
 * the first byte of a message can be dropped if it is XORed into the three bytes that lie these
 * distances after it. That is done 16 bytes at a time, and the tables get the few that remain.
 */
const CASTAGNOLI = 0x82f63b78;
const SPAN = 5_275;
const DISTANCES = [SPAN - 4_508, SPAN - 2_751, SPAN];
const STEP = 16;

interface Folder {
  readonly memory: { readonly buffer: ArrayBuffer };
  /** Drops the bytes from `at` up to `end`, which lies one or more whole steps further on. */
  fold(at: number, end: number): void;
}

/** Node has this global, but TypeScript declares it only for browsers. */
declare const WebAssembly: {
  instantiate(bytes: Uint8Array): Promise<{ instance: { exports: Folder } }>;
};

let tools: Promise<{ tables: IHasher; window: Buffer; fold: Folder['fold'] }> | undefined;

/** The checksum of these pieces joined, which must come to at least four bytes. */
export async function crc32c(...pieces: Buffer[]): Promise<number> {
  tools ??= loadTools();
  const { tables, window, fold } = await tools;
  // A CRC starts by inverting four bytes. That must be done before they are dropped, and not after.
  const invertStart = (): number => window.writeInt32LE(~window.readInt32LE());
  let filled = 0;
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; ) {
      const copied = piece.copy(window, filled, at);
      at += copied;
      filled += copied;
      const dropped = Math.floor((filled - SPAN) / STEP) * STEP;
      if (dropped <= 0) continue;
      invertStart();
      fold(0, dropped);
      filled = window.copy(window, 0, dropped, filled);
      invertStart();
    }
  }
  return Number.parseInt(tables.init().update(window.subarray(0, filled)).digest(), 16);
}

async function loadTools(): NonNullable<typeof tools> {
  const [tables, { instance }] = await Promise.all([
    createCRC32(CASTAGNOLI),
    WebAssembly.instantiate(folderModule()),
  ]);
  const { memory, fold } = instance.exports;
  return { tables, window: Buffer.from(memory.buffer), fold };
}

/** A `Folder` in WebAssembly, since JavaScript has no 16-byte XOR. */
function folderModule(): Uint8Array {
  // Every number that is encoded here is below 2^14, so two bytes hold it.
  const number = (value: number): number[] => [0x80 | (value & 0x7f), value >> 7];
  const sized = (...bytes: number[]): number[] => [...number(bytes.length), ...bytes];
  const name = (text: string): number[] => sized(...Buffer.from(text));
  const i32 = 0x7f;
  const op = {
    loop: [0x03, 0x40],
    getAt: [0x20, 0],
    getEnd: [0x20, 1],
    teeAt: [0x22, 0],
    addStep: [0x41, STEP, 0x6a],
    repeatIfLess: [0x49, 0x0d, 0],
    end: [0x0b],
    load: (offset: number) => [0xfd, 0x00, 0, ...number(offset)],
    store: (offset: number) => [0xfd, 0x0b, 0, ...number(offset)],
    xor: [0xfd, 0x51],
  };
  const xorInto = (distance: number): number[] =>
    [
      op.getAt,
      op.getAt,
      op.load(distance),
      op.getAt,
      op.load(0),
      op.xor,
      op.store(distance),
    ].flat();
  const advance = [op.getAt, op.addStep, op.teeAt, op.getEnd, op.repeatIfLess].flat();
  const body = [op.loop, ...DISTANCES.map(xorInto), advance, op.end, op.end].flat();
  const sections = {
    header: [...Buffer.from('\0asm'), 1, 0, 0, 0],
    types: [1, ...sized(1, 0x60, 2, i32, i32, 0)],
    functions: [3, ...sized(1, 0)],
    onePageOfMemory: [5, ...sized(1, 0, 1)],
    exports: [7, ...sized(2, ...name('memory'), 2, 0, ...name('fold'), 0, 0)],
    code: [10, ...sized(1, ...sized(0, ...body))],
  };
  return Uint8Array.from(Object.values(sections).flat());
}
