import type { Type } from 'protobufjs';
import { Refusal } from '../../errors.js';
import { BRANCH_FIELD, hasFields } from '../members.js';
import { originOf } from '../origin.js';
import type { Declared } from './files.js';
import { hidesPresence } from './values.js';

interface Message {
  readonly type: Type;
  readonly path: readonly number[];
  /** With its package. */
  readonly name: string;
  readonly isDefault: boolean;
  /** Whether another message of the file has the same fields. */
  readonly hasTwin: boolean;
  readonly hidesPresence: boolean;
}

/** Says which of a file's messages a value is. */
export class MessageChoice {
  private readonly all: readonly Message[];
  private readonly given: Message | undefined;

  /** Throws if the file lacks the message to write. */
  constructor(declared: readonly Declared[], given: string | undefined) {
    const all = withPaths(declared, []);
    this.all = all.map(({ type, path }, place) => {
      const names = Object.keys(type.fields);
      return {
        type,
        path,
        name: type.fullName.slice(1),
        isDefault: place === 0,
        hasTwin: all.some((other) => other.type !== type && hasJust(other.type, names)),
        hidesPresence: hidesPresence(type),
      };
    });
    this.given = given === undefined ? undefined : this.named(given);
    if (all.length === 0 || (given !== undefined && !this.given))
      throw new Error(`It has no message${given ? ` "${given}"` : ''}.`);
  }

  of(type: Type): Message {
    return this.all.find((message) => message.type === type)!;
  }

  /** The file's first is the default, but never for a value that looks like another. */
  toWrite(value: unknown): Message {
    const { all, given } = this;
    const first = all[0]!;
    if (all.length === 1 || !hasFields(value)) return given ?? first;
    const name = value[BRANCH_FIELD];
    const named = typeof name === 'string' ? this.named(name) : undefined;
    if (named && given && named !== given)
      throw new Refusal(
        'invalid',
        `The value is a ${named.name}, and the topic's "message" is ${given.name}.`,
      );
    if (named ?? given) return (named ?? given)!;

    const names = Object.keys(value).filter(
      (each) => each !== BRANCH_FIELD && value[each] !== undefined,
    );
    const holds = ({ type }: Message): boolean =>
      names.every((each) => Object.hasOwn(type.fields, each));
    const origin = originOf(value)?.message;
    const read = all.find((message) => message.name === origin);
    if (read && holds(read)) return read;
    const rival = all.find(({ type, isDefault }) => !isDefault && hasJust(type, names));
    if (!rival || !holds(first)) return first;
    throw new Refusal(
      'invalid',
      `The value could be ${first.name} or ${rival.name}. Set protobuf()'s "message", or give it a "${BRANCH_FIELD}" field that says which, in the topics' zod schemas too.`,
    );
  }

  private named(name: string): Message | undefined {
    return (
      this.all.find((message) => message.name === name) ??
      this.all.find((message) => message.name.endsWith(`.${name}`))
    );
  }
}

/** A map's entries are no message of their own. */
function hasJust({ fields, fieldsArray, options }: Type, names: readonly string[]): boolean {
  return (
    options?.map_entry !== true &&
    fieldsArray.length === names.length &&
    names.every((name) => Object.hasOwn(fields, name))
  );
}

/** Outer messages come first, so that a bare name means the outermost. */
function withPaths(
  messages: readonly Declared[],
  outer: readonly number[],
): { type: Type; path: number[] }[] {
  return [
    ...messages.map(({ type }, place) => ({ type, path: [...outer, place] })),
    ...messages.flatMap(({ nested }, place) => withPaths(nested, [...outer, place])),
  ];
}
