import { unshared } from '../formats/detach.js';
import type { Callback, Joiner, JoinType, Sides } from '../plan/nodes.js';
import type { Draft, Scope } from './graph.js';

/** The row that two sides make, or null if this type of join has none for them. */
export function joinResult(join: Joiner, type: JoinType): (sides: Sides) => unknown {
  return ([left, right]) => {
    const hasRow = {
      inner: left !== null && right !== null,
      left: left !== null,
      outer: left !== null || right !== null,
    }[type];
    return hasRow ? join(unshared(left), unshared(right)) : null;
  };
}

/** Left rows go to the task of the row that they name, and the matches come back by left key. */
export function addForeignJoin(
  scope: Scope,
  name: string,
  [left, right]: readonly [Draft, Draft],
  on: Callback,
  result: (sides: Sides) => unknown,
): Draft {
  const subscribed = scope.add({ kind: 'subscribe', store: `${name}:keys`, on }, left);
  const sides = scope.shuffleSides(subscribed, right, `${name}-match`);
  const matched = scope.add({ kind: 'foreignMatch', store: `${name}:match` }, sides);
  const results = scope.shuffle([matched], scope.claimStage(name), name);
  return scope.add({ kind: 'foreignResult', store: name, result }, results);
}
