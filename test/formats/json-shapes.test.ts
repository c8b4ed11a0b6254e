import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { jsonFormat } from '../../shared/formats/builtin.js';
import { JsonShapes } from '../../shared/formats/json-shapes.js';

const LESSON = 256;

function taught(...texts) {
  const shapes = new JsonShapes();
  const read = (text) => {
    // Between neighbours that would go on with a string or a number.
    const batch = Buffer.concat([Buffer.from('"1'), Buffer.from(text), Buffer.from('1"}')]);
    return shapes.read(batch, 2, batch.length - 3);
  };
  for (const text of texts) for (let i = 0; i < LESSON; i++) read(text) ?? shapes.missed(text);
  return { shapes, read };
}

/** A new format knows no shape, so it leaves everything to JSON.parse. */
function parsed(text) {
  try {
    return jsonFormat().decode(Buffer.from(text));
  } catch {
    return 'refused';
  }
}

const scalars = fc.oneof(
  fc.string({ unit: 'binary' }).map((text) => JSON.stringify(text.replaceAll('\ufffd', ''))),
  fc.string().map((text) => JSON.stringify(text)),
  fc.double({ min: -9e15, max: 9e15, noNaN: true }).map(String),
  fc.stringMatching(/^-?(0|[1-9]\d{0,9})(\.\d{1,12})?([eE][+-]?[0-4])?$/),
  fc.constantFrom('true', 'false', 'null', '-0', '"\\u00e9\\/"', '9007199254740991'),
);

describe('JSON of a known shape', () => {
  const nested = ([a, b, c, d]) => `{"a":${a}, "é\\n": [${b},\n${c},[]],"e":{"f":${d}}}\r\n`;
  const fourScalars = fc.tuple(scalars, scalars, scalars, scalars);

  it('reads as JSON.parse does, whatever its scalars', () => {
    const { read } = taught(nested([1, 2, 3, 4]));
    fc.assert(
      fc.property(fourScalars.map(nested), (text) => {
        expect(read(text)).toStrictEqual(JSON.parse(text));
      }),
      { seed: 1, numRuns: 2_000 },
    );
  });

  it('never takes a damaged text for a sound one', () => {
    const { read } = taught(nested([1, 2, 3, 4]));
    const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('"\\0.e-,:}] \0')));
    fc.assert(
      fc.property(
        fourScalars,
        fc.nat(),
        fc.nat(2),
        fc.array(byte, { maxLength: 2 }),
        (four, place, cut, put) => {
          const sound = [...Buffer.from(nested(four))];
          const damaged = Buffer.from(sound.toSpliced(place % sound.length, cut, ...put));
          const value = read(damaged);
          if (value !== undefined) expect(value).toStrictEqual(parsed(damaged));
        },
      ),
      { seed: 1, numRuns: 5_000 },
    );
  });

  it.each([
    ...['01', '-', '1.', '.5', '1e', '+1', '1e999', '9007199254740992', '-9007199254740993'],
    ...['tru', 'fals', 'falsy', 'nul', '"open', '"\t"', '"\\x"', '"\\', '{}', '[1]', ''],
  ])('leaves %j to the parser', (token) => {
    expect(taught('[1]').read(`[${token}]`)).toBeUndefined();
  });

  it.each([
    '{"__proto__":{"admin":true}}',
    '{"a":1,"b":2,"a":3,"1":4}',
    '{"\\"});throw 1;//":"`$\u007b1}`","scanner":1,"true":null}',
    '{}',
  ])('keeps the names in %s as data', (text) => {
    const value = taught(text).read(text);
    expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
    expect(JSON.stringify(value)).toBe(JSON.stringify(JSON.parse(text)));
  });

  it('learns no shape too deep to compile', () => {
    const text = `{"a":${'['.repeat(2_000)}${']'.repeat(2_000)},"a":1}`;
    expect(taught(text).read(text)).toBeUndefined();
  });

  it('reads records that share a batch, and a buffer that is used again', () => {
    const { shapes } = taught('{"name":"a"}');
    const names = Array.from({ length: 2_000 }, (_, index) => `name number ${1_000 + index}`);
    const batch = Buffer.from(names.map((name) => JSON.stringify({ name })).join(''));
    const size = batch.length / names.length;
    const nameAt = (index) => shapes.read(batch, index * size, (index + 1) * size).name;
    expect(names.map((_, index) => nameAt(index))).toEqual(names);
    expect(nameAt(0)).toBe('name number 1000');
    batch.write('NAME', 9);
    expect(nameAt(0)).toBe('NAME number 1000');
  });

  it('keeps the shapes that recur, and forgets the others', () => {
    const { shapes, read } = taught('{"once":1}', '{"often":1}');
    expect(read('{"once":1}')).toBeUndefined();
    for (let i = 0; i < LESSON; i++) {
      read('{"often":1}');
      shapes.missed('[1]');
    }
    expect([read('{"often":2}'), read('[3]')]).toEqual([{ often: 2 }, [3]]);
  });
});
