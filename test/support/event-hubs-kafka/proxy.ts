import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { onMessage, readdressed } from '../kafka-wire.js';
import {
  fetchedWithLowStable,
  handshakeReply,
  listedWithLowStable,
  produceRefusal,
  type Request,
  readCredentials,
  readProduce,
  readProducerId,
  readRequest,
  signInReply,
  versionsReply,
  withTopicSetting,
} from './messages.js';

/** Where the settings of an emulator have its Kafka endpoint. */
const PORT = 9092;
const MAX_REQUEST_BYTES = 1_046_528;
const UNIT = { eventsPerSecond: 1_000, bytesPerSecond: 1_048_576 };
/** How much of an idle time's allowance is kept. */
const BURST_MS = 1_000;
const POLICY_VIOLATION = 44;
const INVALID_PRODUCER_ID_MAPPING = 49;

export type EventHubsProxy = Awaited<ReturnType<typeof startEventHubsProxy>>;

/**
 * The Kafka endpoint of an Event Hubs Standard namespace with one throughput unit, as a proxy over
 * a real broker. It has old API versions and no transactions, signs clients in by connection string,
 * stamps records on arrival, and reports a last stable offset one below the high watermark.
 */
export async function startEventHubsProxy(broker: string) {
  const clients = new Set<Socket>();
  /** Those given out since the last restart. */
  const producers = new Set<bigint>();
  const seen = { fetches: 0, producers: 0, lostProducerWrites: 0, longestWaitMs: 0 };
  let busyUntil = 0;

  /** Writes wait their turn for the namespace's allowance, unless that outlasts their timeout. */
  async function produce(request: Request, forward: Forward): Promise<Buffer> {
    const { batches, timeoutMs } = readProduce(request);
    if (batches.some(({ producerId }) => producerId >= 0n && !producers.has(producerId))) {
      seen.lostProducerWrites++;
      return produceRefusal(request, INVALID_PRODUCER_ID_MAPPING);
    }
    const events = batches.reduce((sum, { count }) => sum + count, 0);
    const seconds = Math.max(
      events / UNIT.eventsPerSecond,
      request.message.length / UNIT.bytesPerSecond,
    );
    const turn = Math.max(busyUntil, Date.now() - BURST_MS) + 1_000 * seconds;
    const waitMs = turn - Date.now();
    seen.longestWaitMs = Math.max(seen.longestWaitMs, waitMs);
    if (waitMs > timeoutMs) return sleep(timeoutMs, produceRefusal(request, POLICY_VIOLATION));
    busyUntil = turn;
    if (waitMs > 0) await sleep(waitMs);
    return forward(request.message);
  }

  async function answer(request: Request, forward: Forward): Promise<Buffer> {
    const { api, message } = request;
    switch (api) {
      case 'Produce':
        return produce(request, forward);
      case 'Fetch':
        seen.fetches++;
        return fetchedWithLowStable(request, await forward(message));
      case 'ListOffsets':
        return listedWithLowStable(request, await forward(message));
      case 'CreateTopics':
        return forward(withTopicSetting(request, 'message.timestamp.type', 'LogAppendTime'));
      case 'InitProducerId': {
        const reply = await forward(message);
        producers.add(readProducerId(reply));
        seen.producers++;
        return reply;
      }
      case 'Metadata':
      case 'GroupCoordinator':
        return readdressed(await forward(message), broker, `${host}:${PORT}`);
      default:
        return forward(message);
    }
  }

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connectTo(broker, () => client.destroy());
    let isSignedIn = false;
    let served = Promise.resolve();
    async function serve(request: Request): Promise<Buffer> {
      if (request.api === 'ApiVersions') return versionsReply(request);
      if (request.api === 'SaslHandshake') return handshakeReply(request);
      if (request.api === 'SaslAuthenticate') {
        const { username, password } = readCredentials(request);
        isSignedIn = username === '$ConnectionString' && password === connectionString;
        return signInReply(request, isSignedIn);
      }
      if (!isSignedIn || !request.api || request.message.length > MAX_REQUEST_BYTES)
        throw new Error('Event Hubs hangs up.');
      return answer(request, upstream.forward);
    }
    clients.add(client);
    onMessage(client, (message) => {
      served = served
        .then(() => serve(readRequest(message)))
        .then(
          (reply) => void client.write(reply),
          () => void client.destroy(),
        );
    });
    // A write that is waiting its turn is stored even if its client has gone.
    client.on('error', () => {});
    client.on('close', () => {
      clients.delete(client);
      void served.then(upstream.close);
    });
  });
  const host = await listenOnFreeHost(server);
  const connectionString = `Endpoint=sb://${host};SharedAccessKeyName=test;SharedAccessKey=test;UseDevelopmentEmulator=true`;

  function restart(): void {
    producers.clear();
    for (const client of clients) client.destroy();
  }

  return {
    /** The settings of an app that uses this namespace. */
    env: { HEADRACE_EVENT_HUBS_1_CONNECTION_STRING: connectionString },
    seen,
    /** Drops every connection, and refuses for good the producers that were given out so far. */
    restart,
    stop(): void {
      server.close();
      restart();
    },
  };
}

type Forward = (request: Buffer) => Promise<Buffer>;

/** One request at a time. */
function connectTo(broker: string, onClose: () => void) {
  const [host, port] = broker.split(':');
  const socket = connect({ host, port: Number(port), noDelay: true });
  let waiter: (reply: Buffer) => void;
  onMessage(socket, (reply) => waiter(reply));
  socket.on('error', () => {}).on('close', onClose);
  const forward: Forward = (request) =>
    new Promise((resolve) => {
      waiter = resolve;
      socket.write(request);
    });
  return { forward, close: () => void socket.destroy() };
}

/** The port is fixed, so proxies that run side by side differ in their loopback address. */
async function listenOnFreeHost(server: Server): Promise<string> {
  for (let last = 2; ; last++) {
    const host = `127.0.0.${last}`;
    try {
      await once(server.listen(PORT, host), 'listening');
      return host;
    } catch (error) {
      if (error.code !== 'EADDRINUSE' || last === 9) throw error;
    }
  }
}
