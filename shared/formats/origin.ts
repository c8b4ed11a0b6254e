/** What a value's bytes said and its plain data cannot, so that a copy can say it again. */
export interface Origin {
  /** For Avro: the value, with the branch of each union marked. */
  readonly branches?: unknown;
  /** For Protobuf: the full name of the message. */
  readonly message?: string;
  /** For Protobuf: the value, with null for each field that only has its declared default. */
  readonly presence?: unknown;
}

/** Undefined until it is needed, so that other apps pay for no lookups. */
let origins: WeakMap<object, Origin> | undefined;

export function noteOrigin(value: unknown, origin: Origin | undefined): void {
  if (!origin || typeof value !== 'object' || value === null) return;
  origins ??= new WeakMap();
  origins.set(value, origin);
}

export function originOf(value: unknown): Origin | undefined {
  return origins?.get(value as object);
}

/** A field, element or entry of a part of an origin, which may have another shape than expected. */
export function memberOf(part: unknown, name: string | number): unknown {
  return typeof part === 'object' && part !== null && Object.hasOwn(part, name)
    ? Reflect.get(part, name)
    : undefined;
}
