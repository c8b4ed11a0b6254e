import type { Reason } from '../errors.js';
import type { Header } from '../formats/records.js';
import type { Transforms } from '../formats/transforms.js';
import type { Windows } from '../time/windows.js';
import type { Operation, OperationOf } from './nodes.js';
import type { LookupTarget, SinkTarget } from './sink-target.js';
import type { Topic } from './topic.js';

export interface Step {
  /** Made from the kind and the names that the step feeds, so it survives most edits. */
  readonly id: string;
  readonly operation: Operation;
  /** Places in the stage's steps. Empty for the steps that input enters by. */
  readonly inputs: readonly number[];
  readonly stopsOnError: boolean;
}

/** The steps between two shuffles, fused. A stage reads one topic and is one function. */
export interface Stage {
  readonly name: string;
  readonly topic: string;
  /** The consumer group of its trigger. */
  readonly group: string;
  /** Present if it reads a user's topic; otherwise it reads an internal one. */
  readonly source: OperationOf<'source'> | undefined;
  /** Each after its inputs. */
  readonly steps: readonly Step[];
  readonly pipelines: readonly string[];
  /** The stages that shuffle into it. */
  readonly senders: readonly string[];
  readonly receivers: readonly string[];
  /** The user's topics that it writes. */
  readonly publishes: readonly string[];
  /** The stages whose stores it enriches from. */
  readonly reads: readonly string[];
  /** How long event time can matter to this stage or a later one; undefined if it never does. */
  readonly horizon: number | undefined;
}

export interface StorePlan {
  readonly name: string;
  readonly kind: Operation['kind'];
  /** More than one only for what holds the records of merged streams. */
  readonly stages: readonly string[];
  /** How its state is laid out. State of one shape cannot be read as another. */
  readonly shape: string;
  /** Those of the topics' values that it keeps. A path starts with its topic's name. */
  readonly transforms: Transforms;
  readonly windows: Windows | undefined;
  /** Turns a stored value into its row, or null if it has none. Undefined for bookkeeping state. */
  readonly result: ((stored: unknown) => unknown) | undefined;
}

export interface TopicPlan {
  readonly name: string;
  readonly role: 'user' | 'internal' | 'dead-letters';
  /** A user's topic: the declaration that reads it, or else the one that writes it. */
  readonly declaration: Topic | undefined;
  readonly read: boolean;
  readonly written: boolean;
  /** Whether its keys are those of a windowed table. */
  readonly windowed: boolean;
  readonly compacted: boolean;
  /** Undefined: the app's, or else the host's, default. */
  readonly partitions: number | undefined;
}

export interface SinkPlan {
  readonly name: string;
  readonly target: SinkTarget;
  readonly deletes: boolean;
  /** Whether a write can make an earlier one needless. */
  readonly supersedes: boolean;
}

/** A record that failed, and in which kind of step. */
export interface Failure {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly step: Operation['kind'];
  readonly reason: Reason;
  readonly message: string;
}

/** The Kafka Connect connector that an app was made from. */
export interface ConnectorPlan {
  readonly name: string;
  /** With its secrets hidden. */
  readonly config: Readonly<Record<string, string>>;
  /** A topic that gets a copy of each record that becomes a dead letter. */
  readonly deadLetterQueue:
    | { readonly topic: string; headersOf(failure: Failure): readonly Header[] }
    | undefined;
}

/** Everything that an app is, as frozen data. Hosts, Bicep and diagrams all derive from it. */
export interface Plan {
  readonly app: string;
  readonly partitions: number | undefined;
  readonly pipelines: readonly string[];
  /** Each after the stages that feed it, whether by a shuffle, a topic or an enrichment. */
  readonly stages: readonly Stage[];
  readonly stores: readonly StorePlan[];
  readonly topics: readonly TopicPlan[];
  readonly deadLetterTopic: string;
  readonly sinks: readonly SinkPlan[];
  readonly lookups: readonly LookupTarget[];
  readonly connector?: ConnectorPlan | undefined;
}

/** What `app()` returns, and what every host takes. */
export interface App {
  readonly name: string;
  readonly plan: Plan;
}
