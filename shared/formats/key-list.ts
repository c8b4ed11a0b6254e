/**
 * Distinct keys, numbered in the order in which they were added. While that order ascends, as it
 * does in a sorted batch, one comparison shows that a key is new, and nothing is hashed.
 */
export class KeyList {
  readonly keys: string[] = [];
  private places: Map<string, number> | undefined;

  /** If false, they may still be. */
  get isAscending(): boolean {
    return this.places === undefined;
  }

  placeOf(key: string): number | undefined {
    if (!this.places) {
      const { keys } = this;
      const last = keys.length - 1;
      if (last < 0 || key > keys[last]!) return undefined;
      if (key === keys[last]) return last;
      this.places = new Map();
      for (let place = 0; place <= last; place++) this.places.set(keys[place]!, place);
    }
    return this.places.get(key);
  }

  /** The key's place, which is the last one if the key is new. */
  add(key: string): number {
    const known = this.placeOf(key);
    if (known !== undefined) return known;
    this.places?.set(key, this.keys.length);
    return this.keys.push(key) - 1;
  }
}
