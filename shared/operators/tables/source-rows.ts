import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../../errors.js';
import { ChangeRecord, changeOf } from '../../formats/change.js';
import { decodeKey, encodeKey, encodeTime } from '../../formats/keys.js';
import { fieldsBesideStandIns, idOfRow } from '../../plan/change-codec.js';
import type { OperationOf } from '../../plan/nodes.js';
import type { Topic } from '../../plan/topic.js';
import type { Store } from '../../state/store.js';
import { START_OF_TIME } from '../../time/event-time.js';
import type { Operator, StepContext, TableRow } from '../operator.js';
import { type Row, Tag } from '../row.js';
import { decodeStored, encodeStored, LAST, prefixOf, rowLayout } from '../storage/layout.js';

/*
 * A table of change data that has a `key` function is keyed by something that its source's rows can
 * change and hand to one another, while the changes of two rows come in no particular order:
 *
 *     partition 0:  row 1 has "A"    row 1 has "B"
 *     partition 1:                                   row 2 has "A"
 *
 * The table may hear of row 2 first. So each change names its source row, a row leaves only a key
 * that it holds, and a row that another displaces from a key is kept until it leaves that key too.
 */

/** Tags a row whose value is a `Claim`. */
const CLAIM = 1;

/**
 * A source row takes a key, or with a null value leaves it. A delete that may have the wrong key
 * gives the fields that it `expects` of the row there.
 */
type Claim = readonly [source: string, value: unknown, expects?: object];

/** The source row that a table shows under a key, and how many others have that key too. */
type Holder = readonly [source: string, displaced: number];

/**
 * What one change of a source row does to the table's keys. `last` is the key that its record key
 * last wrote.
 */
export function claimsOf(topic: Topic, row: Row, last: string | undefined): Row[] {
  const { record } = row.origin;
  const change = changeOf(record);
  const source = record instanceof ChangeRecord ? (record.name ?? '') : '';
  const id = row.key === null ? undefined : row.requireId();
  const leaves = (left: string): Row => claim(row.withKey(decodeKey(left)), [source, null]);
  // A source that sends whole rows is believed over `last`, as its record keys need not be unique.
  if (row.value !== null) {
    const isLastRight = last !== undefined && (last === id || !change?.isSelfContained);
    const old = isLastRight ? last : idOfRow(topic, change?.previous);
    const takes = claim(row, [source, row.value]);
    return old === undefined || old === id ? [takes] : [leaves(old), takes];
  }
  const old = (change?.isSelfContained ? idOfRow(topic, change.previous) : undefined) ?? last ?? id;
  if (old === undefined && change && !record?.key) throw new Refusal('invalid', UNTRACEABLE_DELETE);
  const mayBePartial = change && !change.isSelfContained && !record?.key;
  const expects = mayBePartial && fieldsBesideStandIns(topic, change.row);
  if (expects) return [claim(row, [source, null, expects])];
  return old === undefined ? [] : [leaves(old)];
}

const UNTRACEABLE_DELETE =
  'The delete has no record key, and lacks the fields that "key" needs. Have the source write its primary key as the record key, or give its table a full replica identity.';

function claim(row: Row, value: Claim): Row {
  const claimed = row.with(value);
  claimed.tag = CLAIM;
  return claimed;
}

/**
 * Turns claims into the table's changes. With history, it also keeps a source row's changes in the
 * source's order, whatever their times: one that seems older than the last gets the last one's time.
 */
