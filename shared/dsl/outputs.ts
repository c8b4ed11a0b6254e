import { closure } from '../maps.js';
import { planError, setApart } from '../plan/names.js';
import type { OperationOf } from '../plan/nodes.js';
import type { ChangesReading, SinkTarget } from '../plan/sink-target.js';
import { operationsOf } from '../plan/stages.js';
import type { Topic } from '../plan/topic.js';
import type { Windows } from '../time/windows.js';
import type { Draft, Graph, Scope } from './graph.js';

/** All writers of a topic end in one step, so that their records stay in the input's order. */
export function addTopicOutput(
  scope: Scope,
  input: Draft,
  topic: Topic,
  from: OperationOf<'encode'>['from'],
): void {
  if (typeof topic?.name !== 'string' || !topic.schema) {
    throw planError('BAD_OPTION', '"to" takes a topic(name, schema). For a sink, use "into".');
  }
  const { graph } = scope;
  const publish = graph.share(`topic ${topic.name}`, () =>
    graph.add({ kind: 'publish', topic: topic.name }, []),
  );
  publish.inputs.push(scope.add({ kind: 'encode', topic, from }, input));
}

function sinkName(graph: Graph, target: SinkTarget): string {
  if (typeof target?.toWrite !== 'function') {
    throw planError(
      'BAD_OPTION',
      '"into" takes a cosmosContainer(…) or a dorisTable(…). For a topic, use "to".',
    );
  }
  const { kind, database, name } = target.address;
  const parts = [kind, database, name];
  const plain = parts.join('-');
  return graph.isContested(`sink ${plain}`, parts) ? setApart(plain, parts) : plain;
}

/** All writers of a sink share its stage, so that one task orders the writes to each row. */
function joinSinkStage(scope: Scope, input: Draft, target: SinkTarget): void {
  const { graph } = scope;
  const sink = sinkName(scope.graph, target);
  const send = graph.share(`sink ${sink}`, () => {
    const stage = graph.claimFreeStage(target.address.name, sink);
    const shared = graph.add({ kind: 'send', stage, channel: sink }, []);
    const received = graph.add({ kind: 'receive', stage, channel: sink }, [shared]);
    const ready = target.buffer
      ? graph.add({ kind: 'sinkBuffer', store: `${sink}:buffer`, target }, [received])
      : received;
    graph.add({ kind: 'sink', sink, target }, [ready], scope);
    return shared;
  });
  send.inputs.push(input);
}

export function addStreamSink(scope: Scope, input: Draft, target: SinkTarget): void {
  const sink = sinkName(scope.graph, target);
  const idPrefix = idPrefixOf(scope, input, sink);
  joinSinkStage(
    scope,
    scope.add({ kind: 'project', sink, target, from: { kind: 'stream', idPrefix } }, input),
    target,
  );
}

/** A record's id starts with this and its topic, which together must be no other writer's. */
function idPrefixOf({ graph, pipeline }: Scope, input: Draft, sink: string): string {
  const call = ++graph.share(`streams ${pipeline} ${sink}`, () => ({ count: 0 })).count;
  const plain = call > 1 ? `${pipeline}.${call}` : pipeline;
  const parts = [pipeline, String(call)];
  const contested = topicsReaching(input).filter((topic) =>
    graph.isContested(`ids ${sink} ${plain}-${topic}`, parts),
  );
  return contested.length > 0 ? setApart(plain, parts) : plain;
}

/** The topics whose records come to a node with no shuffle between. */
function topicsReaching(node: Draft): string[] {
  const nodes = closure([node], ({ operation, inputs }) =>
    operation.kind === 'receive' ? [] : inputs,
  );
  return operationsOf(nodes, 'source').map(({ topic }) => topic.name);
}

/** A table's delete has no value to locate its row by, so the table remembers what it wrote. */
export function addTableSink(
  scope: Scope,
  input: Draft,
  target: SinkTarget,
  { name, windows }: { readonly name: string; readonly windows: Windows | undefined },
): void {
  const sink = sinkName(scope.graph, target);
  const calls = scope.graph.share(`tables ${name} ${sink}`, () => ({ count: 0 }));
  const store = `${name}:${sink}${++calls.count > 1 ? `:${calls.count}` : ''}`;
  const writes = scope.add({ kind: 'project', sink, target, from: { kind: 'table' } }, input);
  joinSinkStage(scope, scope.add({ kind: 'sinkRows', store, target, windows }, writes), target);
}

export interface ChangesOptions extends ChangesReading {
  /** A consumer group whose offsets say where to start. */
  readonly takeOverFrom?: string | undefined;
}

/**
 * Writes a topic to a sink with no table between, for a target that can read its deletes itself.
 * Its state goes by the topic's name, so the target can change without losing the position.
 */
export function addChangesSink(
  scope: Scope,
  topic: Topic,
  target: SinkTarget,
  { takeOverFrom, ...reading }: ChangesOptions = {},
): void {
  const sink = `${target.address.kind}-${topic.name}`;
  const stage = scope.graph.claimFreeStage(topic.name, 'from', topic.name);
  const source = scope.add({ kind: 'source', stage, topic, changes: true, takeOverFrom });
  let last = scope.add(
    { kind: 'project', sink, target, from: { kind: 'changes', ...reading } },
    source,
  );
  if (target.hasOwnIds)
    last = scope.shuffle([last], scope.graph.claimFreeStage(topic.name, sink), sink);
  if (target.buffer)
    last = scope.add({ kind: 'sinkBuffer', store: `${sink}:buffer`, target }, last);
  scope.add({ kind: 'sink', sink, target }, last);
}

/** A sink that is a topic's only reader, and takes it unchanged, needs no shuffle. */
export function fuseDirectSinks(graph: Graph): void {
  for (const send of graph.nodes.filter(({ operation }) => operation.kind === 'send')) {
    const [project] = send.inputs;
    if (send.inputs.length > 1 || project?.operation.kind !== 'project') continue;
    const source = project.inputs[0]!;
    const direct = source.operation.kind === 'source' && graph.childrenOf(source).length === 1;
    if (!direct || project.operation.target.hasOwnIds) continue;
    const receive = graph.childrenOf(send)[0]!;
    graph.childrenOf(receive)[0]!.inputs = [project];
    for (const gone of [send, receive]) graph.nodes.splice(graph.nodes.indexOf(gone), 1);
  }
}
