import rhea from 'rhea';
import { expect, it } from 'vitest';
import { mergeHeaders, textHeaders } from '../../shared/formats/headers.js';
import type { Header } from '../../shared/formats/records.js';

const { types } = rhea;
const hex = (digits: string) => Buffer.from(digits, 'hex');
function amqp(typed): Buffer {
  const writer = new types.Writer();
  writer.write(typed);
  return writer.toBuffer();
}
const device: Header = ['device', amqp(types.wrap_string('pump-1'))];
const UUID = '0f8fad5b-d9cb-469f-a165-70867728950e';

it.each([
  ['', types.wrap_string('')],
  ['größe', types.wrap_string('größe')],
  ['x'.repeat(300), types.wrap_string('x'.repeat(300))],
  ['hub', types.wrap_symbol('hub')],
  ['-5', types.wrap_int(-5)],
  ['70000', types.wrap_int(70_000)],
  ['4000000000', types.wrap_uint(4e9)],
  ['-300', types.wrap_short(-300)],
  ['200', types.wrap_ubyte(200)],
  ['-9223372036854775807', types.wrap_long(hex('8000000000000001'))],
  ['0.1', types.wrap_float(0.1)],
  ['21.5', types.wrap_double(21.5)],
  ['2026-03-14T09:30:00.000Z', types.wrap_timestamp(Date.parse('2026-03-14T09:30Z'))],
  [UUID, types.wrap_uuid(hex(UUID.replaceAll('-', '')))],
])('reads the AMQP value %.30s on its own', (text, typed) => {
  expect(textHeaders([['a', amqp(typed)]])).toEqual({ a: text });
});

it.each([
  ['A', 'true', types.wrap_boolean(true)],
  ['B', 'false', types.wrap_boolean(false)],
  ['@', '', types.Null()],
  ['TR', '82', types.wrap_int(82)],
])('reads "%s" as "%s" only where the other headers are AMQP', (plain, decoded, typed) => {
  const header: Header = ['a', amqp(typed)];
  expect(textHeaders([header]).a).toBe(plain);
  expect(textHeaders([header, device, ['raw', hex('ff00')]]).a).toBe(decoded);
  expect(textHeaders([header, device, ['app', Buffer.from('billing')]])).toMatchObject({
    a: plain,
    device: 'pump-1',
  });
});

it.each(['a1', 'a10561', 'a1016162', 'a101ff', 'b10000', '5602', '837fffffffffffffff', '8100'])(
  'leaves %s, which is no AMQP value, as it is',
  (digits) => {
    expect(textHeaders([['a', hex(digits)], device]).a).toBe(hex(digits).toString());
  },
);

it('keeps the meaning of AMQP headers and plain ones that are merged', () => {
  const merged = mergeHeaders(
    [['country', Buffer.from('TR')]],
    [device, ['alarm', amqp(types.wrap_boolean(true))], ['raw', hex('ff00')]],
  );
  expect(textHeaders(merged)).toMatchObject({ country: 'TR', device: 'pump-1', alarm: 'true' });
  expect(merged).toContainEqual(['raw', hex('ff00')]);
});
