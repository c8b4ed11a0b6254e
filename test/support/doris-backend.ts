import { randomUUID } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import type { DorisModel } from './doris-model.js';

const DELETE_SIGN = '__DORIS_DELETE_SIGN__';

/**
 * Runs one Stream Load and returns its reply. `beforeCommit` may hold the transaction open, or
 * return a message to abort it with.
 */
export async function streamLoad(
  model: DorisModel,
  { database, name, headers, body, beforeCommit, badRowMessage },
) {
  const label = headers.label ?? randomUUID();
  const isTwoPhase = headers.two_phase_commit === 'true';
  const reply = (Status, Message, more = {}) => ({
    TxnId: -1,
    Label: label,
    TwoPhaseCommit: String(isTwoPhase),
    Status,
    Message,
    NumberTotalRows: 0,
    NumberLoadedRows: 0,
    NumberFilteredRows: 0,
    NumberUnselectedRows: 0,
    LoadBytes: body.length,
    LoadTimeMs: 1,
    ...more,
  });
  const table = model.table(`${database}.${name}`);
  const columns = headers.columns?.split(',').map((column) => column.trim().replaceAll('`', ''));
  const deleteSign = (columns ?? headers.hidden_columns?.split(',') ?? []).includes(DELETE_SIGN);
  const problem = problemWith(table, label, headers, deleteSign);
  if (problem) return reply('Fail', `[ANALYSIS_ERROR]errCode = 2, detailMessage = ${problem}`);

  const txn = model.begin(database, label);
  if (!txn) {
    const { id, state } = model.find(database, label);
    return reply(
      'Label Already Exists',
      `Label [${label}] has already been used, relate to txn [${id}], status [${state}].`,
      { ExistingJobStatus: { PREPARE: 'RUNNING', VISIBLE: 'FINISHED' }[state] ?? state },
    );
  }
  const lines = headers.compress_type === 'gz' ? gunzipSync(body, { chunkSize: 1 << 20 }) : body;
  const { loaded, errors, failed, apply } = table.stage(lines, {
    strict: headers.strict_mode === 'true',
    maxFilterRatio: Number(headers.max_filter_ratio ?? 0),
    deleteSign,
    columns,
  });
  txn.apply = apply;
  const counts = {
    TxnId: txn.id,
    NumberTotalRows: loaded + errors.length,
    NumberLoadedRows: loaded,
    NumberFilteredRows: errors.length,
    ...(errors.length > 0 && { FirstErrorMsg: errors[0] }),
  };
  const failure = failed ? badRowMessage : await beforeCommit();
  if (failure) model.finish(txn, 'ABORTED');
  else if (isTwoPhase) txn.state = 'PRECOMMITTED';
  else model.finish(txn, 'VISIBLE');
  return failure ? reply('Fail', failure, counts) : reply('Success', 'OK', counts);
}

function problemWith(table, label: string, headers, deleteSign: boolean) {
  if (!table) return 'unknown table';
  if (!/^[-\w:]{1,128}$/.test(label)) return `Label format error. label: ${label}`;
  if (headers.label && (headers.group_commit ?? 'off_mode') !== 'off_mode') {
    return "label and group_commit can't be set at the same time";
  }
  if (headers.format !== 'json' || headers.read_json_by_line !== 'true') {
    return 'the stand-in reads only JSON lines';
  }
  if (deleteSign && !table.uniqueKey) return `unknown column ${DELETE_SIGN}`;
  return undefined;
}

/** The second phase of a two-phase load. */
export function finishTransaction(model: DorisModel, database: string, headers) {
  const name = headers.txn_id ? Number(headers.txn_id) : headers.label;
  const operation = headers.txn_operation;
  const txn = model.find(database, name);
  const fail = (msg) => ({ status: 'ANALYSIS_ERROR', msg: `transaction [${name}] ${msg}` });
  if (!txn) return fail('not found');
  if (txn.state === 'ABORTED') return fail('is already aborted');
  if (txn.state === 'VISIBLE') {
    const isCommit = operation === 'commit';
    return fail(
      isCommit ? 'is already visible, not pre-committed.' : 'is already VISIBLE, could not abort',
    );
  }
  model.finish(txn, operation === 'commit' ? 'VISIBLE' : 'ABORTED');
  return { status: 'Success', msg: `transaction [${name}] ${operation} successfully.` };
}

/** The staged files of cloud mode, and which of them each table has copied. */
export class Stage {
  readonly files = new Map<string, Buffer>();
  private readonly copied = new Set<string>();

  copy(model: DorisModel, sql: string) {
    const [, target = '', list, properties] =
      /^COPY INTO (\S+) FROM @~\('\{(.*)\}'\) PROPERTIES \((.*)\)$/.exec(sql) ?? [];
    const name = target.replaceAll('`', '');
    const table = model.table(name);
    if (!table) return { code: '1', exception: 'errCode = 2, detailMessage = unknown table' };
    const matched = list.split(',').filter((file) => this.files.has(file));
    const fresh = matched.filter((file) => !this.copied.has(`${name}/${file}`));
    if (fresh.length === 0) {
      const counts = `matched ${matched.length} files, filtered ${matched.length} files`;
      const msg = `No files can be copied, ${counts} because files may be loading or loaded`;
      return { result: { state: 'CANCELLED', msg } };
    }
    const { loaded, errors, failed, apply } = table.stage(
      Buffer.from(fresh.map((file) => this.files.get(file)).join('\n')),
      {
        strict: properties.includes("'copy.strict_mode'='true'"),
        deleteSign: properties.includes("'copy.use_delete_sign'='true'"),
      },
    );
    const counts = { loadedRows: `${loaded}`, filterRows: `${errors.length}`, unselectRows: '0' };
    if (failed) {
      return {
        result: { state: 'CANCELLED', msg: 'quality not good enough to cancel', ...counts },
      };
    }
    apply();
    for (const file of fresh) this.copied.add(`${name}/${file}`);
    return { result: { state: 'FINISHED', msg: '', ...counts } };
  }
}
