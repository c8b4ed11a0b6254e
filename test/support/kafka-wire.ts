import type { Socket } from 'node:net';
import { Encoder } from '../../shared/adapters/kafka/protocol/kafkajs.js';

/** Calls `handle` with each Kafka message that arrives, its size still in front. */
export function onMessage(socket: Socket, handle: (message: Buffer) => void): void {
  let pending = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 4 && pending.length >= 4 + pending.readInt32BE()) {
      const size = 4 + pending.readInt32BE();
      handle(pending.subarray(0, size));
      pending = pending.subarray(size);
    }
  });
}

/** A broker names its own address, which would lead a client around a proxy. Both are as long. */
export function readdressed(reply: Buffer, broker: string, proxy: string): Buffer {
  const at = reply.indexOf(wireAddress(broker));
  if (at >= 0) wireAddress(proxy).copy(reply, at);
  return reply;
}

function wireAddress(address: string): Buffer {
  const [host, port] = address.split(':');
  return Buffer.concat([Buffer.from(host), new Encoder().writeInt32(Number(port)).buffer]);
}
