import { expect, it } from 'vitest';
import { newestView } from '../../../shared/adapters/kafka/network/leaders.js';

/** Each leader as its address and epoch, such as `a:3`. */
function topicOf(leaders: string, id = 'first') {
  const parsed = leaders.split(' ').map((leader) => leader.split(':'));
  const all = parsed.map(([address, epoch]) => ({ address, epoch: Number(epoch) }));
  return { name: 't', errorCode: 0, id, leaders: all };
}

function leadersBy([sound, ...others], known?) {
  const all = [sound, ...others].map((topic) => ({ topics: topic ? [topic] : [] }));
  const view = newestView('t', { sound: [all[0]], all }, known);
  return view?.leaders.map(({ address }) => address).join(' ');
}

it("takes each partition's leader from the broker that knows its latest election", () => {
  expect(leadersBy([topicOf('a:1 b:5'), topicOf('c:2 a:4')])).toBe('c b');
});

it('does not go back to a leader older than one that it has seen', () => {
  expect(leadersBy([topicOf('a:1'), topicOf('a:1')], topicOf('b:2'))).toBe('b');
});

it('starts again with a topic that was made anew', () => {
  expect(leadersBy([topicOf('a:0', 'second'), topicOf('b:7')], topicOf('b:7'))).toBe('a');
});

it('does not believe in a topic that only a departed broker has', () => {
  expect(leadersBy([undefined, topicOf('a:1')])).toBeUndefined();
});
