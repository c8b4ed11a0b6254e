import { type DorisConnection, headerOf } from '../adapters/doris/connection.js';
import { NOTES, withNotes } from '../adapters/doris/notes.js';
import { DELETE_SIGN } from '../adapters/doris/transport.js';
import { Refusal } from '../errors.js';
import { isChange } from '../formats/debezium/changes.js';
import { type Fields, isRecord } from '../formats/debezium/readers.js';
import type { SinkInput, SinkWrite } from '../plan/sink-target.js';
import type { Config } from './config.js';
import { type Data, untyped } from './data.js';
import { csvReaderOf } from './doris-csv.js';
import { type RowWriter, rowText, rowWriterOf } from './doris-rows.js';
import { TABLE_FIELD, type TopicTables } from './doris-tables.js';
import { type RecordReader, rowIn } from './record-reader.js';
import { payloadOf } from './typed.js';

const JSON_FORMATS = ['json', 'connect-json'];

/** Makes a Doris connector's writes of its records. */
export class DorisWrites {
  readonly keepsEnvelopes: boolean;
  /** True if a plain row can be loaded as its record's own text. */
  readonly isVerbatim: boolean;
  private readonly deletes: boolean;
  private readonly failsOnNull: boolean;
  /** False if a row's own delete sign is left for Doris to read. */
  private readonly readsSign: boolean;
  /** The fields that make a row more than its text. */
  private readonly marks: readonly (string | false | undefined)[];
  private readonly writeRow: RowWriter;
  private readonly readCsv: ((value: unknown) => string[]) | undefined;

  constructor(
    config: Config,
    private readonly reader: RecordReader,
    connection: DorisConnection,
  ) {
    this.keepsEnvelopes =
      config.choice('converter.mode', 'debezium_ingestion', 'normal') === 'normal' ||
      ['jsonpaths', 'json_root'].some((name) => config.text(`sink.properties.${name}`));
    this.deletes = config.flag('enable.delete') ?? true;
    this.failsOnNull = config.choice('behavior.on.null.values', 'ignore', 'fail') === 'fail';
    this.readsSign = this.deletes && !headerOf(connection, 'hidden_columns')?.includes(DELETE_SIGN);
    this.marks = ['__deleted', NOTES, config.text(TABLE_FIELD), this.readsSign && DELETE_SIGN];
    this.writeRow = rowWriterOf(config);
    this.readCsv = csvReaderOf(config);
    this.isVerbatim =
      JSON_FORMATS.includes(reader.converters.value.name) && reader.chain.isEmpty && !this.readCsv;
  }

  areRows(fields: readonly string[]): boolean {
    const has = (field: string): boolean => fields.includes(field);
    const mayBeEnvelope = has('op') && ['before', 'after', 'source'].some(has);
    const mayBeWrapped = has('schema') && has('payload');
    const isMarked = fields.some((field) => this.marks.includes(field));
    return !isMarked && !mayBeWrapped && (this.keepsEnvelopes || !mayBeEnvelope);
  }

  of(input: SinkInput, tables: TopicTables): SinkWrite[] {
    const record = this.reader.read(input.origin, input.value);
    if (!record) return [];
    const { value } = record.value;
    if (value === null && this.failsOnNull)
      throw new Refusal('invalid', 'The value is null, and "behavior.on.null.values" is fail.');
    if (value === null) return [];
    const identity = String(input.origin.offset);
    const writes =
      this.readCsv?.(value).map((body) => ({ identity, body, deleted: false })) ??
      this.messagesIn(record.value, input).flatMap(
        (message) => this.writeOf(message, input, tables, record.topic) ?? [],
      );
    return writes.map((write, at) =>
      at === 0 ? write : { ...write, identity: `${write.identity} ${at}` },
    );
  }

  /** A list is a row for each of its items. */
  private messagesIn(data: Data, { origin }: SinkInput): Data[] {
    const { schema, value } = data;
    if (!Array.isArray(value)) return [data];
    if (schema.items) return value.map((item) => ({ schema: schema.items!, value: item }));
    const exact =
      this.isVerbatim && this.reader.converters.value.decodeDigits?.(origin.record!.value!);
    return (Array.isArray(exact) ? exact : value).map(untyped);
  }

  private writeOf(
    message: Data,
    input: SinkInput,
    tables: TopicTables,
    topic: string,
  ): SinkWrite | undefined {
    const { origin, time } = input;
    if (!isRecord(message.value))
      throw new Refusal(
        'invalid',
        `A row of the Doris table "${tables.own.name}" must be an object.`,
      );
    const { row, isDelete, isEnvelope } = rowIn(message, this.keepsEnvelopes);
    if (isDelete && !this.deletes) return undefined;
    if (Object.hasOwn(row.value as Fields, NOTES))
      throw new Refusal('invalid', `The field "${NOTES}" is Headrace's own. Rename it.`);

    const [fields, notes] = this.writeRow(row, { isEnvelope, time });
    const isSigned = this.readsSign && Object.hasOwn(fields, DELETE_SIGN);
    const body = isSigned
      ? rowText({ ...fields, [DELETE_SIGN]: undefined })
      : (this.isVerbatim && fields === input.value && ownText(input)) || rowText(fields);
    const table = tables.otherOf(topic, message);

    // Only a replay goes by the identity. It must not put an old change over its row's later ones.
    const isUnwrapped =
      row !== message || (isChange(payloadOf(input.value)) && !isChange(message.value));
    const key = this.deletes && (isUnwrapped || isSigned) ? origin.record?.key : undefined;
    const identity = key?.toString('latin1') ?? String(origin.offset);
    return {
      identity: table ? `${table.database}.${table.name} ${identity}` : identity,
      body: notes || table ? withNotes(body, { ...notes, table }) : body,
      deleted: isDelete || (isSigned && /^(1|true)$/.test(String(fields[DELETE_SIGN]))),
    };
  }
}

/** A plain row is loaded as it was written, which keeps every digit of its numbers. */
function ownText({ origin }: SinkInput): string | undefined {
  const text = origin.record?.value?.toString().trim();
  if (!text?.startsWith('{') || (text.includes('"payload"') && text.includes('"schema"')))
    return undefined;
  return text.replaceAll('\n', ' ').replaceAll('\r', ' ');
}
