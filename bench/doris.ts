import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { crc32 } from 'node:zlib';
import { BUFFER_ROWS, LOADERS, type Loader } from './doris/loaders.js';
import { startDoris } from './doris/stand-in.js';
import { COSMOS_LATENCY_MS } from './harness/contenders.js';
import { startCosmos } from './harness/cosmos.js';
import { repeat, spread } from './harness/figures.js';
import type { Subject } from './harness/process.js';
import { PARTITIONS } from './harness/records.js';
import { onStand, type Stand } from './harness/stand.js';
import { INPUTS } from './inputs/inputs.js';

const POLL_MS = 5;
const PATIENCE_MS = 30_000;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rows: { type: 'string', default: '3000000' },
    runs: { type: 'string', default: '3' },
    set: { type: 'string', multiple: true, default: [] },
    profile: { type: 'string' },
  },
});
const timedRows = Number(options.rows);
/** A partition's last rows may wait for the buffer's time, so the clock stops before them. */
const shape = { events: timedRows + PARTITIONS * BUFFER_ROWS, seed: 1 };

interface Moment {
  readonly rows: number;
  readonly seconds: number;
  readonly cpuSeconds: number;
}

interface Contents {
  bytes: number;
  checksum: number;
}

interface Run {
  readonly first: Moment;
  readonly last: Moment;
  readonly peakMb: number;
  readonly requestUnits: number;
}

async function reaching(subject: Subject, rows: number, count: () => number): Promise<Moment> {
  for (let [seen, seenAt] = [0, performance.now()]; count() < rows; await sleep(POLL_MS)) {
    if (count() > seen) [seen, seenAt] = [count(), performance.now()];
    if (subject.hasEnded || performance.now() > seenAt + PATIENCE_MS)
      throw subject.failure('stalled');
  }
  const seconds = (performance.now() - subject.startedAt) / 1_000;
  return { rows: count(), seconds, cpuSeconds: subject.cpuSeconds() };
}

async function timeLoader(
  stand: Stand,
  loader: Loader,
  { bytes, checksum }: Contents,
): Promise<Run> {
  const names = await stand.prepare('pipe', shape);
  const [doris, cosmos] = await Promise.all([startDoris(bytes), startCosmos(COSMOS_LATENCY_MS)]);
  const dir = mkdtempSync(join(tmpdir(), 'headrace-doris-'));
  const subject = await loader({
    name: `load-${randomUUID().slice(0, 8)}`,
    brokers: stand.brokers.join(),
    topic: names.input,
    doris,
    cosmos,
    dir,
    nodeFlags: options.profile ? ['--cpu-prof', `--cpu-prof-dir=${resolve(options.profile)}`] : [],
    overrides: Object.fromEntries(options.set.map((pair) => pair.split('='))),
  });
  try {
    const first = await reaching(subject, 1, () => doris.rows.received);
    const last = await reaching(subject, timedRows, () => doris.rows.received);
    const { rows } = await reaching(subject, shape.events, () => doris.rows.committed);
    const peakMb = subject.peakMb();
    await subject.end('SIGTERM');
    if (rows !== shape.events || !(await doris.hasChecksum(checksum)))
      throw subject.failure("loaded rows that are not the topic's");
    return { first, last, peakMb, requestUnits: await cosmos.requestUnits() };
  } finally {
    await Promise.all([subject.end('SIGKILL'), doris.stop(), cosmos.stop(), stand.clear(names)]);
    rmSync(dir, { recursive: true });
  }
}

function describe(runs: readonly Run[]): string {
  const figure = (unit: string, of: (run: Run) => number): string => spread(runs.map(of), unit);
  const perMillion = (field: keyof Moment) => (run: Run) =>
    ((run.last[field] - run.first[field]) * 1e6) / (run.last.rows - run.first.rows);
  return [
    `  from the start: ${figure('s', ({ last }) => last.seconds)}, ${figure('CPU-s', ({ last }) => last.cpuSeconds)}`,
    `  after the first load, for a million rows: ${figure('s', perMillion('seconds'))}, ${figure('CPU-s', perMillion('cpuSeconds'))}`,
    `  ${figure('MB', (run) => run.peakMb)}, ${figure('RU', (run) => run.requestUnits)}`,
  ].join('\n');
}

await onStand(async (stand) => {
  const contents: Contents = { bytes: 0, checksum: 0 };
  for (const value of INPUTS.pipe.values(shape)) {
    contents.bytes += value.length + 1;
    contents.checksum += crc32(value);
  }
  for (const name of positionals.length > 0 ? positionals : Object.keys(LOADERS)) {
    const loader = LOADERS[name];
    if (!loader) throw new Error(`The loaders are ${Object.keys(LOADERS).join(', ')}.`);
    if (name.startsWith('rival') && !process.env.DORIS_CONNECTOR_CLASSPATH) {
      console.log(`${name}: skipped. Set DORIS_CONNECTOR_CLASSPATH to the Doris connector's jar.`);
      continue;
    }
    const runs = await repeat(Number(options.runs), () => timeLoader(stand, loader, contents));
    console.log(`${name}, ${timedRows} rows\n${describe(runs)}`);
  }
});
