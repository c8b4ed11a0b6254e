import { setTimeout as sleep } from 'node:timers/promises';
import type { BrokerFault } from './brokers.js';
import { type Fleet, type FleetOptions, type FleetReport, prepareFleet } from './fleet.js';
import type { Host } from './hosts.js';

const WRITE_EVERY_MS = 250;

export interface ChaosOptions extends FleetOptions {
  /** They run side by side, and each fault of the brokers strikes them all. */
  readonly hosts: readonly Host[];
  /** At least this many: input goes on for as long as the faults do. */
  readonly records: number;
  readonly kills: number;
  readonly pauses: number;
  /** How often each fault of the brokers comes. Each brings one more kill. */
  readonly brokerFaults: number;
  readonly say?: (line: string) => void;
}

interface Fault {
  readonly name: string;
  /** Its place in the run, from 0 to 1. */
  readonly at: number;
  /** It may return a remark for the run's log. */
  strike(): Promise<unknown>;
}

/** Runs the app on each host through every kind of fault, and checks all that it made. */
export async function runChaos(options: ChaosOptions): Promise<FleetReport[]> {
  const fleets: Fleet[] = [];
  try {
    for (const host of options.hosts) fleets.push(await prepareFleet(host, options));
    await Promise.all(fleets.map((fleet) => fleet.start()));
    await disturb(options, fleets, scheduleOf(options, fleets));
    return await Promise.all(fleets.map((fleet) => fleet.finish()));
  } catch (error) {
    const evidence = await Promise.all(fleets.map((fleet) => fleet.evidence()));
    throw new Error([error.message, ...evidence].join('\n'), { cause: error });
  } finally {
    await Promise.all(fleets.map((fleet) => fleet.close()));
  }
}

function scheduleOf(options: ChaosOptions, fleets: readonly Fleet[]): Fault[] {
  const inEach = (act: (fleet: Fleet) => Promise<void>) => async () =>
    void (await Promise.all(fleets.map(act)));
  // The fault lasts until all tasks have got round it, with a process that never knew better times.
  const outlast = (fault: BrokerFault) => async () => {
    await Promise.race(fleets.map((fleet) => fleet.atWork()));
    const began = Date.now();
    const mend = await fault();
    await inEach((fleet) => fleet.kill().then(fleet.untilAdvanced))();
    const seconds = Math.round((Date.now() - began) / 1000);
    await mend();
    return `; every task had advanced after ${seconds} s`;
  };
  const spread = (name: string, count: number, phase: number, strike: Fault['strike']) =>
    Array.from({ length: count }, (_, n) => ({ name, at: (n + phase) / count, strike }));
  return [
    ...spread(
      'kill',
      options.kills,
      0.5,
      inEach((fleet) => fleet.kill()),
    ),
    ...spread(
      'pause',
      options.pauses,
      0.2,
      inEach((fleet) => fleet.pause()),
    ),
    ...spread(
      'store outage',
      1,
      0.35,
      inEach((fleet) => fleet.loseStore()),
    ),
    ...Object.entries(options.brokers.faults).flatMap(([name, fault], place, all) =>
      spread(name, options.brokerFaults, (place + 1.3) / (all.length + 1), outlast(fault)),
    ),
  ].sort((a, b) => a.at - b.at);
}

/** Deals out the faults while input keeps arriving. */
async function disturb(
  { records, say }: ChaosOptions,
  fleets: readonly Fleet[],
  schedule: readonly Fault[],
): Promise<void> {
  // Each fault has its share of the input, which comes as fast as it can, and a trickle follows.
  const share = Math.ceil(records / schedule.length);
  let [written, target] = [0, share];
  let isOver = false;
  let hasFailed = false;
  const feed = async () => {
    while (!hasFailed && (!isOver || written < records)) {
      const count = Math.ceil(written < target ? share / 4 : share / 50);
      await Promise.all(fleets.map(({ input }) => input.write(count)));
      written += count;
      await sleep(WRITE_EVERY_MS);
    }
  };
  const strikeAll = async () => {
    for (const [place, { name, strike }] of schedule.entries()) {
      while (!hasFailed && written < target - share / 2) await sleep(WRITE_EVERY_MS);
      if (hasFailed) return;
      const remark = await strike();
      say?.(`${place + 1}/${schedule.length} ${name} at ${written} records${remark ?? ''}`);
      target += share;
    }
    isOver = true;
  };
  try {
    await Promise.all([feed(), strikeAll()]);
  } catch (error) {
    hasFailed = true;
    throw error;
  }
}
