/** A record's key, value and headers together. Fits the defaults of Kafka and Event Hubs. */
export const MAX_RECORD_BYTES = 1_040_000;

/** Far above that, so that a merely oversized record is read whole, and kept whole as a dead letter. */
export const MAX_READ_BYTES = 32 * 1024 * 1024;

/** One stored value. Fits a Cosmos DB document as base64 even if it does not compress. */
export const MAX_STATE_VALUE_BYTES = 1_040_000;

/** A key that state is kept under, in its stored form. */
export const MAX_KEY_LENGTH = 8_192;

/** Arrays and objects inside one another, in a key or a value. */
export const MAX_NESTING = 100;

/** Of a topic that Headrace creates. */
export const MAX_PARTITIONS = 1024;
