import type { Edit } from './bundle.js';

const SHARD = 'state/shard.ts';
const TASK = 'engine/task/task.ts';
const COURIER = 'engine/output/courier.ts';
const PROPOSER = 'engine/output/proposer.ts';
const LEASE = 'engine/output/lease.ts';
const CONSUME = 'engine/input/consume.ts';
const SHUFFLE = 'engine/input/shuffle-intake.ts';
const TIMER = 'engine/control/timer.ts';
const DUE_WORK = 'engine/control/due-work.ts';
const REBUILD = 'engine/control/rebuild.ts';
const PAST = 'engine/control/rebuild/past.ts';
const RENEWAL = 'engine/control/rebuild/renewal.ts';
const REPLAY = 'engine/control/replay.ts';
const COSMOS = 'adapters/cosmos/sink.ts';

interface Mutation {
  readonly edits: Edit[];
  /** To save time, runs only the seeds whose pipeline's description matches. */
  readonly only?: RegExp;
}

/** Each safety rule, and the edits that take it out of the product. */
export const MUTATIONS: Record<string, Mutation> = {
  'Replace the head with If-Match': {
    edits: [
      [
        SHARD,
        'documents.replace(partition, HEAD_ID, body, base.etag)',
        `documents.read(partition, HEAD_ID).then((now) =>
        documents.replace(partition, HEAD_ID, body, now?.etag ?? base.etag))`,
      ],
    ],
  },
  'Write blocks before the head': {
    edits: [
      [SHARD, 'await this.blocks.create(', 'this.inBackground(this.blocks.create('],
      [SHARD, 'create(staging.added);', 'create(staging.added));'],
    ],
  },
  'Reread the head after an unknown outcome': {
    edits: [
      [
        SHARD,
        'const found = (await this.readHead()',
        `this.inBackground(this.blocks.delete([...staging.added.keys()]));
      if (reply) return 'fenced';
      const found = (await this.readHead()`,
      ],
    ],
  },
  'Only a head at or past its commit makes a block garbage': {
    edits: [['state/garbage.ts', '?? Number.POSITIVE_INFINITY) <= head.commit', '?? -1) >= 0']],
  },
  'Sweep for the blocks of lost writers': { edits: [[TIMER, 'await task.head.shard.sweep()', '']] },
  'A missing block is not empty': {
    edits: [
      [
        'state/draft.ts',
        'this.tree.getMany(keys)',
        `this.tree.getMany(keys).catch((error) =>
        error.name === 'MissingBlock' ? keys.map(() => undefined) : Promise.reject(error))`,
      ],
    ],
  },
  'Never accept a lower commit': {
    only: /enrich/,
    edits: [
      [SHARD, 'if (version.commit >= this.latest.commit) ', ''],
      ['engine/task/head.ts', 'if (!this.newest || version.commit >= this.newest.commit) ', ''],
    ],
  },
  'Confirm a stop by swap': {
    edits: [
      [TASK, 'this.stop(courier.lastWritten(base), error)', 'this.stop(await head.load(), error)'],
    ],
  },
  'Skip input that was seen': {
    edits: [[CONSUME, 'fromOffset(records, state.position)', 'records']],
  },
  'Read the gap before a batch': { edits: [[CONSUME, ' || whole.from > state.position', '']] },
  'Deliver before the next commit': {
    edits: [
      [
        TASK,
        'base = await courier.deliver(base);',
        'if (hasCommitted) await courier.deliver(base);',
      ],
    ],
  },
  'Deliver a head that another wrote': {
    edits: [
      [
        COURIER,
        'this.fresh = { version, outbox };',
        'this.fresh = { version, outbox }; this.own = ticket.commit;',
      ],
      [
        COURIER,
        'if (!ticket) return base;',
        'if (!ticket || ticket.commit !== this.own) return base;',
      ],
    ],
  },
  'The timer delivers a quiet outbox': { edits: [[TIMER, 'state.outbox || hasGap', 'hasGap']] },
  'A receiver drops numbers that it has seen': {
    edits: [
      [SHUFFLE, ' || envelope.number <= last) return false', ') return false'],
      [SHUFFLE, 'envelope.number === last + 1', 'envelope.number <= last + 1'],
      [
        SHUFFLE,
        'envelope.partition, envelope.number)',
        'envelope.partition, Math.max(envelope.number, numberFor(state.received, envelope.stage, envelope.partition) ?? 0))',
      ],
    ],
  },
  'Only the last message carries the mark': {
    edits: [['engine/output/outbox-builder.ts', 'part === parts.at(-1) ?', 'true ?']],
  },
  'Skip an outbox that the marker covers': {
    edits: [
      ['adapters/embedded/embedded-log.ts', 'markerNumber.hasReached(kept, marker)', 'false'],
    ],
  },
  'Settle a proposal before the next commit': {
    edits: [[TASK, 'base = await proposer.settle(base);', '']],
  },
  'A void marker shuts out the records': {
    edits: [['engine/log.ts', 'kept >= 2 * commit', 'kept > 2 * commit']],
  },
  'A void proposal makes no advance': {
    edits: [[PROPOSER, 'if (!isWritten) return head', 'if (false) return head']],
  },
  'A written proposal makes its advance, whoever settles it': {
    edits: [
      [PROPOSER, 'if (!isWritten) return head', 'if (!isWritten || marker.isVoid) return head'],
    ],
  },
  'Propose nothing but an advance': {
    edits: [[PROPOSER, 'onlyAdvances(this.head.stateOf(base), state) &&', '']],
  },
  'Sources drop headrace-id repeats': {
    only: /chained/,
    edits: [
      ['engine/output/record-ids.ts', '(highest[writer] ?? 0)) return true', '0) return true'],
    ],
  },
  'Claim a deadline for a topic without transactions': {
    only: /mirrored to/,
    edits: [[COURIER, 'return records.length > 0 && ', 'return false && ']],
  },
  'Claim a deadline for a sink that deletes': {
    only: /mirrored into Cosmos/,
    edits: [[COURIER, 'sink.deletes || ', '']],
  },
  'Wait out an earlier deadline': {
    only: /mirrored (to|into Cosmos)/,
    edits: [[LEASE, 'while (runtime.now() < lease.deadline)', 'while (false)']],
  },
  'Give up a request at the deadline': {
    only: /mirrored (to|into Cosmos)/,
    edits: [[LEASE, 'this.requests.abort(reason)', 'reason']],
  },
  'Only a later commit replaces a document': {
    only: /each lane/,
    edits: [['adapters/cosmos/stamp.ts', "typeof stamp !== 'string'", 'true']],
  },
  'Send a delete although a read found nothing': {
    only: /mirrored into Cosmos/,
    edits: [
      [
        COSMOS,
        'if (seen && !supersedes(job.delivery, seen.stamp))',
        'if (!seen || !supersedes(job.delivery, seen.stamp))',
      ],
    ],
  },
  'Forward records only once the buffer has gone out': {
    only: /connector/,
    edits: [['engine/input/forward.ts', 'holdsWrites(buffer, state.memos)', 'false']],
  },
  'A Doris label names the commit': {
    only: /Doris/,
    edits: [
      [
        'adapters/doris/labels.ts',
        'Math.floor(delivery.committedAt).toString(36)',
        '(Labels.made = (Labels.made ?? 0) + 1)',
      ],
    ],
  },
  'The watermark is the minimum mark': {
    edits: [[SHUFFLE, 'Math.min(...marks)', 'Math.max(...marks)']],
  },
  'A record is late by its own clock': {
    only: /hopping/,
    edits: [
      [
        'operators/aggregation/fixed-windows.ts',
        'Math.max(closedBefore, lastClosedEnd(windows, row.clock))',
        'closedBefore',
      ],
    ],
  },
  'Pass on no mark later than what is held': {
    edits: [['operators/flow.ts', 'released?.mark ?? markIn', 'markIn']],
  },
  'Hold the mark while work is left over': {
    only: /(final|stream join|enrich|throttle).*(window|join)/,
    edits: [['operators/marks.ts', 'isDone ? mark : context.previousMark', 'mark']],
  },
  'A timer waits for slower records in its batch': {
    only: /timers/,
    edits: [
      [
        'operators/streams/process.ts',
        'reachedAt.get(row) ?? slowest',
        'Math.min(row.clock, this.context.watermark)',
      ],
    ],
  },
  'Combine apart by open windows': {
    only: /hopping/,
    edits: [['operators/aggregation/combine.ts', 'closed < all.length &&', 'false &&']],
  },
  'Read clocks before the end offset': {
    only: /window|stream join/,
    edits: [
      [DUE_WORK, 'if (records.length > 0) return undefined;', ''],
      [
        DUE_WORK,
        'batch.state.position = next;',
        'if (records.length === 0) batch.state.position = next;',
      ],
    ],
  },
  'Idle sources follow the others': {
    edits: [['engine/control/clocks.ts', 'Math.max(clock, state.mark)', 'state.mark']],
  },
  'An enrichment catches its table up': {
    only: /enrich/,
    edits: [
      ['engine/input/tables.ts', 'await ready.get(name);', 'ready.get(name).catch(() => {});'],
    ],
  },
  'The highest left version wins a foreign-key join': {
    only: /foreign-key/,
    edits: [['operators/joins/foreign-key.ts', 'match[2] < cell.value[2]', 'false']],
  },
  'A throw leaves no trace in state': {
    only: /fold|timers/,
    edits: [
      [
        'operators/storage/cells.ts',
        'for (const cell of this.dirty.splice(0)) cell.restore();',
        '',
      ],
    ],
  },
  'A throw leaves no trace in a combiner': {
    only: /fold/,
    edits: [['operators/aggregation/combine.ts', 'if (part?.rows) {', 'if (false) {']],
  },
  'A replay commits the numbers of its letters': {
    only: /replays/,
    edits: [[REPLAY, 'closed.map(({ number }) => number)', '[]']],
  },
  'A replay looks again at each head for closed letters': {
    only: /replays/,
    edits: [
      [
        REPLAY,
        'open = letters.filter(({ number }) => !isReplayed(head.stateOf(base), number));',
        '',
      ],
    ],
  },
  'A replay takes only the path to its step': {
    only: /(flatMap|branch).*throws.*replays/,
    edits: [
      ['engine/control/replay/paths.ts', 'if (after.has(from)) return rows;', 'return rows;'],
    ],
  },
  'A replayed row yields to a later one': {
    only: /^facts.*deploy; replays/,
    edits: [
      ['engine/control/replay/later-writes.ts', 'if (!isLast) verdicts', 'if (false) verdicts'],
    ],
  },
  'A rebuild retires the old heads': {
    only: /rebuild at once/,
    edits: [
      [PAST, "{ ...head.stateOf(base), halt: RETIRED }, 'keep'", "head.stateOf(base), 'keep'"],
    ],
  },
  'A rebuild delivers the old outboxes first': {
    only: /rebuild at once/,
    edits: [[PAST, 'await new Courier(head).deliver(await new Proposer(head).settle(base));', '']],
  },
  'A receiver drops the messages of an ended epoch': {
    only: /rebuild at once/,
    edits: [[SHUFFLE, 'envelope.epoch < epoch || ', '']],
  },
  'A rebuild skips what the app wrote to its own topic': {
    only: /chained.*rebuild/,
    edits: [[RENEWAL, 'floor > end ? 0 : floor', '0']],
  },
  'A rebuild accepts no manifest older than its own': {
    only: /rebuild/,
    edits: [[REBUILD, '!current || current.version < known.version', '!current']],
  },
  'A rebuild sweeps by the head that it wrote': {
    only: /rebuild/,
    edits: [[PAST, 'sweep(purged)', 'sweep()']],
  },
};
