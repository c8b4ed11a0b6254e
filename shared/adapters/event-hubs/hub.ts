import { setTimeout as sleep } from 'node:timers/promises';
import type * as EventHubs from '@azure/event-hubs';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Bounds } from '../../engine/log.js';
import { RecordRefused } from '../../engine/record-refused.js';
import { HeadraceError } from '../../errors.js';
import { readBatch } from '../../formats/batch-reader.js';
import { type LogRecord, type RecordBatch, sizeOf } from '../../formats/records.js';
import { getOrCreate } from '../../maps.js';
import { eventOf, recordOf } from './events.js';
import { isNotFound, isThrottled } from './failures.js';

/** How to reach a namespace. `namespace` is its host name: `NAME.servicebus.windows.net`. */
export type EventHubsConnection =
  | { readonly connectionString: string }
  | { readonly namespace: string; readonly credential: EventHubs.TokenCredential };

export interface PartitionState extends Bounds {
  readonly lastTime: number;
}

const TIMEOUT_SECONDS = 30;
/** Events that are asked for at once. Those that a read does not need are still paid for. */
const MAX_CREDIT = 500;
/** The service asks for four seconds, but often has room sooner. */
const THROTTLED_WAITS_MS = [1_000, 4_000, 4_000, 8_000, 16_000];

/** The two clients of one hub. Each connects when it is first used. */
export class Hub {
  private readonly producer: EventHubs.EventHubProducerClient;
  private readonly consumer: EventHubs.EventHubConsumerClient;
  private readonly lanes = new Map<string, LimitFunction>();

  constructor(
    sdk: typeof EventHubs,
    private readonly name: string,
    private readonly consumerGroup: string,
    connection: EventHubsConnection,
  ) {
    const { EventHubProducerClient: Producer, EventHubConsumerClient: Consumer } = sdk;
    // A send that the SDK repeated could be stored twice. The caller knows what is safe to repeat.
    const options = { retryOptions: { maxRetries: 0, timeoutInMs: TIMEOUT_SECONDS * 1000 } };
    try {
      if ('connectionString' in connection) {
        this.producer = new Producer(connection.connectionString, name, options);
        this.consumer = new Consumer(consumerGroup, connection.connectionString, name, options);
      } else {
        const { namespace, credential } = connection;
        this.producer = new Producer(namespace, name, credential, options);
        this.consumer = new Consumer(consumerGroup, namespace, name, credential, options);
      }
    } catch {
      // The SDK's message quotes the connection string.
      throw new HeadraceError(
        'usage',
        'BAD_CONNECTION',
        `The connection for event hub "${name}" is malformed, or its EntityPath names another hub. Use the namespace's connection string or host name.`,
      );
    }
  }

  async partitions(): Promise<number> {
    return (await this.consumer.getPartitionIds()).length;
  }

  async state(partition: number): Promise<PartitionState> {
    const properties = await this.consumer.getPartitionProperties(String(partition));
    const end = properties.lastEnqueuedSequenceNumber + 1;
    // Once every event has expired, the beginning may still name the last of them.
    const start = properties.isEmpty ? end : Math.max(properties.beginningSequenceNumber, 0);
    return { start, end, lastTime: properties.lastEnqueuedOnUtc.getTime() };
  }

  /** Sends in order, and stops at the first failure. */
  send(
    partition: number,
    batches: readonly RecordBatch[],
    abortSignal?: AbortSignal,
  ): Promise<void> {
    const { producer } = this;
    return this.inTurn(`send ${partition}`, async () => {
      const begin = (): Promise<EventHubs.EventDataBatch> =>
        producer.createBatch({ partitionId: String(partition), abortSignal });

      let request = await begin();
      for (const batch of batches) {
        for (const record of readBatch(batch, 0)) {
          const event = eventOf(record);
          while (!request.tryAdd(event)) {
            if (request.count === 0) throw this.tooLarge(record, request.maxSizeInBytes);
            await this.flush(request, abortSignal);
            request = await begin();
          }
        }
      }
      await this.flush(request, abortSignal);
    });
  }

  /**
   * Passes records to `take` until it returns false. The caller must know that it will: a receiver
   * cannot tell the end of a partition from a slow service, so silence is a failure.
   */
  receive(
    partition: number,
    startPosition: EventHubs.EventPosition,
    expected: number,
    take: (record: LogRecord) => boolean,
  ): Promise<void> {
    const credit = Math.min(expected, MAX_CREDIT);
    // A client may have one subscription to a partition.
    return this.inTurn(`receive ${partition}`, async () => {
      let subscription: EventHubs.Subscription | undefined;
      try {
        await new Promise<void>((resolve, reject) => {
          let wantsMore = true;
          let silentSeconds = 0;
          const handlers: EventHubs.SubscriptionEventHandlers = {
            processEvents: async (events) => {
              silentSeconds = events.length > 0 ? 0 : silentSeconds + 1;
              if (silentSeconds >= TIMEOUT_SECONDS)
                reject(new Error('It did not deliver its events.'));
              wantsMore &&= events.every((event) => take(recordOf(event)));
              if (!wantsMore) resolve();
            },
            processError: async (error) => reject(isNotFound(error) ? this.noGroup() : error),
          };
          subscription = this.consumer.subscribe(String(partition), handlers, {
            startPosition,
            maxBatchSize: credit,
            prefetchCount: credit,
            // The SDK replaces a lost connection only when a wait is over.
            maxWaitTimeInSeconds: 1,
            skipParsingBodyAsJson: true,
          });
        });
      } finally {
        await subscription?.close();
      }
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.producer.close(), this.consumer.close()]);
  }

  /** A throttled request stored nothing, so it alone is safe to send again. */
  private async flush(request: EventHubs.EventDataBatch, abortSignal?: AbortSignal): Promise<void> {
    for (let waits = 0; ; waits++) {
      abortSignal?.throwIfAborted();
      try {
        return await this.producer.sendBatch(request, { abortSignal });
      } catch (error) {
        if (!isThrottled(error) || waits === THROTTLED_WAITS_MS.length) throw error;
      }
      await sleep(THROTTLED_WAITS_MS[waits], undefined, { signal: abortSignal });
    }
  }

  private inTurn(lane: string, work: () => Promise<void>): Promise<void> {
    return getOrCreate(this.lanes, lane, () => pLimit(1))(work);
  }

  private noGroup(): HeadraceError {
    return new HeadraceError(
      'usage',
      'NO_CONSUMER_GROUP',
      `Event hub "${this.name}" has no consumer group "${this.consumerGroup}". Create it, and let no trigger use it.`,
    );
  }

  private tooLarge(record: LogRecord, maxBytes: number): RecordRefused {
    const covers = (other: LogRecord): boolean => sizeOf(other) >= sizeOf(record);
    return new RecordRefused(
      'EVENT_TOO_LARGE',
      `A record is larger than the ${maxBytes} bytes that event hub "${this.name}" takes. Move the hub to a tier that takes larger events.`,
      { topic: this.name, record, reason: 'oversized', covers },
    );
  }
}
