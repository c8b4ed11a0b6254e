import type { Mutations } from '../bundle.js';

const ORDERING = 'dsl/ordering.ts';
const MERGE = 'engine/input/merge.ts';
const UPSTREAM = 'engine/input/upstream.ts';
const RECEIVE = 'operators/streams/receive.ts';
const PROCESS = 'operators/streams/process.ts';

const unmerged = (kind: string): [string, string, string] => [
  ORDERING,
  'after.some(dependsOnOrder)',
  `after.some((node) => node.operation.kind !== '${kind}' && dependsOnOrder(node))`,
];

/** Rules by which a key's records and timers are handled in time order. */
export const ORDER: Mutations = {
  "Merge a processor's senders": { only: /backlog.*watchdog/, edits: [unmerged('process')] },
  'Merge the senders of deduplicate': {
    only: /deduplicate by key/,
    edits: [unmerged('deduplicate')],
  },
  'Merge the senders of once': {
    only: /threshold/,
    edits: [unmerged('once'), [ORDERING, 'everyUpdate || ttl', 'ttl']],
  },
  'Merge the senders of reduce': { only: /reduce in order/, edits: [unmerged('aggregate')] },
  'Merge the senders of toTable': { only: /toTable by key/, edits: [unmerged('table')] },
  'Merge the senders of a sink that has ids': { only: /for each key/, edits: [unmerged('sink')] },
  'Merge the writers of a topic that the app reads in order': {
    only: /behind a chained/,
    edits: [[ORDERING, 'readersNeedOrder(graph, node))', 'false)']],
  },
  'Merge in a stage that passes rows on to a merge': {
    only: /detour/,
    edits: [[ORDERING, "'streamJoin', 'hold']", "'streamJoin', 'hold', 'enrich']"]],
  },
  'Wait for a sender that has unread input': {
    only: /backlog/,
    edits: [[UPSTREAM, 'isRead && holdsNothingReady', 'holdsNothingReady']],
  },
  'Wait for messages that are on their way': {
    only: /backlog/,
    edits: [
      [UPSTREAM, 'if (!hasReceived(receiver, state, sender, sighting)) return undefined;', ''],
    ],
  },
  'Wait for input however far upstream': {
    only: /detour|by number/,
    edits: [
      [UPSTREAM, 'each.isCaughtUp && hasReceived(head, state, senders[place]!, each)', 'true'],
    ],
  },
  'Wait for rows that a sender holds': {
    only: /detour|by number/,
    edits: [[UPSTREAM, 'state.due !== AT_ONCE && waitingRows(stage, state) === 0', 'true']],
  },
  'Never wait for a sender that is caught up': {
    only: /backlog/,
    edits: [[UPSTREAM, "sighting.isCaughtUp ? 'caught up' : ", '']],
  },
  'Look again at senders that send nothing': {
    edits: [[RECEIVE, 'context.dueAt(', 'void (']],
  },
  'Release no row ahead of packs that were not read': {
    only: /backlog|watchdog/,
    edits: [['operators/storage/held-rows.ts', 'this.packs.isDue(bound.at) ?', 'false ?']],
  },
  'Time comes no further than the rows that a merge holds': {
    edits: [[RECEIVE, 'earliest ?? mark', 'mark']],
  },
  'A row that is held as time ends expires nothing': {
    only: /fast timestamp.*final.*window.*each/,
    edits: [[RECEIVE, 'earliest !== undefined && mark >= END_OF_TIME', 'false']],
  },
  'A replay runs all that feeds a table before it ends the wait': {
    only: /backlog.*toTable.*replays/,
    edits: [['engine/control/replay/rerun.ts', '({ senders }) => senders', '() => []']],
  },
  'With grace, hold a record until the watermark has passed it': {
    only: /watchdog with grace/,
    edits: [[MERGE, 'behind(batch.state.mark, order.grace)', 'batch.state.mark']],
  },
  'With grace, timers wait as long as records': {
    only: /watchdog with grace/,
    edits: [[RECEIVE, 'behind(mark, order?.grace ?? 0)', 'mark']],
  },
  'A record past the grace of a processor is late': {
    only: /watchdog with grace/,
    edits: [[PROCESS, 'grace !== undefined && row.time', 'false && row.time']],
  },
  'A timer that is due fires before the record that could replace it': {
    only: /watchdog/,
    edits: [[PROCESS, 'turn < turns && isDue(cell, EVENT, row.clock)', 'false']],
  },
  'A timer that sets itself again fires again as time ends': {
    only: /watchdog/,
    edits: [[PROCESS, 'MAX_TURNS_AT_END = 1_000', 'MAX_TURNS_AT_END = 1']],
  },
};
