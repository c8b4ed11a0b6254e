import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** A stand-in for a Confluent-style schema registry, on loopback, for logins and faults. */
export async function startSchemaRegistry({ username = '', password = '' } = {}) {
  const authorization = `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  const schemas = [];
  const subjects = new Map<string, number[]>();
  const requests: string[] = [];
  let failure: number | undefined;

  /** Returns the schema's id. `more` may hold `references` and `schemaType`. */
  function register(subject: string, definition, more = {}) {
    const schema = typeof definition === 'string' ? definition : JSON.stringify(definition);
    const id =
      schemas.findIndex((known) => known.schema === schema) + 1 ||
      schemas.push({ schema, ...more });
    subjects.set(subject, [...new Set([...(subjects.get(subject) ?? []), id])]);
    return id;
  }

  async function answer(request) {
    const error = (status, error_code, message) => [status, { error_code, message }];
    const [, root, name, rest, version] = request.url
      .split('?')[0]
      .split('/')
      .map(decodeURIComponent);
    if (failure) return error(failure, failure, 'Failure');
    if (username && request.headers.authorization !== authorization) {
      return error(401, 401, 'Unauthorized');
    }
    // An id that is no Java int matches no route.
    if (root === 'schemas' && rest < 2 ** 31) {
      return schemas[rest - 1] ? [200, schemas[rest - 1]] : error(404, 40403, 'Schema not found');
    }
    if (root !== 'subjects') return error(404, 404, 'HTTP 404 Not Found');
    if (request.method === 'POST') {
      const { schema, ...more } = await json(request);
      return [200, { id: register(name, schema, more) }];
    }
    if (!subjects.has(name)) return error(404, 40401, 'Subject not found');
    const id = subjects.get(name).at(version === 'latest' ? -1 : version - 1);
    return id ? [200, { subject: name, id, ...schemas[id - 1] }] : error(404, 40402, 'No version');
  }

  const server = createServer(async (request, response) => {
    requests.push(`${request.method} ${request.url}`);
    const [status, body] = await answer(request);
    response.writeHead(status, { 'content-type': 'application/vnd.schemaregistry.v1+json' });
    response.end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    register,
    /** Answers everything with this HTTP status, until it is called with none. */
    failWith(status?: number) {
      failure = status;
    },
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
