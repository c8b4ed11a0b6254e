import { checkOptions } from '../options.js';
import { planError } from '../plan/names.js';
import type { Topic } from '../plan/topic.js';
import { type Duration, toMs } from '../time/duration.js';
import type { Draft, Graph, Scope } from './graph.js';
import { Stream } from './stream.js';
import { Table } from './table.js';

export interface TableOptions {
  /** Keeps earlier versions for this much event time, so that `enrich` reads as of a record's time. */
  readonly history?: Duration | undefined;
}

/** Where a pipeline starts: the `p` of `pipeline(name, (p) => …)`. */
export class Sources {
  /** @internal */
  constructor(private readonly scope: Scope) {}

  /** The topic's records. Tombstones are skipped. */
  stream<V, K, In>(topic: Topic<V, K, In>): Stream<K, NonNullable<V>> {
    const { scope } = this;
    const first = scope.graph.share(`stream ${scope.pipeline} ${checkTopic(topic).name}`, () => {
      const stage = scope.graph.claimFreeStage(topic.name, scope.pipeline, 'from', topic.name);
      return { topic, node: scope.add({ kind: 'source', stage, topic, changes: false }) };
    });
    checkSame(first.topic, topic);
    return new Stream(scope, first.node);
  }

  /** The latest value of each key, stored under the topic's name and shared by all pipelines. */
  table<V, K, In>(
    topic: Topic<V, K, In>,
    options: TableOptions = {},
  ): Table<NonNullable<K>, NonNullable<V>> {
    const { scope } = this;
    checkOptions(`table("${checkTopic(topic).name}")`, options, { history: 'any' });
    const history = options.history === undefined ? undefined : toMs(options.history, 'history');
    const first = scope.graph.share(`table ${topic.name}`, () => ({
      topic,
      history,
      nodes: addTable(scope.graph, topic, history),
    }));
    checkSame(first.topic, topic);
    if (first.history !== history) {
      throw planError(
        'TABLE_CONFLICT',
        `The table "${topic.name}" is shared, but is asked for with different "history". Use the same everywhere.`,
      );
    }
    for (const node of first.nodes) node.stopsOnError ||= scope.stopsOnError;
    return Table.stored(scope, first.nodes.at(-1)!, topic.name, { history: history !== undefined });
  }
}

function addTable(graph: Graph, topic: Topic, history: number | undefined): Draft[] {
  const { name } = topic;
  const nodes: Draft[] = [];
  const then = (operation: Draft['operation']): void => {
    nodes.push(graph.add(operation, nodes.slice(-1)));
  };
  const stage = graph.claimFreeStage(name, 'table', name);
  then({ kind: 'source', stage: graph.claimFreeStage(name, 'load', name), topic, changes: true });
  if (topic.keyOf) then({ kind: 'recordKeys', store: `${name}:record-keys`, topic });
  then({ kind: 'send', stage, channel: name });
  then({ kind: 'receive', stage, channel: name });
  if (topic.format.changes && (topic.keyOf || history !== undefined)) {
    const hasHistory = history !== undefined;
    then({ kind: 'sourceRows', store: `${name}:source-rows`, table: name, hasHistory });
  }
  then({ kind: 'table', store: name, history });
  return nodes;
}

function checkTopic(topic: Topic): Topic {
  if (typeof topic?.name === 'string' && topic.schema) return topic;
  throw planError('BAD_OPTION', '"stream" and "table" take a topic(name, schema), not its name.');
}

/** One reader serves both declarations, so they must read alike. */
function checkSame(first: Topic, second: Topic): void {
  const fields = [
    'schema',
    'format',
    'keyFormat',
    'keyOf',
    'keySchema',
    'timeOf',
    'closeAfterIdle',
  ] as const;
  if (fields.every((field) => first[field] === second[field])) return;
  throw planError(
    'TOPIC_CONFLICT',
    `The topic "${first.name}" is read through two different declarations. Call topic() once, and share its result.`,
  );
}
