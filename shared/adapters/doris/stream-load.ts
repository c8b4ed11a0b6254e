import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { HeadraceError } from '../../errors.js';
import { DorisClient, tablePath } from './client.js';
import {
  DEFAULT_LABEL_RETENTION,
  type DorisConnection,
  type LabelRetention,
  type TableName,
} from './connection.js';
import {
  BAD_DATA,
  checkAllLoaded,
  DELETE_SIGN,
  type DorisTransport,
  type Guard,
  type LabelState,
  type Load,
  type LoadResult,
  outage,
  type TableSchema,
} from './transport.js';

const compress = promisify(gzip);
/** Each chunk is a turn in the thread pool, and then a wait for the event loop. */
const GZIP = { level: 1, chunkSize: 1024 * 1024 };

const DEFAULT_HEADERS = { strict_mode: 'true', num_as_string: 'true', timeout: '600' };

/** No property overrides these: labels, and finding bad rows, depend on them. */
const FIXED_HEADERS = {
  expect: '100-continue',
  format: 'json',
  read_json_by_line: 'true',
  strip_outer_array: 'false',
  max_filter_ratio: '0',
  group_commit: 'off_mode',
  two_phase_commit: 'false',
};

/**
 * A backend that meets a bad row while the body is still arriving may say only this. So does one
 * that is briefly in trouble, so the rows are blamed only once it has said so several times.
 */
const CLOSED = { message: /cancelled: closed/i, tries: 3 };

const STATES: Readonly<Record<string, LabelState>> = {
  UNKNOWN: 'unknown',
  ABORTED: 'aborted',
  COMMITTED: 'committed',
  VISIBLE: 'committed',
};

interface LoadReply {
  readonly Status?: string;
  readonly TxnId?: number;
  readonly ExistingJobStatus?: string;
  readonly Message?: string;
  readonly FirstErrorMsg?: string;
  readonly NumberLoadedRows: number;
  readonly NumberFilteredRows?: number;
  readonly NumberUnselectedRows?: number;
}

/** Loads by Stream Load. A marker is a load with no rows. */
export class StreamLoad implements DorisTransport {
  readonly retention: LabelRetention;
  readonly #client: DorisClient;
  readonly #headers: Readonly<Record<string, string>>;
  readonly #autoRedirect: boolean;
  readonly #path: string;
  #turn = 0;

  constructor(
    private readonly table: TableName,
    connection: DorisConnection,
  ) {
    this.retention = { ...DEFAULT_LABEL_RETENTION, ...connection.labelRetention };
    this.#client = new DorisClient(connection);
    this.#headers = headersOf(connection.properties ?? {});
    this.#autoRedirect = connection.autoRedirect ?? true;
    this.#path = `${tablePath(table)}/_stream_load`;
  }

