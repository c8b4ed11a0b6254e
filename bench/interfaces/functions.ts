import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { changed, type LogRecord } from '../../shared/formats/records.js';
import { COSMOS_LATENCY_MS, pathOf, settingsOf } from '../harness/contenders.js';
import { startCosmos } from '../harness/cosmos.js';
import { repeat, rounded, spread } from '../harness/figures.js';
import { answerOf, Output } from '../harness/outputs.js';
import { keyless } from '../harness/records.js';
import type { Stand } from '../harness/stand.js';
import { type Shape, saleTo } from '../inputs/events.js';
import { INPUTS } from '../inputs/inputs.js';

const COLD_STARTS = 3;

/** What is used of the tests' stand-in for the Functions host, which has no types of its own. */
interface Host {
  listen(): Host;
  quiet(): Promise<void>;
  named(type: string): string[];
  triggerOf(name: string): { topic: string };
  deliver(name: string, events: readonly (LogRecord & { partition: number })[]): Promise<void>;
  cpuSeconds(): Promise<number>;
  stop(): Promise<void>;
}

const { buildApp, startFunctionsHost } = (await import(
  pathOf('../test/support/functions-host.ts')
)) as {
  buildApp(entry: string): Promise<string>;
  startFunctionsHost(options: { bundle: string; env: Record<string, string> }): Promise<Host>;
};

/** Runs `totals` through the real bundle, and then starts it cold on the state that this left. */
export async function timeFunctions(stand: Stand, shape: Shape): Promise<void> {
  const answer = answerOf('totals', shape);
  const names = await stand.prepare('totals');
  await stand.write(names.input, keyless(INPUTS.totals.values(shape)));
  const bundle = await buildApp(pathOf('apps/functions.ts'));
  const cosmos = await startCosmos(COSMOS_LATENCY_MS);
  // As on a developer's machine, the app creates its own topics and containers.
  const env = {
    ...settingsOf(stand, cosmos, 'totals', names),
    AZURE_FUNCTIONS_ENVIRONMENT: 'Development',
  };

  const onHost = async <T>(work: (host: Host) => Promise<T>): Promise<T> => {
    const host = await startFunctionsHost({ bundle, env });
    return work(host).finally(() => host.stop());
  };

  const coldStart = async (): Promise<number> => {
    const [{ end } = { end: 0 }] = await stand.log.bounds(names.input);
    await stand.write(names.input, keyless([JSON.stringify(saleTo('c0'))]));
    const { records } = await stand.log.read(names.input, 0, end, { records: 1, bytes: 1 });
    const startedAt = performance.now();
    return onHost(async (host) => {
      const stages = host.named('kafkaTrigger');
      const first = stages.find((name) => host.triggerOf(name).topic === names.input)!;
      await host.deliver(first, [{ ...changed(records[0]!), partition: 0 }]);
      return performance.now() - startedAt;
    });
  };

  try {
    const cpuSeconds = await onHost(async (host) => {
      const before = await host.cpuSeconds();
      await host.listen().quiet();
      return (await host.cpuSeconds()) - before;
    });
    const digest = await new Output(stand.log, 'totals', names.output).finalDigest();
    if (digest !== answer) throw new Error(`The bundle wrote ${digest}, and not ${answer}.`);
    const speed = rounded(shape.events / cpuSeconds);
    console.log(`Functions bundle, ${shape.events} events: ${speed} events per CPU-second`);
    const times = await repeat(COLD_STARTS, coldStart);
    console.log(`Functions bundle, process start to first commit: ${spread(times, 'ms')}`);
  } finally {
    await cosmos.stop();
    await stand.clear(names);
    rmSync(dirname(bundle), { recursive: true });
  }
}
