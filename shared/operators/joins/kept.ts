/** A record of one side of a stream join. */
export interface Kept {
  readonly side: number;
  readonly id: string;
  readonly time: number;
  /** Tells it from others with the same side, key and time. Stored only while it `waits`. */
  readonly serial: number;
  readonly text: string;
  /** Decoded when it is first matched. */
  value: unknown;
  /** Whether it may yet be reported as unmatched. A stored record can have matched since. */
  waits: boolean;
}

const ZERO = 0x30;

/** Its time is counted from `start`. */
export function lineOf({ side, id, time, serial, text, waits }: Kept, start: number): string {
  return `${side}${id}\t${time - start}\t${waits ? serial : ''}\t${text}\n`;
}

/** The records among some lines whose key is wanted for their side. */
export function readLines(
  lines: string,
  start: number,
  wanted: readonly ReadonlySet<string>[],
): Kept[] {
  const records: Kept[] = [];
  for (let at = 0, end = 0; at < lines.length; at = end + 1) {
    const side = lines.charCodeAt(at) - ZERO;
    const idEnd = lines.indexOf('\t', at);
    const id = lines.slice(at + 1, idEnd);
    end = lines.indexOf('\n', idEnd);
    if (!wanted[side]!.has(id)) continue;
    const [offset, serial, text] = lines.slice(idEnd + 1, end).split('\t');
    records.push({
      side,
      id,
      time: start + Number(offset),
      serial: Number(serial),
      text: text!,
      value: undefined,
      waits: serial !== '',
    });
  }
  return records;
}
