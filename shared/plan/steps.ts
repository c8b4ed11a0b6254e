import { closure } from '../maps.js';
import type { Node, Operation } from './nodes.js';
import type { Step } from './plan.js';
import { isStateful } from './stores.js';

/** The name that users know a step's destination by, if the step has one of its own. */
export function destinationOf(operation: Operation): string | undefined {
  if (isStateful(operation)) return operation.store;
  switch (operation.kind) {
    case 'encode':
      return operation.topic.name;
    case 'publish':
      return operation.topic;
    case 'project':
    case 'sink':
      return operation.sink;
    case 'send':
      return operation.channel;
    case 'lateness':
    case 'combine':
    case 'combineSessions':
      return operation.feeds;
    default:
      return undefined;
  }
}

/** The nodes that `entries` lead to before the next shuffle, each after its inputs. */
export function fuse(
  entries: readonly Node[],
  childrenOf: (node: Node) => readonly Node[],
): Node[] {
  const members = new Set(
    closure(entries, (node) => (node.operation.kind === 'send' ? [] : childrenOf(node))),
  );
  const ordered = new Set<Node>();
  const place = (node: Node): void => {
    if (ordered.has(node) || !members.has(node)) return;
    node.inputs.forEach(place);
    ordered.add(node);
  };
  members.forEach(place);
  return [...ordered];
}

export function stepsOf(
  nodes: readonly Node[],
  childrenOf: (node: Node) => readonly Node[],
): Step[] {
  const known = new Map<Node, string[]>();
  for (const node of nodes.toReversed()) {
    const own = destinationOf(node.operation);
    const names = own ? [own] : childrenOf(node).flatMap((child) => known.get(child) ?? []);
    known.set(node, [...new Set(names)].sort());
  }
  const taken = new Map<string, number>();
  return nodes.map((node) => {
    const feeds = known.get(node)!.join(',');
    const alike = `${node.operation.kind}>${feeds}`;
    const count = (taken.get(alike) ?? 0) + 1;
    taken.set(alike, count);
    return Object.freeze({
      id: `${node.operation.kind}${count > 1 ? `#${count}` : ''}>${feeds}`,
      operation: Object.freeze(node.operation),
      inputs: node.inputs.map((input) => nodes.indexOf(input)).filter((place) => place >= 0),
      stopsOnError: node.stopsOnError,
    });
  });
}
