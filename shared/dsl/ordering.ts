import { closure } from '../maps.js';
import type { Operation, Order } from '../plan/nodes.js';
import { operationsOf } from '../plan/stages.js';
import { horizonOf, isStateful } from '../plan/stores.js';
import type { Draft, Graph } from './graph.js';

/** Has each shuffle merge its senders, if what any step after it answers depends on order. */
export function orderShuffles(graph: Graph): void {
  for (const node of [...graph.nodes]) {
    if (node.operation.kind === 'publish' && readersNeedOrder(graph, node))
      shuffleBefore(graph, node, node.operation.topic);
  }
  for (const node of graph.nodes) {
    if (node.operation.kind !== 'receive') continue;
    const order = orderFor(graph, node);
    if (order) node.operation = { ...node.operation, order };
  }
}

/** Tasks that write one partition at their own speeds would leave it far out of order. */
function shuffleBefore(graph: Graph, publish: Draft, topic: string): void {
  const stage = graph.claimFreeStage(topic, 'to', topic);
  const send = graph.add({ kind: 'send', stage, channel: topic, topic }, publish.inputs);
  publish.inputs = [graph.add({ kind: 'receive', stage, channel: topic }, [send])];
}

/** Whether the app reads a topic that it writes, in a way that disorder would change. */
function readersNeedOrder(graph: Graph, publish: Draft): boolean {
  const readers = readersOf(graph, publish);
  const isStream = operationsOf(publish.inputs, 'encode').some(({ from }) => from === 'stream');
  if (isStream && operationsOf(readers, 'source').some(({ changes }) => changes)) return true;
  return closure(readers, (node) => [...graph.childrenOf(node), ...readersOf(graph, node)]).some(
    (node) => dependsOnOrder(node) || horizonOf(node.operation) !== undefined,
  );
}

function readersOf(graph: Graph, { operation: writer }: Draft): Draft[] {
  if (writer.kind !== 'publish') return [];
  return graph.nodes.filter(
    ({ operation }) => operation.kind === 'source' && operation.topic.name === writer.topic,
  );
}

function orderFor(graph: Graph, receive: Draft): Order | undefined {
  const [processor] = operationsOf(graph.childrenOf(receive), 'process');
  if (processor?.grace !== undefined) return { by: 'time', grace: processor.grace };
  const after = closure([receive], (node) => (keepsOrder(node) ? graph.childrenOf(node) : []));
  if (!after.some(dependsOnOrder)) return undefined;
  const makers = closure([receive], (node) => (makesRows(node) ? [] : node.inputs))
    .filter(makesRows)
    .map(({ operation }) => operation);
  if (makers.length === 0 || !makers.every(givesEvents)) return { by: 'clock' };
  // Held records wait for event time anyway, and a quiet partition still has its last ones.
  return makers.every(({ kind }) => kind === 'hold') ? { by: 'time', grace: 0 } : { by: 'time' };
}

function dependsOnOrder(node: Draft): boolean {
  const { operation } = node;
  switch (operation.kind) {
    case 'process':
      return operation.grace === undefined;
    case 'deduplicate':
    case 'once':
      return true;
    case 'aggregate': {
      const { aggregator, emit, everyUpdate, ttl } = operation;
      const isCommutative = aggregator.combinable || aggregator.subtract !== undefined;
      return emit === 'each' || everyUpdate || ttl !== undefined || !isCommutative;
    }
    case 'table':
      return operation.history === undefined && !keepsRecordKeys(node);
    case 'sink':
      return operationsOf(writersOf(node), 'project').some(
        ({ from, target }) => from.kind === 'stream' && target.hasOwnIds,
      );
    case 'publish':
      return node.inputs[0]!.operation.kind === 'receive';
    default:
      return false;
  }
}

/** Whether the order of a step's results follows from that of its input. */
function keepsOrder({ operation }: Draft): boolean {
  return !['aggregate', 'combine', 'combineSessions', 'streamJoin', 'hold'].includes(
    operation.kind,
  );
}

/** The steps before the shuffle that leads to a node. */
function writersOf(node: Draft): Draft[] {
  const path = closure([node], ({ operation, inputs }) =>
    operation.kind === 'send' ? [] : inputs,
  );
  return path.flatMap(({ operation, inputs }) => (operation.kind === 'send' ? inputs : []));
}

/** A topic's own keys, and the rows of change data, each lie in one partition. */
function keepsRecordKeys(table: Draft): boolean {
  const { operation } = writersOf(table)[0]!;
  if (operation.kind === 'recordKeys') return operation.topic.format.changes !== undefined;
  return operation.kind === 'source' && operation.changes;
}

function makesRows({ operation }: Draft): boolean {
  return isStateful(operation) && operation.kind !== 'deduplicate';
}

/**
 * These give each result once, and not in time order. What other steps give may replace an earlier
 * result, and so must never overtake it.
 */
function givesEvents(operation: Operation): boolean {
  const { kind } = operation;
  return (
    kind === 'streamJoin' || kind === 'hold' || (kind === 'aggregate' && operation.emit === 'final')
  );
}
