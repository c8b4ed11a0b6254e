import {
  type FoundLetter,
  findLetters,
  type LetterStatus,
  letterStatuses,
  scanLetters,
  scanOpenLetters,
} from '../engine/control/letter-log.js';
import type { Deployment } from '../engine/deployment.js';
import { type Letter, letterId } from '../engine/output/dead-letters.js';
import { HeadraceError } from '../errors.js';

/** A page ends early at this size, since one letter can take a megabyte. */
const MAX_PAGE_BYTES = 8 * 1024 * 1024;

export interface ListedLetter extends Letter {
  readonly id: string;
  /** When it was made, by the wall clock. */
  readonly at: number;
  readonly status: LetterStatus;
}

export interface LetterQuery {
  readonly limit: number;
  /** The `next` of the page before. */
  readonly after?: string | undefined;
  /** Also lists the letters that are closed or obsolete. */
  readonly includeReplayed?: boolean | undefined;
}

export interface LetterPage {
  readonly letters: readonly ListedLetter[];
  /** Undefined on the last page. */
  readonly next: string | undefined;
}

/** A page of dead letters, oldest first. */
export async function listLetters(
  deployment: Deployment,
  { limit, after = '0', includeReplayed = false }: LetterQuery,
): Promise<LetterPage> {
  if (!/^\d{1,15}$/.test(after))
    throw new HeadraceError(
      'usage',
      'BAD_CURSOR',
      '"after" must be the "next" of an earlier page.',
    );
  const describe = describer(deployment);
  const letters: ListedLetter[] = [];
  let bytes = 0;
  let next: number | undefined;
  const scan = includeReplayed
    ? scanLetters(deployment.environment, Number(after))
    : scanOpenLetters(deployment, Number(after));
  for await (const found of scan) {
    const letter = await describe(found);
    if (letter.status !== 'open' && !includeReplayed) continue;
    if (next !== undefined && (letters.length >= limit || bytes >= MAX_PAGE_BYTES))
      return { letters, next: String(next) };
    letters.push(letter);
    bytes += (letter.value?.length ?? 0) + (letter.row?.length ?? 0);
    next = found.next;
  }
  return { letters, next: undefined };
}

/** Throws `UNKNOWN_LETTER` if the topic does not hold it. */
export async function readLetter(deployment: Deployment, id: string): Promise<ListedLetter> {
  const [found] = await findLetters(deployment, [id]);
  return describer(deployment)(found!);
}

function describer(deployment: Deployment): (found: FoundLetter) => Promise<ListedLetter> {
  const statusOf = letterStatuses(deployment);
  return async ({ letter, at }) => ({
    ...letter,
    id: letterId(letter),
    at,
    status: await statusOf(letter),
  });
}
