import { type ChildProcess, fork } from 'node:child_process';
import { once, setMaxListeners } from 'node:events';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { KafkaLog } from '../../shared/adapters/kafka/kafka-log.js';
import { bundleFunctions } from '../../shared/provision/bundle.js';
import { hostJson } from '../../shared/provision/host-json.js';
import {
  httpInvocation,
  type KafkaEvent,
  kafkaInvocation,
  timerInvocation,
} from './functions-host-payloads.js';
import {
  type Hubs,
  isCheckpointed,
  listenToHub,
  listenToKafka,
  untilQuiet,
} from './functions-host-triggers.js';

export const FUNCTION_KEY = 'stand-in-function-key';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

export interface HostOptions {
  /** From `buildApp`. The folder that it is in holds host.json. */
  readonly bundle: string;
  /** The app's settings. Nothing else of this process's environment reaches the worker. */
  readonly env: Record<string, string>;
  /** The Node program to run the worker on. */
  readonly node?: string;
  /** Default: host.json's. */
  readonly batchSize?: number;
  /** Replaces the waits of a function's retry policy. Default 50. */
  readonly retryMs?: number;
  /** For native triggers. */
  readonly hubs?: Hubs;
  /** Models a worker that does not hand out its programming model. */
  readonly hidesModel?: boolean;
}

/** Bundles an entry file into a new folder that has a host.json and no node_modules. Returns the bundle. */
export async function buildApp(entry: string, host: object = hostJson()): Promise<string> {
  const outfile = join(await mkdtemp(join(tmpdir(), 'headrace-app-')), 'functions.cjs');
  await bundleFunctions({ entry, outfile });
  await writeFile(join(dirname(outfile), 'host.json'), JSON.stringify(host));
  return outfile;
}

/** The settings of a local run, which creates its own topics and containers. */
export function localSettings(brokers: string[], cosmos: { endpoint: string; key: string }) {
  return {
    AZURE_FUNCTIONS_ENVIRONMENT: 'Development',
    HEADRACE_KAFKA_BROKERS: brokers.join(','),
    HEADRACE_COSMOS_ENDPOINT: cosmos.endpoint,
    HEADRACE_COSMOS_KEY: cosmos.key,
  };
}

/** Loads the bundle and runs `appStart`. No trigger fires until `listen`, `deliver` or `timer`. */
export async function startFunctionsHost(options: HostOptions): Promise<FunctionsHost> {
  const host = await FunctionsHost.load(options);
  await host.start().catch(async (error) => {
    await host.kill();
    throw error;
  });
  return host;
}

/**
 * A stand-in for one instance of the Functions host. The real bundle and the real @azure/functions
 * run in a worker process; the triggers' payloads and delivery rules are modelled here.
 */
export class FunctionsHost {
  /** What each function registered: `{ name, bindings, retryOptions }`. */
  functions = [];
  readonly logs: { level: string; message: string }[] = [];
  /** The message of each trigger's failure, or of an invocation's under it. */
  readonly failures: string[] = [];
  private readonly worker: ChildProcess;
  private readonly exited: Promise<unknown>;
  private readonly waiting = new Map();
  private readonly stopping = new AbortController();
  private readonly listeners: Promise<void>[] = [];
  private kafka: KafkaLog | undefined;
  private calls = 0;

  private constructor(
    private readonly options: HostOptions,
    private readonly hostJson,
  ) {
    const { bundle, env, node, hidesModel } = options;
    setMaxListeners(0, this.stopping.signal);
    this.worker = fork(here('functions-host-worker.cjs'), [bundle, hidesModel ? 'none' : 'model'], {
      cwd: dirname(bundle),
      env,
      execPath: node,
      execArgv: [],
      serialization: 'advanced',
    });
    this.worker.on('message', ({ id, log, result, error }) => {
      if (log) return void this.logs.push(log);
      const { resolve, reject } = this.waiting.get(id);
      this.waiting.delete(id);
      if (error === undefined) resolve(result);
      else reject(new Error(error));
    });
    this.exited = once(this.worker, 'exit').then(() => {
      this.stopping.abort();
      for (const { reject } of this.waiting.values()) reject(new Error('The worker has exited.'));
    });
  }

  /** Only loads the bundle. */
  static async load(options: HostOptions): Promise<FunctionsHost> {
    const text = await readFile(join(dirname(options.bundle), 'host.json'), 'utf8');
    const host = new FunctionsHost(options, JSON.parse(text));
    host.functions = await host.call('load');
    return host;
  }

  start(): Promise<void> {
    return this.call('hook', 'appStart');
  }

  /** A function's trigger, with `%NAME%` replaced as the host does it. */
  triggerOf(name: string): Record<string, string> {
    const { bindings } = this.functions.find((each) => each.name === name);
    const trigger = Object.values(bindings).find(({ direction }) => direction === 'in');
    const expand = (_, setting) => {
      if (setting in this.options.env) return this.options.env[setting];
      throw new Error(`"%${setting}%" does not resolve to a value.`);
    };
    return Object.fromEntries(
      Object.entries(trigger).map(([field, value]) => [
        field,
        typeof value === 'string' ? value.replace(/%(\w+)%/g, expand) : value,
      ]),
    );
  }

