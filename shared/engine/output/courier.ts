import type { Draft } from '../../state/shard.js';
import { RecordRefused } from '../record-refused.js';
import type { Head, TaskVersion } from '../task/head.js';
import { copyOf, type TaskState, type Ticket } from '../task/state.js';
import type { Letter } from './dead-letters.js';
import { Lease } from './lease.js';
import { Originals } from './originals.js';
import { decodeOutbox, encodeOutbox, type Outbox, rowsIn, type Writes } from './outbox.js';
import { OutboxBuilder } from './outbox-builder.js';
import { Publisher } from './publisher.js';
import { withoutRefused } from './refused.js';
import { routesOf } from './routes.js';
import { addressed, sinkFor } from './sink-address.js';
import { deliverWrites, type Rejected } from './sink-delivery.js';

/** Commits outboxes and delivers them. No commit is built on a head until its outbox has gone out. */
export class Courier {
  /** The outbox that this process has just committed, and that no one has tried to deliver. */
  private fresh: { readonly version: TaskVersion; readonly outbox: Outbox } | undefined;
  /** The last outbox that it delivered in full, and under which deadline. */
  private delivered:
    | { readonly ticket: Ticket; readonly rejections: readonly Rejected[] }
    | undefined;
  private lease: Lease | undefined;
  private readonly publisher: Publisher;
  /** The last outbox that is known to hold no records for a transaction. */
  private shedCommit: number | undefined;

  constructor(private readonly head: Head) {
    this.publisher = new Publisher(head);
  }

  async commit(
    base: TaskVersion,
    state: TaskState,
    given: Outbox | undefined,
    draft?: Draft,
  ): Promise<TaskVersion> {
    const { head } = this;
    const { runtime, tuning } = head.environment;
    if (!given) return head.swap(base, { ...state, outbox: undefined }, undefined, draft);
    const outbox = given.writes ? { ...given, writes: addressed(head, given.writes) } : given;
    const deadline = (await this.needsLease(outbox)) ? runtime.now() + tuning.lease : undefined;
    const ticket = {
      commit: base.commit + 1,
      at: Math.max(runtime.now(), state.committedAt),
      rows: rowsIn(outbox),
      deadline,
    };
    const version = await head.swap(
      base,
      { ...state, outbox: ticket },
      encodeOutbox(outbox),
      draft,
    );
    this.fresh = { version, outbox };
    return version;
  }

  hasDelivered({ commit, deadline }: Ticket): boolean {
    const done = this.delivered?.ticket;
    return done?.commit === commit && done.deadline === deadline;
  }

  /** Returns the head to build on: `base`, or the one that records the delivery. */
  async deliver(base: TaskVersion): Promise<TaskVersion> {
    const { head } = this;
    const ticket = head.stateOf(base).outbox;
    if (!ticket) return base;
    const version = this.hasDelivered(ticket) ? base : await this.send(base, ticket);
    const { rejections } = this.delivered!;
    if (rejections.length > 0)
      return this.deliver(await this.commitRejections(version, rejections));
    // Clearing ends the claim, so that a successor has nothing to wait for or to repeat.
    return ticket.deadline === undefined
      ? version
      : this.commit(version, head.stateOf(version), undefined);
  }

  /**
   * Publishes the outbox's records and takes them out of it. Only the broker's marker shows that
   * they went out, and by default Kafka forgets a marker that has not moved for a week.
   */
  async shed(base: TaskVersion): Promise<void> {
    const { head } = this;
    const ticket = head.stateOf(base).outbox;
    if (!ticket || ticket.commit === this.shedCommit) return;
    if (!(await head.environment.log.hasTransactions())) return;
    const outbox = decodeOutbox((await base.attachment())!);
    if (outbox.records.length > 0) {
      const version = await this.publish(base, outbox);
      await head.swap(version, head.stateOf(version), encodeOutbox({ ...outbox, records: [] }));
    }
    this.shedCommit = ticket.commit;
  }

  /** The head after whatever swaps a delivery that began at `base` made before it failed. */
  lastWritten(base: TaskVersion): TaskVersion {
    const version = this.lease?.version;
    return version && version.commit > base.commit ? version : base;
  }

