import { z } from 'zod';
import { topic } from '../dsl/topic.js';
import { text } from '../formats/builtin.js';
import type { Header } from '../formats/records.js';
import type { ConnectorPlan, Failure, TopicPlan } from '../plan/plan.js';
import { badConfig, type Config } from './config.js';
import type { Converters } from './converters.js';
import { failedTransform } from './transforms/chain.js';

const TOPIC = 'errors.deadletterqueue.topic.name';
const EXCEPTION = 'org.apache.kafka.connect.errors.DataException';

export function deadLetterQueueOf(
  config: Config,
  { valueClass }: Converters,
): ConnectorPlan['deadLetterQueue'] {
  const name = config.text(TOPIC);
  if (name === undefined) return undefined;
  if (config.list('topics').includes(name))
    throw badConfig(`"${TOPIC}" is one of "topics", so bad records would go round for ever.`);
  const hasContext = config.flag('errors.deadletterqueue.context.headers.enable');
  const stageOf = ({ step, message }: Failure): [stage: string, className: string] => {
    if (step === 'source') return ['VALUE_CONVERTER', valueClass];
    const transform = config.text(`transforms.${failedTransform(message)}.type`);
    return transform
      ? ['TRANSFORMATION', transform]
      : ['TASK_PUT', config.required('connector.class')];
  };
  const headersOf = (failure: Failure): Header[] => {
    const [stage, className] = stageOf(failure);
    return Object.entries({
      topic: failure.topic,
      partition: failure.partition,
      offset: failure.offset,
      'connector.name': config.required('name'),
      'task.id': 0,
      stage,
      'class.name': className,
      'exception.class.name': EXCEPTION,
      'exception.message': failure.message,
      'exception.stacktrace': `${EXCEPTION}: ${failure.message}`,
    }).map(([field, value]) => [`__connect.errors.${field}`, Buffer.from(String(value))]);
  };
  return { topic: name, headersOf: hasContext ? headersOf : () => [] };
}

/** The queue as a topic of the app, so that it is created, and can be read by `consume`. */
export function queueTopic(name: string): TopicPlan {
  return {
    name,
    role: 'user',
    // It holds records that could not be decoded, so reading it must not fail on any.
    declaration: topic(name, z.string(), { format: { ...text, decode: String } }),
    read: false,
    written: true,
    windowed: false,
    compacted: false,
    partitions: 1,
  };
}
