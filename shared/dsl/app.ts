import { checkOptions, checkPartitions } from '../options.js';
import { compile } from '../plan/compile.js';
import { checkName, planError } from '../plan/names.js';
import type { App } from '../plan/plan.js';
import { Graph, Scope } from './graph.js';
import { optimize } from './optimize.js';
import { Sources } from './sources.js';

/** The third argument of `pipeline`. */
export interface PipelineOptions {
  /** `'stop'` halts at a record that fails, instead of making it a dead letter. Late records still are. */
  readonly onError?: 'dead-letter' | 'stop' | undefined;
}

/** What `pipeline` returns, and `app` takes. */
export interface Pipeline {
  readonly name: string;
  /** @internal */
  addTo(graph: Graph): void;
}

/** The third argument of `app`. */
export interface AppOptions {
  /** The partitions of internal topics, and of each topic that does not declare its own. */
  readonly partitions?: number | undefined;
}

/**
 * Declares a pipeline. Its name is part of the names of its functions and internal topics.
 *
 * @example
 * const copy = pipeline('copy', (p) => p.stream(input).to(output));
 */
export function pipeline(
  name: string,
  build: (p: Sources) => unknown,
  options: PipelineOptions = {},
): Pipeline {
  return scopedPipeline(name, (scope) => build(new Sources(scope)), options);
}

/** A pipeline that adds its nodes to the graph itself. */
export function scopedPipeline(
  name: string,
  build: (scope: Scope) => unknown,
  options: PipelineOptions,
): Pipeline {
  checkName('pipeline', name);
  checkOptions(`pipeline("${name}")`, options, { onError: ['dead-letter', 'stop'] });
  return {
    name,
    addTo(graph) {
      const built = build(new Scope(graph, name, options.onError === 'stop'));
      if (built instanceof Promise) {
        throw planError(
          'ASYNC_PIPELINE',
          `The function that builds the pipeline "${name}" is async, so steps after its first await would be missed. Make it synchronous.`,
        );
      }
    },
  };
}

/**
 * Plans pipelines as one app, and refuses a plan that cannot work. Export it as the default.
 *
 * @example
 * export default app('shop', [spending, shipping]);
 */
export function app(name: string, pipelines: readonly Pipeline[], options: AppOptions = {}): App {
  checkName('app', name);
  checkOptions(`app("${name}")`, options, { partitions: 'any' });
  const names = pipelines.map((each) => each.name);
  const repeated = names.find((each, place) => names.indexOf(each) !== place);
  if (repeated) {
    throw planError(
      'DUPLICATE_PIPELINE',
      `Two pipelines are named "${repeated}". Give one a different name.`,
    );
  }
  const graph = Graph.declared((empty) => {
    for (const each of pipelines) each.addTo(empty);
  });
  optimize(graph);
  const partitions = checkPartitions(`app("${name}")`, options.partitions);
  const plan = compile({ app: name, partitions, pipelines: names, nodes: graph.nodes });
  return Object.freeze({ name, plan });
}
