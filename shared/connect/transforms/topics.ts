import type { Config } from '../config.js';

/** Syntax that JavaScript would read, but not as Java does. */
const FOREIGN = /\\[AzZGRhHXpPeQ]|\[[^\]]*(\[|&&)/;

/** Compiles a Java regular expression. `whole` is anchored at both ends. */
export function patternOf(config: Config, key: string): { whole: RegExp; part: RegExp } {
  const [, flags = '', text = ''] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(config.required(key))!;
  const source = text.replace(/\\Q(.*?)(?:\\E|$)/gs, (_, quoted: string) =>
    quoted.replace(/\W/g, '\\$&'),
  );
  try {
    if (!FOREIGN.test(source.replace(/\\\W/g, '_')))
      return { whole: new RegExp(`^(?:${source})$`, flags), part: new RegExp(source, flags) };
  } catch {
    // Refused below.
  }
  throw config.fault(key, 'must be a regular expression that Java and JavaScript read alike');
}

export function regexRouter(config: Config): (topic: string) => string {
  const { whole, part } = patternOf(config, 'regex');
  const empty = new RegExp(`${part.source}|`).exec('')!;
  const pieces = config.given('replacement').matchAll(/\\(.)|\$\{(\w+)\}|\$(\d+)|./gs);
  const writers = Array.from(pieces, ([text, escaped, name, digits]) => {
    if (name !== undefined && empty.groups && name in empty.groups)
      return (match: RegExpExecArray) => match.groups![name] ?? '';
    // A group's number is as many of the digits as name one.
    let number = digits ?? '';
    while (number && Number(number) >= empty.length) number = number.slice(0, -1);
    if (number)
      return (match: RegExpExecArray) =>
        (match[Number(number)] ?? '') + digits!.slice(number.length);
    if (escaped !== undefined || !/^[$\\]/.test(text)) return () => escaped ?? text;
    throw config.fault('replacement', 'names a group that "regex" does not have');
  });
  return (topic) => {
    if (!whole.test(topic)) return topic;
    // Java replaces the first match, which may be shorter than the one that spans the topic.
    const match = part.exec(topic)!;
    const replacement = writers.map((write) => write(match)).join('');
    return topic.slice(0, match.index) + replacement + topic.slice(match.index + match[0].length);
  };
}
