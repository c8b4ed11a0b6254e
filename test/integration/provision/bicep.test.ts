import { execFile } from 'node:child_process';
import { cp, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import examples from '../../../functions/app.js';
import { LOG_EVENTS } from '../../../shared/hosts/observe.js';
import { buildProject, entryFor } from '../../../shared/provision/build.js';
import { hostJson } from '../../../shared/provision/host-json.js';
import { readProject } from '../../../shared/provision/project.js';
import { namespaceOf } from '../../../shared/settings/event-hubs.js';
import { readSettings } from '../../../shared/settings/settings.js';
import { deploy, SECRET_MARK } from '../../support/arm.js';
import { compileBicep } from '../../support/bicep.js';
import { hasMicromamba } from '../../support/conda.js';
import { startFunctionsHost } from '../../support/functions-host.js';

const ROLES = {
  receiver: 'a638d3c7-ab3a-418d-83e6-5f17a39d4fde',
  sender: '2b629674-e913-4c01-ae53-ef4638d8f975',
  secretsUser: '4633458b-17de-408a-b874-0445c86b69e6',
  blobOwner: 'b7e6dc6d-f1e8-4753-8033-0f276bb0955b',
  metricsPublisher: '3913510d-42f4-4e42-8a64-420c390055eb',
  cosmosReader: '00000000-0000-0000-0000-000000000001',
  cosmosContributor: '00000000-0000-0000-0000-000000000002',
};
const HUBS = 'Microsoft.EventHub/namespaces';
const COSMOS = 'Microsoft.DocumentDB/databaseAccounts';
const describeWithBicep = describe.runIf(hasMicromamba());
const run = promisify(execFile);
const readJson = async (path) => JSON.parse(await readFile(path, 'utf8'));

let scratch: string;
let template: object;
beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), 'headrace-provision-'));
  template = await compileBicep('infra/main.bicep');
});
afterAll(() => rm(scratch, { recursive: true, force: true }));

/** Deploys a built folder on paper, then starts its real bundle on the settings that result. */
async function deployed(folder, compiled, usersSecrets = {}) {
  const { parameters } = await readJson(join(folder, 'infra/main.parameters.json'));
  const { resources, outputs } = deploy(compiled, {
    ...parameters,
    operatorId: { value: 'operator' },
  });
  const all = (type) => resources.filter((resource) => resource.type === type);
  const find = (type, name) => all(type).find((resource) => resource.name === name);
  const [identity] = all('Microsoft.ManagedIdentity/userAssignedIdentities');
  const holds = (role, { id }) =>
    [
      ...all('Microsoft.Authorization/roleAssignments'),
      ...all(`${COSMOS}/sqlRoleAssignments`),
    ].some(
      ({ scope, properties }) =>
        properties.principalId === `principal-${identity.name}` &&
        properties.roleDefinitionId.endsWith(role) &&
        `${id}/`.includes(`${scope ?? properties.scope}/`),
    );
  const resolveSecret = (value) => {
    const [, vault, name] =
      /^@Microsoft\.KeyVault\(VaultName=(.+);SecretName=([a-z\d-]+)\)$/i.exec(value) ?? [];
    if (!vault || !holds(ROLES.secretsUser, find('Microsoft.KeyVault/vaults', vault))) return value;
    return (
      find('Microsoft.KeyVault/vaults/secrets', `${vault}/${name}`)?.properties.value ??
      usersSecrets[name] ??
      value
    );
  };
  const settings = all('Microsoft.Web/sites/config')[0].properties;
  const env = Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [name, resolveSecret(value)]),
  );

  // The stand-in runs a bundle in its own folder. Starting checks every setting, and connects to nothing.
  await cp(join(folder, 'host.json'), join(folder, 'dist/host.json'));
  const host = await startFunctionsHost({
    bundle: join(folder, (await readJson(join(folder, 'package.json'))).main),
    env,
  });
  const triggers = host.functions
    .map(({ name }) => host.triggerOf(name))
    .filter(({ consumerGroup }) => consumerGroup);
  await host.kill();

  const ids = resources.map(({ id }) => id);
  expect(new Set(ids).size).toBe(ids.length);
  const outsideVault = resources.filter(({ type }) => type !== 'Microsoft.KeyVault/vaults/secrets');
  expect(JSON.stringify([outsideVault, outputs, parameters])).not.toContain(SECRET_MARK);
  expect(all('Microsoft.Web/sites')[0].properties.keyVaultReferenceIdentity).toBe(identity.id);
  expect(env.AZURE_CLIENT_ID).toBe(`client-${identity.name}`);
  expect(
    holds(
      ROLES.blobOwner,
      find('Microsoft.Storage/storageAccounts', env.AzureWebJobsStorage__accountName),
    ),
  ).toBe(true);
  expect(holds(ROLES.metricsPublisher, all('Microsoft.Insights/components')[0])).toBe(true);
  return { all, find, holds, env, triggers, outputs };
}

