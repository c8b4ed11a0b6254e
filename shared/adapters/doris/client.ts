import { HeadraceError, messageOf } from '../../errors.js';
import type { DorisConnection, TableName } from './connection.js';
import { exchange, type Reply, type Request } from './http.js';
import { type Guard, outage, type TableSchema } from './transport.js';

const MAX_REDIRECTS = 3;
const QUERY = '/api/query/default_cluster/';
const NUMERIC = /^(\w*INT|FLOAT|DOUBLE|DECIMAL)/i;
const USER_INFO = /(?<=:\/\/)\S*@/g;

/** What a frontend answers. Its errors come with HTTP 200, in either pair of fields. */
interface FrontendReply {
  readonly code?: number;
  readonly status?: string;
  readonly msg?: string;
  readonly data?: unknown;
}

/** Speaks HTTP to a cluster. Nothing that it throws holds the password or has a `cause`. */
export class DorisClient {
  readonly #connection: DorisConnection;
  readonly #authorization: string;
  readonly #secrets: readonly string[];
  readonly #frontends: URL[];

  constructor(connection: DorisConnection) {
    const { user, password = '', urls } = connection;
    if (urls.length === 0) throw badUrl();
    const token = Buffer.from(`${user}:${password}`).toString('base64');
    this.#connection = connection;
    this.#authorization = `Basic ${token}`;
    this.#secrets = password ? [token, password, encodeURIComponent(password)] : [];
    this.#frontends = urls.map((url) => frontendUrl(url.trim(), connection));
  }

  /** The frontend that answered last. */
  get frontend(): URL {
    return this.#frontends[0]!;
  }

  async schema(table: TableName, guard: Guard): Promise<TableSchema> {
    const { keysType, properties } = await this.get<{
      keysType?: string;
      properties: { name: string; type: string }[];
    }>(`${tablePath(table)}/_schema`, guard);
    return {
      uniqueKey: keysType === 'UNIQUE_KEYS',
      columns: properties.map(({ name }) => name),
      numeric: properties.filter(({ type }) => NUMERIC.test(type)).map(({ name }) => name),
    };
  }

  async addColumn(table: TableName, column: string, type: string, guard: Guard): Promise<void> {
    const [database, name, added] = [table.database, table.name, column].map(
      (each) => `\`${each.replaceAll('`', '``')}\``,
    );
    const stmt = `ALTER TABLE ${database}.${name} ADD COLUMN ${added} ${type}`;
    const path = `${QUERY}${encodeURIComponent(table.database)}`;
    const headers = { 'content-type': 'application/json' };
    const body = Buffer.from(JSON.stringify({ stmt }));
    await this.json(this.frontend, path, { method: 'POST', headers, body }, guard);
  }

  /** Reads from the first frontend that answers. */
  async get<T>(path: string, guard: Guard): Promise<T> {
    for (let left = this.#frontends.length - 1; ; left--) {
      const { frontend } = this;
      try {
        const reply = await this.json<FrontendReply>(frontend, path, { method: 'GET' }, guard);
        return (reply.data ?? reply) as T;
      } catch (error) {
        if (!(error instanceof HeadraceError && error.code === 'DORIS_UNAVAILABLE')) throw error;
        if (this.frontend === frontend) this.#frontends.push(this.#frontends.shift()!);
        if (left === 0) throw error;
      }
    }
  }

  /** Follows redirects with the whole request, and throws a frontend's errors. */
  async json<T>(node: URL, path: string, request: Request, guard: Guard): Promise<T> {
    let url = new URL(path, node);
    let reply = await this.send(url, this.authorized(request), guard);
    for (let hops = 0; reply.status === 307 && hops < MAX_REDIRECTS; hops++) {
      url = redirectTarget(url, reply.location?.replace(USER_INFO, ''));
      reply = await this.send(url, this.authorized(request), guard);
    }
    const body = reply.status === 200 ? parse(reply.text) : undefined;
    if (!body || body.status === 'FAILED' || (body.code ?? 0) !== 0) throw this.failure(url, reply);
    return body as T;
  }

  authorized(request: Request): Request {
    return { ...request, headers: { ...request.headers, authorization: this.#authorization } };
  }

  async send(url: URL, request: Request, guard: Guard): Promise<Reply> {
    const signal = await guard();
    try {
      return await exchange(url, request, this.#connection, signal);
    } catch (error) {
      const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
      throw outage(`Doris at ${url.host} did not answer: ${this.quote(cause)}`);
    }
  }

  failure(url: URL, { status, text }: Reply): HeadraceError {
    const { msg, data } = parse(text) ?? {};
    const detail = [msg, data].filter((part) => typeof part === 'string').join(': ');
    const said = this.quote(detail || `HTTP ${status}`);
    const advice = /unauthorized|access denied|denied to user|HTTP 40[13]/i.test(said)
      ? ` Check the user, its password and its ${privilegeFor(url)} privilege.`
      : '';
    return outage(`Doris at ${url.host} refused ${url.pathname}: ${said}.${advice}`);
  }

  /** Makes the cluster's own words safe to show. */
  quote(text: string | undefined): string {
    let safe = (text ?? 'no reason given').slice(0, 4_000).replace(USER_INFO, '');
    for (const secret of this.#secrets) safe = safe.replaceAll(secret, '***');
    return safe.slice(0, 1_000);
  }
}

export function tablePath({ database, name }: TableName): string {
  return `/api/${encodeURIComponent(database)}/${encodeURIComponent(name)}`;
}

export function redirectTarget(from: URL, location: string | undefined): URL {
  if (!location || !URL.canParse(location, from.href)) {
    throw outage(`Doris at ${from.host} redirected to an address that is not a URL.`);
  }
  const target = new URL(location, from);
  if (from.protocol === 'https:' && target.protocol !== 'https:') {
    throw outage(
      `Doris at ${from.host} redirected to ${target.host} without TLS. Turn on TLS there too.`,
    );
  }
  return target;
}

function privilegeFor({ pathname }: URL): string {
  if (pathname.startsWith(QUERY)) return 'ALTER';
  return pathname.endsWith('/_schema') ? 'SELECT' : 'LOAD';
}

function frontendUrl(address: string, { tls, port = 8030 }: DorisConnection): URL {
  const hasScheme = /^https?:\/\//.test(address);
  const text = hasScheme ? address : `${tls ? 'https' : 'http'}://${address}`;
  if (!URL.canParse(text)) throw badUrl();
  const url = new URL(text);
  if (url.username || url.password) throw badUrl();
  if (!/:\d+\/?$/.test(address)) url.port = String(port);
  if (tls) url.protocol = 'https:';
  return url;
}

function badUrl(): HeadraceError {
  return new HeadraceError(
    'usage',
    'DORIS_BAD_URL',
    'Give each Doris frontend as host, host:port or a URL, with the user and password set apart.',
  );
}

function parse(text: string): FrontendReply | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
