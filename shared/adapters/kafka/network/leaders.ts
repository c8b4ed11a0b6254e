import type { Leader, TopicView, View } from '../protocol/metadata.js';
import type { Survey } from './brokers.js';

const UNKNOWN_TOPIC = 3;

/**
 * A topic as the soundest view has it, with the newest leader that any view shows for each
 * partition, or that was `known`. Undefined if there is no such topic.
 */
export function newestView(
  name: string,
  { sound, all }: Survey,
  known: TopicView | undefined,
): TopicView | undefined {
  const [topic] = sound.flatMap((view) => topicIn(view, name) ?? []);
  if (!topic) return undefined;
  // Epochs start again in a topic that is made anew, which only its id shows.
  const others = [...all.map((view) => topicIn(view, name)), known].filter(
    (other) => topic.id !== undefined && other?.id === topic.id,
  );
  const leaders: Leader[] = [...topic.leaders];
  for (const other of others)
    for (const [partition, leader] of other!.leaders.entries())
      if (!leaders[partition] || leader.epoch > leaders[partition].epoch)
        leaders[partition] = leader;
  return { ...topic, leaders };
}

function topicIn({ topics }: View, name: string): TopicView | undefined {
  const named = (text: string): TopicView | undefined => topics.find((each) => each.name === text);
  // Event Hubs may answer with a name in lower case.
  const topic = named(name) ?? named(name.toLowerCase());
  return topic?.errorCode === UNKNOWN_TOPIC ? undefined : topic;
}
