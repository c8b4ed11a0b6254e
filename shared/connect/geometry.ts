import { Refusal } from '../errors.js';
import { bytesOf, type Fields } from '../formats/debezium/readers.js';
import { checkDepth } from '../formats/members.js';

const TYPES = [
  'Point',
  'LineString',
  'Polygon',
  'MultiPoint',
  'MultiLineString',
  'MultiPolygon',
  'GeometryCollection',
];
/** PostGIS's flags in a type's code. The standard adds 1000 for Z and 2000 for M. */
const [HAS_Z, HAS_M, HAS_SRID] = [1 << 31, 1 << 30, 1 << 29];

interface Geometry {
  readonly type: string;
  readonly coordinates?: unknown;
  readonly geometries?: unknown;
}

/** Debezium's `{ wkb, srid }` as the Doris connector writes it, which is how Java prints a map. */
export function geometryText(value: unknown): string {
  const { wkb, srid } = value as Fields;
  const { type, coordinates, geometries } = new WkbReader(bytesOf(wkb)).geometry(0);
  const members = `${geometries ? 'geometries' : 'coordinates'}=${JSON.stringify(geometries ?? coordinates)}`;
  return `{${members}, type=${type}, srid=${srid ?? 0}}`;
}

/** Reads well-known binary as GeoJSON. */
class WkbReader {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  geometry(depth: number): Geometry {
    checkDepth(depth);
    const isLittle = this.take(1).getUint8(0) === 1;
    const integer = (): number => this.take(4).getUint32(0, isLittle);
    const code = integer();
    if (code & HAS_SRID) integer();
    const iso = Math.floor((code & 0xffff) / 1000);
    const size =
      2 + Number(Boolean(code & HAS_Z || iso & 1)) + Number(Boolean(code & HAS_M || iso & 2));
    const point = (): number[] =>
      Array.from({ length: size }, () => this.take(8).getFloat64(0, isLittle)).filter(
        Number.isFinite,
      );
    const many = <T>(read: () => T): T[] => {
      const items: T[] = [];
      for (let left = integer(); left > 0; left--) items.push(read());
      return items;
    };
    const type = TYPES[((code & 0xffff) % 1000) - 1];
    if (!type) throw notGeometry();
    if (type === 'Point') return { type, coordinates: point() };
    if (type === 'LineString') return { type, coordinates: many(point) };
    if (type === 'Polygon') return { type, coordinates: many(() => many(point)).map(wound) };
    const parts = many(() => this.geometry(depth + 1));
    if (type === 'GeometryCollection') return { type, geometries: parts };
    return { type, coordinates: parts.map(({ coordinates }) => coordinates) };
  }

  private take(length: number): DataView {
    const { bytes, at } = this;
    this.at += length;
    if (this.at > bytes.length) throw notGeometry();
    return new DataView(bytes.buffer, bytes.byteOffset + at, length);
  }
}

/** GeoJSON's outer ring runs anticlockwise, and those of its holes clockwise. */
function wound(ring: number[][], index: number): number[][] {
  const area = ring
    .slice(1)
    .reduce((sum, [x, y], at) => sum + ring[at]![0]! * y! - x! * ring[at]![1]!, 0);
  return (index === 0 ? area < 0 : area > 0) ? ring.toReversed() : ring;
}

function notGeometry(): Refusal {
  return new Refusal('invalid', 'is not a geometry that GeoJSON can hold');
}
