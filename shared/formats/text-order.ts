/** A code unit counts as one more than it is, so that 0 can stand for the end of the text. */
const UNIT_SPAN = 2 ** 17;
/** As many as a number holds exactly. */
const UNITS_PER_DIGIT = 3;
const MOST_SORTED_BY_INSERTION = 16;
const EQUAL = -1;

/** The places of `texts`, in the order in which `<` puts them. Equal ones keep their order. */
export function sortedPlaces(texts: readonly string[]): Int32Array {
  const starts = new Int32Array(texts.length + 1);
  for (let i = 0; i < texts.length; i++) starts[i + 1] = starts[i]! + texts[i]!.length;
  return sortedSpans(texts.join(''), starts, starts.subarray(1));
}

/**
 * The same, for stretches of one text.
 *
 * Keys share long beginnings, which a sort by comparison reads again for every pair. This reads a
 * few units of each into a number, sorts the numbers, and reads on only where they tie.
 */
export function sortedSpans(text: string, starts: Int32Array, ends: Int32Array): Int32Array {
  const places = new Int32Array(ends.length).map((_, place) => place);
  const sorting = { text, starts, ends, places, digits: new Float64Array(ends.length) };
  const ties: Tie[] = ends.length > 1 ? [{ from: 0, to: ends.length, known: 0 }] : [];
  for (let tie = ties.pop(); tie; tie = ties.pop()) {
    const shared = sharedLength(sorting, tie);
    readDigits(sorting, tie, shared);
    sortTogether(sorting.digits, places, tie.from, tie.to);
    findTies(sorting.digits, tie, shared, ties);
  }
  return places;
}

interface Sorting {
  readonly text: string;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** The order so far, and a number for each place in it. */
  readonly places: Int32Array;
  readonly digits: Float64Array;
}

/** A stretch of the order whose spans agree on their first `known` units. */
interface Tie {
  readonly from: number;
  readonly to: number;
  readonly known: number;
}

/** How many units the tie's spans all start with, or `EQUAL`. */
function sharedLength({ text, starts, ends, places }: Sorting, { from, to, known }: Tie): number {
  const first = starts[places[from]!]!;
  let shared = ends[places[from]!]! - first;
  let longest = shared;
  for (let i = from + 1; i < to; i++) {
    const start = starts[places[i]!]!;
    const length = ends[places[i]!]! - start;
    longest = Math.max(longest, length);
    shared = agreeUpTo(text, first, start, known, Math.min(shared, length));
  }
  return shared === longest ? EQUAL : shared;
}

function readDigits(sorting: Sorting, { from, to }: Tie, shared: number): void {
  const { text, starts, ends, places, digits } = sorting;
  for (let i = from; i < to; i++) {
    const place = places[i]!;
    digits[i] = shared === EQUAL ? place : digitOf(text, starts[place]! + shared, ends[place]!);
  }
}

function findTies(digits: Float64Array, { from, to }: Tie, known: number, ties: Tie[]): void {
  for (let start = from, end = from + 1; start < to; start = end++) {
    while (end < to && digits[end] === digits[start]) end++;
    if (end - start > 1) ties.push({ from: start, to: end, known });
  }
}

function agreeUpTo(text: string, a: number, b: number, from: number, to: number): number {
  let at = from;
  while (at < to && text.charCodeAt(a + at) === text.charCodeAt(b + at)) at++;
  return at;
}

function digitOf(text: string, start: number, end: number): number {
  let digit = 0;
  for (let at = start; at < start + UNITS_PER_DIGIT; at++)
    digit = digit * UNIT_SPAN + (at < end ? text.charCodeAt(at) + 1 : 0);
  return digit;
}

/** Sorts a stretch of `digits`, and moves `places` with them. */
function sortTogether(digits: Float64Array, places: Int32Array, from: number, to: number): void {
  while (to - from > MOST_SORTED_BY_INSERTION) {
    // A scattered choice, so that no ordinary pattern in the input makes this quadratic.
    const pivot = digits[from + ((Math.imul(from + 31 * to, 0x9e3779b1) >>> 1) % (to - from))]!;
    const below = moveToFront(digits, places, from, to, pivot);
    const through = below > from ? below : moveToFront(digits, places, from, to, pivot + 1);
    if (below - from < to - through) {
      sortTogether(digits, places, from, below);
      from = through;
    } else {
      sortTogether(digits, places, through, to);
      to = below;
    }
  }
  for (let i = from + 1; i < to; i++) {
    const digit = digits[i]!;
    const place = places[i]!;
    let at = i;
    for (; at > from && digits[at - 1]! > digit; at--) {
      digits[at] = digits[at - 1]!;
      places[at] = places[at - 1]!;
    }
    digits[at] = digit;
    places[at] = place;
  }
}

/** Returns where the digits below `limit` end. It swaps every one, which is quicker than guessing. */
function moveToFront(
  digits: Float64Array,
  places: Int32Array,
  from: number,
  to: number,
  limit: number,
): number {
  let end = from;
  for (let i = from; i < to; i++) {
    const digit = digits[i]!;
    const place = places[i]!;
    digits[i] = digits[end]!;
    places[i] = places[end]!;
    digits[end] = digit;
    places[end] = place;
    end += Number(digit < limit);
  }
  return end;
}
