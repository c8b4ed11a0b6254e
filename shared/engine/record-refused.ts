import { HeadraceError } from '../errors.js';
import type { LogRecord } from '../formats/records.js';
import type { Append } from './log.js';

interface Refused {
  readonly topic: string;
  readonly record: LogRecord;
  readonly reason: 'invalid' | 'oversized';
  /** Whether the topic would refuse this record too. It spares a request for each of them. */
  covers(other: LogRecord): boolean;
}

/** How a log rejects a write in which one record, sent alone, was refused for what it is. */
export class RecordRefused extends HeadraceError implements Refused {
  readonly topic: string;
  readonly record: LogRecord;
  readonly reason: Refused['reason'];
  readonly covers: Refused['covers'];
  /** Outside a transaction: what the call has not written, if the log can tell. */
  unsent: readonly Append[] | undefined;

  constructor(code: string, message: string, refused: Refused) {
    super('usage', code, message);
    ({ topic: this.topic, reason: this.reason, covers: this.covers } = refused);
    this.record = refused.record;
  }
}
