import type { OpenTable, TableRow, Tables, WantedRow } from '../../operators/operator.js';
import { layoutOf, versionKey } from '../../operators/storage/layout.js';
import { stageNamed, storeNamed } from '../../plan/find.js';
import type { StorePlan } from '../../plan/plan.js';
import { readByShard, readCommitted } from '../committed.js';
import type { Deployment } from '../deployment.js';
import { CatchUp } from './catch-up.js';
import { CachedRow, RowCache } from './row-cache.js';

/** Reads other stages' committed tables for enrichments, through a cache of decoded rows. */
export class TableReader {
  private readonly catchUp: CatchUp;
  private readonly cache: RowCache;

  constructor(private readonly deployment: Deployment) {
    this.catchUp = new CatchUp(deployment);
    this.cache = new RowCache(deployment.environment.tuning.tableCacheBytes);
  }

  /** A batch's view. Its first read of a table waits for every row that has been written so far. */
  forBatch(): Tables {
    const { plan } = this.deployment.environment;
    const ready = new Map<string, Promise<void>>();
    return {
      open: async (name) => {
        const store = storeNamed(plan, name);
        if (!ready.has(name)) ready.set(name, this.catchUp.to(stageNamed(plan, store.stages[0]!)));
        await ready.get(name);
        return this.open(store);
      },
    };
  }

  private async open(store: StorePlan): Promise<OpenTable> {
    const tasks = this.deployment.tasksOf(store.stages[0]!);
    const commits = await Promise.all(tasks.map(async ({ head }) => (await head.cached()).commit));
    const rows = this.cache.rowsOf(store.name);
    return {
      atHand(name) {
        const row = rows.get(name);
        if (!row || row.commit < commits[row.partition]!) return undefined;
        row.isUsed = true;
        return row;
      },
      latest: (wanted) => this.latest(store, wanted),
      asOf: (wanted) => this.asOf(store, wanted),
    };
  }

  private latest(store: StorePlan, wanted: readonly WantedRow[]): Promise<TableRow[]> {
    const layout = layoutOf(store);
    const rows = this.cache.rowsOf(store.name);
    const ids = wanted.map(({ id }) => id);
    return readByShard(this.deployment, store, ids, (head, places) =>
      readCommitted(head, async ({ commit, snapshot }) => {
        const found = places.map((place) => rows.get(wanted[place]!.name));
        const stale = [...found.keys()].filter((index) => (found[index]?.commit ?? -1) < commit);
        const texts = await snapshot.getMany(
          stale.map((index) => layout.keyOf(ids[places[index]!]!, undefined)),
        );
        stale.forEach((index, place) => {
          const old = found[index];
          if (old && old.text === texts[place]) old.commit = Math.max(old.commit, commit);
          else {
            found[index] = new CachedRow(store, texts[place], head.partition, commit);
            this.cache.set(store.name, wanted[places[index]!]!.name, found[index]);
          }
        });
        for (const row of found) row!.isUsed = true;
        return found as CachedRow[];
      }),
    );
  }

  /** Most records are newer than their row, and need no look at its history. */
  private async asOf(store: StorePlan, wanted: readonly WantedRow[]): Promise<TableRow[]> {
    const rows = await this.latest(store, wanted);
    const older = [...rows.keys()].filter((place) => rows[place]!.time > wanted[place]!.time);
    const ranges = older.map((place) => {
      const { id, time } = wanted[place]!;
      return {
        from: versionKey(store.name, id),
        to: versionKey(store.name, id, time + 1),
        limit: 1,
        reverse: true,
      };
    });
    const versions = await readByShard(
      this.deployment,
      store,
      older.map((place) => wanted[place]!.id),
      (head, places) =>
        readCommitted(head, async ({ commit, snapshot }) => {
          const found = await snapshot.scanMany(places.map((place) => ranges[place]!));
          return found.map(([entry]) => new CachedRow(store, entry?.[1], head.partition, commit));
        }),
    );
    older.forEach((place, index) => {
      rows[place] = versions[index]!;
    });
    return rows;
  }
}
