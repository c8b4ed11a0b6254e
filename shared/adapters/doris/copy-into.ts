import { DorisClient, redirectTarget } from './client.js';
import {
  DEFAULT_LABEL_RETENTION,
  type DorisConnection,
  type LabelRetention,
  type TableName,
} from './connection.js';
import {
  BAD_DATA,
  checkAllLoaded,
  type DorisTransport,
  type Guard,
  type LabelState,
  type Load,
  type LoadResult,
  outage,
  type TableSchema,
} from './transport.js';

/** No property overrides these: loading a file once, and finding bad rows, depend on them. */
const FIXED_PROPERTIES = {
  'copy.async': 'false',
  'copy.force': 'false',
  'copy.on_error': 'abort_statement',
  'file.type': 'json',
  'file.strip_outer_array': 'false',
};

const NOTHING_TO_COPY = /No files can be copied, matched (\d+) files/;

interface CopyResult {
  readonly state?: string;
  readonly msg?: string;
  readonly loadedRows?: string;
  readonly filterRows?: string;
  readonly unselectRows?: string;
}

/**
 * Loads by `COPY INTO`, in cloud mode. A label is the name of a staged file, which Doris copies
 * only once. A marker is a file that is not JSON: it stays staged, and copying it only shows
 * whether it is there.
 */
export class CopyInto implements DorisTransport {
  readonly retention: LabelRetention;
  readonly #client: DorisClient;
  readonly #properties: Readonly<Record<string, string>>;

  constructor(
    private readonly table: TableName,
    connection: DorisConnection,
  ) {
    const { ms = DEFAULT_LABEL_RETENTION.ms } = connection.labelRetention ?? {};
    this.retention = { ms, count: Number.POSITIVE_INFINITY };
    this.#client = new DorisClient(connection);
    // The others are Stream Load headers, which the statement would refuse.
    const own = Object.entries(connection.properties ?? {}).filter(([name]) =>
      /^(copy|file)\./.test(name),
    );
    this.#properties = {
      'copy.strict_mode': 'true',
      'file.num_as_string': 'true',
      ...Object.fromEntries(own),
      ...FIXED_PROPERTIES,
    };
  }

  get howToMark(): string {
    const url = new URL('/copy/upload', this.#client.frontend);
    return `curl -L -u USER -X PUT -d marker -H fileName:LABEL ${url}`;
  }

  schema(guard: Guard): Promise<TableSchema> {
    return this.#client.schema(this.table, guard);
  }

  async load(load: Load, guard: Guard): Promise<LoadResult> {
    await this.upload(load.label, load.body, guard);
    const result = await this.copy(load.label, load.signed, guard);
    if (filesMatched(result)) return { kind: 'repeat' };
    if (result.state === 'FINISHED') {
      checkAllLoaded(load, Number(result.loadedRows) + Number(result.unselectRows || 0));
      return { kind: 'loaded' };
    }
    if (!BAD_DATA.test(result.msg ?? '')) throw this.failure(load.label, result);
    const message = this.#client.quote(result.msg);
    return { kind: 'rejected', badRows: Number(result.filterRows || 0), message };
  }

  /** Only copying a file tells whether it was copied before. */
  async state(): Promise<LabelState> {
    return 'unknown';
  }

  async mark(label: string, guard: Guard): Promise<number> {
    await this.upload(label, Buffer.from('marker'), guard);
    return 0;
  }

  async isMarked(label: string, guard: Guard): Promise<boolean> {
    const result = await this.copy(label, false, guard);
    const matched = filesMatched(result);
    if (matched !== undefined) return matched > 0;
    if (BAD_DATA.test(result.msg ?? '')) return true;
    throw this.failure(label, result);
  }

  private async upload(fileName: string, body: Buffer, guard: Guard): Promise<void> {
    const client = this.#client;
    const url = new URL('/copy/upload', client.frontend);
    const ask = client.authorized({ method: 'PUT', headers: { fileName } });
    const answer = await client.send(url, ask, guard);
    if (answer.status !== 307) throw client.failure(url, answer);
    // The address is signed, and the object store must not see the password.
    const store = redirectTarget(url, answer.location);
    const stored = await client.send(store, { method: 'PUT', body }, guard);
    if (stored.status !== 200) throw client.failure(store, stored);
  }

  private async copy(file: string, signed: boolean, guard: Guard): Promise<CopyResult> {
    const properties = Object.entries({
      ...this.#properties,
      ...(signed && { 'copy.use_delete_sign': 'true' }),
    }).map(([name, value]) => `${literal(name)}=${literal(value)}`);
    const table = `${identifier(this.table.database)}.${identifier(this.table.name)}`;
    const sql = `COPY INTO ${table} FROM @~('{${file}}') PROPERTIES (${properties.join(',')})`;
    const body = Buffer.from(JSON.stringify({ sql }));
    const { data } = await this.#client.json<{
      data?: { result?: CopyResult; exception?: string };
    }>(
      this.#client.frontend,
      '/copy/query',
      { method: 'POST', headers: { 'content-type': 'application/json' }, body },
      guard,
    );
    return data?.result ?? { msg: data?.exception };
  }

  private failure(file: string, { msg }: CopyResult): Error {
    return outage(`Doris did not copy the file "${file}": ${this.#client.quote(msg)}`);
  }
}

/** How many files matched, if none was left to copy. */
function filesMatched({ msg = '' }: CopyResult): number | undefined {
  const match = NOTHING_TO_COPY.exec(msg);
  return match ? Number(match[1]) : undefined;
}

function literal(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

function identifier(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}
