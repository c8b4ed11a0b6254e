import { transformsOf } from '../formats/transforms.js';
import { formatDuration } from '../time/duration.js';
import { isFixed, type Windows } from '../time/windows.js';
import type { Operation, Sides } from './nodes.js';
import type { StorePlan } from './plan.js';
import type { Topic } from './topic.js';

const LONGEST_MONTH = 32 * 86_400_000;

type StatefulOperation = Extract<Operation, { store: string }>;

export function isStateful(operation: Operation): operation is StatefulOperation {
  return 'store' in operation;
}

export function storeOf(
  operation: StatefulOperation,
  stages: readonly string[],
  keeps: readonly Topic[] = [],
): StorePlan {
  const windows = 'windows' in operation ? operation.windows : undefined;
  const over = windows ? ` over ${windowShape(windows)}` : '';
  return {
    name: operation.store,
    kind: operation.kind,
    stages,
    shape: `${operation.kind}${detailOf(operation)}${over}`,
    transforms: Object.assign({}, ...keeps.map(({ name, schema }) => transformsOf(schema, name))),
    windows,
    result: resultOf(operation),
  };
}

/** Grace is left out: it says when windows close, not how they are stored. */
function windowShape(windows: Windows): string {
  switch (windows.kind) {
    case 'hopping':
      return `windows of ${formatDuration(windows.size)} every ${formatDuration(windows.every)}`;
    case 'calendar':
      return `${windows.unit}s in ${windows.zone}`;
    case 'sliding':
      return `sliding windows of ${formatDuration(windows.size)}`;
    case 'session':
      return `sessions with a gap of ${formatDuration(windows.gap)}`;
  }
}

function detailOf(operation: StatefulOperation): string {
  switch (operation.kind) {
    case 'aggregate': {
      // These are indexed by when they close only if something is emitted then.
      const isFinal = operation.emit === 'final' && !isFixed(operation.windows);
      return ` of ${operation.aggregator.layout}${isFinal ? ', emitted final,' : ''}`;
    }
    case 'table':
      return operation.history === undefined ? '' : ' with history';
    case 'streamJoin':
      return ` (${operation.type}) from ${formatDuration(operation.before)} before to ${formatDuration(operation.after)} after`;
    case 'deduplicate':
      return ` within ${formatDuration(operation.within)}`;
    default:
      return '';
  }
}

function resultOf(operation: StatefulOperation): StorePlan['result'] {
  switch (operation.kind) {
    case 'aggregate':
      return (stored) => operation.aggregator.result(stored);
    case 'table':
      return operation.read ?? ((stored) => stored);
    case 'process':
      return (stored) => (stored as readonly [state: unknown])[0];
    case 'tableJoin':
    case 'foreignResult':
      return (stored) => operation.result(stored as Sides);
    default:
      return undefined;
  }
}

/** How far event time must pass a record before the step is done with it, if time matters at all. */
export function horizonOf(operation: Operation): number | undefined {
  switch (operation.kind) {
    case 'aggregate':
      return operation.windows ? windowSpan(operation.windows) : operation.ttl;
    case 'streamJoin':
      return operation.before + operation.after + operation.grace;
    case 'throttle':
      return operation.interval;
    case 'hold':
      return operation.grace;
    case 'deduplicate':
      return operation.within;
    case 'table':
      return operation.history;
    case 'process':
      return operation.onTimer ? Number.POSITIVE_INFINITY : operation.ttl;
    case 'receive':
      return operation.order?.grace;
    case 'tableJoin':
      return operation.windows && 0;
    default:
      return undefined;
  }
}

function windowSpan(windows: Windows): number {
  if (windows.kind === 'calendar') return LONGEST_MONTH + windows.grace;
  return (windows.kind === 'session' ? windows.gap : windows.size) + windows.grace;
}
