import { type Manifest, statePartition } from '../../../shared/engine/control/manifest.js';
import type { Documents } from '../../../shared/state/documents.js';
import { reachableIds } from '../../../shared/state/garbage.js';
import type { Link, Surroundings } from './network.js';
import { Violation } from './scheduler.js';
import { Versions } from './versions.js';

const HEAD = 'head';

/** The state container. At every write it checks that each head has all the blocks that it reaches. */
export class Store {
  commits = 0;
  /** How often a rebuild has begun new epochs. */
  renewals = 0;
  manifest: Manifest | undefined;
  /** The code of the first problem that a task has noted. */
  problem: string | undefined;
  private readonly partitions = new Map<string, Versions<string>>();
  private readonly reached = new Map<string, Set<string>>();
  private readonly lastListed = new Map<string, string[]>();
  private readonly heads = new Map();

  constructor(
    private readonly surroundings: Surroundings,
    private readonly app: string,
    private readonly onRenewal: () => Promise<void>,
  ) {}

  through(link: Link, headDelay: number): Documents {
    const read = (partition: string, id: string) =>
      link.call('read', `read ${partition}/${id}`, () => this.partition(partition).read(id));
    const write = (verb: string, partition: string, id: string, body: string, act) =>
      link.call('write', `${verb} ${partition}/${id} ${body.length}`, async () => {
        const reply = act(this.partition(partition));
        if (typeof reply !== 'object') return reply;
        if (id === HEAD) await this.checkHead(partition, body);
        if (partition.endsWith('/problems')) this.problem ??= JSON.parse(body).problem?.code;
        if (id === 'manifest') await this.takeManifest(JSON.parse(body));
        return reply;
      });
    return {
      read: (partition, id) =>
        id === HEAD && headDelay > 0
          ? link.runtime.sleep(headDelay).then(() => read(partition, id))
          : read(partition, id),
      list: (partition) =>
        link.call('read', `list ${partition}`, () => {
          this.lastListed.set(partition, this.partition(partition).ids());
          return this.partition(partition).ids();
        }),
      create: (partition, id, body) =>
        write('create', partition, id, body, (documents) => documents.create(id, body)),
      replace: (partition, id, body, etag) =>
        write('replace', partition, id, body, (documents) => documents.replace(id, body, etag)),
      delete: (partition, id) =>
        link.call('write', `delete ${partition}/${id}`, async () => {
          if (this.reached.get(partition)?.has(id))
            throw new Violation(`A reachable block was deleted\n  ${partition}/${id}`);
          this.partition(partition).delete(id);
        }),
      requestUnits: () => 0,
    };
  }

  /** What a task's head truly says. */
  stateOf(stage: string, partition: number) {
    return this.headOf(stage, partition)?.meta;
  }

  commitsOf(stage: string, partition: number): number {
    return this.headOf(stage, partition)?.commit ?? 0;
  }

  /**
   * Blocks that no head reaches. One of a commit that is yet to come cannot be judged, and nothing
   * finds one that a dying writer adds to a retired epoch after the rebuild has swept that.
   */
  leaks(): string[] {
    return [...this.heads.values()].flatMap(({ partition, commit, meta }) =>
      this.partition(partition)
        .ids()
        .filter(
          (id) =>
            meta.halt?.kind !== 'retired' || (this.lastListed.get(partition) ?? [id]).includes(id),
        )
        .filter((id) => Number.parseInt(id.slice(1), 10) <= commit)
        .filter((id) => !this.reached.get(partition)?.has(id))
        .map((id) => `${partition}/${id}`),
    );
  }

  private headOf(stage: string, partition: number) {
    const epoch = this.manifest?.stages[stage]?.epoch ?? 0;
    return this.heads.get(statePartition(this.app, stage, epoch, partition));
  }

  private async takeManifest(manifest: Manifest): Promise<void> {
    const isRenewal = manifest.rebuild?.past && !this.manifest.rebuild?.past;
    this.manifest = manifest;
    if (!isRenewal) return;
    this.renewals++;
    await this.onRenewal();
  }

  private async checkHead(partition: string, body: string): Promise<void> {
    const head = JSON.parse(body);
    const before = this.heads.get(partition);
    this.heads.set(partition, { ...head, partition });
    this.commits++;
    const blocksOf = (each) => `${each?.manifest} ${each?.attachment?.blocks ?? ''}`;
    if (blocksOf(head) === blocksOf(before)) return;

    const documents = this.partition(partition);
    const require = (id: string) => {
      if (documents.current(id)) return documents.current(id);
      throw new Violation(`A head reaches a block that is not there\n  ${partition}/${id}`);
    };
    const reached = await reachableIds({ read: async (_, id) => require(id) }, partition);
    reached.forEach(require);
    this.reached.set(partition, reached);
  }

  private partition(name: string): Versions<string> {
    if (!this.partitions.has(name)) this.partitions.set(name, new Versions(this.surroundings));
    return this.partitions.get(name);
  }
}
