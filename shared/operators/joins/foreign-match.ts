import { type Header, NO_HEADERS, recordBytes } from '../../formats/records.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Entry } from '../../state/store.js';
import { release } from '../marks.js';
import type { Operator, Release, StepContext, TableRow } from '../operator.js';
import type { Row } from '../row.js';
import { timedRow } from '../storage/expiry.js';
import { decodeStored, encodeStored, LAST, prefixOf } from '../storage/layout.js';
import { nextSerial, TimeIndex } from '../storage/time-index.js';
import { Allowance } from './allowance.js';
import { addressed, type Match, type Subscription } from './foreign-key.js';

const RIGHT = 1;
/** A right row reads at least this many of its watchers at once. */
const MIN_PAGE = 16;
const ROUNDS_AT_ONCE = 64;

/**
 * A right row's change on its way through more watchers than a commit can tell: the first that has
 * not heard, and whether the row has changed again since those before it did. Its time and headers
 * are the change's.
 */
type Round = readonly [nextLeftId: string, repeats: boolean, headers?: readonly Header[]];

/** Keeps each right row with the left rows that watch it, and emits their matches by left key. */
export class ForeignMatch implements Operator {
  private readonly rightPrefix: string;
  private readonly watchPrefix: string;
  private readonly roundPrefix: string;
  /** The right rows that have a round, in the order of their turns. */
  private readonly turns: TimeIndex;
  private allowance: Allowance;

  constructor(
    private readonly operation: OperationOf<'foreignMatch'>,
    private readonly context: StepContext,
  ) {
    const { store } = operation;
    this.rightPrefix = prefixOf(store);
    this.watchPrefix = prefixOf(store, 'watchers');
    this.roundPrefix = prefixOf(store, 'rounds');
    this.turns = new TimeIndex(context, store, 'turns');
    this.allowance = new Allowance(context);
  }

  async process(rows: readonly Row[]): Promise<Row[]> {
    const { context, rightPrefix, watchPrefix, allowance } = this;
    const ids = [...new Set(rows.map((row) => row.id!))];
    const changedIds = [...new Set(rows.filter((row) => row.tag === RIGHT).map((row) => row.id!))];
    const [texts, pages] = await Promise.all([
      context.store.getMany(ids.map((id) => rightPrefix + id)),
      this.watchersFrom(changedIds.map((id) => [id, ''])),
    ]);
    const rights = new Map(ids.map((id, place) => [id, rightOf(texts[place])]));
    const watchers = new Map<string, Map<string, string>>();
    pages.forEach(({ found, next }, place) => {
      if (next === undefined) watchers.set(changedIds[place]!, new Map(found));
    });
    /** The right rows whose watchers must hear later, with the last change to each. */
    const untold = new Map<string, Row>();
    const out: Row[] = [];

    const changeRight = (row: Row, id: string): void => {
      const { time, value } = row;
      const text = value === null ? undefined : encodeStored(time, value);
      if (text === undefined) context.store.delete(rightPrefix + id);
      else context.store.put(rightPrefix + id, text);
      rights.set(id, value === null ? undefined : { time, value });
      const all = watchers.get(id);
      const length = lengthOf(text, row.headers);
      if (!all || (all.size > 1 && !allowance.covers(all.size, length))) untold.set(id, row);
      else
        for (const [leftId, watcher] of all)
          out.push(addressed(leftId, this.matchOf(watcher, value, length), time, row));
    };

    const changeLeft = (row: Row, id: string): void => {
      const [action, leftId, version, left] = row.value as Subscription;
      if (action === 'watch') {
        const watcher = encodeStored(row.trustedTime, [version, left]);
        context.store.put(watchPrefix + id + leftId, watcher);
        watchers.get(id)?.set(leftId, watcher);
      } else if (action === 'move') {
        context.store.delete(watchPrefix + id + leftId);
        watchers.get(id)?.delete(leftId);
        return;
      }
      const right = action === 'watch' ? rights.get(id) : undefined;
      const match: Match = [left, right?.value ?? null, version];
      out.push(
        addressed(leftId, match, Math.max(row.trustedTime, right?.time ?? row.trustedTime), row),
      );
    };

    for (const row of rows) (row.tag === RIGHT ? changeRight : changeLeft)(row, row.id!);
    await this.beginRounds([...untold]);
    return out;
  }

