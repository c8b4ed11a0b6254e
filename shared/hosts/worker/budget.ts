/** Part of a budget. Releasing it twice does no harm. */
export interface Reservation {
  shrinkTo(bytes: number): void;
  release(): void;
}

/** Bytes of input in flight, shared out in order of arrival, so that no task starves. */
export class Budget {
  private used = 0;
  private readonly queue: { bytes: number; grant(reservation: Reservation): void }[] = [];

  constructor(private readonly capacity: number) {}

  reserve(bytes: number): Promise<Reservation> {
    return new Promise((grant) => {
      this.queue.push({ bytes, grant });
      this.admit();
    });
  }

  /** What is larger than the whole budget runs alone. */
  private fits(bytes: number): boolean {
    return this.used === 0 || this.used + bytes <= this.capacity;
  }

  private admit(): void {
    while (this.queue[0] && this.fits(this.queue[0].bytes)) {
      const { bytes, grant } = this.queue.shift()!;
      grant(this.take(bytes));
    }
  }

  private take(bytes: number): Reservation {
    let held = Math.ceil(bytes);
    this.used += held;
    const shrinkTo = (wanted: number): void => {
      const freed = Math.max(held - Math.ceil(wanted), 0);
      held -= freed;
      this.used -= freed;
      this.admit();
    };
    return { shrinkTo, release: () => shrinkTo(0) };
  }
}
