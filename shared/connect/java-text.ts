/** As Java's `Double.toString`: `1.0`, `0.001`, `1.0E7`. */
export function javaDouble(number: number): string {
  if (!Number.isFinite(number)) return String(number);
  if (number === 0) return '0.0';
  const size = Math.abs(number);
  const [digits, exponent] =
    size >= 1e-3 && size < 1e7 ? [String(number)] : number.toExponential().split('e');
  return `${digits}${digits!.includes('.') ? '' : '.0'}${exponent ? `E${Number(exponent)}` : ''}`;
}

/** As `BigDecimal.toString`, which gives an exponent to what is below a millionth. */
export function javaDecimal(text: string): string {
  const [, sign, zeros, first, rest] = /^(-?)0\.(0{6,})(\d)(\d*)$/.exec(text) ?? [];
  return zeros ? `${sign}${first}${rest && `.${rest}`}E-${zeros.length + 1}` : text;
}