export function sourceRows(
  { store, table, hasHistory }: OperationOf<'sourceRows'>,
  context: StepContext,
): Operator {
  const [tableLayout, holderLayout] = [rowLayout(table), rowLayout(store)];
  return {
    async process(rows) {
      const ids = [...new Set(rows.map((row) => row.requireId()))];
      const [holders, shown] = await Promise.all(
        [holderLayout, tableLayout].map((layout) =>
          context.store.getMany(ids.map((id) => layout.keyOf(id, undefined))),
        ),
      );
      const keys = new Map(
        ids.map((id, at) => [id, new HeldKey(context.store, store, id, holders![at], shown![at])]),
      );
      const out: Row[] = [];
      for (const row of rows) {
        const [source, value, expects]: Claim =
          row.tag === CLAIM ? (row.value as Claim) : ['', row.value];
        const key = keys.get(row.requireId())!;
        if (expects && !key.shows(expects)) {
          context.refuse(row, new Refusal('invalid', UNTRACEABLE_DELETE));
          continue;
        }
        if (key.hasDisplaced) await key.withdraw(source);
        const next =
          value === null
            ? await key.leave(source, row.time)
            : key.take(source, { value, time: row.time }, hasHistory);
        if (!next) continue;
        const change = row.with(next.value);
        change.tag = Tag.value;
        if (hasHistory) change.time = next.time;
        out.push(change);
      }
      for (const key of keys.values()) key.save();
      return out;
    },
  };
}

/** One key of the table, with the source rows that have it. The source `''` stands for any row. */
class HeldKey {
  private source: string;
  private displaced: number;
  private shown: TableRow;

  constructor(
    private readonly store: Store,
    private readonly name: string,
    private readonly id: string,
    private readonly holderText: string | undefined,
    shownText: string | undefined,
  ) {
    [this.source, this.displaced] = holderText ? (JSON.parse(holderText) as Holder) : ['', 0];
    this.shown = shownText ? decodeStored(shownText) : { time: START_OF_TIME, value: null };
  }

  get hasDisplaced(): boolean {
    return this.displaced > 0;
  }

  /** Whether the key has a row, and that row differs in none of these fields. */
  shows(fields: object): boolean {
    if (this.shown.value === null) return false;
    const row = Object(this.shown.value);
    return Object.entries(fields).every(
      ([name, value]) => !(name in row) || isDeepStrictEqual(row[name], value),
    );
  }

  /** Gives the version to write. With `byTime`, another row's older version does not displace. */
  take(source: string, row: TableRow, byTime: boolean): TableRow {
    if (this.isHeldByOther(source)) {
      if (byTime && row.time < this.shown.time) {
        this.displace(source, row);
        return row;
      }
      this.displace(this.source, this.shown);
    }
    return this.show(source, row);
  }

  /** Gives the version to write, if the key's row changes: a delete, or the latest displaced row. */
  async leave(source: string, time: number): Promise<TableRow | undefined> {
    if (this.shown.value === null || this.isHeldByOther(source)) return undefined;
    if (!this.hasDisplaced) return this.show('', { time, value: null });
    const from = this.keyIn('displaced');
    const [entries] = await this.store.scanMany([
      { from, to: from + LAST, limit: 1, reverse: true },
    ]);
    const [heir, value] = decodeStored(entries![0]![1]).value as Claim;
    await this.withdraw(heir);
    return this.show(heir, { time, value });
  }

  /** Forgets a source row's displaced version, if it has one. */
  async withdraw(source: string): Promise<void> {
    const place = this.keyIn('places') + encodeKey(source);
    const [time] = await this.store.getMany([place]);
    if (time === undefined) return;
    this.store.delete(place);
    this.store.delete(this.keyIn('displaced') + time + encodeKey(source));
    this.displaced--;
  }

  save(): void {
    const text = this.source ? JSON.stringify([this.source, this.displaced]) : undefined;
    if (text === this.holderText) return;
    if (text === undefined) this.store.delete(this.keyIn(''));
    else this.store.put(this.keyIn(''), text);
  }

  private isHeldByOther(source: string): boolean {
    return (
      source !== '' && this.source !== '' && source !== this.source && this.shown.value !== null
    );
  }

  private show(source: string, { time, value }: TableRow): TableRow {
    if (source !== '' || value === null) this.source = source;
    this.shown = { time: Math.max(time, this.shown.time), value };
    return this.shown;
  }

  private displace(source: string, { time, value }: TableRow): void {
    const text = encodeStored(time, [source, value] satisfies Claim);
    this.store.put(this.keyIn('displaced') + encodeTime(time) + encodeKey(source), text);
    this.store.put(this.keyIn('places') + encodeKey(source), encodeTime(time));
    this.displaced++;
  }

  private keyIn(part: string): string {
    return prefixOf(this.name, part) + this.id;
  }
}
