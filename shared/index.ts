export { avro, jsonSchema, protobuf } from './adapters/schema-registry/index.js';
export { connectorApp } from './connect/connector-app.js';
export {
  avg,
  count,
  countDistinct,
  fold,
  max,
  min,
  reduce,
  sum,
  top,
} from './dsl/aggregators/index.js';
export { type AppOptions, app, type Pipeline, type PipelineOptions, pipeline } from './dsl/app.js';
export { cosmosContainer } from './dsl/cosmos-container.js';
export { dorisTable } from './dsl/doris-table.js';
export type { Grouped, GroupedTable, Windowed } from './dsl/grouped.js';
export type { Sources } from './dsl/sources.js';
export type { Stream } from './dsl/stream.js';
export type { Table } from './dsl/table.js';
export { type TopicOptions, topic } from './dsl/topic.js';
export { BadRecord, HeadraceError } from './errors.js';
export { debezium } from './formats/debezium/index.js';
export { decimal } from './formats/decimal.js';
export { documentId } from './formats/document-id.js';
export type { Key } from './formats/keys.js';
export type { Aggregator } from './plan/aggregator.js';
export type { Meta } from './plan/meta.js';
export type { App } from './plan/plan.js';
export type { Topic } from './plan/topic.js';
export type { Duration } from './time/duration.js';
export {
  calendar,
  hopping,
  session,
  sliding,
  tumbling,
  type Window,
  type Windows,
} from './time/windows.js';
export { localDate } from './time/zones.js';
