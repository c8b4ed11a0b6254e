import { isUtf8 } from 'node:buffer';
import { amqpString, amqpText } from './amqp.js';
import { FAULT_HEADER, LINE_HEADER } from './file-origin.js';
import { type Header, NO_HEADERS } from './records.js';

export type TextHeaders = Readonly<Record<string, string>>;

export const ID_HEADER = 'headrace-id';

/** The record's timestamp is a wrong time, copied from its input. Nothing else would show that. */
export const AHEAD_HEADER = 'headrace-ahead';

/** Headers that describe one hop, and are not passed on. */
export const RESERVED_HEADERS: ReadonlySet<string> = new Set([
  ID_HEADER,
  AHEAD_HEADER,
  LINE_HEADER,
  FAULT_HEADER,
]);

export function usersHeaders(headers: readonly Header[]): readonly Header[] {
  const own = headers.filter(([name]) => !RESERVED_HEADERS.has(name));
  return own.length > 0 ? own : NO_HEADERS;
}

/** Event Hubs hands Kafka's clients the properties of an AMQP message still in AMQP's encoding. */
export function textHeaders(headers: readonly Header[]): TextHeaders {
  let fromAmqp: boolean | undefined;
  const textOf = (value: Buffer): string => {
    const decoded = amqpText(value);
    if (decoded === undefined) return value.toString();
    fromAmqp ??= isFromAmqp(headers);
    return fromAmqp || !isText(value) ? decoded : value.toString();
  };
  return Object.fromEntries(headers.map(([name, value]) => [name, value ? textOf(value) : '']));
}

/** All of `winning`, after those of `others` that have other names. */
export function mergeHeaders(
  winning: readonly Header[],
  others: readonly Header[],
): readonly Header[] {
  if (others.length === 0) return winning;
  if (winning.length === 0) return others;
  const names = new Set(winning.map(([name]) => name));
  return [...withoutAmqp(others).filter(([name]) => !names.has(name)), ...withoutAmqp(winning)];
}

/** Among headers from elsewhere, nothing would show that these are AMQP's. */
function withoutAmqp(headers: readonly Header[]): readonly Header[] {
  if (!isFromAmqp(headers)) return headers;
  return headers.map(([name, value]) => {
    const text = value ? amqpText(value) : undefined;
    return [name, text === undefined ? value : Buffer.from(text)];
  });
}

/** One of them is an AMQP string, and none can only be plain text. */
function isFromAmqp(headers: readonly Header[]): boolean {
  return (
    headers.some(([, value]) => value && amqpString(value) !== undefined) &&
    headers.every(([, value]) => !value?.length || amqpText(value) !== undefined || !isText(value))
  );
}

function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && bytes.every((byte) => byte >= 0x20);
}