  named(...types: string[]): string[] {
    return this.functions
      .map(({ name }) => name)
      .filter((name) => types.includes(this.triggerOf(name).type));
  }

  /** Starts the triggers of these functions, or of every stage. */
  listen(names = this.named('kafkaTrigger', 'eventHubTrigger')): this {
    const { kafka = {}, eventHubs = {} } = this.hostJson.extensions;
    for (const name of names) {
      const trigger = this.triggerOf(name);
      const isKafka = trigger.type === 'kafkaTrigger';
      const listening = {
        trigger,
        batchSize:
          this.options.batchSize ?? (isKafka ? kafka.maxBatchSize : eventHubs.maxEventBatchSize),
        signal: this.stopping.signal,
        run: (request) => this.withRetries(name, request),
        onError: (error) => void this.failures.push(error.message),
      };
      const listener = isKafka
        ? listenToKafka(listening, this.broker(), kafka)
        : listenToHub(listening, this.options.hubs);
      this.listeners.push(listener.catch(listening.onError));
    }
    return this;
  }

  /** Waits until the Kafka triggers of these functions, on whichever instance, have committed everything. */
  quiet(names = this.named('kafkaTrigger')): Promise<void> {
    return untilQuiet(
      this.broker(),
      names.map((name) => this.triggerOf(name)),
    );
  }

  /** Whether each native trigger is past every event that its hub holds. */
  hasCheckpointedAll(): boolean {
    return this.named('eventHubTrigger').every((name) =>
      isCheckpointed(this.triggerOf(name), this.options.hubs),
    );
  }

  /** One invocation of a Kafka-triggered function, with no retry and no commit. */
  async deliver(name: string, events: readonly KafkaEvent[]): Promise<void> {
    await this.invoke(name, kafkaInvocation(this.triggerOf(name), events));
  }

  async timer(): Promise<void> {
    const [name] = this.named('timerTrigger');
    await this.invoke(name, timerInvocation(this.triggerOf(name)));
  }

  /** A request for a path such as `/api/headrace/status`. The first route that fits takes it. */
  async fetch(path: string, init?: RequestInit): Promise<Response> {
    const request = new Request(`https://app.example${path}`, init);
    const { pathname, searchParams } = new URL(request.url);
    for (const name of this.named('httpTrigger')) {
      const trigger = this.triggerOf(name);
      const route = (trigger.route ?? name)
        .replace(/\/\{\*(\w+)\}/, '(?:/(?<$1>.*))?')
        .replace(/\{(\w+)\}/g, '(?<$1>[^/]+)');
      const match = new RegExp(`^/api/${route}$`, 'i').exec(pathname);
      if (!match || !(trigger.methods?.includes(request.method) ?? true)) continue;
      const key = request.headers.get('x-functions-key') ?? searchParams.get('code');
      if ((trigger.authLevel ?? 'anonymous') !== 'anonymous' && key !== FUNCTION_KEY)
        return new Response(null, { status: 401 });
      const invocation = await httpInvocation(trigger, request, { ...match.groups });
      const { statusCode, headers, body } = (await this.invoke(name, invocation)).returnValue.http;
      const bytes = body?.bytes?.length > 0 ? body.bytes : null;
      return new Response(bytes, { status: Number(statusCode), headers });
    }
    return new Response(null, { status: 404 });
  }

  invoke(name: string, request: object) {
    return this.call('invoke', name, request);
  }

  /** What the worker process has used since it started. */
  cpuSeconds(): Promise<number> {
    return this.call('cpuSeconds');
  }

  /** Ends the worker at once. Batches that were running are not committed. */
  async kill(): Promise<void> {
    this.worker.kill('SIGKILL');
    await this.exited;
    await Promise.all(this.listeners);
    await this.kafka?.close();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.listeners);
    if (this.worker.connected) await this.call('hook', 'appTerminate');
    await this.kill();
  }

  private broker(): KafkaLog {
    const { brokerList, username, password } = this.triggerOf(this.named('kafkaTrigger')[0]);
    this.kafka ??= new KafkaLog({
      brokers: brokerList.split(','),
      sasl: password ? { mechanism: 'plain', username, password } : undefined,
    });
    return this.kafka;
  }

  private async withRetries(name: string, request: object): Promise<boolean> {
    const { maxRetryCount = 0 } =
      this.functions.find((each) => each.name === name).retryOptions ?? {};
    for (let retryCount = 0; ; retryCount++) {
      try {
        await this.invoke(name, { ...request, retryContext: { retryCount, maxRetryCount } });
        return true;
      } catch (error) {
        this.failures.push(error.message);
        if (retryCount === maxRetryCount || this.stopping.signal.aborted) return false;
        await sleep(this.options.retryMs ?? 50);
      }
    }
  }

  private call(call: string, ...args: unknown[]) {
    const id = this.calls++;
    return new Promise((resolve, reject) => {
      this.waiting.set(id, { resolve, reject });
      this.worker.send({ id, call, args }, (error) => error && reject(error));
    });
  }
}
