import type { Operation, Order } from '../plan/nodes.js';
import { isStateful } from '../plan/stores.js';
import type { Draft, Graph } from './graph.js';

/** Has each shuffle merge its senders, if what the steps behind it answer depends on order. */
export function orderShuffles(graph: Graph): void {
  for (const node of graph.nodes) {
    if (node.operation.kind !== 'receive') continue;
    const order = orderFor(graph, node);
    if (order) node.operation = { ...node.operation, order };
  }
}

/** Tells the steps that keep or publish a row's time whether they can recognise a wrong one. */
export function noteSourceClocks(graph: Graph): void {
  for (const node of graph.nodes) {
    const { operation } = node;
    switch (operation.kind) {
      case 'encode':
      case 'combine':
      case 'aggregate':
      case 'process':
        node.operation = { ...operation, hasSourceClocks: makersOf(node).length === 0 };
    }
  }
}

function orderFor(graph: Graph, receive: Draft): Order | undefined {
  const steps = stageAfter(graph, receive);
  for (const operation of steps) {
    if (operation.kind === 'process' && operation.grace !== undefined)
      return { by: 'time', grace: operation.grace };
  }
  const matters = steps.some((operation) => dependsOnOrder(operation, receive));
  if (!matters && !feedsMerge(graph, receive)) return undefined;
  const makers = makersOf(receive);
  return { by: makers.length > 0 && makers.every(givesEvents) ? 'time' : 'clock' };
}

function stageAfter(graph: Graph, node: Draft): Operation[] {
  return graph
    .childrenOf(node)
    .filter(({ operation }) => operation.kind !== 'send')
    .flatMap((child) => [child.operation, ...stageAfter(graph, child)]);
}

/** A merge keeps each sender's own order, so a stage that passes rows on to one must merge too. */
function feedsMerge(graph: Graph, node: Draft): boolean {
  return graph.childrenOf(node).some((child) => {
    if (child.operation.kind !== 'receive') return !isMaker(child) && feedsMerge(graph, child);
    const order = orderFor(graph, child);
    return order !== undefined && order.grace === undefined;
  });
}

function dependsOnOrder(operation: Operation, receive: Draft): boolean {
  switch (operation.kind) {
    case 'process':
    case 'deduplicate':
    case 'once':
      return true;
    case 'aggregate': {
      const { aggregator, emit, ttl } = operation;
      return (
        emit === 'each' || ttl !== undefined || !(aggregator.combinable || aggregator.subtract)
      );
    }
    case 'table':
      return operation.history === undefined && !keepsRecordKeys(receive);
    default:
      return false;
  }
}

/** A topic's own keys, and the rows of change data, each lie in one partition. */
function keepsRecordKeys(receive: Draft): boolean {
  const { operation } = receive.inputs[0]!.inputs[0]!;
  if (operation.kind === 'recordKeys') return operation.topic.format.changes !== undefined;
  return operation.kind === 'source' && operation.changes;
}

/** The nearest steps upstream that make rows out of their state. */
function makersOf(node: Draft): Operation[] {
  return node.inputs.flatMap((input) => (isMaker(input) ? [input.operation] : makersOf(input)));
}

function isMaker({ operation }: Draft): boolean {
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
