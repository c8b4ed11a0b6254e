import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { checkAccess } from '../../../shared/cli/doctor/access.js';
import { examine } from '../../../shared/cli/doctor/examine.js';
import { packageFile } from '../../../shared/package-root.js';
import { readProject } from '../../../shared/provision/project.js';
import { startCosmos } from '../../support/cosmos.js';
import { countingApp } from '../../support/counting-app.js';
import { countingWorkers, soon } from '../../support/counting-workers.js';
import { type KafkaBroker, startKafka } from '../../support/kafka.js';
import { administer, openLog } from '../../support/kafka-admin.js';
import { appendOf } from '../../support/log-conformance.js';

const RESOURCES = { Topic: 2, Group: 3, Cluster: 4, TransactionalId: 5 };
const OPERATIONS = { Read: 3, Write: 4, Create: 5, Alter: 7, DescribeConfigs: 10 };
const [LITERAL, PREFIXED, ALLOW] = [3, 4, 3];
const USERS = ['app', 'operator'];

/** The manual's two tables, with one ACL for each operation. */
const [NEEDED, OPTIONAL] = readFileSync(packageFile('docs/kafka.md'), 'utf8')
  .split('\n\n')
  .filter((block) => block.startsWith('| Resource |'))
  .map((table) =>
    table
      .split('\n')
      .slice(2)
      .flatMap((row) => {
        const [, resource, name, operations] = row.split(/ ?\| ?/);
        return operations.split(', ').map((operation) => ({ resource, name, operation }));
      }),
  );

const cosmos = await startCosmos();
let kafka: KafkaBroker;

beforeAll(async () => {
  const logins = USERS.map((user) => `user_${user}="secret"`).join(' ');
  kafka = await startKafka({
    listeners: { SASL: 'SASL_PLAINTEXT' },
    properties: {
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS',
      'create.topic.policy.class.name': 'FiniteRetention',
      'sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.sasl.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required ${logins};`,
    },
  });
});
afterAll(() => Promise.all([kafka?.stop(), cosmos.stop()]));

/** With a capital, which some of its names keep and some lose. */
const newName = () => `Shop${randomUUID().slice(0, 8)}`;
/** Outside the app's own prefix, which would cover them. */
const topicsOf = (app: string) => ({ reads: `${app}-in`, writes: `${app}-out` });

async function allow(app: string, acls: typeof NEEDED, user = 'app') {
  const creations = acls.map(({ resource, name, operation }) => {
    const pattern =
      topicsOf(app)[name.replace('each that it ', '')] ??
      name.replaceAll('`', '').replace(/^app/, app.toLowerCase()).replace(/^APP/, app);
    return {
      resourceType: RESOURCES[resource],
      resourceName: pattern.replace('*', ''),
      resourcePatternType: pattern.endsWith('*') ? PREFIXED : LITERAL,
      operation: OPERATIONS[operation],
      ...{ principal: `User:${user}`, host: '*', permissionType: ALLOW },
    };
  });
  await administer('CreateAcls', { creations }, kafka);
}

const connectionOf = (username: string) => ({
  brokers: [kafka.listeners.SASL],
  sasl: { mechanism: 'plain' as const, username, password: 'secret' },
});

const workersOf = (name: string, username = 'app') =>
  countingWorkers(cosmos, {
    name,
    brokers: kafka.brokers,
    settings: {
      HEADRACE_KAFKA_BROKERS: kafka.listeners.SASL,
      HEADRACE_KAFKA_TLS: 'false',
      HEADRACE_KAFKA_USERNAME: username,
      HEADRACE_KAFKA_PASSWORD: 'secret',
    },
  });

async function doctor({ plan, env }, fix = false) {
  const findings = await examine(plan, readProject(packageFile('.')), { env, fix });
  return findings
    .filter(({ level, check }) => level === 'fault' || (level === 'warning' && check === 'access'))
    .map(({ level, message }) => `${level}: ${message}`);
}