  private async send(base: TaskVersion, ticket: Ticket): Promise<TaskVersion> {
    const { head } = this;
    const fresh = this.fresh?.version === base ? this.fresh.outbox : undefined;
    this.fresh = undefined;
    const outbox = fresh ?? decodeOutbox((await base.attachment())!);
    let published = base;
    const sendRest = async (): Promise<Rejected[]> => {
      this.lease =
        ticket.deadline === undefined
          ? undefined
          : fresh
            ? new Lease(head, base)
            : await Lease.claim(head, base);
      published = await this.publish(base, outbox, this.lease);
      return outbox.writes ? this.write(outbox.writes, head.stateOf(base), !fresh) : [];
    };
    // Both settle before either failure counts, so that a retry never overlaps a request.
    const [sent, rest] = await Promise.allSettled([
      outbox.messages.length > 0 && head.environment.log.append(outbox.messages),
      sendRest(),
    ]);
    if (rest.status === 'rejected') throw rest.reason;
    if (sent.status === 'rejected') throw sent.reason;
    const version = this.lease?.version ?? published;
    this.publisher.forget();
    this.delivered = { ticket: head.stateOf(version).outbox!, rejections: rest.value };
    return version;
  }

  /**
   * Returns the head to build on. Records that a topic refuses are replaced by their dead letters
   * in the stored outbox. It keeps its ticket, so a marker lets only one of its forms through.
   */
  private async publish(base: TaskVersion, outbox: Outbox, lease?: Lease): Promise<TaskVersion> {
    const { head } = this;
    const ticket = head.stateOf(base).outbox!;
    let [version, { records }] = [base, outbox];
    for (;;) {
      try {
        await this.publisher.publish(records, ticket, () => this.guard());
        return version;
      } catch (error) {
        if (!(error instanceof RecordRefused)) throw error;
        version = lease?.version ?? version;
        const state = head.stateOf(version);
        const mended = await withoutRefused(head, state, records, error);
        const deadLetters = state.deadLetters + mended.letters.length;
        records = mended.records;
        const stored = encodeOutbox({ ...outbox, records });
        version = await head.swap(version, { ...state, deadLetters }, stored);
        if (lease) lease.version = version;
        this.announce(state, mended.letters);
      }
    }
  }

  private async write(
    writes: Writes,
    state: Readonly<TaskState>,
    repeated: boolean,
  ): Promise<Rejected[]> {
    const { head } = this;
    const { target } = sinkFor(head, writes);
    const sink = await head.environment.connections.sink(target);
    const { commit, at: committedAt } = state.outbox!;
    const guard = (): Promise<AbortSignal> => this.guard();
    const delivery = { task: head.name, epoch: head.epoch, commit, committedAt, repeated, guard };
    const write = (): Promise<Rejected[]> => deliverWrites(head, state, writes, sink, delivery);
    // A load is one request, which takes as long as its size and the link make it.
    return target.address.kind === 'doris' ? this.lease!.keptDuring(write) : write();
  }

  /** Replaces the delivered outbox with the dead letters of the rows that the sink refused. */
  private async commitRejections(
    version: TaskVersion,
    rejections: readonly Rejected[],
  ): Promise<TaskVersion> {
    const { head } = this;
    const { environment, stage } = head;
    const state = copyOf(head.stateOf(version));
    const letters = new OutboxBuilder(head, state, await routesOf(environment, [], new Map()));
    const step =
      stage.steps.findLast(({ operation }) => operation.kind === 'sink') ?? stage.steps[0]!;
    const originals = environment.plan.connector?.deadLetterQueue && new Originals(environment.log);
    for (const { row, refusal } of rejections)
      letters.deadLetter(step, row, refusal, await originals?.at(row.origin));
    const next = await this.commit(
      version,
      state,
      letters.finish(false, environment.runtime.now()).outbox,
    );
    this.announce(state, letters.deadLetters);
    return next;
  }

  private announce(
    { position }: Readonly<TaskState>,
    letters: readonly Pick<Letter, 'reason' | 'offset'>[],
  ): void {
    const { environment, stage, partition } = this.head;
    const deadLetters = letters.map(({ reason, offset }) => ({ reason, offset }));
    const task = { stage: stage.name, partition };
    environment.observe({ type: 'committed', ...task, position, records: 0, deadLetters });
  }

  private async guard(): Promise<AbortSignal> {
    return this.lease?.guard() ?? new AbortController().signal;
  }

  /** Neither a topic without transactions nor a deleted document can refuse a slow writer. */
  private async needsLease({ records, writes }: Outbox): Promise<boolean> {
    const sink = writes && sinkFor(this.head, writes);
    if (sink && (sink.deletes || sink.target.address.kind === 'doris')) return true;
    return records.length > 0 && !(await this.head.environment.log.hasTransactions());
  }
}
