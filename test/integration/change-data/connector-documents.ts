/** A row of texts as a connector file writes it to Cosmos DB. `types` are SQL's, by field. */
export function documentOf(row, types: Readonly<Record<string, string>>) {
  const typed = Object.entries(types).map(([name, type]) => [name, inDocument(type, row[name])]);
  return { ...row, ...Object.fromEntries(typed) };
}

/**
 * What a connector file writes to Cosmos DB for a column of this SQL type, given the column's
 * text. Both are text here: decimals lose their last zeros, and times become Debezium's counts.
 */
function inDocument(sqlType: string, text: string | null): string | null {
  if (text === null) return null;
  const [, type, size = '0'] = /^(\w+)(?:\((\d+))?/.exec(sqlType.toUpperCase());
  const [whole, fraction = ''] = text.split('.');
  const ticks = (seconds: number, digits: number) =>
    BigInt(seconds) * 10n ** BigInt(digits) + BigInt(fraction.padEnd(digits, '0'));
  switch (type) {
    case 'DECIMAL':
    case 'NUMERIC':
      return text.length > 17 ? text : String(Number(text));
    case 'DATE':
      return String(Date.parse(text) / 86_400_000);
    case 'DATETIME':
      return String(
        ticks(Date.parse(`${whole.replace(' ', 'T')}Z`) / 1000, Number(size) > 3 ? 6 : 3),
      );
    case 'TIME': {
      const [hours, minutes, seconds] = whole.replace('-', '').split(':').map(Number);
      return (text[0] === '-' ? '-' : '') + ticks(hours * 3600 + minutes * 60 + seconds, 6);
    }
    case 'BIT': {
      if (size === '1') return text;
      const hex = BigInt(text)
        .toString(16)
        .padStart(2 * Math.ceil(Number(size) / 8), '0');
      return Buffer.from(hex, 'hex').reverse().toString('base64');
    }
    default:
      return text;
  }
}
