import { heldCount } from '../../operators/storage/held-rows.js';
import type { Stage } from '../../plan/plan.js';
import { operationsOf } from '../../plan/stages.js';
import type { TaskState } from './state.js';

/** How many rows a task holds until its other senders have come as far. Grace is not waiting. */
export function waitingRows({ steps }: Stage, { memos }: Readonly<TaskState>): number {
  return operationsOf(steps, 'receive')
    .filter(({ order }) => order?.grace === undefined)
    .reduce((sum, { channel }) => sum + heldCount(memos, channel), 0);
}
