import { resolve } from 'node:path';
import type { Log } from '../../engine/log.js';
import type { Documents } from '../../state/documents.js';
import { EmbeddedContainers } from './containers.js';
import { folderError, prepareFolder } from './data-folder.js';
import { EmbeddedDocuments } from './embedded-documents.js';
import { EmbeddedLog } from './embedded-log.js';
import { LmdbStorage } from './lmdb-storage.js';

/** Everything that the embedded host keeps in one data folder. */
export interface Embedded {
  readonly log: Log;
  readonly documents: Documents;
  readonly containers: EmbeddedContainers;
  close(): Promise<void>;
}

/**
 * Opens a data folder, creating it if need be. Several processes may have it open at once.
 *
 * A write that has resolved survives the death of its process. A power cut can undo the last
 * transaction: log, state and rows share one order of writes, so they then agree on an earlier moment.
 */
export async function openEmbedded(dir: string): Promise<Embedded> {
  const storage = await openStorage(dir);
  return {
    log: new EmbeddedLog(storage),
    documents: new EmbeddedDocuments(storage, `the folder ${resolve(dir)}`),
    containers: new EmbeddedContainers(storage),
    close: () => storage.close(),
  };
}

async function openStorage(dir: string): Promise<LmdbStorage> {
  const { open } = await import('lmdb');
  try {
    await prepareFolder(dir);
    // One flush a commit: pages reach the disk before the root that names them, which follows later.
    const root = open({ path: dir, noSubdir: false, overlappingSync: false, noMetaSync: true });
    return new LmdbStorage(root, dir);
  } catch (error) {
    throw folderError(dir, error);
  }
}