  async finish(mark: number): Promise<Release> {
    // Rounds have their own, or steady input could keep them waiting for ever.
    this.allowance = new Allowance(this.context);
    const { turns, allowance } = this;
    const rows: Row[] = [];
    while (!turns.isEmpty && !allowance.isSpent) {
      const taken = await turns.take(Number.POSITIVE_INFINITY, ROUNDS_AT_ONCE);
      await this.continueRounds(
        taken.map(({ name }) => name),
        rows,
      );
    }
    return release(this.context, rows, mark, turns.isEmpty);
  }

  /** A round under way goes on from where it is, so that a row which keeps changing reaches them all. */
  private async beginRounds(changes: readonly [id: string, change: Row][]): Promise<void> {
    const { store } = this.context;
    const texts = await store.getMany(changes.map(([id]) => this.roundPrefix + id));
    changes.forEach(([id, { time, headers }], place) => {
      const text = texts[place];
      const [next] = text === undefined ? [''] : (decodeStored(text).value as Round);
      store.put(
        this.roundPrefix + id,
        encodeStored(time, [next, next !== '', headers] satisfies Round),
      );
      if (text === undefined) this.awaitTurn(id);
    });
  }

  /** Tells some watchers of each row what it is now. */
  private async continueRounds(ids: readonly string[], rows: Row[]): Promise<void> {
    const { context } = this;
    const [roundTexts, rightTexts] = await Promise.all(
      [this.roundPrefix, this.rightPrefix].map((prefix) =>
        context.store.getMany(ids.map((id) => prefix + id)),
      ),
    );
    const rounds = roundTexts!.map((text) => decodeStored(text!));
    const pages = await this.watchersFrom(
      ids.map((id, place) => [id, (rounds[place]!.value as Round)[0]]),
    );
    ids.forEach((id, place) => {
      const text = rightTexts![place];
      const right = rightOf(text);
      const { time, value } = rounds[place]!;
      const [, repeats, headers = NO_HEADERS] = value as Round;
      const { found, next } = pages[place]!;
      let round: Round | undefined = next === undefined ? undefined : [next, repeats, headers];
      for (const [leftId, watcher] of found) {
        if (this.allowance.isSpent) {
          round = [leftId, repeats, headers];
          break;
        }
        const match = this.matchOf(watcher, right?.value ?? null, lengthOf(text, headers));
        const row = timedRow(context, leftId, match, right?.time ?? time);
        row.headers = headers;
        rows.push(row);
      }
      if (!round && repeats) round = ['', false, headers];
      if (round) {
        context.store.put(this.roundPrefix + id, encodeStored(time, round));
        this.awaitTurn(id);
      } else context.store.delete(this.roundPrefix + id);
    });
  }

  private awaitTurn(id: string): void {
    this.turns.add(nextSerial(this.context, this.operation.store), id);
  }

  /** A page of each right row's watchers, by left id. Together they about fill the allowance. */
  private async watchersFrom(
    starts: readonly [id: string, leftId: string][],
  ): Promise<{ found: Entry[]; next: string | undefined }[]> {
    const size = Math.max(Math.ceil(this.allowance.left / starts.length), MIN_PAGE);
    const prefixes = starts.map(([id]) => this.watchPrefix + id);
    const pages = await this.context.store.scanMany(
      prefixes.map((prefix, place) => ({
        from: prefix + starts[place]![1],
        to: prefix + LAST,
        limit: size + 1,
      })),
    );
    return pages.map((page, place) => {
      const found = page.map(([key, text]): Entry => [key.slice(prefixes[place]!.length), text]);
      return { found, next: found.length > size ? found.pop()![0] : undefined };
    });
  }

  private matchOf(watcher: string, right: unknown, rightLength: number): Match {
    this.allowance.spend(watcher.length + rightLength);
    const [version, left] = decodeStored(watcher).value as [number, unknown];
    return [left, right, version];
  }
}

function lengthOf(text: string | undefined, headers: readonly Header[]): number {
  return (text?.length ?? 0) + recordBytes(null, null, headers);
}

function rightOf(text: string | undefined): TableRow | undefined {
  return text === undefined ? undefined : decodeStored(text);
}
