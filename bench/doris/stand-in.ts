import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Line } from '../inputs/events.js';

export const TABLE = { database: 'shop', table: 'lines' };

export interface DorisStandIn {
  readonly port: number;
  readonly user: string;
  readonly password: string;
  /** Rows so far. Under two-phase commit, they are committed some time after they are received. */
  readonly rows: { readonly received: number; readonly committed: number };
  /** Whether the CRC-32s of the committed rows add up to this. */
  hasChecksum(sum: number): Promise<boolean>;
  stop(): Promise<void>;
}

/** The tests' Doris stand-in, as a program of its own, with room for these bytes of invoice lines. */
export async function startDoris(bytes: number): Promise<DorisStandIn> {
  const main = new URL('../../test/support/doris-main.ts', import.meta.url);
  const table = {
    table: `${TABLE.database}.${TABLE.table}`,
    columns: Object.keys(Line.shape),
    bytes,
  };
  const child = fork(main, [JSON.stringify(table)], { execArgv: ['--import', 'tsx'] });
  const [connection] = await once(child, 'message');
  const rows = { received: 0, committed: 0 };
  child.on('message', (news) => Object.assign(rows, news));
  return {
    ...connection,
    rows,
    async hasChecksum(sum) {
      child.send(sum);
      return (await once(child, 'message'))[0].isEqual === true;
    },
    async stop() {
      if (child.kill()) await once(child, 'exit');
    },
  };
}