async function deployedExamples(config, usersSecrets?) {
  const folder = await mkdtemp(join(scratch, 'examples-'));
  await writeFile(join(folder, 'headrace.json'), JSON.stringify(config));
  const source = { plan: examples.plan, entry: await entryFor('functions/app.ts'), variables: [] };
  await buildProject(readProject(folder), source);
  const azure = await deployed(folder, template, usersSecrets);
  expect(azure.triggers).toHaveLength(examples.plan.stages.length);
  return azure;
}

let defaults: ReturnType<typeof deployedExamples> | undefined;
const onDefaults = () => (defaults ??= deployedExamples({}));

const nameOf = (host) => host.split('.')[0];

function expectHubsOfClients({ find, all, holds, env }) {
  const { namespaces } = readSettings(env).log;
  for (const { name, written, partitions = 4 } of examples.plan.topics) {
    const { host, usesIdentity } = namespaceOf(namespaces, name);
    const hub = find(`${HUBS}/eventhubs`, `${nameOf(host)}/${name.toLowerCase()}`);
    expect({ name, usesIdentity, partitions: hub?.properties.partitionCount }).toEqual({
      name,
      usesIdentity: true,
      partitions,
    });
    expect([name, holds(ROLES.receiver, hub), holds(ROLES.sender, hub)]).toEqual([
      name,
      true,
      written,
    ]);
  }
  expect(namespaces.length).toBeGreaterThan(1);
  for (const { name } of all(HUBS))
    expect(
      all(`${HUBS}/eventhubs`).filter((hub) => hub.name.startsWith(`${name}/`)).length,
    ).toBeLessThanOrEqual(10);
}

function expectContainers({ find, holds, env }) {
  const { endpoint, key, database, container } = readSettings(env).cosmos;
  const account = find(COSMOS, nameOf(new URL(endpoint).host));
  expect(key).toBeUndefined();
  expect(account.properties).toMatchObject({
    enableMultipleWriteLocations: false,
    locations: [{}],
  });
  const containerOf = (address) =>
    find(`${COSMOS}/sqlDatabases/containers`, `${account.name}/${address.database}/${address.name}`)
      .properties;
  const state = { database, name: container, partitionKey: ['/p'] };
  const written = [state, ...examples.plan.sinks.map(({ target }) => target.address)];
  for (const address of [...written, ...examples.plan.lookups.map((lookup) => lookup.address)]) {
    const isWritten = written.some(({ name }) => name === address.name);
    const data = { id: `${account.id}/dbs/${address.database}/colls/${address.name}` };
    expect(find(`${COSMOS}/sqlDatabases`, `${account.name}/${address.database}`)).toBeDefined();
    expect(containerOf(address).resource.partitionKey.paths).toEqual(address.partitionKey);
    expect([holds(ROLES.cosmosContributor, data), holds(ROLES.cosmosReader, data)]).toEqual([
      isWritten,
      !isWritten,
    ]);
  }
  expect(containerOf(state).resource.indexingPolicy).toMatchObject({
    includedPaths: [{ path: '/p/?' }],
    excludedPaths: [{ path: '/*' }],
  });
  return { account, state: containerOf(state) };
}

function expectKafkaTriggers({ triggers, find }) {
  for (const { type, brokerList, topic, password } of triggers) {
    const namespace = nameOf(brokerList);
    const rule = /SharedAccessKeyName=(\w+)/.exec(password)[1];
    expect(type).toBe('kafkaTrigger');
    expect(find(`${HUBS}/eventhubs`, `${namespace}/${topic}`), topic).toBeDefined();
    expect(password).toContain(`sb://${namespace}.`);
    expect(find(`${HUBS}/authorizationRules`, `${namespace}/${rule}`).properties.rights).toEqual([
      'Listen',
    ]);
    expect(find(HUBS, namespace).properties).toMatchObject({
      kafkaEnabled: true,
      disableLocalAuth: false,
    });
  }
}

