import { setImmediate } from 'node:timers/promises';
import { Command, InvalidArgumentError } from 'commander';
import { loadSimulation } from './bundle.js';
import { MUTATIONS } from './mutations/all.js';

const MAX_REPORTS = 10;
const PROGRESS_EVERY = 500;

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const options = new Command('npm run simulate --')
  .description('Runs the engine through seeded faults, and checks it against a batch model.')
  .option('--from <seed>', 'the first seed', wholeNumber, 1)
  .option('--seeds <count>', 'how many to run (default: 1000, or 20000 a mutation)', wholeNumber)
  .option(
    '--only <pattern>',
    'skip the seeds whose description does not match',
    (text) => new RegExp(text),
  )
  .option('--trace', 'print every call that reaches a service')
  .option('--mutations [pattern]', 'remove each safety rule in turn, or those that match')
  .parse()
  .opts();

/** It fails its own seed, and the others still run. */
let unhandled: unknown;
process.on('unhandledRejection', (reason) => {
  unhandled ??= reason;
});

async function* outcomesOf({ simulate, describe }, seeds: number, only?: RegExp) {
  // The engine throws to change course, and stacks cost more than the work between throws.
  if (!options.trace) Error.stackTraceLimit = 0;
  for (let seed = options.from; seed < options.from + seeds; seed++) {
    if (only && !only.test(describe(seed))) continue;
    unhandled = undefined;
    const outcome = await simulate(seed, options.trace && console.log);
    // Lets Node report a rejection that nothing handled.
    await setImmediate();
    yield { seed, ...outcome, failure: outcome.failure ?? unhandled };
  }
}

function addTo(totals: Record<string, number>, counts: Record<string, number>): void {
  for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
}

const listOf = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .map(([name, count]) => `${name} ${count}`)
    .sort()
    .join(', ');

const gistOf = (failure: Error): string => failure.message.split('\n')[0];

async function runSeeds(seeds = 1_000): Promise<boolean> {
  const simulation = await loadSimulation();
  const started = process.cpuUsage();
  const operators = new Set<string>();
  const faults: Record<string, number> = {};
  const events: Record<string, number> = {};
  const failed: number[] = [];
  let [ran, commits, hash] = [0, 0, 0];
  for await (const outcome of outcomesOf(simulation, seeds, options.only)) {
    const { seed, failure, description } = outcome;
    if (options.trace)
      console.log(
        `Seed ${seed} has the trace ${(outcome.hash >>> 0).toString(16)}: ${description}`,
      );
    if (failure) {
      const isInFull = failed.push(seed) <= MAX_REPORTS;
      console.log(`Seed ${seed}: ${description}\n${isInFull ? failure.stack : gistOf(failure)}\n`);
    }
    for (const operator of outcome.operators) operators.add(operator);
    addTo(faults, outcome.faults);
    addTo(events, outcome.events);
    ran++;
    commits += outcome.commits;
    hash = (hash + outcome.hash) >>> 0;
    if (seed % PROGRESS_EVERY === 0) console.error(`At seed ${seed}: ${failed.length} failed`);
  }
  const { user, system } = process.cpuUsage(started);
  const cost = ((user + system) / 1_000 / ran).toFixed(1);
  console.log(`Operators: ${[...operators].sort().join(', ')}`);
  console.log(`Faults: ${listOf(faults)}`);
  console.log(`Events: ${listOf(events)}`);
  if (failed.length > 0) console.log(`Failed seeds: ${failed.join(', ')}`);
  console.log(
    `${ran} seeds from ${options.from}: ${ran - failed.length} passed, ${failed.length} failed; ` +
      `${commits} commits; trace ${hash.toString(16)}; ${cost} ms of CPU a seed`,
  );
  return failed.length === 0;
}

async function runMutations(seeds = 20_000): Promise<boolean> {
  const wanted = new RegExp(options.mutations === true ? '' : options.mutations);
  const rules = Object.keys(MUTATIONS).filter((rule) => wanted.test(rule));
  const intact = await loadSimulation();
  let caught = 0;
  console.log('| Rule removed | First failing seed | What broke |\n|-|-|-|');
  for (const rule of rules) {
    let verdict = `none of ${seeds} | nothing`;
    const { edits, only } = MUTATIONS[rule];
    for await (const { seed, failure } of outcomesOf(await loadSimulation(edits), seeds, only)) {
      if (!failure) continue;
      if (failure instanceof ReferenceError)
        throw new Error(`The edits of "${rule}" no longer fit: ${failure.message}`);
      if ((await intact.simulate(seed)).failure)
        throw new Error(`Seed ${seed} fails with every rule in place.`);
      verdict = `${seed} | ${gistOf(failure)}`;
      caught++;
      break;
    }
    console.log(`| ${rule} | ${verdict} |`);
  }
  console.log(`\n${caught} of ${rules.length} removals failed the simulation`);
  return caught === rules.length && caught > 0;
}

process.exitCode = (await (options.mutations ? runMutations : runSeeds)(options.seeds)) ? 0 : 1;
