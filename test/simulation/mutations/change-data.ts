import type { Mutations } from '../bundle.js';

const only = /change data/;

/** Rules that keep a table equal to its source, whichever partition is read first. */
export const CHANGE_DATA: Mutations = {
  'A source row leaves only a key that it holds': {
    only,
    edits: [['operators/tables/source-rows.ts', 'null || this.isHeldByOther(source))', 'null)']],
  },
  'A row that is displaced from a key is kept': {
    only,
    edits: [['operators/tables/source-rows.ts', 'this.displace(this.source, this.shown);', '']],
  },
  'A row that has moved is kept for the task of its new key': {
    only,
    edits: [['engine/input/changes/row-memory.ts', 'movesOut && (old || change)', 'false']],
  },
  'A move waits for the move that its row came by': {
    only,
    edits: [['engine/input/changes/moved-rows.ts', 'if (earlier) this', 'if (false) this']],
  },
};
