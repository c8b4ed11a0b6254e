import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { finishTransaction, Stage, streamLoad } from './doris-backend.js';
import { DorisModel } from './doris-model.js';

export { DorisModel, modelTransport } from './doris-model.js';

/** What happens to one load that has rows. */
export type DorisFault =
  | 'ok'
  | 'drop'
  | 'commit-then-drop'
  | 'abort'
  | 'closed'
  | 'publish-timeout'
  /** The connection drops, and the load keeps running until the promise resolves. */
  | Promise<void>
  /** The load runs, with its connection open, until the function resolves. */
  | (() => Promise<void>);

export interface DorisOptions {
  user?: string;
  password?: string;
  model?: DorisModel;
  /** The frontend's port. By default, a free one. */
  port?: number;
  tls?: { key: string; cert: string };
  /** How a load with a bad row ends. Versions differ. */
  badRowMessage?: string;
  /** Takes in a request's body. */
  receive?(request: IncomingMessage): Promise<Buffer>;
}

/** A stand-in for Doris on loopback: a frontend, a backend and cloud mode's object store. */
export async function startDoris(options: DorisOptions = {}) {
  const { user = 'loader', password = 's3cr3t/p@ss#word', model = new DorisModel(), tls } = options;
  const { badRowMessage = '[DATA_QUALITY_ERROR]too many filtered rows' } = options;
  const authorization = `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
  const scheme = tls ? 'https' : 'http';
  const stage = new Stage();
  const faults: DorisFault[] = [];
  const requests = [];
  const controls = { down: false };

  async function bodyOf(request, response) {
    if (request.headers.expect) response.writeContinue();
    return options.receive?.(request) ?? Buffer.concat(await request.toArray());
  }

  async function frontend(request, response, url: URL) {
    const ok = (data) => ({ msg: 'success', code: 0, data, count: 0 });
    const redirect = (location) => void response.writeHead(307, { location }).end();
    const [, , database, name, action] = url.pathname.split('/').map(decodeURIComponent);
    if (request.headers.authorization !== authorization) {
      return { msg: 'Unauthorized', code: 401, data: `Access denied for ${user}`, count: 0 };
    }
    if (action === '_stream_load' && !request.headers.expect) {
      return { status: 'FAILED', msg: 'There is no 100-continue header' };
    }
    if (url.pathname.includes('/_stream_load')) {
      const userInfo = `${user}:${encodeURIComponent(password)}`;
      return redirect(`${scheme}://${userInfo}@127.0.0.1:${be.port}${url.pathname}?`);
    }
    if (name === 'get_load_state') return ok(model.state(database, url.searchParams.get('label')));
    if (action === '_schema') {
      const table = model.table(`${database}.${name}`);
      if (!table) return { msg: 'Error', code: 1, data: `Unknown table '${name}'`, count: 0 };
      const properties = Object.entries(table.columns).map(([column, type]) => ({
        name: column,
        type: /^\w+/.exec(type)[0].toUpperCase(),
      }));
      return ok({
        status: 200,
        keysType: table.uniqueKey ? 'UNIQUE_KEYS' : 'DUP_KEYS',
        properties,
      });
    }
    if (url.pathname.startsWith('/api/query/')) {
      const { stmt } = JSON.parse(String(await bodyOf(request, response)));
      const [, within, table, column, type] =
        /^ALTER TABLE `(.+?)`\.`(.+?)` ADD COLUMN `(.+?)` (\S+)$/.exec(stmt);
      model.alterColumn(`${within}.${table}`, column, type);
      return ok({ type: 'exec_status' });
    }
    if (url.pathname === '/api/backends') {
      return ok({ backends: [{ ip: '127.0.0.1', http_port: be.port, is_alive: true }] });
    }
    if (url.pathname === '/copy/upload') {
      const file = encodeURIComponent(request.headers.filename);
      return redirect(`${scheme}://127.0.0.1:${store.port}/${file}?Signature=signed`);
    }
    if (url.pathname !== '/copy/query') return void response.writeHead(404).end();
    const { sql } = JSON.parse(String(await bodyOf(request, response)));
    const fault = faults.shift();
    if (fault === 'drop') return void response.destroy();
    if (fault === 'abort') return ok({ result: { state: 'CANCELLED', msg: 'backend is down' } });
    const data = stage.copy(model, sql);
    return fault === 'commit-then-drop' ? void response.destroy() : ok(data);
  }

  async function backend(request, response, url: URL) {
    const [, , database, name] = url.pathname.split('/').map(decodeURIComponent);
    const { headers } = request;
    if (headers.authorization !== authorization) {
      return { Status: 'Fail', Message: '[NOT_AUTHORIZED]no valid Basic authorization' };
    }
    if (url.pathname.endsWith('_2pc')) return finishTransaction(model, database, headers);
    const body = await bodyOf(request, response);
    const fault = body.length > 0 ? faults.shift() : undefined;
    if (fault === 'drop') return void response.destroy();
    const beforeCommit = async () => {
      if (typeof fault === 'function') await fault();
      if (fault instanceof Promise) {
        response.destroy();
        await fault;
      }
      if (fault === 'closed') return '[INTERNAL_ERROR]cancelled: closed';
      return fault === 'abort' ? '[INTERNAL_ERROR]tablet writer failed' : undefined;
    };
    const reply = await streamLoad(model, {
      database,
      name,
      headers,
      body,
      beforeCommit,
      badRowMessage,
    });
    if (fault === 'commit-then-drop') return void response.destroy();
    return fault === 'publish-timeout' ? { ...reply, Status: 'Publish Timeout' } : reply;
  }

  async function objectStore(request, response, url: URL) {
    if (request.headers.authorization || !url.searchParams.has('Signature')) {
      return void response.writeHead(400).end();
    }
    stage.files.set(decodeURIComponent(url.pathname.slice(1)), await bodyOf(request, response));
    response.end();
  }

  async function listen(node: string, handle, port = 0) {
    const serve = async (request, response) => {
      const url = new URL(request.url, 'http://127.0.0.1');
      requests.push({ node, path: url.pathname, headers: request.headers });
      if (controls.down) return void response.destroy();
      try {
        const reply = await handle(request, response, url);
        if (reply)
          response.setHeader('content-type', 'application/json').end(JSON.stringify(reply));
      } catch (error) {
        response.writeHead(500).end(String(error));
      }
    };
    const server = tls ? createSecureServer(tls, serve) : createServer(serve);
    server.keepAliveTimeout = 300_000;
    await once(server.on('checkContinue', serve).listen(port, '127.0.0.1'), 'listening');
    return { server, port: server.address().port };
  }

  const fe = await listen('frontend', frontend, options.port);
  const be = await listen('backend', backend);
  const store = await listen('store', objectStore);

  return {
    model,
    port: fe.port,
    /** For `DorisSink`. */
    connection: { urls: ['127.0.0.1'], port: fe.port, user, password },
    /** Every request so far: `{ node, path, headers }`. */
    requests,
    createTable: model.createTable.bind(model),
    rows: model.rows.bind(model),
    /** Queues one fault for each of the next loads. */
    fail: (...next: DorisFault[]) => void faults.push(...next),
    /** While down, every node drops every request. */
    setDown(down: boolean) {
      controls.down = down;
    },
    async stop() {
      for (const { server } of [fe, be, store]) {
        server.close().closeAllConnections();
        await once(server, 'close');
      }
    },
  };
}
