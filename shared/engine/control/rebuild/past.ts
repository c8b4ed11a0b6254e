import { HeadraceError } from '../../../errors.js';
import { LAST, prefixOf } from '../../../operators/storage/layout.js';
import type { Plan, Stage } from '../../../plan/plan.js';
import { settleAll } from '../../../promises.js';
import { MissingBlock } from '../../../state/shard.js';
import type { Environment } from '../../environment.js';
import { Courier } from '../../output/courier.js';
import { Proposer } from '../../output/proposer.js';
import { Head, type TaskVersion } from '../../task/head.js';
import { Fenced, Superseded } from '../../task/signals.js';
import type { TaskState } from '../../task/state.js';
import { type Manifest, recordOf } from '../manifest.js';

const MAX_ATTEMPTS = 50;
/** A stale read misses a block too, so one counts as lost only after this many looks. */
const MOST_STALE_READS = 40;
const RETIRED = { kind: 'retired' } as const;

/** A task of an ended epoch, and its last state. */
export interface Retired {
  readonly head: Head;
  readonly state: Readonly<TaskState>;
}

/**
 * Ends the epochs that a rebuild replaces. Heads that were never written are retired too, or a
 * running host could still create one. What their outboxes hold is delivered before anything new.
 */
export async function retire(
  environment: Environment,
  manifest: Manifest,
  report?: (line: string) => void,
): Promise<Retired[]> {
  const { renewed, dropped } = manifest.rebuild!;
  const heads = headsOf(environment, manifest, [...renewed, ...dropped]);
  await eachHead(heads, (head, base) =>
    head.swap(base, { ...head.stateOf(base), halt: RETIRED }, 'keep'),
  );
  await eachHead(heads, async (head, base, attempts) => {
    const { runtime } = environment;
    try {
      await new Courier(head).deliver(await new Proposer(head).settle(base));
    } catch (error) {
      // A topic or sink that is gone, or a lost block, must not make a rebuild impossible.
      const isLasting = error instanceof HeadraceError && error.kind !== 'outage';
      const version = await head.load();
      const isMissing = error instanceof MissingBlock && version.commit === base.commit;
      const isLost = isMissing && attempts >= MOST_STALE_READS;
      if (!isLasting && !isLost) throw error;
      const deadline = head.stateOf(version).outbox?.deadline ?? 0;
      await runtime.sleep(Math.max(0, deadline - runtime.now()));
      report?.(
        `Warning: the last output of "${head.stage.name}" partition ${head.partition} could not be delivered (${isLasting ? error.code : 'MISSING_BLOCK'}).`,
      );
    }
  });
  return Promise.all(
    heads.map(async (head) => ({ head, state: head.stateOf(await head.cached()) })),
  );
}

/** Frees the blocks of the ended epochs. Their heads stay, to fence whoever has not heard. */
export async function purge(environment: Environment, manifest: Manifest): Promise<void> {
  const { renewed, dropped, past } = manifest.rebuild!;
  const heads = headsOf(environment, { ...manifest, ...past }, [...renewed, ...dropped]);
  await eachHead(heads, async (head, base) => {
    // The higher version sends queries that still read this epoch to the new one.
    const state = {
      ...head.stateOf(base),
      plan: manifest.version,
      outbox: undefined,
      proposal: undefined,
      halt: RETIRED,
    };
    const purged = await head.shard.purge(base, state);
    if (purged === 'fenced') throw new Fenced();
    if (purged !== 'missing') await head.shard.sweep(purged);
  });
}

/** Frees removed stores in stages that go on running. */
export async function dropStores(environment: Environment, manifest: Manifest): Promise<void> {
  const { past } = manifest.rebuild!;
  const newlyDropped = (name: string): string[] =>
    (manifest.stages[name]!.droppedStores ?? []).filter((store) =>
      Object.hasOwn(past!.stores, store),
    );
  const stages = Object.keys(manifest.stages).filter((name) => newlyDropped(name).length > 0);
  await eachHead(headsOf(environment, manifest, stages), async (head, base) => {
    const stores = newlyDropped(head.stage.name);
    const draft = head.shard.draft(base);
    for (const store of stores) {
      for (const prefix of [prefixOf(store), `${store}/`]) draft.dropRange(prefix, prefix + LAST);
    }
    const state = head.stateOf(base);
    const memos = Object.entries(state.memos).filter(
      ([memo]) =>
        !stores.some((store) => memo.startsWith(`${store} `) || memo.startsWith(`${store}/`)),
    );
    await head.swap(base, { ...state, memos: Object.fromEntries(memos) }, 'keep', draft);
    await head.shard.settle();
  });
}

function headsOf(environment: Environment, manifest: Manifest, names: readonly string[]): Head[] {
  return names.flatMap((name) => {
    const record = recordOf(manifest, name);
    if (!record) return [];
    const stage = standIn(environment.plan, name, record.topic);
    return record.starts.map(
      (_, partition) => new Head(environment, { ...manifest, isPast: true }, stage, partition),
    );
  });
}

/** The code of an old epoch may be gone. Its outbox needs only a step to blame for a refused row. */
function standIn(plan: Plan, name: string, topic: string): Stage {
  return {
    name,
    topic,
    group: '',
    source: undefined,
    steps: [{ id: 'sink>', operation: { kind: 'merge' }, inputs: [], stopsOnError: false }],
    pipelines: [],
    senders: [],
    receivers: [],
    // Where its last transaction may hang.
    publishes: plan.stages.flatMap((stage) => stage.publishes),
    reads: [],
    horizon: undefined,
  };
}

/** Works on each head until no other process gets in between. All settle before a failure counts. */
async function eachHead(
  heads: readonly Head[],
  work: (head: Head, base: TaskVersion, attempts: number) => Promise<unknown>,
): Promise<void> {
  await settleAll(
    heads.map(async (head) => {
      const { runtime } = head.environment;
      for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
        try {
          return await work(head, await head.load(), attempts);
        } catch (error) {
          if (!(error instanceof Fenced || error instanceof MissingBlock)) throw error;
          await runtime.sleep(runtime.random() * 2 * attempts);
        }
      }
      throw new Superseded();
    }),
  );
}
