import { execFile } from 'node:child_process';
import { chown, realpath } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { MongoClient } from 'mongodb';
import { expect, onTestFinished } from 'vitest';
import { condaEnvironment } from './conda.js';
import { freeAddresses } from './kafka.js';
import { startServer } from './server.js';

// Each database comes with `connector(index)`: the keys of a Debezium connector that reads it.

const run = promisify(execFile);
const STARTING = { timeout: 120_000, interval: 300 };
const NOBODY = 65_534;

const freePort = async () => (await freeAddresses(['server'])).server.split(':')[1];

/** MySQL on loopback, with a row binlog. `sql` gives a result's rows as lines of text. */
export async function startMySql() {
  const bin = join(await condaEnvironment('mysql-server=8', 'mysql-client=8'), 'bin');
  const port = await freePort();
  const server = await startServer(async (dir) => {
    const mysqld = [
      ...[
        join(bin, 'mysqld'),
        '--no-defaults',
        `--user=${userInfo().username}`,
        `--datadir=${dir}/data`,
      ],
      ...[
        '--innodb-flush-method=nosync',
        '--innodb-redo-log-capacity=8M',
        '--innodb-doublewrite=0',
      ],
    ];
    await run(mysqld[0], [...mysqld.slice(1), '--initialize-insecure']);
    return [
      ...mysqld,
      ...[`--port=${port}`, '--bind-address=127.0.0.1', `--socket=${dir}/socket`, '--mysqlx=0'],
      ...['--server-id=1', '--sync-binlog=0', '--default-time-zone=+00:00'],
    ];
  });
  async function sql(statements: string): Promise<string[]> {
    const login = ['--no-defaults', '-h127.0.0.1', `-P${port}`, '-uroot'];
    const running = run(join(bin, 'mysql'), [...login, '--default-character-set=utf8mb4', '-NBr']);
    running.child.stdin.on('error', () => {}).end(statements);
    return (await running).stdout.split('\n').filter(Boolean);
  }
  await expect.poll(() => sql('SELECT 1').catch(() => server.output), STARTING).toEqual(['1']);
  const connector = {
    'connector.class': 'io.debezium.connector.mysql.MySqlConnector',
    'database.hostname': '127.0.0.1',
    'database.port': port,
    'database.user': 'root',
    'include.schema.changes': false,
    'bigint.unsigned.handling.mode': 'precise',
    'schema.history.internal': 'io.debezium.relational.history.MemorySchemaHistory',
  };
  return {
    sql,
    connector: (index: number) => ({ ...connector, 'database.server.id': 100 + index }),
  };
}

/** PostgreSQL on loopback, with logical replication. `sql` gives a result's rows as lines of text. */
export async function startPostgres() {
  const home = await realpath(await condaEnvironment('postgresql=17'));
  const port = await freePort();
  // PostgreSQL refuses to run as root, and another user may not be able to reach the project.
  const user = userInfo().uid === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  const server = await startServer(
    async (dir) => {
      const bin = user ? join(dir, 'home/bin') : join(home, 'bin');
      if (user)
        await Promise.all([run('cp', ['-R', home, `${dir}/home`]), chown(dir, NOBODY, NOBODY)]);
      const cluster = ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale'];
      await run(join(bin, 'initdb'), [...cluster, '--no-sync'], { cwd: dir, ...user });
      return [
        ...[join(bin, 'postgres'), '-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', '', '-F'],
        ...[
          '--wal_level=logical',
          '--timezone=GMT',
          '--max_replication_slots=20',
          '--max_wal_senders=20',
        ],
      ];
    },
    { ...user, stopWith: 'SIGQUIT' },
  );
  async function sql(statements: string): Promise<string[]> {
    const login = ['-X', '-h127.0.0.1', `-p${port}`, '-Upostgres', '-vON_ERROR_STOP=1'];
    const running = run(join(home, 'bin/psql'), [...login, '-qAt'], {
      env: { PGCLIENTENCODING: 'UTF8' },
      maxBuffer: 100_000_000,
    });
    running.child.stdin.on('error', () => {}).end(statements);
    return (await running).stdout.split('\n').filter(Boolean);
  }
  await expect.poll(() => sql('SELECT 1').catch(() => server.output), STARTING).toEqual(['1']);
  const connector = (index: number) => ({
    'connector.class': 'io.debezium.connector.postgresql.PostgresConnector',
    'database.hostname': '127.0.0.1',
    'database.port': port,
    'database.user': 'postgres',
    'database.dbname': 'postgres',
    'plugin.name': 'pgoutput',
    'slot.name': `slot${index}`,
    'publication.name': `publication${index}`,
  });
  return { sql, connector };
}

/** MongoDB on loopback, as a replica set of one, since only those have change streams. */
export async function startMongo() {
  const mongod = join(await condaEnvironment('mongodb=8'), 'bin/mongod');
  const port = await freePort();
  await startServer(async (dir) => [
    ...[mongod, '--dbpath', dir, '--bind_ip', '127.0.0.1', '--port', port, '--nounixsocket'],
    ...['--replSet', 'one', '--wiredTigerCacheSizeGB', '0.25', '--oplogSize', '200'],
  ]);
  const host = `127.0.0.1:${port}`;
  const client = new MongoClient(`mongodb://${host}/?directConnection=true`, {
    serverSelectionTimeoutMS: STARTING.timeout,
    writeConcern: { w: 1 },
  });
  onTestFinished(() => client.close());
  const admin = client.db('admin');
  await admin.command({ replSetInitiate: { _id: 'one', members: [{ _id: 0, host }] } });
  await expect
    .poll(async () => (await admin.command({ hello: 1 })).isWritablePrimary, STARTING)
    .toBe(true);
  const connector = () => ({
    'connector.class': 'io.debezium.connector.mongodb.MongoDbConnector',
    'mongodb.connection.string': `mongodb://${host}/?replicaSet=one`,
  });
  return { database: client.db('shop'), connector };
}
