/** The shortest decimal that stands for a 32-bit float, so that 0.1 is not 0.10000000149011612. */
export function shortestFloat(float: number): number {
  if (float === 0 || !Number.isFinite(float)) return float;
  // Six digits always survive a float, unless it is so small that it has lost bits.
  for (let digits = Math.abs(float) < 2 ** -126 ? 1 : 6; ; digits++) {
    const decimal = Number(float.toPrecision(digits));
    if (Math.fround(decimal) === float || digits === 9) return decimal;
  }
}

/** Whether a 32-bit float can hold this, if only rounded. */
export function fitsFloat(value: unknown): value is number {
  return (
    typeof value === 'number' && Number.isFinite(Math.fround(value)) === Number.isFinite(value)
  );
}

/** Whether this is a whole number, exactly, in the range of an integer of so many bits. */
export function fitsInteger(
  value: unknown,
  bits: number,
  isSigned = true,
): value is number | bigint {
  if (typeof value !== 'bigint' && !Number.isSafeInteger(value)) return false;
  const limit = 2 ** (isSigned ? bits - 1 : bits);
  return (value as number) < limit && (value as number) >= (isSigned ? -limit : 0);
}
