import { type Stats, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { Append, Log } from '../../engine/log.js';
import { HeadraceError, messageOf } from '../../errors.js';
import { BatchWriter } from '../../formats/batch-writer.js';
import { partitionOf } from '../../formats/partitioner.js';
import type { LogRecord } from '../../formats/records.js';
import { topicNamed } from '../../plan/find.js';
import type { Plan, TopicPlan } from '../../plan/plan.js';
import { prepareToEncode, prepareToEncodeKeys } from '../../plan/topic-codec.js';
import { counted, note } from '../output.js';
import type { Progress } from '../progress.js';
import { openContent, STDIN } from './bytes.js';
import { badInput, type Entry } from './entry.js';
import { entriesOf, isVerbatim } from './layout.js';
import type { InputOptions } from './options.js';
import { isReencoded, recordMaker } from './records.js';

/** What is written at a time. The cuts depend on the file alone, so that a write can be resumed. */
const PART = { entries: 20_000, bytes: 4 * 1024 * 1024 };

export interface Input {
  readonly topic: string;
  readonly path: string;
  readonly keyField?: string | undefined;
}

export interface Destination {
  readonly log: Log;
  readonly progress: Progress;
  /** Parts that were written under this name before are not written again. */
  readonly writer?: string | undefined;
  /** Sees records before they are written. */
  inspect?(records: readonly LogRecord[]): Promise<void>;
}

/** A file that has been looked at and found readable, and of which nothing is written yet. */
export interface OpenInput extends Input {
  readonly name: string;
  /** Changes with the file, and with how it is read. Undefined for a pipe, which cannot be read twice. */
  readonly version: string | undefined;
  /** Resolves to the number of records. */
  write(destination: Destination): Promise<number>;
}

export async function openInput(
  plan: Plan,
  input: Input,
  options: InputOptions,
): Promise<OpenInput> {
  const { path, keyField } = input;
  const { format, encoding, records: isEnveloped = false } = options;
  const planned = topicNamed(plan, input.topic);
  const topic = planned.declaration!;
  const name = path === STDIN ? 'standard input' : basename(path);
  const file = fileAt(path);
  if (keyField !== undefined && isVerbatim(topic))
    throw badInput(`The lines of "${topic.name}" have no fields for --key to name. Use --records.`);
  const needsKeys = planned.compacted || isReadAsTable(plan, planned);
  const recordOf = recordMaker({
    topic,
    name,
    keyField,
    derivesKey: needsKeys && topic.keyOf !== undefined,
    isEnveloped,
  });
  const recordsOf = async (entries: readonly Entry[]): Promise<LogRecord[]> => {
    await (isReencoded(topic) ? prepareToEncode : prepareToEncodeKeys)(topic);
    const now = Date.now();
    return entries.map((entry) => recordOf(entry, now));
  };

  const reading = { keyField, format, encoding, isEnveloped };
  let bytesRead = 0;
  let written = 0;
  async function* read(): AsyncGenerator<Entry[]> {
    try {
      const onRead = (bytes: number): void => {
        bytesRead += bytes;
      };
      const content = await openContent({ path, encoding, isPipe: !file, onRead });
      yield* inParts(entriesOf(content, name, topic, options), !file);
    } catch (error) {
      const sofar = written > 0 ? ` Its first ${counted(written, 'record')} had been written.` : '';
      throw badInput(`Cannot read ${name}. ${sentence(error)}${sofar}`);
    }
  }
  const parts = read();
  const first = await parts.next();
  const firstRecords = first.done ? [] : await recordsOf(first.value);
  if (firstRecords.length > 0 && firstRecords.every(({ key }) => key === null)) {
    if (keyField !== undefined)
      throw badInput(`--key names the field "${keyField}", which no record of ${name} has.`);
    if (!plan.connector && isReadAsTable(plan, planned))
      note(`warning: "${topic.name}" is a table, and ${name} gives no keys. Add --key FIELD.`);
  }

  return {
    ...input,
    name,
    version: file && JSON.stringify([input.topic, resolve(path), file.size, file.mtimeMs, reading]),
    async write({ log, progress, writer, inspect }) {
      const partitions = (await log.bounds(topic.name)).length;
      let commit = 0;
      const append = async (records: readonly LogRecord[]): Promise<void> => {
        await inspect?.(records);
        const appends = appendsOf(topic.name, partitions, records);
        if (writer) await log.appendOnce({ writer, topic: topic.name, commit: ++commit }, appends);
        else await log.append(appends);
        written += records.length;
        progress.show(`Reading ${name}: ${counted(written, 'record')}`, bytesRead, file?.size);
      };
      await append(firstRecords.splice(0));
      for await (const entries of parts) await append(await recordsOf(entries));
      return written;
    },
  };
}

export function isReadAsTable(plan: Plan, { name }: Pick<TopicPlan, 'name'>): boolean {
  return plan.stages.some(({ topic, source }) => topic === name && source?.changes);
}

/** Undefined for standard input or a pipe. */
function fileAt(path: string): Stats | undefined {
  if (path === STDIN) return undefined;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw badInput(`There is no file ${path}.`);
  if (stats.isDirectory()) throw badInput(`${path} is a folder. Name each file in it.`);
  return stats.isFile() ? stats : undefined;
}

function sentence(error: unknown): string {
  if (error instanceof HeadraceError) return error.message;
  const isZlib = String((error as { code?: unknown }).code).startsWith('Z_');
  return `${isZlib ? 'Its gzip data is damaged or cut short: ' : ''}${messageOf(error)}.`;
}

/** What a pipe gives is passed on at once, since more may be long in coming. */
async function* inParts(chunks: AsyncIterable<Entry[]>, isPipe: boolean): AsyncGenerator<Entry[]> {
  let part: Entry[] = [];
  let bytes = 0;
  for await (const entries of chunks) {
    for (const entry of entries) {
      part.push(entry);
      bytes += entry.bytes.length;
      if (part.length < PART.entries && bytes < PART.bytes) continue;
      yield part;
      part = [];
      bytes = 0;
    }
    if (!isPipe || part.length === 0) continue;
    yield part.splice(0);
    bytes = 0;
  }
  if (part.length > 0) yield part;
}

/** By key, as any producer would place them. Keyless records stay in order on one partition. */
function appendsOf(topic: string, partitions: number, records: readonly LogRecord[]): Append[] {
  const writers = Array.from({ length: partitions }, () => new BatchWriter());
  for (const { key, value, timestamp, headers } of records)
    writers[key ? partitionOf(key, partitions) : 0]!.add(key, value, timestamp, headers);
  return writers
    .map((writer, partition) => ({ topic, partition, batches: writer.finish() }))
    .filter(({ batches }) => batches.length > 0);
}
