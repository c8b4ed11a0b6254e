import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { readConfigFile } from '../../shared/connect/files.js';
import { parseJson, parseJsonDigits } from '../../shared/formats/json.js';
import { packageFile } from '../../shared/package-root.js';
import { dorisConfig } from '../support/connectors.js';
import { startDoris } from '../support/doris.js';
import { compile, raw, worldOf } from './rig.js';

const DIR = packageFile('../shared/connect');
const isThere = existsSync(`${DIR}/doris-rows.json`);
const samples = isThere ? JSON.parse(readFileSync(`${DIR}/doris-rows.json`, 'utf8')) : [];
const exactly = (text) => parseJsonDigits(text) ?? parseJson(text);

describe.skipIf(!isThere)(
  "the Doris connector's own tests, where ../shared/connect has them",
  () => {
    it('compiles all 20 end-to-end configurations', () => {
      const files = readdirSync(`${DIR}/doris-e2e`);
      const apps = files.map((file) => compile(readConfigFile(`${DIR}/doris-e2e/${file}`)));
      expect(apps.map(({ plan }) => plan.sinks.length)).toEqual(Array(20).fill(1));
    });

    it('sends the rows that it expects', async ({ onTestFinished }) => {
      let body: Buffer;
      const doris = await startDoris({
        async receive(request) {
          body = Buffer.concat(await request.toArray());
          return body;
        },
      });
      onTestFinished(() => doris.stop());
      expect(samples.length).toBeGreaterThan(0);
      for (const { name, mode, sent, written } of samples) {
        const { __DORIS_DELETE_SIGN__: sign = 0, ...row } = exactly(written);
        const columns = Object.fromEntries(Object.keys(row).map((column) => [column, 'STRING']));
        doris.createTable('shop.rows', { columns, uniqueKey: ['id'] });
        const world = await worldOf(
          dorisConfig(doris, { 'converter.mode': mode, 'label.prefix': name }),
        );
        await world.send('rows', [{ value: raw(sent) }]);
        const { __DORIS_DELETE_SIGN__: ownSign = 0, ...own } = exactly(String(body));
        expect.soft([own, ownSign], name).toEqual([row, Number(sign)]);
      }
    });
  },
);
