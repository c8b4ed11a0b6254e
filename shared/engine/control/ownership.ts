import { HeadraceError } from '../../errors.js';
import { deadLetterTopicOf, rivalApps } from '../../plan/names.js';
import type { Plan } from '../../plan/plan.js';
import type { Environment } from '../environment.js';
import type { Log } from '../log.js';
import { stop } from '../task/signals.js';
import { appendClaim, type Claim, readClaim, type Site, type Standing } from './claim-log.js';
import type { Manifest } from './manifest.js';
import { hasLeftTraces } from './traces.js';

export const OTHER_DEPLOYMENT = 'OTHER_DEPLOYMENT';

const MAX_ATTEMPTS = 5;

/** A claim is written again well before it can expire, or lie far behind the dead letters. */
const RENEW_AFTER_MS = 12 * 3_600_000;
const RENEW_AFTER_RECORDS = 1_000;

export type Place = Pick<Environment, 'plan' | 'log' | 'documents'>;

/** Throws unless the app's names on the log are free, or those of this state. It only reads. */
export async function refuseOthers(
  place: Place,
  manifest: Manifest | undefined,
  known?: Standing,
): Promise<Standing & { hasRun: boolean }> {
  const { plan, log } = place;
  const state = stateIn(manifest);
  await refuseRivalApps(place, state);
  // Traces are read first: whoever leaves one has made its claim before.
  const hasTraces = !state && (await hasLeftTraces(place));
  const seen = await readClaim(log, plan.deadLetterTopic, known);
  const { claim, end } = seen;
  const site = await siteOf(place);
  if (!claim) {
    if (!state && (hasTraces || end > 0)) throw unclaimed(plan, site);
    return { ...seen, hasRun: state !== undefined };
  }
  if (!isOwn(claim, plan, site, state) && !yieldsTo(claim, state))
    throw claimedByOther(plan, site, claim);
  return { ...seen, hasRun: hasTraces || claim.since !== undefined || claim.isTakeover === true };
}

/** The same, and makes sure that the log says whose they are. */
export async function holdClaim(
  environment: Environment,
  manifest: Manifest | undefined,
  known?: Standing,
): Promise<Standing> {
  const { plan, log, runtime } = environment;
  const state = stateIn(manifest);
  const site = await siteOf(environment);
  for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
    if (attempts > 1) await runtime.sleep(100 * attempts);
    const seen = await refuseOthers(environment, manifest, known);
    const own = seen.claim && isOwn(seen.claim, plan, site, state) ? seen.claim : undefined;
    const next = claimFor(environment, site, state?.createdAt ?? own?.since, own?.isTakeover);
    const isCurrent =
      own !== undefined &&
      own.since === next.since &&
      own.identity === next.identity &&
      next.names.every((name) => own.names.includes(name)) &&
      next.at < own.at + RENEW_AFTER_MS &&
      seen.end < own.offset + RENEW_AFTER_RECORDS;
    // An open transaction hides what follows it, and only this deployment's tasks can end it.
    if (isCurrent || (state && attempts > 0)) return seen;
    await appendClaim(log, plan.deadLetterTopic, next, seen);
  }
  throw notYetSeen(plan);
}

/** Gives the app's names to this state, whoever has them. That deployment stops within a minute. */
export async function takeOver(
  environment: Environment,
  manifest: Manifest | undefined,
): Promise<void> {
  const { plan, log, runtime } = environment;
  const site = await siteOf(environment);
  const next = claimFor(environment, site, stateIn(manifest)?.createdAt, true);
  for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
    if (attempts > 1) await runtime.sleep(100 * attempts);
    const seen = await readClaim(log, plan.deadLetterTopic);
    const { claim } = seen;
    if (claim?.app === next.app && claim.location === next.location && claim.at === next.at) return;
    await appendClaim(log, plan.deadLetterTopic, next, seen);
  }
  throw notYetSeen(plan);
}

/** A manifest that only notes a loss is no state. */
function stateIn(manifest: Manifest | undefined): Manifest | undefined {
  return manifest?.isLost ? undefined : manifest;
}

