import { HeadraceError } from '../../errors.js';
import type { LabelRetention } from './connection.js';

/** Called before each request, which is sent under the signal. */
export type Guard = () => Promise<AbortSignal>;

export interface TableSchema {
  readonly uniqueKey: boolean;
  readonly columns: readonly string[];
  /** The columns whose type is a number's. */
  readonly numeric?: readonly string[];
}

export interface Load {
  readonly label: string;
  /** A JSON object on each line. */
  readonly body: Buffer;
  readonly rows: number;
  /** True if every line carries `DELETE_SIGN`. */
  readonly signed: boolean;
}

/** A load is all or nothing. `repeat` means that the label had already been committed. */
export type LoadResult =
  | { readonly kind: 'loaded' }
  | { readonly kind: 'repeat' }
  | { readonly kind: 'rejected'; readonly badRows: number; readonly message: string };

/** `unknown` is a label that was never used, or one that has expired. */
export type LabelState = 'unknown' | 'running' | 'committed' | 'aborted';

/** One way of loading one table. Whatever a retry might cure is thrown as an outage. */
export interface DorisTransport {
  readonly retention: LabelRetention;
  schema(guard: Guard): Promise<TableSchema>;
  load(load: Load, guard: Guard): Promise<LoadResult>;
  state(label: string, guard: Guard): Promise<LabelState>;
  /**
   * Leaves a marker: a label with no rows, which expires in turn with the others. Returns how many
   * transactions the cluster has ever begun, at most.
   */
  mark(label: string, guard: Guard): Promise<number>;
  isMarked(label: string, guard: Guard): Promise<boolean>;
  /** Tells a person how to leave the marker named LABEL. */
  readonly howToMark: string;
}

export const UNKNOWN_TABLE = /unknown table|table not found|table .* does not exist/i;

export const DELETE_SIGN = '__DORIS_DELETE_SIGN__';

/** How Doris words a failure that lies in the rows. */
export const BAD_DATA =
  /too many filtered rows|DATA_QUALITY_ERROR|quality not good enough|unqualified data/i;

export function outage(message: string): HeadraceError {
  return new HeadraceError('outage', 'DORIS_UNAVAILABLE', message);
}

/** Doris has committed the load. Rows that it left out can no longer be told from the rest. */
export function checkAllLoaded({ label, rows }: Load, accounted: number): void {
  if (accounted === rows) return;
  throw new HeadraceError(
    'stopped',
    'DORIS_ROWS_MISSING',
    `Doris committed the load "${label}" with ${accounted} of its ${rows} rows. ` +
      'Find the others in its load log, then resume: the load will not be repeated.',
  );
}
