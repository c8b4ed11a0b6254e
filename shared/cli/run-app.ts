import type { EngineEvent } from '../engine/environment.js';
import { HeadraceError } from '../errors.js';
import { haltsOf, runToQuiet } from '../hosts/embedded/run-to-quiet.js';
import { topicNamed } from '../plan/find.js';
import type { Plan } from '../plan/plan.js';
import { statusOf } from '../query/status.js';
import { STDIN } from './input/bytes.js';
import { badInput } from './input/entry.js';
import type { InputOptions } from './input/options.js';
import type { Input } from './input/write.js';
import { embeddedNotices } from './live.js';
import { type DataOptions, dataArguments } from './options.js';
import { counted, note } from './output.js';
import { Progress } from './progress.js';
import { lettersFrom } from './refusals.js';
import { checkShown, type ResultOptions, showResults } from './results.js';
import { type Session, withSession } from './session.js';
import { withTemporaryFolder } from './temporary-folder.js';
import { writeInputs } from './write-inputs.js';

export interface RunCommandOptions extends DataOptions, InputOptions, ResultOptions {
  readonly input?: readonly string[];
  readonly key?: readonly string[];
  readonly finish?: boolean;
  readonly strict?: boolean;
}

export function runApp(path: string, options: RunCommandOptions): Promise<void> {
  if (options.data !== undefined) return runIn(options.data, path, options);
  return withTemporaryFolder((data) => runIn(data, path, options));
}

async function runIn(data: string, path: string, options: RunCommandOptions): Promise<void> {
  const progress = new Progress();
  const backlog = { total: 0, positions: new Map<string, number>() };
  const observe = (event: EngineEvent): void => {
    const task = `${event.stage}/${event.partition}`;
    if (event.type !== 'committed' || !backlog.positions.has(task)) return;
    backlog.positions.set(task, event.position);
    const done = [...backlog.positions.values()].reduce((sum, position) => sum + position);
    progress.show(`Processing: ${counted(done, 'record')}`, done, backlog.total);
  };

  await withSession(
    path,
    { ...options, data, tuning: { idleAfter: 0 }, observe },
    async (session) => {
      const { app, services, engine } = session;
      const { log } = services;
      const inputs = inputsOf(app.plan, options);
      checkShown(app.plan, options);
      for (const notice of embeddedNotices(session)) note(notice);
      // A plan that cannot read the folder's state is refused before anything is written.
      await engine.use(async () => {});
      const earlierLetters = (await log.bounds(app.plan.deadLetterTopic))[0]!.end;
      try {
        const complete = await writeInputs(session, inputs, { ...options, progress });
        await services.ensureResources();
        for (const { name, topic, source } of app.plan.stages) {
          if (!source || topicNamed(app.plan, topic).written) continue;
          for (const [partition, { end }] of (await log.bounds(topic)).entries()) {
            backlog.positions.set(`${name}/${partition}`, 0);
            backlog.total += end;
          }
        }
        await runToQuiet(engine, {
          finish: options.finish,
          onOutage: ({ message }) => {
            progress.clear();
            note(`warning: ${message} Trying again.`);
          },
        });
        progress.clear();
        await report(session, path, options, earlierLetters, complete);
      } finally {
        progress.clear();
      }
    },
  );
}

async function report(
  session: Session,
  path: string,
  options: RunCommandOptions,
  earlierLetters: number,
  complete: () => Promise<void>,
): Promise<void> {
  const { app, services, engine } = session;
  const { paused, stopped } = await engine.use(haltsOf);
  const letters = await lettersFrom(services.log, app.plan, earlierLetters);
  const advice = options.data
    ? `They are kept. List them with: headrace dead-letters ${path} ${dataArguments(options.data, options.live)}`
    : 'Add --data DIR to keep them for "headrace dead-letters", or --strict to fail on any.';
  try {
    await engine.use((deployment) => showResults(session, deployment, options));
  } finally {
    // Whoever read only the first results must still hear what they lack.
    if (stopped.length === 0) await complete();
    if (!options.finish && app.plan.stages.some(({ horizon }) => horizon !== undefined))
      note(
        `\nThe newest windows and joins may still be open. Add --finish to close them${options.data ? ' for good: later records are then late' : ''}.`,
      );
    if (paused.length > 0) note(`warning: Paused, so not run: ${paused.join(', ')}.`);
    if (earlierLetters > 0 && (await openLetters(session)) > letters.count)
      note('warning: The data folder has dead letters from earlier runs.');
    letters.report(`${counted(letters.count, 'dead letter')}: the results are incomplete`, advice);
    if (options.strict && letters.count > 0) process.exitCode = 1;
  }
  if (stopped.length > 0) {
    const messages = new Set(stopped.map(({ message }) => message));
    throw new HeadraceError('stopped', stopped[0]!.code, [...messages].join('\n'));
  }
}

async function openLetters({ engine }: Session): Promise<number> {
  const { stages } = await engine.use(statusOf);
  return stages.flatMap(({ tasks }) => tasks).reduce((sum, task) => sum + task.deadLetters, 0);
}

/** Pairs `--input TOPIC=FILE` with `--key [TOPIC=]FIELD`. */
function inputsOf(plan: Plan, { input = [], key = [] }: RunCommandOptions): Input[] {
  const keyFields = new Map(key.map(splitAtEquals));
  const sources = plan.topics.filter(
    ({ role, read, written }) => role === 'user' && read && !written,
  );
  const inputs = input.map(splitAtEquals).map(([named, path]): Input => {
    const topic = named ?? (sources.length === 1 ? sources[0]!.name : undefined);
    if (topic === undefined) {
      const names = sources.map(({ name }) => name).join(', ');
      throw badInput(
        `Say which topic the file is for: --input TOPIC=${path}. The app reads: ${names}.`,
      );
    }
    const { keyOf } = topicNamed(plan, topic).declaration!;
    return {
      topic,
      path,
      keyField: keyFields.get(topic) ?? (keyOf ? undefined : keyFields.get(undefined)),
    };
  });
  for (const [topic, field] of keyFields) {
    if (topic !== undefined && !inputs.some((each) => each.topic === topic))
      throw badInput(`--key ${topic}=${field} names a topic that has no --input.`);
  }
  if (inputs.filter(({ path }) => path === STDIN).length > 1)
    throw badInput('Only one --input can be standard input.');
  return inputs;
}

function splitAtEquals(argument: string): [topic: string | undefined, rest: string] {
  const [, topic, rest = argument] = /^([\w.-]+)=(.*)$/s.exec(argument) ?? [];
  return [topic, rest];
}
