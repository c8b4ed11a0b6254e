import type { Mutations } from '../bundle.js';

const SHARD = 'state/shard.ts';
const TASK = 'engine/task/task.ts';
const COURIER = 'engine/output/courier.ts';
const PROPOSER = 'engine/output/proposer.ts';
const LEASE = 'engine/output/lease.ts';
const CONSUME = 'engine/input/consume.ts';
const SHUFFLE = 'engine/input/shuffle-intake.ts';
const TIMER = 'engine/control/timer.ts';
const COSMOS = 'adapters/cosmos/sink.ts';

/** Rules that make each record take effect once. */
export const COMMITS: Mutations = {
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
    only: /^a → to a topic/,
    edits: [['engine/log.ts', 'kept >= 2 * commit', 'kept > 2 * commit']],
  },
  'A void proposal makes no advance': {
    edits: [[PROPOSER, 'if (!isWritten) return head', 'if (false) return head']],
  },
  'A written proposal makes its advance, whoever settles it': {
    edits: [
      [PROPOSER, 'if (!isWritten) return head', 'if (!isWritten || !wasHeld) return head'],
      [
        PROPOSER,
        'if (!proposal) return base;',
        'if (!proposal) return base; const wasHeld = this.held;',
      ],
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
  'Store an outbox anew once a record is refused': {
    only: /refuses some/,
    edits: [
      [COURIER, 'version = await head.swap(version, { ...state, deadLetters }, stored);', ''],
    ],
  },
  'A refused record becomes a dead letter': {
    only: /refuses some/,
    edits: [['engine/output/refused.ts', '(isCopy ? [] : refused)', '[]']],
  },
  'A refusal drops nothing else that is unsent': {
    only: /refuses some/,
    edits: [['engine/output/refused.ts', 'batchesOf(kept)', '[]']],
  },
  'A refusal voids its proposal': {
    only: /refuses some/,
    edits: [[PROPOSER, 'writeOnce(head, proposal, undefined)', 'writeOnce(head, proposal, [])']],
  },
  'Go on inside a message that one commit could not hold': {
    edits: [['engine/input/portion.ts', 'state.partial = to;', 'delete state.partial;']],
  },
  'Take no row of such a message twice': {
    edits: [['engine/input/portion.ts', 'Math.max(from - total, 0)', '0']],
  },
  'A message is received only with its last row': {
    edits: [[SHUFFLE, 'if (state.partial) break;', '']],
  },
  'A batch that is too large is no fault of a row': {
    edits: [
      ['engine/task/batch.ts', 'this.footprint.check();', ''],
      [
        'operators/footprint.ts',
        'if (this.isOver) throw new BatchTooLarge();',
        'if (this.isOver && !this.hasThrown) { this.hasThrown = true; throw new BatchTooLarge(); }',
      ],
    ],
  },
};
