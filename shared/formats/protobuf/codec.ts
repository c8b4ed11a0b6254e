import protobuf, { type Reader, type Type } from 'protobufjs';
import { messageOf, Refusal } from '../../errors.js';
import { type Fields, within } from '../debezium/readers.js';
import { BRANCH_FIELD, withoutBranchField } from '../members.js';
import { noteOrigin, originOf } from '../origin.js';
import { type Declared, parseProto } from './files.js';
import { MessageChoice } from './messages.js';
import { plainMessage, storedMessage } from './values.js';

/**
 * Reads and writes the messages of one `.proto` file as plain data. Each starts with the path to
 * its type: a count, then its place at each level, or a lone zero for the file's first message.
 */
export class ProtobufCodec {
  private readonly messages: readonly Declared[];
  private readonly choice: MessageChoice;

  /** Throws if the file is not valid, or lacks the message to write. */
  constructor(
    source: string,
    references: ReadonlyMap<string, string> = new Map(),
    message?: string,
  ) {
    this.messages = parseProto(source, references);
    this.choice = new MessageChoice(this.messages, message);
  }

  decode(bytes: Buffer): unknown {
    try {
      const reader = protobuf.Reader.create(bytes);
      const type = this.readType(reader);
      const { name, isDefault, hasTwin, hidesPresence } = this.choice.of(type);
      const stored = type.decode(reader) as unknown as Fields;
      const plain = plainMessage(type, stored);
      const value = hasTwin ? { [BRANCH_FIELD]: name, ...(plain as Fields) } : plain;
      if (!isDefault || hasTwin || hidesPresence)
        noteOrigin(value, {
          message: name,
          presence: hidesPresence && plainMessage(type, stored, false),
        });
      return value;
    } catch (error) {
      if (error instanceof Refusal) throw within(undefined, error);
      throw new Refusal('undecodable', `The bytes do not fit their schema: ${messageOf(error)}.`);
    }
  }

  encode(value: unknown): Uint8Array {
    const { type, path } = this.choice.toWrite(value);
    const writer = protobuf.Writer.create();
    const isFirst = path.length === 1 && path[0] === 0;
    for (const number of isFirst ? [0] : [path.length, ...path]) writer.sint32(number);
    try {
      return type
        .encode(storedMessage(type, withoutBranchField(value), originOf(value)?.presence), writer)
        .finish();
    } catch (error) {
      throw within(undefined, error);
    }
  }

  private readType(reader: Reader): Type {
    let found = this.messages[0];
    for (let level = 0, levels = reader.sint32(); level !== levels; level++) {
      found = (level === 0 ? this.messages : found!.nested)[reader.sint32()];
      if (!found) throw new Error('they name a message that it does not have');
    }
    return found!.type;
  }
}
