import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface, type Interface } from 'node:readline';

const TICKS_PER_SECOND = 100;

/**
 * An app under test, which Linux kills when this process dies. Its CPU time and memory are read
 * from /proc, and take in all its threads and child processes.
 */
export class Subject {
  readonly startedAt = performance.now();
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly outputs: Interface[];
  private readonly exited: Promise<unknown>;
  private printed = '';

  constructor(
    private readonly command: string,
    args: readonly string[],
    env: Record<string, string> = {},
  ) {
    this.child = spawn('setpriv', ['--pdeathsig', 'KILL', command, ...args], {
      env: { ...process.env, ...env },
    });
    this.exited = once(this.child, 'exit');
    this.outputs = [this.child.stdout, this.child.stderr].map((input) =>
      createInterface({ input }),
    );
    for (const output of this.outputs) {
      output.on('line', (line) => {
        this.printed = `${this.printed.slice(-4_000)}${line}\n`;
      });
    }
  }

  /** Resolves at the next line that is `text`. */
  printing(text: string): Promise<void> {
    const { outputs } = this;
    return new Promise((resolve, reject) => {
      const listener = (line: string): void => {
        if (line !== text) return;
        for (const output of outputs) output.off('line', listener);
        resolve();
      };
      for (const output of outputs) output.on('line', listener);
      void this.exited.then(() => reject(this.failure('ended')));
    });
  }

  get hasEnded(): boolean {
    return this.child.exitCode !== null || this.child.signalCode !== null;
  }

  tell(line: string): void {
    this.child.stdin.write(`${line}\n`);
  }

  cpuSeconds(): number {
    const ticks = this.total('stat', (text) => {
      // User and system time, its own and that of children that have ended.
      const times = text.slice(text.lastIndexOf(') ') + 2).split(' ');
      return times.slice(11, 15).reduce((sum, time) => sum + Number(time), 0);
    });
    return ticks / TICKS_PER_SECOND;
  }

  peakMb(): number {
    return this.total('status', (text) => Number(/VmHWM:\s*(\d+)/.exec(text)?.[1] ?? 0)) / 1024;
  }

  failure(what: string): Error {
    return new Error(`${this.command} ${what}. It printed:\n${this.printed}`);
  }

  async end(signal: NodeJS.Signals): Promise<void> {
    this.child.kill(signal);
    await this.exited;
  }

  private total(file: string, figureOf: (text: string) => number): number {
    const { pid } = this.child;
    if (this.hasEnded) throw this.failure('ended');
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    let total = 0;
    for (const each of [pid, ...children]) {
      try {
        total += figureOf(readFileSync(`/proc/${each}/${file}`, 'utf8'));
      } catch {
        // The child has just ended.
      }
    }
    return total;
  }
}
