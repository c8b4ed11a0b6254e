import { EmbeddedDocuments } from './embedded-documents.js';
import { MemoryStorage } from './memory-storage.js';

let made = 0;

/** Deterministic documents in memory. */
export class MemoryDocuments extends EmbeddedDocuments {
  constructor() {
    super(new MemoryStorage(), `memory store ${++made}`);
  }
}
