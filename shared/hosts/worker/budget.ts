/** Part of a budget. Releasing it twice does no harm. */
export interface Reservation {
  shrinkTo(bytes: number): void;
  release(): void;
}

/** Who asks. What it has held for longer than `patience` is stuck, as behind a call that hangs. */
export interface Claimant {
  readonly stage: string;
  readonly patience?: number | undefined;
}

interface Claim extends Claimant {
  bytes: number;
  isStuck?: boolean;
}

/**
 * Bytes of input in flight, shared out in order of arrival, so that no task starves. No stage waits
 * for another that is stuck: if stuck ones hold all the room, the others go on one batch at a time.
 */
export class Budget {
  private readonly held = new Set<Claim>();
  private readonly queue = new Map<Claim, (reservation: Reservation) => void>();

  constructor(private readonly capacity: number) {}

  reserve(bytes: number, claimant: Claimant): Promise<Reservation> {
    return new Promise((grant) => {
      this.queue.set({ ...claimant, bytes: Math.ceil(bytes) }, grant);
      this.admit();
    });
  }

  private admit(): void {
    for (const [claim, grant] of this.queue) {
      const held = [...this.held];
      const fits = held.reduce((sum, { bytes }) => sum + bytes, claim.bytes) <= this.capacity;
      if (!fits && held.some(({ stage, isStuck }) => isStuck && stage === claim.stage)) continue;
      // What is larger than the whole budget runs alone, too.
      if (!fits && held.some(({ isStuck }) => !isStuck)) return;
      this.queue.delete(claim);
      grant(this.take(claim));
    }
  }

  private take(claim: Claim): Reservation {
    const giveUp = (): void => {
      claim.isStuck = true;
      this.admit();
    };
    const timer = claim.patience === undefined ? undefined : setTimeout(giveUp, claim.patience);
    this.held.add(claim);
    return {
      shrinkTo: (bytes) => {
        claim.bytes = Math.min(claim.bytes, Math.ceil(bytes));
        this.admit();
      },
      release: () => {
        clearTimeout(timer);
        this.held.delete(claim);
        this.admit();
      },
    };
  }
}
