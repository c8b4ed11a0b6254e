import { Refusal } from '../../errors.js';
import type { LogRecord } from '../../formats/records.js';
import { getOrCreate } from '../../maps.js';
import type { Flow } from '../../operators/flow.js';
import { Row } from '../../operators/row.js';
import { END_OF_TIME, START_OF_TIME } from '../../time/event-time.js';
import { type Envelope, openMessage } from '../output/messages.js';
import type { Batch } from '../task/batch.js';
import { Superseded, stop } from '../task/signals.js';
import { numberFor, setNumber } from '../task/state.js';
import { Inbox } from './inbox.js';
import { Merge } from './merge.js';
import { Portion } from './portion.js';
import { advance, firstOf, type Unread } from './position.js';

/** Where the steps allow it, rows pass through them in parts this large, so that most die young. */
const PART = 512;

/** Reads an internal topic: takes each sender's messages once and in order, and their marks. */
export async function takeMessages(batch: Batch, unread: Unread): Promise<Flow> {
  const { state, stage } = batch;
  const received = new Map<number, Inbox>();
  const portion = new Portion(batch);
  let order = 0;
  let taken = 0;
  for (; taken < unread.records.length && !portion.isFull; taken++) {
    const record = unread.records[taken]!;
    const message = openMessage(record.value);
    if (!message || (await batch.deployment.isForeign(message.envelope))) {
      refuseStranger(batch, record);
      continue;
    }
    const { envelope } = message;
    if (!isNext(batch, envelope)) continue;
    for (const [channel, lines] of portion.take(message.channels())) {
      const place = stage.steps.findIndex(
        ({ operation }) => operation.kind === 'receive' && operation.channel === channel,
      );
      if (batch.deployment.manifest.stages[stage.name]!.droppedStores?.includes(channel)) continue;
      if (place < 0) throw new Superseded();
      getOrCreate(received, place, () => new Inbox()).add(lines, envelope, order);
      order += lines.count;
    }
    // A message counts as received, and its mark holds, only once its last row is taken.
    if (state.partial) break;
    setNumber(state.received, envelope.stage, envelope.partition, envelope.number);
    if (envelope.mark !== undefined)
      setNumber(state.receivedMarks, envelope.stage, envelope.partition, envelope.mark);
  }
  advance(state, firstOf(unread, taken), batch.now);
  state.mark = Math.max(state.mark, watermarkOf(batch));
  state.records += order;
  const flow = batch.openFlow();
  const whole = new Map<number, Row[]>();
  let numbered = order;
  for (const [place, { operation }] of stage.steps.entries()) {
    if (operation.kind !== 'receive') continue;
    const merge = new Merge(batch, flow.context, operation);
    if (!merge.isNeeded) continue;
    const rows = await merge.run(received.get(place)?.parcels ?? [], numbered);
    numbered += rows.length;
    received.delete(place);
    whole.set(place, rows);
  }
  for (const [place, inbox] of received) {
    if (order > PART && flow.allows('takesKeysApart', place)) {
      for (const rows of inbox.byKey(PART)) await flow.push(new Map([[place, rows]]));
    } else if (order > PART && flow.allows('takesParts', place)) {
      for (const rows of inbox.inOrder(PART)) await flow.push(new Map([[place, rows]]));
    } else {
      const [rows] = inbox.inOrder(Number.POSITIVE_INFINITY);
      whole.set(place, rows!);
    }
  }
  await flow.push(whole);
  return flow;
}

function isNext({ deployment, state, stage, home }: Batch, envelope: Envelope): boolean {
  const { epoch } = deployment.manifest.stages[envelope.stage]!;
  const last = numberFor(state.received, envelope.stage, envelope.partition) ?? 0;
  if (envelope.epoch < epoch || envelope.number <= last) return false;
  if (envelope.number === last + 1) return true;
  throw stop(
    'MESSAGES_LOST',
    `"${home.topic}" partition ${home.partition} has lost messages ${last + 1} to ${envelope.number - 1} from "${envelope.stage}" partition ${envelope.partition}, so "${stage.name}" would be wrong. Run "headrace rebuild" to compute it again from its sources.`,
  );
}

/** The slowest sender's mark. While time is ending, it waits for them all, so that nothing expires. */
function watermarkOf({ deployment, state, stage }: Batch): number {
  const marks = stage.senders.flatMap((sender) => {
    const count = Math.max(
      deployment.partitionsOf(sender),
      state.receivedMarks[sender]?.length ?? 0,
    );
    return Array.from(
      { length: count },
      (_, partition) => numberFor(state.receivedMarks, sender, partition) ?? START_OF_TIME,
    );
  });
  const slowest = Math.min(...marks);
  return slowest < END_OF_TIME && marks.includes(END_OF_TIME) ? START_OF_TIME : slowest;
}

function refuseStranger(batch: Batch, record: LogRecord): void {
  const origin = { ...batch.home, offset: record.offset, order: 0, record };
  const refusal = new Refusal(
    'undecodable',
    `"${batch.home.topic}" is an internal topic, and only this deployment may write to it. Stop the program, or the other deployment of the app, that wrote this record.`,
  );
  batch.outbox.deadLetter(
    batch.stage.steps[0]!,
    new Row(null, null, record.timestamp, 0, origin),
    refusal,
  );
}
