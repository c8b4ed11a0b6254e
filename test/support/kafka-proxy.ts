import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { API_KEYS } from '../../shared/adapters/kafka/protocol/kafkajs.js';
import { onMessage, readdressed } from './kafka-wire.js';

const KEYS = { ...API_KEYS, DescribeProducers: 61, DescribeTransactions: 65 };
/** A reply's size and correlation id. */
const HEADER_BYTES = 8;

/** Gets each reply after its header, and may change it in place or return another. */
type Rewrite = (body: Buffer) => Buffer | undefined | Promise<undefined>;

/** Stands between a client and a loopback broker until the test ends, to lose or change messages. */
export async function kafkaProxy(broker: string) {
  const brokerPort = Number(broker.split(':')[1]);
  const sockets = new Set<Socket>();
  const toLose: number[] = [];
  const toSwallow: number[] = [];
  const rewrites = new Map<number, Rewrite>();
  const seen: number[] = [];
  const server = createServer((client) => {
    const upstream = connect(brokerPort, '127.0.0.1');
    for (const socket of [client, upstream]) {
      sockets.add(socket.setNoDelay());
      socket.on('error', () => {}).on('close', () => [client, upstream].map((s) => s.destroy()));
    }
    let apiKey = -1;
    onMessage(client, (request) => {
      apiKey = request.readInt16BE(4);
      seen.push(apiKey);
      if (apiKey !== toSwallow[0]) return void upstream.write(request);
      toSwallow.shift();
      client.write(successFor(request));
    });
    onMessage(upstream, async (reply) => {
      if (apiKey === toLose[0]) return void [toLose.shift(), client.destroy()];
      const body = await rewrites.get(apiKey)?.(reply.subarray(HEADER_BYTES));
      const whole = body ? Buffer.concat([reply.subarray(0, HEADER_BYTES), body]) : reply;
      whole.writeInt32BE(whole.length - 4);
      client.write(readdressed(whole, broker, `127.0.0.1:${port}`));
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    brokers: [`127.0.0.1:${port}`],
    /** The broker handles the next such request, and the client sees its connection drop. */
    loseReplyTo: (api: string) => toLose.push(API_KEYS[api]),
    /** The client is told that its next such request succeeded, and the broker never sees it. */
    swallow: (api: 'AddPartitionsToTxn' | 'AddOffsetsToTxn') => toSwallow.push(API_KEYS[api]),
    rewrite: (api: string, change: Rewrite) => void rewrites.set(KEYS[api], change),
    /** How many such requests have come. */
    count: (api: string) => seen.filter((key) => key === KEYS[api]).length,
    stillToLose: () => toLose.length + toSwallow.length,
  };
}

/** No throttling, and then no error code or an empty list of them. */
function successFor(request: Buffer): Buffer {
  const reply = Buffer.alloc(16);
  reply.writeInt32BE(reply.length - 4);
  request.copy(reply, 4, 8, 12);
  return reply;
}
