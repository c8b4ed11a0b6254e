import type { ZodType } from 'zod';
import type { Format } from '../formats/format.js';
import type { TimeOptions } from '../time/event-time.js';

/** A topic, as `topic()` declares it: values of type `V` under keys `K`, written as `In`. */
export interface Topic<V = unknown, K = unknown, In = unknown> {
  readonly name: string;
  readonly schema: ZodType<V, In>;
  readonly format: Format;
  /** Undefined: keys are text, or whatever their bytes and `format` show them to be. */
  readonly keyFormat: Format | undefined;
  /** Whether the schema may want a decimal's every digit, which takes a second look at a value. */
  readonly takesDigits: boolean;
  /** Derives the key from the value. */
  readonly keyOf: ((value: unknown) => K) | undefined;
  /** Types the record's own key. With neither this nor `keyOf`, the key is text. */
  readonly keySchema: ZodType<K> | undefined;
  /** Event time in epoch milliseconds. Undefined: the record's timestamp, `loggedAt`. */
  readonly timeOf: ((value: unknown, loggedAt: number) => number) | undefined;
  /** How its times are written. */
  readonly timeOptions: TimeOptions;
  readonly partitions: number | undefined;
  readonly compacted: boolean | undefined;
  readonly closeAfterIdle: number | undefined;
}
