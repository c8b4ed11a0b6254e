import { within } from '../debezium/readers.js';
import type { ConnectMessage } from '../format.js';
import { noteOrigin, originOf } from '../origin.js';
import { AvroBinary } from './binary.js';
import { CONNECT, connectSchemaOf } from './connect.js';
import { BRANCHES, PLAIN, type View, viewer } from './reading.js';
import { type AvroType, parseSchema } from './schema.js';
import { hasRivalBranches } from './unions.js';
import { AvroWriter } from './writing.js';

/** Reads and writes one Avro schema as plain data. */
export class AvroCodec {
  private readonly schema: AvroType;
  private readonly binary: AvroBinary;
  private readonly writer: AvroWriter;
  /** Behind a registry's frame, a value that is only bytes has no length before it. */
  private readonly isBare: boolean;
  private readonly notesBranches: boolean;
  private connectSchema: unknown;

  /** Throws if the schema is not Avro. */
  constructor(schema: unknown, references: readonly unknown[] = [], { isFramed = false } = {}) {
    this.schema = parseSchema(schema, references);
    this.binary = new AvroBinary(this.schema);
    this.writer = new AvroWriter(this.binary);
    this.isBare = isFramed && this.schema.kind === 'bytes';
    this.notesBranches = hasRivalBranches(this.schema);
  }

  decode(bytes: Buffer, view = PLAIN): unknown {
    return this.read(bytes, view);
  }

  decodeConnect(bytes: Buffer): ConnectMessage {
    this.connectSchema ??= connectSchemaOf(this.schema);
    return { schema: this.connectSchema, payload: this.read(bytes, CONNECT) };
  }

  encode(value: unknown): Buffer {
    try {
      const stored = this.writer.stored(this.schema, value, originOf(value)?.branches);
      return this.isBare ? (stored as Buffer) : this.binary.write(stored);
    } catch (error) {
      throw within(undefined, error);
    }
  }

  private read(bytes: Buffer, view: View): unknown {
    const stored = this.isBare ? Buffer.from(bytes) : this.binary.read(bytes);
    try {
      const value = viewer(this.binary, view)(this.schema, stored);
      if (this.notesBranches && view === PLAIN)
        noteOrigin(value, { branches: viewer(this.binary, BRANCHES)(this.schema, stored) });
      return value;
    } catch (error) {
      throw within(undefined, error);
    }
  }
}
