import { type BlockReader, blockId, type NewBlock } from './blocks.js';
import type { Block } from './cache.js';
import type { Layout } from './layout.js';

/** A merge is budgeted in stored bytes, which can expand a thousand times. */
const MAX_EXPANDED_BYTES = 32 * 1024 * 1024;

/** The blocks that one commit adds and frees, gathered before anything is written. */
export class Staging implements BlockReader {
  readonly added = new Map<string, NewBlock>();
  readonly freed: string[] = [];
  private serial = 0;
  private memory = 0;

  constructor(
    private readonly stored: BlockReader,
    readonly layout: Layout,
    readonly commit: number,
    readonly commitId: string,
  ) {}

  read<B extends Block>(id: string, decode: (body: string) => B): B | Promise<B> {
    return (this.added.get(id)?.block as B | undefined) ?? this.stored.read(id, decode);
  }

  /** Whether a new block may keep its pages expanded, which spares its first reader the work. */
  get hasRoom(): boolean {
    return this.memory < MAX_EXPANDED_BYTES;
  }

  add(body: string, block: Block): string {
    this.memory += block.memory;
    const id = blockId(this.commit, this.commitId, this.serial++);
    this.added.set(id, { body, block });
    return id;
  }

  /** A block that is freed by the commit that made it is never written. */
  free(id: string): void {
    if (!this.added.delete(id)) this.freed.push(id);
  }
}
