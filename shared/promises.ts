/** Like `Promise.all`, but nothing is still running when it rejects, so a retry overlaps nothing. */
export async function settleAll<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Rejects with `overdue()` once the signal aborts, even if the work pays it no heed. */
export function within<T>(signal: AbortSignal, work: Promise<T>, overdue: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(overdue());
    signal.addEventListener('abort', giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}
