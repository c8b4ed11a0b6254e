import { expect, it } from 'vitest';
import { readBatch } from '../../shared/formats/batch-reader.js';
import { BatchWriter } from '../../shared/formats/batch-writer.js';
import { json } from '../../shared/formats/builtin.js';
import { JsonLineWriter } from '../../shared/formats/json-lines.js';
import { changed } from '../../shared/formats/records.js';
import { Chance } from '../simulation/chance.js';

function join(texts, allows = (_fields) => true) {
  const writer = new JsonLineWriter(allows);
  const batches = new BatchWriter();
  for (const [place, text] of texts.entries()) batches.add(place % 3 ? `${place}` : null, text, 0);
  const records = batches.finish().flatMap((batch) => readBatch(batch, 0));
  // Some hosts deliver records that lie in no batch.
  const isSound = records.every((record) =>
    writer.add(record.offset % 7 ? record : changed(record)),
  );
  return isSound ? writer.finish() : undefined;
}

const SOUND = [
  '{}',
  '{"a":1,"b":-0.5e-7,"c":"é\\n\\u00e9\\"","d":null}',
  '{"d": true, "a": 12345678901234567890.12}',
  '{"城市":"上海","a.*":[1,{"x":[]},"]"],"b":{"y":{"z":false}}}',
];

it('joins objects byte for byte, and names all their fields', () => {
  const texts = Array.from({ length: 5_000 }, (_, place) => SOUND[place % SOUND.length]);
  const { bytes, count, fields } = join(texts);
  expect([String(bytes), count]).toEqual([texts.join('\n'), 5_000]);
  expect(fields).toEqual(['a', 'b', 'c', 'd', '城市', 'a.*']);
});

it.each([
  ['a tombstone', null],
  ['an empty value', ''],
  ['an array', '[1]'],
  ['null', 'null'],
  ['two objects', '{"a":1}\n{"a":2}'],
  ['an object on two lines', '{"a":\n1}'],
  ['a trailing comma', '{"a":1,}'],
  ['a number past the range of a double', '{"a":1e999}'],
  ['bytes that are not UTF-8', Buffer.from('{"a":"\xff"}', 'latin1')],
  ['deep nesting', `{"a":${'['.repeat(200)}${']'.repeat(200)}}`],
])('declines %s', (_, text) => {
  expect(join([...SOUND, text, ...SOUND])).toBeUndefined();
});

it('declines a field that is not allowed, and fields without end', () => {
  expect(join(SOUND, (fields) => !fields.includes('城市'))).toBeUndefined();
  expect(join(Array.from({ length: 1_000 }, (_, place) => `{"f${place}":1}`))).toBeUndefined();
});

it('passes no damaged line that the parser refuses, or whose fields it does not name', () => {
  const chance = new Chance(1);
  let passed = 0;
  for (let round = 0; round < 3_000; round++) {
    const letters = [...chance.pick(SOUND)];
    const inserted = chance.odds(0.7) ? [chance.pick([...'{}[]",:\\ 0.-ex\t\n'])] : [];
    letters.splice(chance.between(0, letters.length), chance.between(0, 1), ...inserted);
    const text = letters.join('');
    const lines = join([SOUND[3], SOUND[1], text]);
    if (!lines) continue;
    passed++;
    const fields = Object.keys(json.decode(Buffer.from(text)));
    expect(lines.fields).toEqual(expect.arrayContaining(fields));
  }
  expect(passed).toBeGreaterThan(300);
});

it('leaves lines alone until they are released', () => {
  const [first, second] = [join(['{"a":1}']), join(['{"a":2}'])];
  second.release();
  const third = join(['{"a":3}']);
  expect([String(first.bytes), String(third.bytes)]).toEqual(['{"a":1}', '{"a":3}']);
});
