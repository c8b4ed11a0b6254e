import { raw } from './rig.js';

const CONNECT = 'org.apache.kafka.connect.data';

export const TYPES = {
  int: { type: 'int32' },
  text: { type: 'string' },
  bytes: { type: 'bytes' },
  price: { type: 'bytes', name: `${CONNECT}.Decimal`, parameters: { scale: '2' } },
  connect: (name) => ({
    type: name === 'Timestamp' ? 'int64' : 'int32',
    name: `${CONNECT}.${name}`,
  }),
  debezium: (name, type = 'int64') => ({ type, name: `io.debezium.time.${name}` }),
};

/** A schema and a payload, from a `[schema, value]` for each field. */
export function struct(fields, more = {}) {
  const entries = Object.entries<[object, unknown]>(fields);
  const schemas = entries.map(([field, [schema]]) => ({ optional: true, ...schema, field }));
  return [
    { type: 'struct', fields: schemas, ...more },
    Object.fromEntries(entries.map(([field, [, value]]) => [field, value])),
  ];
}

export function envelope(op, before, after) {
  const [schema] = before ?? after;
  const fields = {
    before: before ?? [schema, null],
    after: after ?? [schema, null],
    source: struct({ connector: [TYPES.text, 'postgresql'], table: [TYPES.text, 'rows'] }),
    op: [TYPES.text, op],
  };
  return struct(fields, { name: 'db.public.rows.Envelope' });
}

/** As `JsonConverter` writes it. */
export const converted = ([schema, payload]) => raw(JSON.stringify({ schema, payload }));

/** A connector's keys for transforms, given by alias. Their types may leave out Kafka's package. */
export function transforms(steps) {
  const keys = Object.entries(steps).flatMap(([alias, { type, ...options }]) => {
    const whole = type.includes('.') ? type : `org.apache.kafka.connect.transforms.${type}`;
    return Object.entries({ type: whole, ...options }).map(([key, value]) => [
      `transforms.${alias}.${key}`,
      value,
    ]);
  });
  return { transforms: Object.keys(steps).join(), ...Object.fromEntries(keys) };
}
