import { HeadraceError } from '../../errors.js';
import { BatchWriter } from '../../formats/batch-writer.js';
import type { LogRecord } from '../../formats/records.js';
import type { Bounds, Log, ReadLimit } from '../log.js';
import { LETTER_HEADER } from '../output/dead-letters.js';

const CLAIM_HEADER = 'headrace-claim';
const PAGE: ReadLimit = { records: 5_000, bytes: 4 * 1024 * 1024 };
const FIRST_SPAN = 16;

/** Where a deployment keeps its state, as its `Documents` tell it. */
export interface Site {
  readonly location: string;
  readonly identity?: string | undefined;
}

/**
 * A deployment's word that an app's names on this log are its own. It is kept in the dead-letter
 * topic, which every app has, and whose one partition orders rival claims. This is a stored format.
 */
export interface Claim extends Site {
  readonly app: string;
  /** When its manifest was created. Absent until it has one. */
  readonly since?: number | undefined;
  /** Its internal topics and consumer groups. */
  readonly names: readonly string[];
  /** An operator has given it the names of another deployment. */
  readonly isTakeover?: boolean | undefined;
  readonly at: number;
}

/** `after`: how far its writer had read. It is void if the claim before it lies past that. */
type Written = Claim & { readonly after: number; readonly offset: number };

/** The claim that stands once a topic has been read up to `end`. */
export interface Standing {
  readonly claim: Written | undefined;
  readonly end: number;
}

/** Goes on from `known`, or else reads back from the end only as far as it must. */
export async function readClaim(log: Log, topic: string, known?: Standing): Promise<Standing> {
  const { start, end } = (await boundsIfAny(log, topic))[0] ?? { start: 0, end: 0 };
  if (known?.claim && start <= known.claim.offset && known.end <= end)
    return standing([known.claim, ...(await claimsIn(log, topic, known.end, end))], end);
  const claims: Written[] = [];
  for (let to = end, span = FIRST_SPAN; to > start; span *= 4) {
    const from = Math.max(start, to - span);
    claims.unshift(...(await claimsIn(log, topic, from, to)));
    if (claims[0] && claims[0].after >= from) break;
    to = from;
  }
  return standing(claims, end);
}

/** A swap that needs no transaction: of the claims made on one view, only the first counts. */
export function appendClaim(log: Log, topic: string, claim: Claim, seen: Standing): Promise<void> {
  const writer = new BatchWriter();
  const body = Buffer.from(JSON.stringify({ ...claim, after: seen.end }));
  writer.add(null, null, claim.at, [[CLAIM_HEADER, body]]);
  return log.append([{ topic, partition: 0, batches: writer.finish() }]);
}

/** None for a topic that does not exist. */
export function boundsIfAny(log: Log, topic: string): Promise<Bounds[]> {
  return log.bounds(topic).catch((error: unknown) => {
    if (error instanceof HeadraceError && error.code === 'NO_TOPIC') return [];
    throw error;
  });
}

function standing(claims: readonly Written[], end: number): Standing {
  let claim: Written | undefined;
  for (const next of claims) if (!claim || next.after > claim.offset) claim = next;
  return { claim, end };
}

async function claimsIn(log: Log, topic: string, from: number, to: number): Promise<Written[]> {
  const claims: Written[] = [];
  for (let offset = from; offset < to; ) {
    const limit = { ...PAGE, records: Math.min(PAGE.records, to - offset) };
    const page = await log.read(topic, 0, offset, limit);
    if (page.records.length === 0 && page.start <= offset) break;
    claims.push(...page.records.filter((record) => record.offset < to).flatMap(claimOf));
    offset = Math.max(page.next, page.start);
  }
  return claims;
}

/** A dead letter keeps its record's headers, whatever they say. */
function claimOf({ headers, offset }: LogRecord): Written[] {
  const body = headers.find(([name]) => name === CLAIM_HEADER)?.[1];
  if (!body || headers.some(([name]) => name === LETTER_HEADER)) return [];
  return [{ ...JSON.parse(body.toString()), offset }];
}
