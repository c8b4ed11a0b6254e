import { planError, setApart, stageName } from '../plan/names.js';
import type { Callback, Node, Operation } from '../plan/nodes.js';
import { isStateful } from '../plan/stores.js';
import type { Topic } from '../plan/topic.js';

/** A node while pipelines are still being declared. */
export interface Draft extends Node {
  operation: Operation;
  inputs: Draft[];
  stopsOnError: boolean;
  keeps?: readonly Topic[];
}

/** The one graph that an app's pipelines add to. */
export class Graph {
  readonly nodes: Draft[] = [];
  private readonly stages = new Set<string>();
  private readonly shared = new Map<string, unknown>();
  private readonly newlyContested = new Set<string>();

  private constructor(private readonly contested: ReadonlySet<string>) {}

  /**
   * If several things want one name, none gets it, so that no name depends on the order of the code.
   * That shows only once the second has asked, and the graph is then declared again.
   */
  static declared(declare: (graph: Graph) => void, contested: readonly string[] = []): Graph {
    const graph = new Graph(new Set(contested));
    declare(graph);
    if (graph.newlyContested.size === 0) return graph;
    return Graph.declared(declare, [...contested, ...graph.newlyContested]);
  }

  add(operation: Operation, inputs: Draft[], owner?: Scope): Draft {
    if (isStateful(operation) && this.hasStore(operation.store)) {
      throw planError(
        'DUPLICATE_STORE',
        `Two steps keep their state under the name "${operation.store}". Give one a different name.`,
      );
    }
    const node = {
      operation,
      inputs,
      pipeline: owner?.pipeline,
      stopsOnError: owner?.stopsOnError ?? false,
    };
    this.nodes.push(node);
    return node;
  }

  hasStore(name: string): boolean {
    return this.nodes.some(({ operation }) => isStateful(operation) && operation.store === name);
  }

  childrenOf(node: Draft): Draft[] {
    return this.nodes.filter((other) => other.inputs.includes(node));
  }

  /** Reserves a stage's name. `given` is the part of it that the user chose. */
  claimStage(given: string, ...parts: string[]): string {
    const name = stageName(...parts);
    this.isContested(`stage ${name.toLowerCase()}`, []);
    if (this.stages.has(name.toLowerCase())) {
      throw planError(
        'DUPLICATE_STAGE',
        `Two steps are named "${given}", and would share the stage "${name}". Give one a different name.`,
      );
    }
    this.stages.add(name.toLowerCase());
    return name;
  }

  /** The same for the stage of a topic or a sink, which the user may not be free to rename. */
  claimFreeStage(given: string, ...parts: string[]): string {
    const name = stageName(...parts);
    const isContested = this.isContested(`stage ${name.toLowerCase()}`, parts);
    return isContested ? this.claimStage(given, setApart(name, parts)) : name;
  }

  /** Asks for a name that is made of these parts, and tells whether other parts make it too. */
  isContested(name: string, parts: readonly string[]): boolean {
    if (this.contested.has(name)) return true;
    const own = JSON.stringify(parts);
    if (this.share(`name ${name}`, () => own) !== own) this.newlyContested.add(name);
    return false;
  }

  /** What several callers have in common, made by the first. */
  share<T>(key: string, make: () => T): T {
    if (!this.shared.has(key)) this.shared.set(key, make());
    return this.shared.get(key) as T;
  }
}

/** One pipeline's view of the graph. */
export class Scope {
  constructor(
    readonly graph: Graph,
    readonly pipeline: string,
    readonly stopsOnError: boolean,
  ) {}

  add(operation: Operation, ...inputs: Draft[]): Draft {
    return this.graph.add(operation, inputs, this);
  }

  claimStage(name: string): string {
    return this.graph.claimStage(name, this.pipeline, name);
  }

  /** Moves rows to the task that owns their key, or `by` if given. */
  shuffle(inputs: Draft[], stage: string, channel: string, by?: Callback): Draft {
    const send = this.add({ kind: 'send', stage, channel, by }, ...inputs);
    return this.add({ kind: 'receive', stage, channel }, send);
  }

  /** Brings the two sides of a join together by key, each row tagged with its side. */
  shuffleSides(left: Draft, right: Draft, name: string): Draft {
    const sides = [left, right].map((input, index) => this.add({ kind: 'side', index }, input));
    return this.shuffle(sides, this.claimStage(name), name);
  }

  /** The name of state that goes by its table's name, unless the user gave one. */
  stateName(table: string, step: string, given: string | undefined): string {
    const name = `${given ?? table}:${step}`;
    if (!this.graph.hasStore(name)) return name;
    throw planError(
      'DUPLICATE_STORE',
      `Two "${step}" steps keep their state under the name "${given ?? table}". Give the second a "name" option of its own.`,
    );
  }
}
