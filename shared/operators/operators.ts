import type { Operation } from '../plan/nodes.js';
import { Combiner } from './aggregation/combine.js';
import { combineSessions } from './aggregation/combine-sessions.js';
import { fixedAggregate, lateness } from './aggregation/fixed-windows.js';
import { runningAggregate } from './aggregation/running.js';
import { sessionAggregate } from './aggregation/sessions.js';
import { slidingAggregate } from './aggregation/sliding.js';
import { foreignResult, subscribe } from './joins/foreign-key.js';
import { ForeignMatch } from './joins/foreign-match.js';
import { StreamJoin } from './joins/stream-join.js';
import { tableJoin } from './joins/table-join.js';
import type { Operator, StepContext } from './operator.js';
import { send } from './outputs/shuffle.js';
import { project, sink, sinkBuffer, sinkRows } from './outputs/sinks.js';
import { encode, publish } from './outputs/topics.js';
import { deduplicate } from './streams/deduplicate.js';
import { enrich, lookup } from './streams/enrich.js';
import { hold } from './streams/hold.js';
import { Processor } from './streams/process.js';
import { receive } from './streams/receive.js';
import { setHeaders } from './streams/set-headers.js';
import {
  arm,
  branch,
  filter,
  flatMap,
  group,
  keyBy,
  map,
  passThrough,
  peek,
  side,
} from './streams/stateless.js';
import { hiddenRows } from './tables/hidden-rows.js';
import { historyTable } from './tables/history.js';
import { once } from './tables/once.js';
import { regroup } from './tables/regroup.js';
import { sourceRows } from './tables/source-rows.js';
import { recordKeys, table } from './tables/table.js';
import { throttle } from './tables/throttle.js';
import { latestOf, tableView, toStream } from './tables/views.js';

type Factory<O> = (operation: O, context: StepContext) => Operator;

const FACTORIES: { readonly [O in Operation as O['kind']]: Factory<O> } = {
  source: passThrough,
  receive,
  merge: passThrough,
  send,
  encode,
  publish,
  project,
  sinkRows,
  sinkBuffer,
  sink,
  filter,
  map,
  flatMap,
  keyBy,
  setHeaders,
  peek,
  branch,
  arm,
  side,
  group,
  enrich,
  lookup,
  hold,
  deduplicate,
  process: (operation, context) => new Processor(operation, context),
  recordKeys,
  sourceRows,
  table: (operation, context) =>
    operation.history === undefined
      ? table(operation, context)
      : historyTable(operation, operation.history, context),
  tableFilter: tableView,
  tableMap: tableView,
  conform: ({ read: to, isTable }, context) =>
    isTable ? tableView({ kind: 'tableMap', to }, context) : map({ kind: 'map', to }, context),
  hiddenRows,
  toStream,
  latest: () => ({ process: latestOf }),
  once,
  throttle,
  regroup,
  lateness,
  combine: (operation, context) => new Combiner(operation, context),
  combineSessions,
  aggregate(operation, context) {
    const { windows } = operation;
    if (!windows) return runningAggregate(operation, context);
    if (windows.kind === 'session') return sessionAggregate(operation, windows, context);
    if (windows.kind === 'sliding') return slidingAggregate(operation, windows, context);
    return fixedAggregate(operation, windows, context);
  },
  streamJoin: (operation, context) => new StreamJoin(operation, context),
  tableJoin,
  subscribe,
  foreignMatch: (operation, context) => new ForeignMatch(operation, context),
  foreignResult,
};

export function operatorFor(operation: Operation, context: StepContext): Operator {
  return (FACTORIES[operation.kind] as Factory<Operation>)(operation, context);
}
