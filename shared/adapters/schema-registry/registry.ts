import { crc32 } from 'node:zlib';
import { HeadraceError, messageOf } from '../../errors.js';
import type { LocalSchemas } from '../../formats/format.js';
import type { SchemaId } from '../../formats/frame.js';

export interface RegistryOptions {
  /** One URL, or several with commas between. Default: the variable `SCHEMA_REGISTRY_URL`. */
  readonly url?: string | undefined;
  /** Default: `SCHEMA_REGISTRY_USERNAME`. */
  readonly username?: string | undefined;
  /** Default: `SCHEMA_REGISTRY_PASSWORD`. */
  readonly password?: string | undefined;
}

export interface Reference {
  /** What the schema calls it: an Avro type, a `.proto` file's path, or a `$ref`. */
  readonly name: string;
  readonly subject: string;
  readonly version: number;
}

export interface RegisteredSchema {
  readonly schema: string;
  /** Absent for Avro. */
  readonly schemaType?: string;
  /** With its context, if the registry says. */
  readonly subject?: string;
  readonly references?: readonly Reference[] | undefined;
}

interface Endpoint {
  readonly base: string;
  readonly host: string;
  readonly headers: Readonly<Record<string, string>>;
}

interface Reply {
  readonly host: string;
  readonly status: number;
  readonly body: { readonly error_code?: number; readonly message?: string };
}

const TIMEOUT_MS = 30_000;
const SUBJECT_NOT_FOUND = 40401;
const SCHEMA_NOT_FOUND = 40403;
const GUIDS = '/schemas/guids/';
const FIRST_LOCAL_ID = 2 ** 30;
const UNUSED_ID = 2 ** 31 - 1;

/** A client of a Confluent-style schema registry. Nothing that it throws holds the password. */
export class SchemaRegistry {
  local: LocalSchemas | undefined;
  readonly #endpoints: readonly Endpoint[];

  constructor(options: RegistryOptions, env: NodeJS.ProcessEnv) {
    const {
      url = env.SCHEMA_REGISTRY_URL ?? '',
      username = env.SCHEMA_REGISTRY_USERNAME,
      password = env.SCHEMA_REGISTRY_PASSWORD,
    } = options;
    this.#endpoints = url.split(',').map((one) => endpointOf(one.trim(), username, password));
  }

  /**
   * Each context numbers its own schemas, and the registry finds the context by `subject`.
   * Undefined only if the registry itself says so: a proxy's 404 is an outage.
   */
  async byId(id: SchemaId, subject?: string): Promise<RegisteredSchema | undefined> {
    if (typeof id === 'string') return this.byGuid(id);
    if (this.local?.byId.has(id)) return this.local.byId.get(id) as RegisteredSchema;
    const query = subject ? `?subject=${encodeURIComponent(subject)}` : '';
    const reply = await this.request(`/schemas/ids/${id}${query}`);
    // A schema may be registered under its record's name, and not its topic's.
    if ([403, 404].includes(reply.status) && subject && subject !== contextOf(subject))
      return this.byId(id, contextOf(subject));
    return reply.body.error_code === SCHEMA_NOT_FOUND ? undefined : accepted(reply);
  }

  private async byGuid(guid: string): Promise<RegisteredSchema | undefined> {
    const reply = await this.request(GUIDS + guid);
    if (reply.status !== 404) return accepted(reply);
    // An older registry has no such route. It is told from a proxy by one that it has.
    if (reply.body.error_code !== SCHEMA_NOT_FOUND) await this.byId(UNUSED_ID);
    return undefined;
  }

  /** Undefined if there is no such subject, or if an optional one may not be read. */
  async latest(
    subject: string,
    isOptional: boolean,
  ): Promise<(RegisteredSchema & { readonly id: number }) | undefined> {
    const reply = await this.request(`${versionsOf(subject)}/latest`);
    const isAbsent =
      reply.body.error_code === SUBJECT_NOT_FOUND || (isOptional && reply.status === 403);
    return isAbsent ? undefined : accepted(reply);
  }

