import { once } from 'node:events';
import { crc32 } from 'node:zlib';
import { startDoris } from './doris.js';

/*
 * The Doris stand-in as a program, for timing loaders. Its one table only counts a load's lines
 * and keeps them, so that the loader sets the pace. They are read when the parent asks.
 */
const { table, columns, bytes } = JSON.parse(process.argv[2]);

/** Filled before the clock starts, since the first use of memory costs more than a copy does. */
const room = Buffer.alloc(bytes, 1);
let used = 0;

async function receive(request) {
  const length = Number(request.headers['content-length']);
  if (!(used + length <= room.length)) return Buffer.concat(await request.toArray());
  const body = room.subarray(used, used + length);
  used += length;
  let at = 0;
  request.on('data', (chunk) => {
    at += chunk.copy(body, at);
  });
  await once(request, 'end');
  return body;
}

const doris = await startDoris({ receive });
doris.createTable(table, { columns: Object.fromEntries(columns.map((name) => [name, 'STRING'])) });

const bodies: Buffer[] = [];
const rows = { received: 0, committed: 0 };

function eachLine(body: Buffer, visit: (from: number, to: number) => void) {
  for (let from = 0, to = 0; from < body.length; from = to + 1) {
    to = body.indexOf(0x0a, from);
    if (to < 0) to = body.length;
    if (to > from) visit(from, to);
  }
}

doris.model.table(table).stage = (body: Buffer) => {
  let loaded = 0;
  eachLine(body, () => loaded++);
  rows.received += loaded;
  process.send(rows);
  const apply = () => {
    bodies.push(body);
    rows.committed += loaded;
    process.send(rows);
  };
  return { loaded, errors: [], failed: false, apply };
};

/** A loader may write a row's fields in any order. */
function inColumnOrder(line: Buffer) {
  const fields = JSON.parse(line.toString());
  const row = {};
  for (const name of columns) row[name] = fields[name];
  return JSON.stringify(row);
}

function sumOf(textOf: (line: Buffer) => Buffer | string) {
  let sum = 0;
  for (const body of bodies) {
    eachLine(body, (from, to) => {
      sum += crc32(textOf(body.subarray(from, to)));
    });
  }
  return sum;
}

process.on('message', (expected: number) => {
  process.send({
    isEqual: sumOf((line) => line) === expected || sumOf(inColumnOrder) === expected,
  });
});
process.on('disconnect', () => process.exit());
process.send(doris.connection);