describe('a user with only the ACLs that the manual says an app needs', () => {
  it('runs an app exactly, on workers that hand over, with no failure', async () => {
    const t = await workersOf(newName());
    await allow(t.name, NEEDED);
    await t.services.ensureResources();
    const { reads, writes } = topicsOf(t.name);
    await t.services.log.append([appendOf(writes, 0, ['from another app'])]);
    await t.services.log.append([appendOf(reads, 0, ['not JSON'])]);
    await expect
      .poll(() => doctor(t))
      .toEqual([
        expect.stringContaining(`warning: This user lacks Read on the topic "${writes}"`),
        expect.stringContaining('warning: This user lacks DescribeConfigs'),
        expect.stringContaining('warning: This user lacks Alter on the cluster'),
        expect.stringContaining('warning: This user lacks Read on the topic "__consumer_offsets"'),
      ]);

    const workers = [t.start(), t.start()];
    const lastWords = () => workers.map(({ child, output }) => child.exitCode && output());
    await soon(() => lastWords().some(Boolean) || workers.every((w) => w.last('assigned'))).toBe(
      true,
    );
    expect(lastWords()).toEqual([null, null]);
    for (let round = 1; round <= 4; round++) {
      await t.send(50);
      if (round === 2) workers[0].child.kill('SIGTERM');
      await soon(t.copied).toBeGreaterThanOrEqual(100 * round + 1);
    }
    await soon(t.total).toBe(400);
    await soon(t.published).toBe(401);
    expect(await t.copied()).toBe(401);
    expect(workers.map(({ last }) => last('failed'))).toEqual([undefined, undefined]);
    expect(workers.some(({ last }) => last('dead_letters'))).toBe(true);
  });
});

describe('doctor', () => {
  const faultsOf = async (app: string, connection = {}) =>
    (await checkAccess(countingApp(app).plan, { ...connectionOf('app'), ...connection }))
      .filter(({ level }) => level === 'fault')
      .map(({ message }) => message);

  it.each(NEEDED)('misses $operation on the $resource $name', async (acl) => {
    const app = newName();
    await allow(
      app,
      NEEDED.filter((other) => other !== acl),
    );
    const resource = acl.resource.replace('Id', ' id').toLowerCase();
    await expect
      .poll(() => faultsOf(app))
      .toEqual([expect.stringContaining(`lacks ${acl.operation} on the ${resource}`)]);
  });

  it('asks for no transactional id where transactions are off', async () => {
    const app = newName();
    await allow(
      app,
      NEEDED.filter(({ resource }) => resource !== 'TransactionalId'),
    );
    await expect.poll(() => faultsOf(app, { transactions: false })).toEqual([]);
  });

  it('names all that a new user lacks, and nothing once it has both tables', async () => {
    const t = await workersOf(newName(), 'operator');
    await t.services.ensureState();
    const faults = (await doctor(t)).filter((line) => line.startsWith('fault'));
    expect(faults).toHaveLength(5);
    expect(faults.join('\n')).toContain(`Read on the groups that start with "${t.name}."`);

    await allow(t.name, [...NEEDED, ...OPTIONAL], 'operator');
    const theirs = Object.values(topicsOf(t.name));
    await t.services.log.createTopics(theirs.map((name) => ({ name, partitions: 2 })));
    await expect.poll(() => doctor(t, true)).toEqual([]);
    expect(await t.services.log.describe(t.plan.deadLetterTopic)).toBeDefined();
  });
});

describe('a topic policy', () => {
  it('that refuses endless retention ends a worker at its start, with the way out', async () => {
    const t = await countingWorkers(cosmos, { name: 'policed', brokers: kafka.brokers });
    const { exited, output } = t.start();
    expect((await exited)[0]).toBeGreaterThan(0);
    expect(output()).toMatch(/retention\.ms=-1.*Retention must be finite.*Create it yourself/);
    expect(output()).not.toContain('Try again');
  });

  it('that refuses only a setting which Headrace can do without gets the topic', async () => {
    const log = openLog({ brokers: kafka.brokers });
    await log.createTopics([{ name: 'table-policed', partitions: 2, compacted: true }]);
    expect(await log.describe('table-policed')).toMatchObject({ partitions: 2 });
  });
});
