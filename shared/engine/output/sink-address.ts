import { isSetApart } from '../../plan/names.js';
import type { SinkPlan } from '../../plan/plan.js';
import { operationsOf } from '../../plan/stages.js';
import type { Head } from '../task/head.js';
import { stop } from '../task/signals.js';
import type { Writes } from './outbox.js';

/** Stored writes outlive their code, and in other code their sink's name may be another sink's. */
export function addressed(head: Head, writes: Writes): Writes {
  if (head.environment.plan.connector) return writes;
  return { ...writes, place: placeOf(sinkFor(head, writes)) };
}

export function sinkFor({ environment, stage }: Head, { sink, place }: Writes): SinkPlan {
  const own = operationsOf(stage.steps, 'sink')[0]?.sink;
  const name = own && isSetApart(own, sink) ? own : sink;
  const found = environment.plan.sinks.find((each) =>
    place ? placeOf(each) === place : each.name === name,
  );
  if (found) return found;
  throw stop(
    'SINK_REMOVED',
    `Rows are still on their way to "${place ?? sink}", which the app no longer has. Put the sink back, and run "headrace resume".`,
  );
}

function placeOf({ target: { address } }: SinkPlan): string {
  return `${address.kind}:${address.database}/${address.name}`;
}
