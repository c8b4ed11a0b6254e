export type DecimalMark = '.' | ',';

const FULL_WIDTH = /[＋-９]/g;
const WRITTEN_WITH: Readonly<Record<DecimalMark, RegExp>> = {
  '.': /^[+-]?(?=\.?\d)(\d*|[1-9]\d{0,2}([,'’\s]\d{3})+)(\.\d*)?(e[+-]?\d+)?$/i,
  ',': /^[+-]?(?=,?\d)(\d*|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d*)?(e[+-]?\d+)?$/i,
};

/** Every digit, as in `-1234.50`. Undefined unless the text is a number under this mark. */
export function readDigits(text: string, mark: DecimalMark): string | undefined {
  const signed = text.replace('−', '-').replace(FULL_WIDTH, (wide) => wide.normalize('NFKC'));
  if (!WRITTEN_WITH[mark].test(signed)) return undefined;
  const plain = signed.replace(mark === '.' ? /[,'’\s]/g : /[.'’\s]/g, '').replace(',', '.');
  return plain.replace(/(?<!\d)\./, '0.').replace(/^\+|\.(?!\d)/g, '');
}

/** The same as a number. An integer stays exact at any size. */
export function readNumber(text: string, mark: DecimalMark): number | bigint | undefined {
  const plain = readDigits(text, mark);
  const value = Number(plain);
  if (plain === undefined || !Number.isFinite(value)) return undefined;
  const whole = plain.replace(/\.0*$/, '');
  return Number.isSafeInteger(value) || /[.e]/i.test(whole) ? value : BigInt(whole);
}

/** The mark that these numbers show, if they show one and never the other. */
export function markShownBy(texts: readonly string[]): DecimalMark | undefined {
  const needs = (mark: DecimalMark, other: DecimalMark): boolean =>
    texts.some(
      (text) => readNumber(text, mark) !== undefined && readNumber(text, other) === undefined,
    );
  const [point, comma] = [needs('.', ','), needs(',', '.')];
  return point === comma ? undefined : point ? '.' : ',';
}
