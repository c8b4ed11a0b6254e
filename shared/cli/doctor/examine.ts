import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { CopyInto } from '../../adapters/doris/copy-into.js';
import type { DorisConnection } from '../../adapters/doris/index.js';
import { StreamLoad } from '../../adapters/doris/stream-load.js';
import { SchemaRegistry } from '../../adapters/schema-registry/registry.js';
import { checkOwnership } from '../../engine/control/manifest.js';
import type { Place } from '../../engine/control/ownership.js';
import { Engine } from '../../engine/engine.js';
import { isStop } from '../../engine/task/signals.js';
import { functionsFaults, hostFileFaults } from '../../hosts/azure/start-up.js';
import { missingServices } from '../../hosts/services/connect.js';
import { type Credential, defaultCredential } from '../../hosts/services/identity.js';
import { openLog } from '../../hosts/services/log.js';
import { Targets } from '../../hosts/services/targets.js';
import type { Plan } from '../../plan/plan.js';
import type { SinkTarget } from '../../plan/sink-target.js';
import { hostFor } from '../../provision/build.js';
import { containersOf } from '../../provision/containers.js';
import { type Project, readJson } from '../../provision/project.js';
import { SETTING } from '../../settings/names.js';
import type { Env } from '../../settings/reader.js';
import { inspectSettings, type Settings } from '../../settings/settings.js';
import { counted } from '../output.js';
import { checkAccess } from './access.js';
import {
  check,
  concluding,
  type Finding,
  fault,
  isSound,
  ok,
  type Remark,
  warning,
} from './findings.js';
import { checkContainer, checkState } from './stores.js';
import { checkTopics } from './topics.js';

export interface ExamineOptions {
  readonly env: Env;
  readonly fix: boolean;
  readonly credential?: Credential | undefined;
}

export async function examine(
  plan: Plan,
  project: Project,
  options: ExamineOptions,
): Promise<Finding[]> {
  const { env } = options;
  const { settings, faults } = inspectSettings(env);
  const remarks = [
    ...[...faults, ...missingServices(settings)].map(fault),
    // A worker, or an operator's own sign-in, needs none of these.
    ...functionsFaults(plan, settings, env).map((text) =>
      warning(`Under Azure Functions: ${text}`),
    ),
  ];
  return [
    ...(await check('settings', () =>
      concluding(remarks, 'They name a broker and a Cosmos DB account.'),
    )),
    ...(await check('host.json', () => checkHost(project, env))),
    ...(faults.length === 0 ? await examineServices(plan, settings, options) : []),
  ];
}

function checkHost(project: Project, env: Env): Remark[] {
  const path = join(project.folder, 'host.json');
  if (!existsSync(path))
    return [warning('There is none here. For Azure Functions, "headrace build" writes it.')];
  const faults = hostFileFaults(project.folder, env);
  if (faults.length > 0) return faults.map(fault);
  if (isDeepStrictEqual(readJson(path), hostFor(project)))
    return [ok('Its triggers keep a batch that fails.')];
  return [
    warning(
      `Its batch options are not those for "batchSeconds": ${project.config.batchSeconds}. Run "headrace build".`,
    ),
  ];
}

async function examineServices(
  plan: Plan,
  settings: Settings,
  { env, fix, credential = defaultCredential() }: ExamineOptions,
): Promise<Finding[]> {
  const { cosmos } = settings;
  const targets = new Targets(plan, settings, credential);
  const kafka = settings.log?.kind === 'kafka' ? settings.log.connection : undefined;
  const access = kafka ? await check('access', () => checkAccess(plan, kafka)) : [];
  // The other checks of the broker would only meet the same refusals.
  const log = settings.log && isSound(access) ? await openLog(settings.log, credential) : undefined;
  try {
    const containers = cosmos ? await examineCosmos(plan, cosmos, targets, fix) : [];
    const documents =
      cosmos && targets.account(cosmos).documents(cosmos.database, cosmos.container);
    // Before any topic is created under a name that may be another's.
    const owner =
      log && documents && isSound(containers) ? await ownerFaults({ plan, log, documents }) : [];
    if (owner.length > 0) return [...access, ...containers, ...owner];
    const [topics, ...others] = await Promise.all([
      log ? check('topics', () => checkTopics(plan, settings, log, fix)) : [],
      env.SCHEMA_REGISTRY_URL ? check('registry', () => checkRegistry(env)) : [],
      ...plan.sinks
        .filter(({ target }) => target.address.kind === 'doris')
        .map(({ target }) => check('doris', () => checkTable(target, settings))),
    ]);
    const findings = [...access, ...topics, ...containers, ...others.flat()];
    if (!log || !documents || !isSound([...topics, ...containers])) return findings;
    const { environment } = new Engine({ plan, log, documents, connections: targets });
    return [...findings, ...(await check('state', () => checkState(environment)))];
  } finally {
    await Promise.all([log?.close(), targets.close()]);
  }
}

/** A broker that does not answer is left to the check of the topics. */
function ownerFaults(place: Place): Promise<Finding[]> {
  return check('state', async () => {
    await checkOwnership(place).catch((error: unknown) => {
      if (isStop(error)) throw error;
    });
    return [];
  });
}

async function examineCosmos(
  plan: Plan,
  cosmos: NonNullable<Settings['cosmos']>,
  targets: Targets,
  fix: boolean,
): Promise<Finding[]> {
  const findings = await check('cosmos', async () => {
    await targets.account(cosmos).checkSingleWriteRegion();
    return [ok('The account has one write region.')];
  });
  if (!isSound(findings)) return findings;
  for (const use of containersOf(plan, cosmos))
    findings.push(
      ...(await check('cosmos', () =>
        checkContainer(targets.account(use.connection ?? cosmos), use, fix),
      )),
    );
  return findings;
}

async function checkTable(
  { address, connection: own }: SinkTarget,
  settings: Settings,
): Promise<Remark[]> {
  const connection = (own as DorisConnection | undefined) ?? settings.doris;
  const place = `${address.database}.${address.name}`;
  if (!connection) return [fault(`Set ${SETTING.dorisUrl}, because the app writes to ${place}.`)];
  const transport = new (connection.loadModel === 'copy_into' ? CopyInto : StreamLoad)(
    address,
    connection,
  );
  const { columns } = await transport.schema(async () => new AbortController().signal);
  return [ok(`${place} has ${counted(columns.length, 'column')}.`)];
}

/** Any answer about a schema, even that there is none, shows that the address and login are right. */
async function checkRegistry(env: Env): Promise<Remark[]> {
  await new SchemaRegistry({}, env).byId(1);
  return [ok('The schema registry answers.')];
}
