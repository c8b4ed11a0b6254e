import { Refusal } from '../../errors.js';
import { within } from '../../formats/debezium/readers.js';
import type { Config } from '../config.js';
import { cast } from './cast.js';
import {
  extractField,
  flatten,
  insertField,
  maskField,
  replaceField,
  valueToKey,
} from './fields.js';
import { extractNewRecordState } from './new-record-state.js';
import { timestampConverter } from './timestamps.js';
import { patternOf, regexRouter } from './topics.js';
import type { ConnectRecord, PartTransform, Transform } from './transform.js';

const KAFKA = /^org\.apache\.kafka\.connect\.transforms\.(predicates\.)?/;
const DEBEZIUM = /^io\.debezium\.transforms\.(?=ExtractNewRecordState$)/;
const FAILURE = /^The transform "(.*?)" failed\./;

const OF_PARTS = new Map<string, (config: Config) => PartTransform>([
  ['Cast', cast],
  ['ExtractField', extractField],
  ['Flatten', flatten],
  ['InsertField', insertField],
  ['MaskField', maskField],
  ['ReplaceField', replaceField],
  ['TimestampConverter', timestampConverter],
]);

/** The topic that a record leaves with. Undefined if that depends on the record. */
type Route = (topic: string) => string | undefined;

interface Step {
  readonly apply: Transform;
  readonly route?: Route | undefined;
}

interface Predicate {
  test(record: ConnectRecord): boolean;
  /** Present if the topic alone decides. */
  readonly ofTopic?: ((topic: string) => boolean) | undefined;
}

/** A connector's `transforms`, each under its predicate. */
export interface Chain {
  readonly isEmpty: boolean;
  readonly apply: Transform;
  readonly route: Route;
}

export function chainOf(config: Config): Chain {
  const steps = config.list('transforms').map((alias) => stepOf(config, alias));
  return {
    isEmpty: steps.length === 0,
    apply: (record) =>
      steps.reduce<ConnectRecord | undefined>((last, { apply }) => last && apply(last), record),
    route: (topic) =>
      steps.reduce<string | undefined>(
        (last, { route }) => (route ? last && route(last) : last),
        topic,
      ),
  };
}

/** The alias of the transform that a dead letter's message blames, if it blames one. */
export function failedTransform(message: string): string | undefined {
  return FAILURE.exec(message)?.[1];
}

function stepOf(connector: Config, alias: string): Step {
  const config = connector.section(`transforms.${alias}.`);
  const { apply, route } = transformOf(config);
  const predicate = predicateOf(connector, config);
  const isNegated = config.flag('negate') ?? false;
  const routeIf = (topic: string): string | undefined => {
    const routed = route!(topic);
    if (!predicate || routed === topic) return routed;
    return predicate.ofTopic && (predicate.ofTopic(topic) === isNegated ? topic : routed);
  };
  return {
    route: route && routeIf,
    apply(record) {
      if (predicate?.test(record) === isNegated) return record;
      try {
        return apply(record);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const cause = /^[A-Z]/.test(error.message) ? error : (within(undefined, error) as Refusal);
        throw new Refusal('invalid', `The transform "${alias}" failed. ${cause.message}`);
      }
    },
  };
}

function transformOf(config: Config): Step {
  const type = config.required('type').replace(KAFKA, '').replace(DEBEZIUM, '');
  switch (type) {
    case 'Filter':
      return { apply: () => undefined };
    case 'ValueToKey':
      return { apply: valueToKey(config) };
    case 'ExtractNewRecordState': {
      const route = config.text('route.by.field') ? () => undefined : undefined;
      return { apply: extractNewRecordState(config), route };
    }
    case 'RegexRouter': {
      const route = regexRouter(config);
      return { apply: (record) => ({ ...record, topic: route(record.topic) }), route };
    }
  }
  const [, name = '', part] = /^(\w+)\$(Key|Value)$/.exec(type) ?? [];
  const change = OF_PARTS.get(name)?.(config);
  if (!change)
    throw config.fault(
      'type',
      `is ${config.text('type')}, which Headrace does not support. It has ExtractNewRecordState, Filter, RegexRouter and ValueToKey, and the $Key and $Value of ${[...OF_PARTS.keys()].join(', ')}. For others, write the connector as a pipeline, or transform at the source`,
    );
  if (part === 'Value')
    return { apply: (record) => ({ ...record, value: change(record.value, record) }) };
  return {
    apply(record) {
      const key = change(record.key(), record);
      return { ...record, key: () => key };
    },
  };
}

function predicateOf(connector: Config, transform: Config): Predicate | undefined {
  const alias = transform.text('negate')
    ? transform.required('predicate')
    : transform.text('predicate');
  if (alias === undefined) return undefined;
  const config = connector.section(`predicates.${alias}.`);
  switch (config.required('type').replace(KAFKA, '')) {
    case 'RecordIsTombstone':
      return { test: ({ value }) => value.value === null };
    case 'HasHeaderKey': {
      const name = config.required('name');
      return { test: ({ headers }) => headers.includes(name) };
    }
    case 'TopicNameMatches': {
      const { whole } = patternOf(config, 'pattern');
      return { test: ({ topic }) => whole.test(topic), ofTopic: (topic) => whole.test(topic) };
    }
    default:
      throw config.fault('type', 'must be RecordIsTombstone, HasHeaderKey or TopicNameMatches');
  }
}