/**
 * State is known by its manifest and its store, under any address: a copy has the same manifest, and
 * would send under the same numbers. Where state was lost or restored, its place has the claim.
 */
function isOwn(claim: Claim, plan: Plan, site: Site, state: Manifest | undefined): boolean {
  if (claim.app !== plan.app) return false;
  if (state && claim.since === state.createdAt && claim.identity === site.identity) return true;
  return claim.location === site.location && (!state || (claim.since ?? 0) <= state.createdAt);
}

/** State that is older than claims may have left no trace to keep a newcomer out. */
function yieldsTo({ since, isTakeover }: Claim, state: Manifest | undefined): boolean {
  if (!state || state.isClaimed || isTakeover) return false;
  return since === undefined || state.createdAt < since;
}

/** The app "a" with a stage "b-c-d" would share a topic and a group with "a-b" and its "c-d". */
async function refuseRivalApps({ plan, log }: Place, state: Manifest | undefined): Promise<void> {
  const added = plan.stages.filter(({ name }) => !state || !Object.hasOwn(state.stages, name));
  const names = [...added.map(({ group }) => group), ...(state ? [] : [plan.deadLetterTopic])];
  for (const rival of new Set(names.flatMap((name) => rivalApps(plan.app, name)))) {
    const topic = deadLetterTopicOf(rival);
    const claim = await rivalClaim(log, topic);
    const shared = names.find((name) => claim?.names.includes(name));
    if (shared === undefined) continue;
    throw stop(
      'NAME_TAKEN',
      `"${plan.app}" needs the name "${shared}" for a topic or consumer group, but the app "${claim!.app}" has it on this broker. Rename this app, or the pipeline or step that the name comes from. If "${claim!.app}" is gone for good, delete its topics, with "${topic}".`,
    );
  }
}

async function rivalClaim(log: Log, topic: string): Promise<Claim | undefined> {
  try {
    return (await log.describe(topic)) && (await readClaim(log, topic)).claim;
  } catch (error) {
    // This user may have no right to look at other apps' topics.
    if (error instanceof HeadraceError && error.kind === 'usage') return undefined;
    throw error;
  }
}

function claimFor(
  { plan, runtime }: Environment,
  site: Site,
  since: number | undefined,
  isTakeover: boolean | undefined,
): Claim {
  const names = [plan.deadLetterTopic, ...plan.stages.map(({ group }) => group)];
  return { app: plan.app, ...site, since, names, isTakeover, at: runtime.now() };
}

async function siteOf({ documents }: Place): Promise<Site> {
  const [location, identity] = await Promise.all([documents.location?.(), documents.identity?.()]);
  return { location: location ?? 'the state store', identity };
}

const KEEP_APART =
  'Each deployment needs an app name or a broker of its own, such as "shop-staging" beside "shop". If they are meant to be one, point the settings at its state.';

function claimedByOther({ app }: Plan, { location }: Site, claim: Claim): HeadraceError {
  const theirs = claim.location === location ? 'a later state in the same place' : claim.location;
  return stop(
    OTHER_DEPLOYMENT,
    `On this broker, the internal topics and consumer groups of "${app}" belong to another deployment. It runs "${claim.app}" on ${theirs}, and this one keeps its state in ${location}. ${KEEP_APART} Only if the other is gone for good, run "headrace take-over".`,
  );
}

function unclaimed({ app }: Plan, { location }: Site): HeadraceError {
  return stop(
    OTHER_DEPLOYMENT,
    `On this broker, the internal topics or consumer groups of "${app}" have been used by another deployment, whose state is not in ${location}. ${KEEP_APART} Only if the other is gone for good, or its state was lost, run "headrace take-over".`,
  );
}

function notYetSeen({ deadLetterTopic }: Plan): HeadraceError {
  return new HeadraceError(
    'outage',
    'NOT_YET_READABLE',
    `The broker does not yet serve this deployment's claim in "${deadLetterTopic}". Try again.`,
  );
}