  /** Returns the schema's id, which is the old one if the subject has the schema already. */
  async register(
    subject: string,
    { schema, schemaType, references }: RegisteredSchema,
  ): Promise<number> {
    // A draft would become the latest version, which production's writers take.
    if (this.local && !this.local.isLive) return localIdOf({ schema });
    // Older registries know only Avro, and refuse to be told so.
    const body = { schema, references, ...(schemaType !== 'AVRO' && { schemaType }) };
    const reply = await this.request(versionsOf(subject), JSON.stringify(body));
    if (reply.status !== 409 && reply.status !== 422) return accepted<{ id: number }>(reply).id;
    throw new HeadraceError(
      'usage',
      'SCHEMA_REFUSED',
      `The registry refused the schema for "${subject}". Change it: ${reply.body.message}`,
    );
  }

  /** The text of every schema that this one needs, by name, each after those that it needs in turn. */
  async referencesOf(
    schema: RegisteredSchema,
    subject: string | undefined,
  ): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    const seen = new Set<string>();
    const follow = async (from: RegisteredSchema, context: string): Promise<void> => {
      for (const reference of from.references ?? []) {
        const own = contextOf(reference.subject) ? reference.subject : context + reference.subject;
        const path = `${versionsOf(own)}/${reference.version === -1 ? 'latest' : reference.version}`;
        const name = reference.name ?? path;
        if (seen.has(name)) continue;
        seen.add(name);
        // A deleted version still defines the types of the records that were written with it.
        const next = accepted<RegisteredSchema>(await this.request(`${path}?deleted=true`));
        await follow(next, contextOf(own));
        found.set(name, next.schema);
      }
    };
    await follow(schema, contextOf(schema.subject) || contextOf(subject));
    return found;
  }

  private async request(path: string, body?: string): Promise<Reply> {
    const failures: string[] = [];
    for (const { base, host, headers } of this.#endpoints) {
      try {
        const signal = AbortSignal.timeout(TIMEOUT_MS);
        const method = body ? 'POST' : 'GET';
        const response = await fetch(base + path, { method, headers, body, signal });
        const [status, text] = [response.status, await response.text()];
        const isJson = response.headers.get('content-type')?.includes('json');
        if (isJson && status < 500) return { host, status, body: JSON.parse(text) };
        if (status === 404 && path.startsWith(GUIDS)) return { host, status, body: {} };
        failures.push(`${host}: HTTP ${status}`);
      } catch (error) {
        failures.push(`${host}: ${messageOf((error as Error).cause ?? error)}`);
      }
    }
    throw outage(failures.join('; '));
  }
}

export function localIdOf({ schema }: RegisteredSchema): number {
  return FIRST_LOCAL_ID + (crc32(schema) % (UNUSED_ID - FIRST_LOCAL_ID));
}

function endpointOf(address: string, username?: string, password?: string): Endpoint {
  if (!/^https?:/.test(address) || !URL.canParse(address)) {
    throw new HeadraceError(
      'usage',
      'NO_SCHEMA_REGISTRY',
      "Set SCHEMA_REGISTRY_URL to the registry's http(s) URL, or pass the format a url.",
    );
  }
  const url = new URL(address);
  const user = username || decodeURIComponent(url.username);
  const token = Buffer.from(`${user}:${password ?? decodeURIComponent(url.password)}`);
  return {
    base: url.origin + url.pathname.replace(/\/$/, ''),
    host: url.host,
    headers: {
      'content-type': 'application/vnd.schemaregistry.v1+json',
      ...(user && { authorization: `Basic ${token.toString('base64')}` }),
    },
  };
}

/** The start of a subject such as `:.staging:orders-value`. Empty in the default context. */
export function contextOf(subject: string | undefined): string {
  return /^:\.[^:]*:/.exec(subject ?? '')?.[0] ?? '';
}

function versionsOf(subject: string): string {
  return `/subjects/${encodeURIComponent(subject)}/versions`;
}

function accepted<T>({ host, status, body }: Reply): T {
  if (status === 200) return body as T;
  throw outage(`${host}: HTTP ${status}`);
}

function outage(detail: string): HeadraceError {
  return new HeadraceError(
    'outage',
    'SCHEMA_REGISTRY_UNAVAILABLE',
    `The schema registry gave no answer (${detail}). If this lasts, check its URL and credentials.`,
  );
}
