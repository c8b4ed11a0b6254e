/** What the caller should do next. */
export type ErrorKind =
  /** Change the pipeline's code. */
  | 'plan'
  /** Change a setting, an argument or a file. */
  | 'usage'
  /** Try again: a service did not answer, and nothing was lost. */
  | 'outage'
  /** Follow the message: going on would lose or repeat records. */
  | 'stopped';

/** Every error that Headrace raises on purpose. Its message names the cause and the way out. */
export class HeadraceError extends Error {
  override readonly name = 'HeadraceError';

  constructor(
    readonly kind: ErrorKind,
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Whether trying again is all that it takes. */
export function isOutage(error: unknown): error is HeadraceError & { readonly kind: 'outage' } {
  return error instanceof HeadraceError && error.kind === 'outage';
}

/** Why a record became a dead letter. */
export type Reason = 'undecodable' | 'invalid' | 'late' | 'oversized' | 'threw';

/** One record cannot be processed. It becomes a dead letter, and the rest go on. */
export class Refusal {
  constructor(
    readonly reason: Reason,
    readonly message: string,
  ) {}
}

/**
 * Throw it from a lookup, an async step or a sink of your own, to say that a record will never
 * work. The record becomes a dead letter. Any other error is retried.
 *
 * @example
 * if (response.status === 400) throw new BadRecord('The service does not know this kind of id.');
 */
export class BadRecord extends Error {
  override readonly name = 'BadRecord';
}

/** By name, since an app and the program that runs it may each have their own copy of the class. */
export function isBadRecord(error: unknown): error is BadRecord {
  return error instanceof Error && (error instanceof BadRecord || error.name === 'BadRecord');
}

export function messageOf(error: unknown): string {
  return error instanceof Error || error instanceof Refusal ? error.message : String(error);
}