  get howToMark(): string {
    const url = new URL(this.#path, this.#client.frontend);
    const headers = Object.entries({ label: 'LABEL', ...FIXED_HEADERS }).map(
      ([name, value]) => `-H ${name}:${value}`,
    );
    return `curl --location-trusted -u USER -X PUT -d '' ${headers.join(' ')} ${url}`;
  }

  schema(guard: Guard): Promise<TableSchema> {
    return this.#client.schema(this.table, guard);
  }

  async load(load: Load, guard: Guard): Promise<LoadResult> {
    const { body } = load;
    const headers = { ...this.#headers, ...(load.signed && this.signHeader()), label: load.label };
    const sent = this.#headers.compress_type ? await compress(body, GZIP) : body;
    let reply = await this.put(headers, sent, guard);
    for (let tries = 1; tries < CLOSED.tries && failsWith(reply, CLOSED.message); tries++)
      reply = await this.put(headers, sent, guard);
    if (reply.Status === 'Success' || reply.Status === 'Publish Timeout') {
      checkAllLoaded(load, reply.NumberLoadedRows + (reply.NumberUnselectedRows ?? 0));
      return { kind: 'loaded' };
    }
    if (reply.ExistingJobStatus === 'FINISHED') return { kind: 'repeat' };
    const badRows = reply.NumberFilteredRows ?? 0;
    if (failsWith(reply, BAD_DATA) || failsWith(reply, CLOSED.message)) {
      const message = this.#client.quote(reply.FirstErrorMsg || reply.Message);
      return { kind: 'rejected', badRows, message };
    }
    throw this.failure(load.label, reply);
  }

  async state(label: string, guard: Guard): Promise<LabelState> {
    const path = `/api/${encodeURIComponent(this.table.database)}/get_load_state?label=${label}`;
    return STATES[await this.#client.get<string>(path, guard)] ?? 'running';
  }

  async mark(label: string, guard: Guard): Promise<number> {
    const { compress_type: _, ...headers } = this.#headers;
    const reply = await this.put({ ...headers, label }, Buffer.alloc(0), guard);
    // Some versions abort a load that has no rows. Its label is remembered all the same.
    if (reply.Status !== 'Success') {
      const state = await this.state(label, guard);
      if (state === 'unknown' || state === 'running') throw this.failure(label, reply);
    }
    return reply.TxnId !== undefined && reply.TxnId > 0 ? reply.TxnId : Number.POSITIVE_INFINITY;
  }

  async isMarked(label: string, guard: Guard): Promise<boolean> {
    return (await this.state(label, guard)) !== 'unknown';
  }

  /** Doris ignores `hidden_columns` when it is given `columns`. */
  private signHeader(): Record<string, string> {
    const { columns, jsonpaths } = this.#headers;
    const header = columns ? 'columns' : 'hidden_columns';
    const listed = this.#headers[header];
    if (listed?.includes(DELETE_SIGN)) return {};
    return {
      [header]: listed ? `${listed},${DELETE_SIGN}` : DELETE_SIGN,
      ...(jsonpaths && { jsonpaths: jsonpaths.replace(/]\s*$/, `,"$$.${DELETE_SIGN}"]`) }),
    };
  }

  private async put(
    headers: Record<string, string>,
    body: Buffer,
    guard: Guard,
  ): Promise<LoadReply> {
    const node = this.#autoRedirect ? this.#client.frontend : await this.nextBackend(guard);
    return this.#client.json(node, this.#path, { method: 'PUT', headers, body }, guard);
  }

  private async nextBackend(guard: Guard): Promise<URL> {
    const { backends } = await this.#client.get<{
      backends: { ip: string; http_port: number; is_alive: boolean }[];
    }>('/api/backends?is_alive=true', guard);
    const alive = backends.filter((backend) => backend.is_alive);
    const backend = alive[this.#turn++ % alive.length];
    if (!backend) throw outage('Doris has no live backend.');
    const host = backend.ip.includes(':') ? `[${backend.ip}]` : backend.ip;
    return new URL(`${this.#client.frontend.protocol}//${host}:${backend.http_port}`);
  }

  private failure(label: string, reply: LoadReply): HeadraceError {
    return outage(`Doris did not take the load "${label}": ${this.#client.quote(reply.Message)}`);
  }
}

function failsWith({ Status, Message = '' }: LoadReply, message: RegExp): boolean {
  return Status === 'Fail' && message.test(Message);
}

function headersOf(properties: Readonly<Record<string, string>>): Record<string, string> {
  const headers: Record<string, string> = { ...DEFAULT_HEADERS };
  for (const [name, value] of Object.entries(properties)) {
    // Node writes headers as Latin-1, and Doris reads column names as UTF-8.
    if (value !== '') headers[name.toLowerCase()] = Buffer.from(value).toString('latin1');
  }
  for (const [name, only] of Object.entries({ format: 'json', compress_type: 'gz' })) {
    if ((headers[name]?.toLowerCase() ?? only) === only) continue;
    throw new HeadraceError(
      'usage',
      'DORIS_BAD_PROPERTY',
      `The Doris sink property "${name}" can only be "${only}". Change or remove it.`,
    );
  }
  return { ...headers, ...FIXED_HEADERS };
}