describeWithBicep('the Bicep provides what the bundle of the examples uses', () => {
  it("over Event Hubs' Kafka endpoint, with serverless Cosmos DB", async () => {
    const azure = await onDefaults();
    expectKafkaTriggers(azure);
    expectHubsOfClients(azure);
    expect(expectContainers(azure).account.properties.capabilities).toEqual([
      { name: 'EnableServerless' },
    ]);
    const compacted = azure
      .all(`${HUBS}/eventhubs`)
      .filter(({ properties }) => properties.retentionDescription.cleanupPolicy === 'Compact');
    expect(compacted.map(({ name }) => name.split('/')[1]).sort()).toEqual(
      examples.plan.topics
        .flatMap((topic) => (topic.compacted ? topic.name.toLowerCase() : []))
        .sort(),
    );
    expect(readSettings(azure.outputs.localSettings.value.Values).log.namespaces).toHaveLength(
      azure.all(HUBS).length,
    );
  });

  it('over the native trigger, with autoscale and no key at all', async () => {
    const azure = await deployedExamples({
      eventHubs: { trigger: 'native' },
      cosmosMaxThroughput: 2000,
    });
    const { triggers, env, find, all } = azure;
    for (const { type, connection, eventHubName, consumerGroup } of triggers) {
      const group = `${nameOf(env[`${connection}__fullyQualifiedNamespace`])}/${eventHubName.toLowerCase()}/${consumerGroup}`;
      expect(type).toBe('eventHubTrigger');
      expect(find(`${HUBS}/eventhubs/consumergroups`, group), group).toBeDefined();
      expect([env[`${connection}__credential`], env[`${connection}__clientId`]]).toEqual([
        'managedidentity',
        env.AZURE_CLIENT_ID,
      ]);
    }
    expectHubsOfClients(azure);
    expect(expectContainers(azure).state.options).toEqual({
      autoscaleSettings: { maxThroughput: 2000 },
    });
    expect(all('Microsoft.KeyVault/vaults/secrets')).toEqual([]);
    expect(all(HUBS).every(({ properties }) => properties.disableLocalAuth)).toBe(true);
  });

  it("on the user's own Kafka and Cosmos DB, with their secrets in the vault", async () => {
    const { triggers, env, all } = await deployedExamples(
      {
        settings: {
          HEADRACE_KAFKA_BROKERS: 'kafka.invalid:9093',
          HEADRACE_KAFKA_USERNAME: 'app',
          HEADRACE_COSMOS_ENDPOINT: 'https://cosmos.invalid',
        },
        secrets: ['HEADRACE_KAFKA_PASSWORD', 'HEADRACE_COSMOS_KEY'],
      },
      { 'HEADRACE-KAFKA-PASSWORD': 'one', 'HEADRACE-COSMOS-KEY': 'two' },
    );
    for (const trigger of triggers)
      expect(trigger).toMatchObject({
        brokerList: 'kafka.invalid:9093',
        protocol: 'SaslSsl',
        username: 'app',
        password: 'one',
      });
    expect(readSettings(env).cosmos).toMatchObject({
      endpoint: 'https://cosmos.invalid',
      key: 'two',
    });
    expect([...all(HUBS), ...all(COSMOS)]).toEqual([]);
  });

  it('with alerts on lines that the app logs, and that the host does not sample away', async () => {
    const { all } = await onDefaults();
    const queries = all('Microsoft.Insights/scheduledQueryRules').map(
      ({ properties }) => properties.criteria.allOf[0].query,
    );
    const events = [...queries.join().matchAll(/line\.event == "(.+?)"/g)].map(([, name]) => name);
    expect(events).toEqual([
      LOG_EVENTS.stopped,
      LOG_EVENTS.failing,
      LOG_EVENTS.lag,
      LOG_EVENTS.deadLetters,
    ]);
    expect(
      hostJson().logging.applicationInsights.samplingSettings.excludedTypes.split(';'),
    ).toContain('Trace');
  });
});

describeWithBicep('a new project', () => {
  it('installs the copy that made it, passes its test, builds, and has Bicep that fits its bundle', async () => {
    // Built apart, so that the checkout's dist/ stays as it is.
    const library = join(scratch, 'library');
    for (const part of ['shared', 'scripts', 'infra', 'package.json', 'tsconfig.json', 'LICENSE'])
      await cp(part, join(library, part), { recursive: true });
    await symlink(resolve('node_modules'), join(library, 'node_modules'));
    await run('npm', ['run', 'prepare'], { cwd: library });
    const cwd = join(scratch, 'My Shop');
    await run(process.execPath, [join(library, 'dist/headrace.js'), 'init', cwd]);
    await rm(library, { recursive: true });

    await run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund'], { cwd });
    await Promise.all(
      ['test', 'typecheck', 'build'].map((script) => run('npm', ['run', script], { cwd })),
    );
    const { packages } = await readJson(join(cwd, 'package-lock.json'));
    expect(packages['node_modules/headrace'].resolved).toBe('file:vendor/headrace.tgz');

    // With no entry file, build makes one.
    await rm(join(cwd, 'src/index.ts'));
    await run('npm', ['run', 'build'], { cwd });
    const azure = await deployed(cwd, await compileBicep(join(cwd, 'infra/main.bicep')));
    expect(azure.triggers.map(({ topic }) => topic)).toContain('orders');
    expectKafkaTriggers(azure);
  });
});
