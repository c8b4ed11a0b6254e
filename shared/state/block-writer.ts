import { type BlockRef, DataBlock } from './block.js';
import { EntryList, TOMBSTONE } from './entries.js';
import { buildFilter } from './filter.js';
import { Page } from './page.js';
import type { Staging } from './staging.js';

/** Keeps a block of very repetitive text from taking megabytes once expanded. */
const MAX_PAGES = 48;
/** The directory's brackets and memory figure, as base64. */
const DIRECTORY_BYTES = 20;

/** Packs ascending entries into blocks that are as full as the layout, times `multiple`, allows. */
export class BlockWriter {
  private readonly refs: BlockRef[] = [];
  private readonly blockBytes: number;
  private readonly pageBytes: number;

  private entries = new EntryList();
  private textLength = 0;
  private textLimit: number;

  private first = '';
  private pages: Page[] = [];
  private encodedPages: string[] = [];
  private lastKeys: string[] = [];
  private hashes: number[] = [];
  private tombstones = 0;
  private blockText = 0;
  private bytes = DIRECTORY_BYTES;

  constructor(
    private readonly staging: Staging,
    multiple: number,
  ) {
    this.blockBytes = multiple * staging.layout.blockBytes;
    this.pageBytes = multiple * staging.layout.pageBytes;
    this.textLimit = this.pageBytes;
  }

  add(key: string, value: string): void {
    const length = key.length + value.length;
    if (this.textLength + length > this.textLimit) this.closePage();
    this.entries.add(key, value);
    this.textLength += length;
  }

  /** Takes over a stored block as it is. */
  adopt(ref: BlockRef): void {
    this.finish();
    this.refs.push(ref);
  }

  finish(): BlockRef[] {
    this.closePage();
    this.closeBlock();
    return this.refs;
  }

  private closePage(): void {
    const { keys, values } = this.entries;
    if (keys.length === 0) return;
    const { blockBytes, pageBytes } = this;
    const page = Page.of(this.entries);
    const encoded = page.encode();
    const last = detach(keys.at(-1)!);
    const bytes = encoded.length + 3 + Math.ceil((Buffer.byteLength(JSON.stringify(last)) * 4) / 3);
    if (this.bytes + bytes > blockBytes) this.closeBlock();

    if (this.pages.length === 0) this.first = detach(keys[0]!);
    this.pages.push(page);
    this.encodedPages.push(encoded);
    this.lastKeys.push(last);
    this.bytes += bytes;
    this.blockText += this.textLength;
    page.addHashesTo(this.hashes);
    for (const value of values) if (value === TOMBSTONE) this.tombstones++;

    // The next page is cut to the room that is left, supposing that it compresses a little worse.
    const room = blockBytes - this.bytes;
    this.textLimit = Math.min(pageBytes, Math.floor((0.85 * room * this.textLength) / bytes));
    // One large value makes a page as long as many.
    const isLong = this.pages.length === MAX_PAGES || this.blockText > MAX_PAGES * pageBytes;
    if (room < blockBytes / 32 || isLong) this.closeBlock();
    this.entries = new EntryList();
    this.textLength = 0;
  }

  private closeBlock(): void {
    if (this.pages.length === 0) return;
    const memory = this.pages.reduce((sum, page) => sum + page.memory, 0);
    const block = new DataBlock(this.lastKeys, this.pages, memory);
    const body = block.encode(this.encodedPages);
    this.refs.push({
      id: this.staging.add(body, this.staging.hasRoom ? block : DataBlock.decode(body)),
      index: false,
      first: this.first,
      last: this.lastKeys.at(-1)!,
      bytes: body.length,
      count: this.hashes.length,
      tombstones: this.tombstones,
      filter: buildFilter(this.hashes),
    });
    this.pages = [];
    this.encodedPages = [];
    this.lastKeys = [];
    this.hashes = [];
    this.tombstones = 0;
    this.blockText = 0;
    this.bytes = DIRECTORY_BYTES;
    this.textLimit = this.pageBytes;
  }
}

/** A copy of a key. As a slice, it would keep the whole page that it came from in memory. */
function detach(key: string): string {
  return Buffer.from(key).toString();
}
