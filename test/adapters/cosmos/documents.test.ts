import { randomUUID } from 'node:crypto';
import { describe, expect, it, onTestFinished } from 'vitest';
import { CosmosAccount } from '../../../shared/adapters/cosmos/index.js';
import { describeDocuments } from '../../support/documents-conformance.js';
import { useCosmos } from './fixture.js';

const { cosmos, account, newContainer, requests } = await useCosmos();
const { container } = newContainer('/p');
const documents = account.documents('db', container);
const outage = { kind: 'outage', code: 'COSMOS_UNAVAILABLE' };

describeDocuments('Cosmos DB', async () => documents);

async function newHead() {
  const partition = randomUUID();
  const { etag } = (await documents.create(partition, 'head', 'one')) as { etag: string };
  cosmos.trace();
  return { partition, etag };
}

it('has one identity at any address, and another in another container', async () => {
  const alias = new CosmosAccount({
    ...cosmos,
    endpoint: cosmos.endpoint.replace('127.0.0.1', 'localhost'),
  });
  onTestFinished(() => alias.close());
  const same = alias.documents('db', container);
  const other = account.documents('db', newContainer('/p').container);
  expect(same.location()).not.toBe(documents.location());
  expect(await same.identity()).toBe(await documents.identity());
  expect(await other.identity()).not.toBe(await documents.identity());
});

describe('an unknown outcome', () => {
  const failures = [[408], [410], [500], [503], [403, 3], ['reset']] as const;

  it.each(failures)('(%s) rejects a write that landed, and does not resend it', async (...f) => {
    const { partition, etag } = await newHead();
    cosmos.faults.inject({ answer: f[0], substatus: f[1], applied: 'first', times: 2 });
    await expect(documents.replace(partition, 'head', 'two', etag)).rejects.toMatchObject(outage);
    await expect(documents.create(partition, 'block', 'b')).rejects.toMatchObject(outage);
    expect(requests()).toEqual(['replace 200', 'create 201']);
    expect((await documents.read(partition, 'head'))?.body).toBe('two');
  });

  it.each(failures)('(%s) of a read is tried again', async (...f) => {
    const { partition } = await newHead();
    cosmos.faults.inject({ answer: f[0], substatus: f[1] });
    expect((await documents.read(partition, 'head'))?.body).toBe('one');
  });

  it('follows a timeout, and a write that lands later is still fenced', async () => {
    const { partition, etag } = await newHead();
    const hasty = new CosmosAccount(cosmos, { requestTimeoutMs: 400 });
    cosmos.faults.inject({ answer: 'hang', applied: 'late', operation: 'replace' });
    const late = hasty.documents('db', container).replace(partition, 'head', 'late', etag);
    await expect(late).rejects.toThrow(/no answer in time/);
    await documents.replace(partition, 'head', 'two', etag);
    cosmos.faults.deliverLate();
    expect(requests().slice(-2)).toEqual(['replace 200', 'replace 412']);
    await hasty.close();
  });
});

describe('absence', () => {
  it('is not what a replica that is behind reports', async () => {
    cosmos.faults.inject({ answer: 404, substatus: 1002, times: 3 });
    await expect(documents.read('p', 'head')).rejects.toMatchObject(outage);
  });

  it('is not what a missing database or container gives', async () => {
    const noContainer = { code: 'NO_CONTAINER' };
    await expect(account.documents('no', 'c').read('p', 'a')).rejects.toMatchObject(noContainer);
    const doomed = newContainer('/p').container;
    const inDoomed = account.documents('db', doomed);
    for (const call of [
      () => inDoomed.read('p', 'a'),
      () => inDoomed.replace('p', 'a', 'b', 'etag'),
      () => inDoomed.delete('p', 'a'),
      () => inDoomed.list('p'),
    ]) {
      await inDoomed.list('p');
      cosmos.deleteContainer('db', doomed);
      await expect(call()).rejects.toMatchObject(noContainer);
      cosmos.createContainer({ database: 'db', container: doomed, partitionKey: '/p' });
    }
  });

  it('is not what a container with another partition key gives', async () => {
    const other = account.documents('db', newContainer('/id').container);
    await expect(other.read('p', 'head')).rejects.toThrow(/partitioned by \/id/);
  });
});

it.each([429, 449])('waits out a %s, however often it comes', async (answer) => {
  const { partition, etag } = await newHead();
  cosmos.faults.inject({ answer, times: 11 });
  expect(await documents.replace(partition, 'head', 'two', etag)).toHaveProperty('etag');
});

it('rejects a document that is too large', async () => {
  await expect(documents.create('p', 'big', 'x'.repeat(2_100_000))).rejects.toThrow(/too large/);
});

it('stores JSON at its own size', async () => {
  const body = JSON.stringify(Array(500).fill('a"b'));
  await documents.create('p', 'json', body);
  expect(cosmos.trace()[0].bytes).toBeLessThan(body.length + 40);
  const mixed = JSON.stringify(["it's `x` \\ 汉"]);
  await documents.create('p', 'mixed', mixed);
  expect((await documents.read('p', 'mixed'))?.body).toBe(mixed);
});

it('lists a partition of several pages through throttling, and reports what it cost', async () => {
  const large = newContainer('/p').container;
  const ids = Array.from({ length: 2_500 }, (_, i) => `b${i}`);
  const blocks = ids.map((id) => ({ id, p: 'a', b: '' }));
  cosmos.put('db', large, [...blocks, { id: 'other', p: 'b' }]);
  cosmos.faults.inject({ answer: 429, operation: 'query' });
  const inLarge = account.documents('db', large);
  expect(await inLarge.list('a')).toEqual(ids);
  expect(inLarge.requestUnits('a')).toBeCloseTo(cosmos.usage('db', large).requestUnits);
});
