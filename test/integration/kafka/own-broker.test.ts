import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type KafkaBroker, startKafka } from '../../support/kafka.js';
import { newTopic, openLog } from '../../support/kafka-admin.js';
import { readWithJava } from '../../support/kafka-java.js';
import { appendOf, readAll, textsOf } from '../../support/log-conformance.js';

const SECURITY = 'org.apache.kafka.common.security';
const dir = mkdtempSync(join(tmpdir(), 'headrace-tls-'));
const user = { username: 'ada', password: 'right-secret' };
let kafka: KafkaBroker;
let identity: { ca: string; cert: string; key: string; passphrase: string };

function unsecuredToken(secondsLeft: number): string {
  const now = Date.now() / 1000;
  const parts = [{ alg: 'none' }, { sub: 'ada', iat: now - 60, exp: now + secondsLeft }];
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}

beforeAll(async () => {
  const openssl = (args: string) =>
    execFileSync('openssl', args.split(' '), { cwd: dir, encoding: 'utf8', stdio: 'pipe' });
  openssl(
    'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1',
  );
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => readFileSync(join(dir, name), 'utf8'));
  writeFileSync(join(dir, 'both.pem'), key + cert);
  const locked = openssl('pkcs8 -topk8 -in key.pem -passout pass:key-secret');
  identity = { ca: cert, cert, key: locked, passphrase: 'key-secret' };

  const login = (mechanism: string, module: string, options = '') => ({
    [`listener.name.sasl.${mechanism}.sasl.jaas.config`]: `${SECURITY}.${module} required ${options};`,
  });
  kafka = await startKafka({
    listeners: { MUTUAL: 'SSL', SASL: 'SASL_SSL' },
    format: ['256', '512'].flatMap((bits) => [
      '--add-scram',
      `SCRAM-SHA-${bits}=[name=${user.username},password=${user.password}]`,
    ]),
    properties: {
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': join(dir, 'both.pem'),
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': join(dir, 'cert.pem'),
      'listener.name.mutual.ssl.client.auth': 'required',
      'listener.name.sasl.oauthbearer.connections.max.reauth.ms': 1500,
      'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
      ...login('plain', 'plain.PlainLoginModule', `user_${user.username}="${user.password}"`),
      ...login('scram-sha-256', 'scram.ScramLoginModule'),
      ...login('scram-sha-512', 'scram.ScramLoginModule'),
      ...login(
        'oauthbearer',
        'oauthbearer.OAuthBearerLoginModule',
        'unsecuredLoginStringClaim_sub="broker"',
      ),
    },
  });
});
afterAll(async () => {
  await kafka?.stop();
  rmSync(dir, { recursive: true });
});

const signedIn = (sasl) =>
  openLog({ brokers: [kafka.listeners.SASL], tls: { ca: identity.ca }, sasl });
const mutual = (tls) => openLog({ brokers: [kafka.listeners.MUTUAL], tls });

async function expectToWork(log) {
  const topic = await newTopic(log);
  // The reply spans many TLS records, however it is compressed.
  const values = ['a', randomBytes(150_000).toString('hex')];
  await log.append([appendOf(topic, 0, values)]);
  expect(textsOf(await readAll(log, topic))).toEqual(values);
}

async function expectRefusal(log, code: string, secret = 'secret') {
  const error = await log.describe('any').catch((error) => error);
  expect(error).toMatchObject({ kind: 'usage', code });
  expect(inspect([error, log], { depth: null, showHidden: true })).not.toContain(secret);
}

describe('a secured broker', () => {
  it('takes a client certificate', () => expectToWork(mutual(identity)));

  it('is refused without TLS, trust, a client certificate or its passphrase', async () => {
    for (const tls of [
      false,
      true,
      { ca: identity.ca },
      { ...identity, passphrase: 'bad-secret' },
    ]) {
      await expectRefusal(mutual(tls), 'KAFKA_TLS');
    }
  });

  it.each(['plain', 'scram-sha-256', 'scram-sha-512'])(
    'takes only the right password by %s',
    async (mechanism) => {
      await expectToWork(signedIn({ mechanism, ...user }));
      await expectRefusal(signedIn({ mechanism, ...user, password: 'bad-secret' }), 'KAFKA_AUTH');
    },
  );

  it('takes a bearer token, and a new one when the session ends', async () => {
    let tokens = 0;
    const log = signedIn({
      mechanism: 'oauthbearer',
      token: async () => unsecuredToken(600 + tokens++),
    });
    await expectToWork(log);
    const before = tokens;
    await expect
      .poll(() => log.describe('any').then(() => tokens), { timeout: 30_000 })
      .toBeGreaterThan(before);
    await expectToWork(log);
  });

  it('refuses an expired token', async () => {
    const token = unsecuredToken(-30);
    await expectRefusal(
      signedIn({ mechanism: 'oauthbearer', token: async () => token }),
      'KAFKA_AUTH',
      token,
    );
  });
});

describe('a broker that is killed and restarted', () => {
  it('has each commit of two racing logs once, and gets its group back', async () => {
    const logs = [openLog({ brokers: kafka.brokers }), openLog({ brokers: kafka.brokers })];
    const topic = await newTopic(logs[0], 2);
    const sizes = [0, 0];
    const join = (i: number) =>
      logs[i].joinGroup({
        group: 'g',
        topics: [topic],
        onAssigned: (share) => void sizes.splice(i, 1, share.length),
      });
    await join(0);

    let restarted: Promise<void> | undefined;
    const commits = Array.from({ length: 16 }, (_, i) => i + 1);
    const writeAll = async (log) => {
      for (const commit of commits) {
        const appends = [0, 1].map((partition) => appendOf(topic, partition, [`${commit}`]));
        const write = () =>
          log.appendOnce({ writer: 'w', topic, commit }, appends).catch((error) => {
            expect(error.kind).toBe('outage');
            return write();
          });
        const writing = write();
        if (commit === 8) restarted ??= new Promise((go) => setTimeout(go, 5)).then(kafka.restart);
        await writing;
      }
    };
    await Promise.all(logs.map(writeAll));
    await restarted;

    const [seen] = await Promise.all([readWithJava(kafka.brokers, topic), join(1)]);
    expect(textsOf(seen)).toEqual([...commits, ...commits].map(String));
    await expect.poll(() => sizes, { timeout: 40_000 }).toEqual([1, 1]);
  });
});
