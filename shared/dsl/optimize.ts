import type { OperationOf } from '../plan/nodes.js';
import { readByCurrentSchemas } from './current-schemas.js';
import type { Draft, Graph } from './graph.js';
import { orderShuffles } from './ordering.js';
import { fuseDirectSinks } from './outputs.js';

/** The choices that can be made only once every consumer of a node is known. */
export function optimize(graph: Graph): void {
  fuseDirectSinks(graph);
  for (const node of [...graph.nodes]) {
    if (node.operation.kind !== 'aggregate') continue;
    const aggregate = node.operation;
    if (aggregate.emit === 'latest' && feedsOnce(graph, node)) {
      node.operation = { ...aggregate, everyUpdate: true };
      hideSupersededUpdates(graph, node);
    } else {
      combineAtSender(graph, node, aggregate);
    }
  }
  readByCurrentSchemas(graph);
  orderShuffles(graph);
}

const isView = ({ operation }: Draft): boolean =>
  operation.kind === 'tableFilter' || operation.kind === 'tableMap';

/** Whether the updates of a table reach a `once`, through any tables that are made of it. */
function feedsOnce(graph: Graph, node: Draft): boolean {
  return graph.childrenOf(node).some((child) => leadsToOnce(graph, child));
}

function leadsToOnce(graph: Graph, node: Draft): boolean {
  const { operation } = node;
  if (operation.kind === 'once') return true;
  const isFinal = operation.kind === 'aggregate' && operation.emit === 'final';
  return operation.kind !== 'toStream' && !isFinal && feedsOnce(graph, node);
}

function hideSupersededUpdates(graph: Graph, node: Draft): void {
  for (const child of graph.childrenOf(node)) {
    if (!leadsToOnce(graph, child)) child.inputs = [graph.add({ kind: 'latest' }, [node])];
    else if (isView(child)) hideSupersededUpdates(graph, child);
  }
}

function combineAtSender(graph: Graph, node: Draft, aggregate: OperationOf<'aggregate'>): void {
  const { aggregator, windows, emit, ttl, store } = aggregate;
  if (emit === 'each' || ttl !== undefined) return;
  if (windows?.kind === 'sliding') return;
  const send = node.inputs[0]!.inputs[0]!;
  const retracts = send.inputs[0]!.inputs[0]?.operation.kind === 'regroup';
  if (!(retracts ? aggregator.invertible : aggregator.combinable)) return;
  const combine = graph.add(
    windows?.kind === 'session'
      ? { kind: 'combineSessions', feeds: store, aggregator, windows }
      : { kind: 'combine', feeds: store, aggregator, windows },
    send.inputs,
  );
  combine.stopsOnError = node.stopsOnError;
  send.inputs = [combine];
}
