import { HeadraceError } from '../errors.js';
import type { Runtime } from '../runtime.js';
import { Blocks, MissingBlock } from './blocks.js';
import type { BlockCache } from './cache.js';
import type { Documents, StoredDocument } from './documents.js';
import { Draft } from './draft.js';
import { hashKey } from './filter.js';
import { garbageAmong } from './garbage.js';
import { decodeHead, encodeHead, HEAD_ID, type Head } from './head.js';
import { DEFAULT_LAYOUT, type Layout } from './layout.js';
import { type Change, type Prepared, prepare } from './prepare.js';
import { Staging } from './staging.js';
import type { Meter } from './store.js';
import { type Contents, StoredVersion, type Version } from './version.js';

export type { Layout, Version };
export { Draft, MissingBlock };

export interface ShardOptions {
  readonly documents: Documents;
  readonly partition: string;
  readonly cache: BlockCache;
  readonly runtime: Runtime;
  readonly layout?: Partial<Layout> | undefined;
}

/**
 * `fenced`: the head has moved on. Load it and carry on from what it says, since after a lost reply
 * it may be built on this very commit. `missing`: the head has been deleted.
 */
export type Outcome<M> = Version<M> | 'fenced' | 'missing';

const MAX_HEAD_BYTES = 1_800_000;

/**
 * One task's state: a log-structured store in one partition, with JSON metadata `M` in its head.
 * Swapping the head is the only fence, so any number of processes may read and write a shard.
 */
export class Shard<M> {
  private readonly layout: Layout;
  private readonly blocks: Blocks;
  private readonly cleanups = new Set<Promise<void>>();
  private latest: StoredVersion<M>;

  constructor(private readonly options: ShardOptions) {
    this.layout = { ...DEFAULT_LAYOUT, ...options.layout };
    this.blocks = new Blocks(options.documents, options.partition, options.cache);
    const head = { commit: 0, commitId: '', meta: undefined };
    this.latest = new StoredVersion<M>(this.blocks, this.layout, head);
  }

  /** Reads the head. The read may be stale, but is never older than what this shard has seen. */
  async load(): Promise<Version<M>> {
    await this.readHead();
    return this.latest;
  }

  draft(base: Version<M>, meter?: Meter): Draft {
    return new Draft(stored(base).snapshot, meter);
  }

  /** Stores a change as the commit after `base`. If it rejects, the commit may yet land. */
  async commit(base: Version<M>, change: Change<M>): Promise<Outcome<M>> {
    const staging = this.stage(base);
    return this.publish(stored(base), staging, await prepare(staging, stored(base), change));
  }

  /** Commits a shard with no entries and no attachment. A sweep then frees every block. */
  purge(base: Version<M>, meta: M): Promise<Outcome<M>> {
    const staging = this.stage(base);
    const head = { commit: staging.commit, commitId: staging.commitId, meta };
    return this.publish(stored(base), staging, { head });
  }

  /** Waits for the deletes that commits have left running. */
  async settle(): Promise<void> {
    await Promise.all(this.cleanups);
  }

  /**
   * Deletes the blocks that lost or interrupted writers left behind, and returns how many. A read
   * may be stale, so a sweep that no other will follow is given the `last` head.
   */
  async sweep(last?: Version<M>): Promise<number> {
    const ids = await this.options.documents.list(this.options.partition);
    const version = last ? stored(last) : await this.readHead();
    if (!version) return 0;
    try {
      return await this.deleteGarbage(version.head, ids);
    } catch (error) {
      // An index that cannot be read could list anything, so nothing is proved until the next sweep.
      if (error instanceof MissingBlock) return 0;
      throw error;
    }
  }

  /** The commit's id also names its blocks, which share a cache with other partitions' blocks. */
  private stage(base: Version<M>): Staging {
    const { partition, runtime } = this.options;
    const parts = [hashKey(partition) >>> 0, Math.floor(runtime.random() * 2 ** 52)];
    const commitId = parts.map((part) => part.toString(36)).join('_');
    return new Staging(this.blocks, this.layout, base.commit + 1, commitId);
  }

  private async publish(
    base: StoredVersion<M>,
    staging: Staging,
    { head, contents }: Prepared<M>,
  ): Promise<Outcome<M>> {
    const { documents, partition } = this.options;
    const body = encodeHead(head);
    if (Buffer.byteLength(body) > MAX_HEAD_BYTES) throw headTooLarge(partition);
    await this.blocks.create(staging.added);

    const swap: ReturnType<Documents['create'] | Documents['replace']> =
      base.etag === undefined
        ? documents.create(partition, HEAD_ID, body)
        : documents.replace(partition, HEAD_ID, body, base.etag);
    const reply = await swap.catch((error: unknown) => ({ error }));
    if (reply === 'missing') return reply;
    if (typeof reply === 'object' && 'etag' in reply) {
      return this.committed(staging, this.observe({ body, etag: reply.etag }, contents));
    }

    // A refusal is checked too: it may answer a retry of a write that had already landed.
    const found = (await this.readHead().catch(ignoreOutage)) ?? this.latest;
    if (found.commit === head.commit && found.head.commitId === head.commitId) {
      return this.committed(staging, found);
    }
    if (typeof reply === 'object' && found.commit < head.commit) throw reply.error;
    this.inBackground(this.deleteGarbage(found.head, [...staging.added.keys()]));
    return 'fenced';
  }

  private committed(staging: Staging, version: StoredVersion<M>): Version<M> {
    if (staging.freed.length > 0) this.inBackground(this.blocks.delete(staging.freed));
    this.blocks.remember(staging.added);
    return version;
  }

  private async readHead(): Promise<StoredVersion<M> | undefined> {
    const document = await this.options.documents.read(this.options.partition, HEAD_ID);
    if (!document) return undefined;
    return document.etag === this.latest.etag ? this.latest : this.observe(document);
  }

  private observe(document: StoredDocument, contents?: Contents): StoredVersion<M> {
    const head = decodeHead<M>(document.body, this.options.partition);
    const version = new StoredVersion(this.blocks, this.layout, head, document, contents);
    if (version.commit >= this.latest.commit) this.latest = version;
    return version;
  }

  private async deleteGarbage(head: Head<M>, ids: readonly string[]): Promise<number> {
    const garbage = await garbageAmong(this.blocks, head, ids);
    await this.blocks.delete(garbage);
    return garbage.length;
  }

  /** What a failed cleanup leaves behind, a sweep finds. */
  private inBackground(work: Promise<unknown>): void {
    const forget = (): void => void this.cleanups.delete(cleanup);
    const cleanup = work.then(forget, forget);
    this.cleanups.add(cleanup);
  }
}

function stored<M>(version: Version<M>): StoredVersion<M> {
  return version as StoredVersion<M>;
}

function ignoreOutage(error: unknown): undefined {
  if (error instanceof HeadraceError && error.kind !== 'outage') throw error;
}

function headTooLarge(partition: string): HeadraceError {
  return new HeadraceError(
    'stopped',
    'HEAD_TOO_LARGE',
    `The positions and clocks of "${partition}" take over ${MAX_HEAD_BYTES} bytes, more than a ` +
      'document holds. Nothing was written. Rebuild the pipeline with fewer partitions.',
  );
}
