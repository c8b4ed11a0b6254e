export type { DorisConnection } from './connection.js';
export { DorisSink } from './doris-sink.js';
export { RoutingSink } from './routing-sink.js';
export type { DorisCounters } from './span-loader.js';
