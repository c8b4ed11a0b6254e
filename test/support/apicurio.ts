import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { vi } from 'vitest';
import { freeAddresses } from './kafka.js';
import { artifact, QUICK_JVM } from './maven.js';
import { type ServerOptions, startServer } from './server.js';

const VERSION = '2.3.1.Final';

/** Apicurio Registry on loopback. `url` serves Confluent's API. */
export async function startApicurio(options: ServerOptions = {}) {
  const archive = await artifact(`io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`);
  const address = (await freeAddresses(['registry'])).registry!;
  const server = await startServer(async (dir) => {
    await promisify(execFile)('tar', ['-xzf', archive, '-C', dir]);
    return [
      ...['java', ...QUICK_JVM, '-Xmx384m', '-Dquarkus.http.host=127.0.0.1'],
      `-Dquarkus.http.port=${address.split(':')[1]}`,
      ...['-jar', `apicurio-registry-app-${VERSION}-runner.jar`],
    ];
  }, options);
  const url = `http://${address}/apis/ccompat/v6`;

  async function call(method: string, path: string, body?: object) {
    const headers = { 'content-type': 'application/vnd.schemaregistry.v1+json' };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.json();
  }

  /** Returns the schema's id. `more` may hold `references` and `schemaType`. */
  async function register(subject: string, definition: object | string, more = {}) {
    const schema = typeof definition === 'string' ? definition : JSON.stringify(definition);
    const reply = await call('POST', `/subjects/${subject}/versions`, { schema, ...more });
    return (reply as { id: number }).id;
  }

  await vi.waitFor(
    () => call('GET', '/subjects').catch(() => Promise.reject(new Error(server.output))),
    { timeout: 240_000, interval: 300 },
  );
  return { url, call, register };
}
