import { Binary, Decimal128, Long, ObjectId, Timestamp, UUID } from 'mongodb';
import { it } from 'vitest';
import { hasMicromamba } from '../../support/conda.js';
import { startMongo } from '../../support/databases.js';
import { anyOf, expectMirrored, pick, TIMEOUT } from './rig.js';

const BULK = 20;
const DUPLICATE_KEY = 11_000;
const SOME_UUID = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';

/** Values of MongoDB's types, and what a row should hold for each. */
const TYPED = [
  [new ObjectId('65e0885600000000000000ff'), '65e0885600000000000000ff'],
  [Long.fromString('-9223372036854775808'), '-9223372036854775808'],
  [Long.fromNumber(5), 5],
  [Decimal128.fromString('1.000000000000000000000000000000001'), `1.${'0'.repeat(32)}1`],
  [new Date('1969-12-31T23:59:59.999Z'), '1969-12-31T23:59:59.999Z'],
  [new Date('2024-02-29T13:45:10Z'), '2024-02-29T13:45:10.000Z'],
  [new Binary(Buffer.from('00ff10', 'hex')), 'AP8Q'],
  [new UUID(SOME_UUID), SOME_UUID],
  [new Timestamp({ t: 1_709_214_310, i: 2 }), { t: 1_709_214_310, i: 2 }],
  [/^a/i, { pattern: '^a', options: 'i' }],
  [Number.NaN, 'NaN'],
  [Number.NEGATIVE_INFINITY, '-Infinity'],
  [0.1, 0.1],
  [true, true],
  ['李雷 "NaN" \\ 🙂', '李雷 "NaN" \\ 🙂'],
];

function randomChange() {
  const id = anyOf(40);
  const _id = id % 2 ? id : new ObjectId(String(id).padStart(24, 'a'));
  const kind = anyOf(TYPED.length);
  const [typed, sku, region] = [
    { kind, value: TYPED[kind][0] },
    { sku: `K-${anyOf(60)}` },
    { region: pick('eu', 'us') },
  ];
  const document = { ...sku, ...region, ...typed, lines: [{ n: id }], place: { city: 'a' } };
  const update = pick<object>(
    ...[typed, sku, region, { 'place.city': `c${kind}` }].map(($set) => ({ $set })),
    { $unset: pick({ 'place.city': 1 }, { place: 1 }) },
    { $push: { lines: { n: kind } } },
    { $set: { [`lines.${anyOf(4)}`]: { n: kind } } },
    [{ $set: { lines: { $slice: ['$lines', 1] } } }],
  );
  const filter = { _id };
  const replace = { replaceOne: { filter, replacement: document, upsert: true } };
  const alter = { updateOne: { filter, update } };
  return pick<object>(replace, replace, alter, alter, alter, alter, { deleteOne: { filter } });
}

it('mirrors a MongoDB collection through killed workers', { timeout: TIMEOUT }, async ({
  skip,
}) => {
  skip(!hasMicromamba(), 'needs micromamba');
  const mongo = await startMongo();
  const things = mongo.database.collection('things');
  await things.createIndex({ sku: 1 }, { unique: true });
  const rows = async () =>
    (await things.find().toArray()).map((document) => ({
      ...document,
      _id: String(document._id),
      value: TYPED[document.kind][1],
    }));
  const documents = { table: 'shop.things', rows };
  const optional = ['kind', 'value', 'lines', 'place'].map((name) => [name, 'STRING']);
  await expectMirrored({
    database: mongo,
    feeds: {
      documents,
      differences: { ...documents, config: { 'capture.mode': 'change_streams' } },
    },
    columns: {
      _id: 'STRING NOT NULL',
      sku: 'STRING NOT NULL',
      region: 'STRING NOT NULL',
      ...Object.fromEntries(optional),
    },
    async change(count) {
      let made = 0;
      // A bulk write makes its deletes last, so a long one would empty the collection.
      for (let tried = 0; tried < count; tried += BULK) {
        const result = await things
          .bulkWrite(Array.from({ length: BULK }, randomChange), { ordered: false })
          .catch((error) => {
            if (error.code !== DUPLICATE_KEY) throw error;
            return error.result;
          });
        made += result.modifiedCount + result.upsertedCount + result.deletedCount;
      }
      return made;
    },
  });
});
