import { execFile } from 'node:child_process';
import { chmod, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { artifact, jars, runJava } from '../../support/maven.js';

const run = promisify(execFile);
const PROTOBUF = '4.33.0';
const GOOGLE_TYPES = '2.61.3';

const libraries = () =>
  jars('serializers', [
    'org.apache.avro:avro:1.12.1',
    `com.google.protobuf:protobuf-java:${PROTOBUF}`,
    `com.google.api.grpc:proto-google-common-protos:${GOOGLE_TYPES}`,
  ]);

export type Question = readonly [command: string, type: string, data: string];

/** The answers of `Serializers.java`, in order. */
export async function askJava(questions: readonly Question[]): Promise<string[]> {
  const source = fileURLToPath(new URL('Serializers.java', import.meta.url));
  const lines = questions.map((words) => words.join('\t')).join('\n');
  return (await runJava(source, await libraries(), [], lines)).split('\n').slice(0, -1);
}

/** Compiles a `.proto` file with protoc, against Google's own files. Returns its descriptors' path. */
export async function compileProto(source: string): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'headrace-proto-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const libs = dirname(await libraries());
  for (const jar of [`protobuf-java-${PROTOBUF}`, `proto-google-common-protos-${GOOGLE_TYPES}`])
    await run('jar', ['xf', join(libs, `${jar}.jar`), 'google'], { cwd });
  const system = process.platform === 'darwin' ? 'osx' : 'linux';
  const processor = process.arch === 'arm64' ? 'aarch_64' : 'x86_64';
  const protoc = await artifact(
    `com.google.protobuf:protoc:${PROTOBUF}:exe:${system}-${processor}`,
  );
  await chmod(protoc, 0o755);
  await writeFile(join(cwd, 'test.proto'), source);
  await run(protoc, ['--include_imports', '--descriptor_set_out=test.pb', 'test.proto'], { cwd });
  return join(cwd, 'test.pb');
}
