import { isPlainObject, kindOf } from '../../formats/kinds.js';
import type { Aggregator, Measure } from '../../plan/aggregator.js';
import { badAggregator, define } from './define.js';

type AnyAggregator = Aggregator<unknown, unknown>;

/** An aggregator as it is, or an object of them, nested or not, as one. */
export function toAggregator(spec: unknown, path = 'The aggregator'): AnyAggregator {
  if (isAggregator(spec)) return spec;
  if (isPlainObject(spec) && Object.values(spec).some((field) => field !== undefined))
    return ofFields(spec);
  const kind = isPlainObject(spec) ? 'an empty object' : kindOf(spec);
  throw badAggregator(
    `${path} is ${kind}. Pass count(), sum(…), fold(…) or the like, or an object of them.`,
  );
}

function isAggregator(spec: unknown): spec is AnyAggregator {
  const candidate = spec as Partial<AnyAggregator> | null | undefined;
  return typeof candidate?.layout === 'string' && typeof candidate.add === 'function';
}

/** Accumulators are stored by sorted name, so reordering the fields in code keeps the state. */
function ofFields(spec: Record<string, unknown>): AnyAggregator {
  const written = Object.keys(spec).filter((name) => spec[name] !== undefined);
  const names = written.toSorted();
  const parts = names.map((name) => toAggregator(spec[name], `The aggregator's field "${name}"`));
  const blank = Object.fromEntries(written.map((name) => [name, undefined]));
  return define<unknown, unknown, readonly unknown[]>({
    layout: `{${names.map((name, i) => `${name}:${parts[i]!.layout}`).join(',')}}`,
    initial: () => parts.map((part) => part.initial()),
    add: (held, value) => parts.map((part, i) => part.add(held[i], value)),
    merge: parts.every((part) => part.merge)
      ? (earlier, later) => parts.map((part, i) => part.merge!(earlier[i], later[i]))
      : undefined,
    subtract: parts.every((part) => part.subtract)
      ? (held, value) => parts.map((part, i) => part.subtract!(held[i], value))
      : undefined,
    measure: parts.some((part) => part.measure) ? measureOfAll(parts) : undefined,
    result(held) {
      const result: Record<string, unknown> = { ...blank };
      for (let i = 0; i < parts.length; i++) result[names[i]!] = parts[i]!.result(held[i]);
      return result;
    },
    combinable: parts.every((part) => part.combinable),
    invertible: parts.every((part) => part.invertible),
    mutates: parts.some((part) => part.mutates),
  });
}

function measureOfAll(
  parts: readonly AnyAggregator[],
): Measure<unknown, readonly unknown[], readonly unknown[]> {
  const by =
    (way: 'add' | 'subtract') =>
    (held: readonly unknown[], measures: readonly unknown[], value: unknown): unknown[] =>
      parts.map((part, i) =>
        part.measure ? part.measure[way](held[i], measures[i], value) : part[way]!(held[i], value),
      );
  return {
    of: (value) => parts.map((part) => part.measure?.of(value) ?? null),
    add: by('add'),
    subtract: by('subtract'),
  };
}
