import { HeadraceError } from '../errors.js';

/** A connector's or a worker's configuration, as Kafka Connect has it: flat, and all text. */
export type Properties = Readonly<Record<string, string>>;

export function badConfig(message: string): HeadraceError {
  return new HeadraceError('usage', 'BAD_CONNECTOR', message);
}

/** Takes `{ name, config }` or a flat map, whose values may also be numbers or booleans. */
export function propertiesOf(body: unknown): Properties {
  if (!isMap(body))
    throw badConfig('A connector is a JSON object: { "name": …, "config": { … } }.');
  const { name, config } = body;
  if (isMap(config) && name !== undefined && (config.name ?? name) !== name)
    throw badConfig('"name" differs from the "name" in "config". Keep one of them.');
  const flat = isMap(config) ? { name, ...config } : body;
  return Object.fromEntries(
    Object.entries(flat).flatMap(([key, value]) => {
      if (value === null || value === undefined) return [];
      if (typeof value === 'object') throw badConfig(`"${key}" must be text.`);
      return [[key, String(value).trim()]];
    }),
  );
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads keys by type. An empty value is absent. No error quotes a value, which may be a secret. */
export class Config {
  /** `prefix` is what the keys start with in the file, for messages. */
  constructor(
    private readonly properties: Properties,
    private readonly prefix = '',
  ) {}

  section(prefix: string): Config {
    return new Config(this.under(prefix), this.prefix + prefix);
  }

  fault(key: string, predicate: string): HeadraceError {
    return badConfig(`"${this.prefix}${key}" ${predicate}.`);
  }

  text(key: string): string | undefined {
    return (Object.hasOwn(this.properties, key) && this.properties[key]) || undefined;
  }

  required(key: string): string {
    const value = this.text(key);
    if (value === undefined) throw this.fault(key, 'must be set');
    return value;
  }

  /** For a key whose value may be empty. */
  given(key: string, fallback?: string): string {
    return Object.hasOwn(this.properties, key)
      ? this.properties[key]!
      : (fallback ?? this.required(key));
  }

  requiredList(key: string): string[] {
    const list = this.list(key);
    if (list.length === 0) throw this.fault(key, 'must be set');
    return list;
  }

  list(key: string): string[] {
    return (this.text(key) ?? '').split(/\s*,\s*/).filter(Boolean);
  }

  flag(key: string): boolean | undefined {
    return this.text(key) === undefined ? undefined : this.choice(key, 'true', 'false') === 'true';
  }

  count(key: string): number | undefined {
    const value = this.text(key);
    if (value === undefined) return undefined;
    if (/^[1-9]\d{0,14}$/.test(value)) return Number(value);
    throw this.fault(key, 'must be a whole number above 0');
  }

  /** The first choice is the default. Case does not count. */
  choice<const T extends string>(key: string, ...choices: [T, ...T[]]): T {
    const value = (this.text(key) ?? choices[0]).toLowerCase();
    const chosen = choices.find((each) => each.toLowerCase() === value);
    if (chosen) return chosen;
    throw badConfig(
      `Headrace does not support this value of "${this.prefix}${key}". Use ${choices.join(' or ')}.`,
    );
  }

  /** A list of pairs such as `topic:table`. */
  pairs(key: string, separator: string, form = `topic${separator}name`): Map<string, string> {
    return new Map(
      this.list(key).map((pair) => {
        const [topic, target, ...rest] = pair.split(separator).map((part) => part.trim());
        if (topic && target && rest.length === 0) return [topic, target];
        throw this.fault(key, `must list pairs as ${form}, with commas between`);
      }),
    );
  }

  /** The keys that start with `prefix`, without it. */
  under(prefix: string): Properties {
    return Object.fromEntries(
      Object.entries(this.properties)
        .filter(([key]) => key.startsWith(prefix))
        .map(([key, value]) => [key.slice(prefix.length), value]),
    );
  }

  /** Refuses a key that would change results, if it is set. */
  refuse(pattern: RegExp, wayOut: string): void {
    const key = Object.keys(this.properties).find((each) => pattern.test(each) && this.text(each));
    if (key) throw badConfig(`Headrace does not support "${this.prefix}${key}". ${wayOut}`);
  }
}
