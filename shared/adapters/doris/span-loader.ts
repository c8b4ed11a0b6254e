import type { Rejection } from '../../engine/sink.js';
import { parseJson, parseJsonDigits, stringifyJson } from '../../formats/json.js';
import type { SinkWrite } from '../../plan/sink-target.js';
import { halves, type Labels, type Span } from './labels.js';
import type { RowCheck } from './row-check.js';
import { DELETE_SIGN, type DorisTransport, type Guard, type Load } from './transport.js';

/** Named after the JMX metrics of the Doris Kafka connector. */
export interface DorisCounters {
  totalLoadCount: number;
  totalRecordCount: number;
  /** In bytes, before compression. */
  totalDataSize: number;
  /** The rows and bytes of the latest load. */
  bufferRecordCount: number;
  bufferSizeBytes: number;
  rejectedRecordCount: number;
}

export function zeroCounters(): DorisCounters {
  return {
    totalLoadCount: 0,
    totalRecordCount: 0,
    totalDataSize: 0,
    bufferRecordCount: 0,
    bufferSizeBytes: 0,
    rejectedRecordCount: 0,
  };
}

export function countLoad(totals: DorisCounters, { rows, body }: Load): void {
  totals.totalLoadCount++;
  totals.totalRecordCount += rows;
  totals.totalDataSize += body.length;
  totals.bufferRecordCount = rows;
  totals.bufferSizeBytes = body.length;
}

interface Attempt {
  readonly writes: readonly SinkWrite[];
  readonly labels: Labels;
  readonly check: RowCheck;
  readonly transport: DorisTransport;
  readonly guard: Guard;
  readonly totals: DorisCounters;
}

/** Loads spans of one delivery, halving them until the bad rows stand alone. */
export class SpanLoader {
  readonly rejections: Rejection[] = [];
  private readonly problems: readonly (string | undefined)[];

  constructor(private readonly attempt: Attempt) {
    this.problems = attempt.writes.map((write) => attempt.check.problemWith(write));
  }

  /** No part of the span may have been loaded under another span's label. */
  async load(span: Span): Promise<void> {
    const { writes, labels, transport, guard, totals } = this.attempt;
    const rows = writes.slice(span.from, span.to).filter(({ body }) => body !== '');
    const problems = this.problems.slice(span.from, span.to).filter(Boolean).length;
    if (problems === rows.length) return this.reject(span, '');
    // A label stands for every row of its span. A row that is known to be bad is split off like
    // any other, as merely leaving it out would lose it once a repeat found it good.
    if (problems === 0) {
      const signed = rows.some(({ deleted }) => deleted);
      const body = bodyOf(rows.map(signed ? withSign : ({ body }) => body));
      const load = { label: labels.load(span), body, rows: rows.length, signed };
      const result = await transport.load(load, guard);
      if (result.kind === 'loaded') countLoad(totals, load);
      if (result.kind !== 'rejected') return;
      if (rows.length === 1) return this.reject(span, `Doris rejected the row: ${result.message}`);
      if (result.badRows === rows.length) {
        return this.reject(span, `Doris rejected every row of a load, first: ${result.message}`);
      }
    }
    await transport.mark(labels.split(span), guard);
    for (const half of halves(span)) await this.load(half);
  }

  rejectAgain(span: Span): void {
    this.reject(span, 'Doris rejected the row in an earlier attempt. Replay it to see why.');
  }

  private reject({ from, to }: Span, fallback: string): void {
    for (let index = from; index < to; index++) {
      if (this.attempt.writes[index]!.body === '') continue;
      this.rejections.push({ index, reason: 'invalid', message: this.problems[index] ?? fallback });
    }
  }
}

function bodyOf(lines: readonly string[]): Buffer {
  return Buffer.from(lines.join('\n'));
}

function withSign({ body, deleted }: SinkWrite): string {
  if (body.includes(DELETE_SIGN)) {
    const row = (parseJsonDigits(body) ?? parseJson(body)) as Record<string, unknown>;
    return stringifyJson({ ...row, [DELETE_SIGN]: deleted ? 1 : (row[DELETE_SIGN] ?? 0) });
  }
  return `${body.slice(0, -1)}${body === '{}' ? '' : ','}"${DELETE_SIGN}":${deleted ? 1 : 0}}`;
}
