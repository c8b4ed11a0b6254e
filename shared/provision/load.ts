import { readUnits, writeUnits } from '../adapters/cosmos/request-units.js';
import type { Plan, Stage } from '../plan/plan.js';
import { partsOf } from './diagram.js';

const KILOBYTE = 1024;
const TICK_SECONDS = 60;
/** A head with no changes and no outbox in it. */
const HEAD_BYTES = 600;
/** Changes and outboxes up to this size ride in the head, and larger ones go to blocks. */
const INLINE_BYTES = 8 * KILOBYTE;
/** A row in a block or a shuffle, compressed. */
const PACKED_ROW_BYTES = 16;
/** A block is created and later deleted. */
const BLOCK_UNITS_PER_BYTE = (2 * writeUnits(31 * KILOBYTE)) / (31 * KILOBYTE);
/** How often compaction writes a change again. */
const REWRITES = 2;
/** Replacing a small document in an indexed container. */
const SINK_ROW_UNITS = 13;
/** A dense stream of small records, on one core of the Functions host. */
const CPU_SECONDS_PER_RECORD = 20e-6;

export interface Traffic {
  /** Events a second over all input topics, which share them evenly. */
  readonly rate: number;
  /** How many keys they are spread over, evenly. */
  readonly keys: number;
  readonly eventBytes: number;
}

export interface Setup {
  readonly intervalSeconds: number;
  readonly hasTransactions: boolean;
  /** The Event Hubs trigger calls a function for each partition, and the Kafka trigger for all. */
  readonly callsPerPartition: boolean;
  partitionsOf(topic: string): number;
}

/** What a stage uses in a second. */
export interface StageLoad {
  readonly stage: string;
  readonly executions: number;
  /** Seconds for which an instance is billed. */
  readonly busy: number;
  readonly stateUnits: number;
  readonly sinkUnits: number;
}

export interface Load {
  readonly stages: readonly StageLoad[];
  readonly timerUnits: number;
  /** Messages and bytes a second, for each topic. */
  readonly topics: ReadonlyMap<string, Flow>;
}

interface Flow {
  readonly rows: number;
  readonly messages: number;
  readonly bytes: number;
}

const NO_FLOW: Flow = { rows: 0, messages: 0, bytes: 0 };

/**
 * A model of an app under steady traffic that arrives at random. It cannot see into callbacks, so
 * every record passes every filter and reaches every output: it errs on the high side.
 */
export function loadOf(plan: Plan, setup: Setup, traffic: Traffic): Load {
  const { intervalSeconds: interval, partitionsOf } = setup;
  const topics = new Map<string, Flow>();
  const add = (topic: string, { rows, messages, bytes }: Flow): void => {
    const sum = topics.get(topic) ?? NO_FLOW;
    topics.set(topic, {
      rows: sum.rows + rows,
      messages: sum.messages + messages,
      bytes: sum.bytes + bytes,
    });
  };
  const records = (rows: number): Flow => ({
    rows,
    messages: rows,
    bytes: rows * traffic.eventBytes,
  });
  const inputs = plan.topics.filter(({ read, written }) => read && !written);
  for (const { name } of inputs) add(name, records(traffic.rate / inputs.length));

  const stages = plan.stages.map((stage): StageLoad => {
    const input = topics.get(stage.topic) ?? NO_FLOW;
    const partitions = partitionsOf(stage.topic);
    const commits = occupied(partitions, input.messages * interval) / interval;
    if (commits === 0)
      return { stage: stage.name, executions: 0, busy: 0, stateUnits: 0, sinkUnits: 0 };
    const { stores, sinks, lookups } = partsOf(plan, stage);
    const rows = input.rows / commits;
    const changed = occupied(stage.source ? traffic.keys : traffic.keys / partitions, rows);
    const passed = stage.steps.some(({ operation }) => COALESCES.has(operation.kind))
      ? changed
      : rows;

    for (const topic of stage.publishes) add(topic, records(passed * commits));
    for (const { topic } of plan.stages.filter(({ name }) => stage.receivers.includes(name))) {
      add(topic, {
        rows: passed * commits,
        messages: occupied(partitionsOf(topic), passed) * commits,
        bytes: passed * commits * PACKED_ROW_BYTES,
      });
    }
    const outputs = stage.receivers.length + stage.publishes.length + sinks.length;
    const units = commitUnits({
      outbox: outputs * passed * PACKED_ROW_BYTES,
      changes: stores.length * changed * PACKED_ROW_BYTES,
      state: (stores.length * traffic.keys * PACKED_ROW_BYTES) / partitions,
      swaps: needsLease(plan, stage, setup) ? 2 : 1,
    });
    const calls = setup.callsPerPartition
      ? commits
      : occupied(1, input.messages * interval) / interval;
    const written = sinks.filter(({ address }) => address.kind === 'cosmos').length;
    return {
      stage: stage.name,
      executions: calls,
      // An execution is billed for a second at least, and those that overlap share an instance.
      busy: Math.max(Math.min(calls, 1), input.rows * CPU_SECONDS_PER_RECORD),
      stateUnits: commits * (units + stage.reads.length * partitions * readUnits(INLINE_BYTES)),
      sinkUnits: commits * changed * (written * SINK_ROW_UNITS + lookups.length * readUnits(0)),
    };
  });

  // A tick reads its note, and every head only if a topic has grown or a quarter of an hour passed.
  const tasks = plan.stages.reduce((sum, { topic }) => sum + partitionsOf(topic), 0);
  const looks = Math.max(occupied(1, traffic.rate * TICK_SECONDS), 1 / 15);
  const tickUnits = readUnits(0) + looks * (tasks * readUnits(HEAD_BYTES) + 2 * writeUnits(0));
  return { stages, timerUnits: tickUnits / TICK_SECONDS, topics };
}

/** Steps that pass on one row for each key of a batch. */
const COALESCES = new Set(['combine', 'combineSessions', 'aggregate', 'latest']);

/** How many of `places` get at least one of `arrivals` that fall at random. */
function occupied(places: number, arrivals: number): number {
  return places * (1 - Math.exp(-arrivals / places));
}

function needsLease(plan: Plan, stage: Stage, { hasTransactions }: Setup): boolean {
  const { sinks } = partsOf(plan, stage);
  return (
    (stage.publishes.length > 0 && !hasTransactions) ||
    plan.sinks.some(
      ({ target, deletes }) =>
        sinks.includes(target) && (deletes || target.address.kind === 'doris'),
    )
  );
}

function commitUnits(bytes: {
  outbox: number;
  changes: number;
  state: number;
  swaps: number;
}): number {
  const { outbox, changes, state, swaps } = bytes;
  const spills = outbox > INLINE_BYTES;
  // Changes gather in the head until they fill it, so on average it is half full.
  const head = HEAD_BYTES + (spills ? 0 : outbox) + Math.min(state, INLINE_BYTES / 2);
  const blocks = (spills ? outbox : 0) + (state > INLINE_BYTES ? changes * REWRITES : 0);
  return swaps * 2 * writeUnits(head) + blocks * BLOCK_UNITS_PER_BYTE;
}

/** The longest that a record waits for batches on its way to the end of each stage, in intervals. */
export function depthsOf(plan: Plan): Map<string, number> {
  const depths = new Map<string, number>();
  for (const stage of plan.stages) {
    const before = plan.stages.filter(
      ({ name, publishes }) => stage.senders.includes(name) || publishes.includes(stage.topic),
    );
    depths.set(stage.name, 1 + Math.max(0, ...before.map(({ name }) => depths.get(name) ?? 0)));
  }
  return depths;
}
