import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const run = promisify(execFile);
const CACHE = fileURLToPath(new URL('../../.cache/java', import.meta.url));

/** For a JVM that lives for seconds on a small machine. */
export const QUICK_JVM = ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];

/** Builds a folder once for each `content`. It appears by rename, so racing callers are safe. */
async function cached(name: string, content: string, build: (dir: string) => Promise<unknown>) {
  const digest = createHash('sha256').update(content).digest('hex').slice(0, 12);
  const target = join(CACHE, `${name}-${digest}`);
  if (existsSync(target)) return target;
  await mkdir(CACHE, { recursive: true });
  const draft = await mkdtemp(`${target}.draft-`);
  try {
    await build(draft);
    await rename(draft, target);
  } catch (error) {
    if (!existsSync(target)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return target;
}

async function maven(cwd: string, goal: string, options: readonly string[]): Promise<void> {
  const plugin = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1';
  const env = {
    ...process.env,
    MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ''} ${QUICK_JVM.join(' ')}`,
  };
  await run('mvn', ['-B', '-q', `${plugin}:${goal}`, ...options], { cwd, env }).catch((error) => {
    throw new Error(`Maven could not resolve ${basename(cwd)}: ${error.stdout || error.message}`);
  });
}

/** The path of one file, by `group:artifact:version:type:classifier`. */
export async function artifact(coordinate: string): Promise<string> {
  const [, name = '', version, type, classifier] = coordinate.split(':');
  const dir = await cached(name, coordinate, (cwd) =>
    maven(cwd, 'copy', [`-Dartifact=${coordinate}`, '-DoutputDirectory=.']),
  );
  return join(dir, `${name}-${version}-${classifier}.${type}`);
}

/** The classpath of `group:artifact:version` coordinates and all that they need to run. */
export async function jars(name: string, coordinates: readonly string[]): Promise<string> {
  const dependencies = coordinates.map((coordinate) => {
    const [group, artifact, version] = coordinate.split(':');
    return `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>`;
  });
  const pom = `<project><modelVersion>4.0.0</modelVersion>
    <groupId>headrace</groupId><artifactId>${name}</artifactId><version>0</version>
    <dependencies>${dependencies.join('')}</dependencies></project>`;
  const dir = await cached(name, pom, async (cwd) => {
    await writeFile(join(cwd, 'pom.xml'), pom);
    await maven(cwd, 'copy-dependencies', ['-DoutputDirectory=libs', '-DincludeScope=runtime']);
  });
  return join(dir, 'libs', '*');
}

/** Compiles Java files, once for each content. Returns `classpath` with their classes added. */
export async function compileJava(sources: readonly string[], classpath: string): Promise<string> {
  const texts = await Promise.all(sources.map((source) => readFile(source, 'utf8')));
  const flags = [...QUICK_JVM.map((flag) => `-J${flag}`), '-encoding', 'UTF-8', '-proc:none'];
  const dir = await cached(basename(sources[0]!, '.java'), classpath + texts.join(), (out) =>
    run('javac', [...flags, '-cp', classpath, '-d', out, ...sources]),
  );
  return dir + delimiter + classpath;
}

/** Runs a source file's class, which is in no package, to its end. Returns what it printed. */
export async function runJava(
  source: string,
  classpath: string,
  args: readonly string[] = [],
  input = '',
): Promise<string> {
  const classes = await compileJava([source], classpath);
  const command = [...QUICK_JVM, '-Xmx512m', '-cp', classes, basename(source, '.java'), ...args];
  const running = run('java', command, { maxBuffer: 500_000_000 });
  running.child.stdin?.end(input);
  return (await running).stdout;
}
