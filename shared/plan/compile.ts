import { deadLetterTopicOf, planError } from './names.js';
import type { Node } from './nodes.js';
import type { Plan, SinkPlan, Stage, StorePlan, TopicPlan } from './plan.js';
import { operationsOf, stagesOf } from './stages.js';
import { isStateful, storeOf } from './stores.js';

export interface Outline {
  readonly app: string;
  readonly partitions: number | undefined;
  readonly pipelines: readonly string[];
  readonly nodes: readonly Node[];
}

export function compile({ app, partitions, pipelines, nodes }: Outline): Plan {
  const stages = stagesOf(app, nodes);
  const deadLetterTopic = deadLetterTopicOf(app);
  const topics = [
    ...userTopics(nodes),
    ...stages.filter((stage) => !stage.source).map((stage) => ownTopic(stage.topic, 'internal')),
    { ...ownTopic(deadLetterTopic, 'dead-letters'), partitions: 1 },
  ];
  refuseClashes(topics);
  return Object.freeze({
    app,
    partitions,
    pipelines,
    stages,
    stores: storesOf(nodes, stages),
    topics,
    deadLetterTopic,
    sinks: sinksOf(nodes),
    lookups: operationsOf(nodes, 'lookup').flatMap(({ source }) =>
      typeof source === 'function' ? [] : [source],
    ),
  });
}

function storesOf(nodes: readonly Node[], stages: readonly Stage[]): StorePlan[] {
  return nodes.flatMap(({ operation, keeps }) => {
    if (!isStateful(operation)) return [];
    const homes = stages.filter((stage) =>
      stage.steps.some((step) => step.operation === operation),
    );
    return storeOf(
      operation,
      homes.map((stage) => stage.name),
      keeps,
    );
  });
}

function sinksOf(nodes: readonly Node[]): SinkPlan[] {
  const projections = operationsOf(nodes, 'project');
  return operationsOf(nodes, 'sink').map(({ sink, target }) => {
    const writers = projections.filter((each) => each.sink === sink);
    const deletes = writers.some(({ from }) => from.kind !== 'stream');
    const repeatsIds = deletes || writers.some((each) => each.target.hasOwnIds);
    return { name: sink, target, deletes, supersedes: repeatsIds && !target.keepsEveryWrite };
  });
}

function ownTopic(name: string, role: TopicPlan['role']): TopicPlan {
  return {
    name,
    role,
    declaration: undefined,
    read: role === 'internal',
    written: true,
    windowed: false,
    compacted: false,
    partitions: undefined,
  };
}

function userTopics(nodes: readonly Node[]): TopicPlan[] {
  const readers = operationsOf(nodes, 'source');
  const writers = operationsOf(nodes, 'encode');
  const names = new Set([...readers, ...writers].map(({ topic }) => topic.name));
  return [...names].map((name) => {
    const reading = readers.filter(({ topic }) => topic.name === name);
    const writing = writers.filter(({ topic }) => topic.name === name);
    const declarations = [...reading, ...writing].map(({ topic }) => topic);
    const counts = [...new Set(declarations.flatMap((topic) => topic.partitions ?? []))];
    if (counts.length > 1) {
      throw planError(
        'TOPIC_CONFLICT',
        `The topic "${name}" is declared with ${counts.join(' and ')} partitions. Declare it once, and share that.`,
      );
    }
    // Compaction may drop any record but a key's last, and refuses records with no key.
    const onlyTables =
      reading.every(({ changes, topic }) => changes && !topic.keyOf) &&
      writing.every(({ from }) => from === 'table');
    const keepsHistory = operationsOf(nodes, 'table').some(
      (table) => table.store === name && table.history !== undefined,
    );
    return {
      name,
      role: 'user',
      declaration: declarations[0],
      read: reading.length > 0,
      written: writing.length > 0,
      windowed: writing.some(({ from }) => from === 'windowedTable'),
      compacted:
        declarations.flatMap((topic) => topic.compacted ?? [])[0] ?? (onlyTables && !keepsHistory),
      partitions: counts[0],
    };
  });
}

function refuseClashes(topics: readonly TopicPlan[]): void {
  for (const own of topics.filter((topic) => topic.role !== 'user')) {
    if (topics.some((topic) => topic !== own && topic.name.toLowerCase() === own.name)) {
      throw planError(
        'TOPIC_CONFLICT',
        `The app needs the topic "${own.name}" for itself, but that name is in use. Rename the other topic, or the step that this one is named after.`,
      );
    }
  }
}
