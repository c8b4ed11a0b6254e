import {
  type App,
  app,
  calendar,
  count,
  hopping,
  pipeline,
  type Sources,
  session,
  sum,
  topic,
} from 'headrace';
import { z } from 'zod';
import { Edit, Line, Play, Song } from '../inputs/events.js';

/** Longer than the input, because Kafka Streams makes a repartitioned backlog late otherwise. */
const GRACE = '1d';

export interface Names {
  readonly app: string;
  readonly input: string;
  /** The second input, of `enrich`. */
  readonly table: string;
  readonly output: string;
  /** Starts the names of its state, where an app holds the job twice. */
  readonly prefix?: string;
}

const own = ({ prefix = '' }: Names, name: string): string => prefix + name;

const penceOf = (line: Line): number => line.quantity * Math.round(line.unitPrice * 100);
const isSale = (line: Line): boolean => line.customerId !== null && line.quantity > 0;

const editsOf = (p: Sources, { input }: Names) =>
  p.stream(topic(input, Edit, { time: (edit) => edit.time }));
const counts = ({ output }: Names) => topic(output, z.number());

/** The same jobs as in `Workloads.java`, with the same output. */
export const WORKLOADS = {
  pipe(p, { input, output }) {
    const bytes = (name: string) => topic(name, z.instanceof(Uint8Array), { format: 'bytes' });
    p.stream(bytes(input)).to(bytes(output));
  },

  enrich(p, { input, table, output }) {
    const Enriched = z.object({
      playId: z.number(),
      userId: z.number(),
      title: z.string(),
      artist: z.string(),
      genre: z.string(),
    });
    p.stream(topic(input, Play, { time: (play) => play.timestamp, timeUnit: 's' }))
      .enrich(p.table(topic(table, Song, { key: z.number() })), {
        on: (play) => play.songId,
        with: ({ playId, userId }, { title, artist, genre }) => ({
          playId,
          userId,
          title,
          artist,
          genre,
        }),
      })
      .to(topic(output, Enriched));
  },

  totals(p, names) {
    const { input, output } = names;
    p.stream(topic(input, Line))
      .filter(isSale)
      .groupBy(own(names, 'by-customer'), (line) => line.customerId)
      .aggregate(own(names, 'totals'), { count: count(), pence: sum(penceOf) })
      .to(topic(output, z.object({ count: z.number(), pence: z.number() })));
  },

  'word-count'(p, names) {
    p.stream(topic(names.input, z.string(), { format: 'text' }))
      .flatMap((line) => line.split(' '))
      .groupBy(own(names, 'by-word'), (word) => word)
      .aggregate(own(names, 'words'), count())
      .to(counts(names));
  },

  hopping(p, names) {
    editsOf(p, names)
      .groupBy(own(names, 'by-channel'), (edit) => edit.channel)
      .window(hopping({ size: '5m', every: '1m', grace: GRACE }))
      .aggregate(own(names, 'edits'), count())
      .to(counts(names));
  },

  daily(p, names) {
    editsOf(p, names)
      .groupBy(own(names, 'by-user-and-page'), (edit) => [edit.user, edit.page])
      .window(calendar({ unit: 'day', zone: 'UTC', grace: GRACE }))
      .aggregate(own(names, 'edits'), count())
      .to(counts(names));
  },

  sessions(p, names) {
    editsOf(p, names)
      .groupBy(own(names, 'by-user'), (edit) => edit.user)
      .window(session({ gap: '30m', grace: GRACE }))
      .aggregate(own(names, 'edits'), count())
      .to(counts(names));
  },

  'stream-join'(p, names) {
    const { input, output } = names;
    const { sales, rest } = p
      .stream(topic(input, Line, { time: (line) => line.invoiceDate, zone: 'UTC' }))
      .filter((line) => line.customerId !== null)
      .keyBy((line) => `${line.customerId} ${line.stockCode}`)
      .branch({ sales: isSale });
    const seqOf = (line: Line): number => line.seq;
    sales
      .map(seqOf)
      .join(own(names, 'refunds'), rest.map(seqOf), {
        within: '5m',
        grace: GRACE,
        with: (sale, refund) => [sale, refund],
      })
      .to(topic(output, z.array(z.number())));
  },
} satisfies Record<string, (p: Sources, names: Names) => void>;

export type Workload = keyof typeof WORKLOADS;

export function appOf(workload: Workload, names: Names): App {
  return app(names.app, [pipeline('job', (p) => WORKLOADS[workload](p, names))]);
}

/** The workloads named on a command line, or else all of `known`. */
export function chosen(
  names: readonly string[],
  known: readonly string[] = Object.keys(WORKLOADS),
): readonly Workload[] {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new Error(`"${unknown}" is not one of ${known.join(', ')}.`);
  return (names.length > 0 ? names : known) as Workload[];
}
