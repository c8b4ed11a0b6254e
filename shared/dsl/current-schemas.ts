import { Refusal } from '../errors.js';
import { check } from '../formats/schema.js';
import { storedSchemaOf } from '../formats/stored-schema.js';
import type { Operation, Reading, Sides } from '../plan/nodes.js';
import type { Topic } from '../plan/topic.js';
import type { Draft, Graph } from './graph.js';

type Kind = Operation['kind'];

/** The steps that pass on values as they took them. */
const KEEP_VALUES: readonly Kind[] = [
  'filter',
  'keyBy',
  'peek',
  'setHeaders',
  'branch',
  'arm',
  'side',
  'merge',
  'group',
  'lateness',
  'send',
  'receive',
  'deduplicate',
  'hold',
  'table',
  'tableFilter',
  'hiddenRows',
  'throttle',
  'once',
  'toStream',
  'conform',
];

/**
 * A topic's values are checked once, on their way in, and may be kept while its schema changes.
 * Wherever one is read back, this has it read as the schema now says.
 */
export function readByCurrentSchemas(graph: Graph): void {
  for (const node of [...graph.nodes]) {
    const { operation } = node;
    switch (operation.kind) {
      case 'table':
      case 'throttle':
      case 'hold':
        conformOutput(graph, node);
        break;
      case 'tableJoin':
      case 'foreignResult':
      case 'streamJoin':
        conformSides(graph, node);
    }
  }
}

function conformOutput(graph: Graph, node: Draft): void {
  const topic = topicOf(node);
  if (!topic) return;
  node.keeps = [topic];
  const read = readingOf(topic);
  if (node.operation.kind === 'table') node.operation = { ...node.operation, read };
  const children = graph.childrenOf(node);
  if (children.length === 0) return;
  const isTable = node.operation.kind !== 'hold';
  const conform = graph.add({ kind: 'conform', read, isTable }, [node]);
  conform.stopsOnError = node.stopsOnError;
  for (const child of children)
    child.inputs = child.inputs.map((input) => (input === node ? conform : input));
}

/** A join keeps copies of its sides. The step after it gives them to the user's `with`. */
function conformSides(graph: Graph, join: Draft): void {
  let meeting = join;
  while (meeting.inputs.length === 1) meeting = meeting.inputs[0]!;
  const topics = meeting.inputs.map(({ inputs: [input] }) =>
    topicOf(input!.operation.kind === 'subscribe' ? input!.inputs[0]! : input!),
  );
  join.keeps = topics.filter((topic) => topic !== undefined);
  const [readLeft, readRight] = topics.map((topic) => topic && readingOf(topic));
  if (!readLeft && !readRight) return;
  const current = (sides: unknown): Sides => {
    const [left, right] = sides as Sides;
    return [readLeft ? readLeft(left) : left, readRight ? readRight(right) : right];
  };
  if (join.operation.kind === 'tableJoin' || join.operation.kind === 'foreignResult') {
    const { result } = join.operation;
    join.operation = { ...join.operation, result: (sides) => result(current(sides)) };
  }
  for (const child of graph.childrenOf(join)) {
    if (!('to' in child.operation) || child.operation.kind === 'flatMap') continue;
    const { to } = child.operation;
    child.operation = { ...child.operation, to: (sides, meta) => to(current(sides), meta) };
  }
}

function readingOf(topic: Topic): Reading {
  const what = `stored value from "${topic.name}"`;
  return (value) => {
    try {
      return value === null ? null : (check(storedSchemaOf(topic.schema), value, what) ?? null);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      throw new Refusal(
        'invalid',
        `${error.message}. It is kept as it was. Let the schema take it, with a default for each new field, or write its row again.`,
      );
    }
  };
}

/** The topic whose values a node gives, if no callback has made others of them. */
function topicOf(node: Draft): Topic | undefined {
  const { operation, inputs } = node;
  if (operation.kind === 'source') return operation.topic;
  if (operation.kind === 'table') {
    let first = node;
    while (first.inputs[0]) first = first.inputs[0];
    // Whatever steps load a topic's own table, its rows are that topic's values.
    const start = first.operation;
    if (start.kind === 'source' && start.changes && start.topic.name === operation.store)
      return start.topic;
  }
  if (!KEEP_VALUES.includes(operation.kind)) return undefined;
  const [topic, ...others] = inputs.map(topicOf);
  return others.every((other) => other?.schema === topic?.schema) ? topic : undefined;
}
