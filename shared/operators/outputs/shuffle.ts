import { encodeKey } from '../../formats/keys.js';
import type { OperationOf } from '../../plan/nodes.js';
import { passOn } from '../marks.js';
import {
  eachRow,
  type Operator,
  type Publication,
  type Route,
  type StepContext,
} from '../operator.js';
import type { Row } from '../row.js';
import { encodeRow } from '../row-codec.js';

export function send(
  { stage, channel, by, topic }: OperationOf<'send'>,
  context: StepContext,
): Operator {
  const { outputs, home } = context;
  const routeOf = (row: Row): Route => {
    if (topic !== undefined) return outputs.partitionFor(topic, (row.value as Publication).key);
    if (!by) return row.requireId();
    const key = by(row.value, row.meta()) ?? null;
    return key === null ? undefined : encodeKey(key);
  };
  return {
    ...eachRow(context, (row) => {
      const route = routeOf(row);
      outputs.send(stage, channel, route, encodeRow(row, home));
    }),
    finish(mark) {
      outputs.mark(stage, mark);
      return passOn(mark);
    },
  };
}
