import { app as functions, type InvocationContext } from '@azure/functions';
import type { App } from '../../plan/plan.js';
import {
  ENDLESS_RETRY,
  HTTP_FUNCTION,
  HTTP_MOUNT,
  stageFunctions,
  TIMER_FUNCTION,
  TIMER_SCHEDULE,
} from '../../provision/bindings.js';
import { stateClient as clientOf, type StateClient } from '../../query/client.js';
import { inspectSettings } from '../../settings/settings.js';
import { type Credential, withDeadline } from '../services/identity.js';
import { eventHubsDeliveries, handleDeliveries } from './deliveries.js';
import { httpHandler } from './http.js';
import { instanceOf } from './instance.js';
import { kafkaDeliveries } from './kafka-trigger.js';
import { convertCheaply } from './programming-model.js';

export type { StateClient, StoreClient } from '../../query/client.js';

/** The second argument of `registerFunctions`. */
export interface FunctionsOptions {
  /** Signs in wherever the settings give no key. Default: `DefaultAzureCredential`. */
  readonly credential?: Credential | undefined;
}

/**
 * Registers an app with Azure Functions: one function for each stage, a timer, and the HTTP API.
 * It connects to nothing. Settings and host.json are checked when the host starts the app.
 *
 * @example
 * registerFunctions(shop);
 */
export function registerFunctions(app: App, { credential }: FunctionsOptions = {}): void {
  const instance = instanceOf(app);
  instance.credential = credential && withDeadline(credential);
  const stages = stageFunctions(app.plan, inspectSettings(process.env).settings.log);

  for (const { name, stage, trigger: binding } of stages) {
    const deliveriesOf = binding.type === 'kafkaTrigger' ? kafkaDeliveries : eventHubsDeliveries;
    functions.generic(name, {
      trigger: binding,
      retry: ENDLESS_RETRY,
      handler: (events: unknown, context: InvocationContext) =>
        instance.invoke(context, stage.name, (engine) =>
          handleDeliveries(engine, stage.name, deliveriesOf(events, context.triggerMetadata)),
        ),
    });
  }
  functions.timer(TIMER_FUNCTION, {
    schedule: TIMER_SCHEDULE,
    // The next tick does whatever a missed one left, so the schedule needs no storage.
    useMonitor: false,
    handler: (_timer, context) =>
      instance.invoke(context, undefined, (engine) =>
        engine.tick().finally(() => instance.observer.report(engine)),
      ),
  });
  functions.http(HTTP_FUNCTION, {
    authLevel: 'function',
    route: `${HTTP_MOUNT}/{*path}`,
    methods: ['GET', 'HEAD', 'POST', 'PUT', 'DELETE'],
    handler: httpHandler(instance),
  });
  functions.hook.appStart(() => instance.start());
  functions.hook.appTerminate(() => instance.stop());

  const byKafka = stages.filter(({ trigger }) => trigger.type === 'kafkaTrigger');
  convertCheaply(new Set(byKafka.map(({ name }) => name)));
}

/**
 * Reads an app's committed state from your own functions, on any instance.
 *
 * @example
 * const stats = await stateClient(shop).store<string, { orders: number }>('stats').get('c1');
 */
export function stateClient(app: App): StateClient {
  return clientOf(() => instanceOf(app).engine());
}
