/** The last bytes of a stream. Each byte is copied a bounded number of times, however the stream is cut up. */
export class Tail {
  readonly #maxBytes: number;
  #buffer = Buffer.alloc(0);
  #length = 0;
  /** All the bytes that have come, kept or not. */
  size = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get isTruncated(): boolean {
    return this.size > this.#maxBytes;
  }

  push(chunk: Buffer): void {
    const fresh = chunk.subarray(Math.max(0, chunk.length - this.#maxBytes));
    if (this.#length + fresh.length > this.#buffer.length) this.#makeRoom(fresh.length);
    this.#length += fresh.copy(this.#buffer, this.#length);
    this.size += chunk.length;
  }

  toString(): string {
    return this.#buffer.toString("utf8", Math.max(0, this.#length - this.#maxBytes), this.#length);
  }

  #makeRoom(bytes: number): void {
    const kept = Math.min(this.#length, this.#maxBytes - bytes);
    const capacity = Math.min(4 * (kept + bytes), Math.ceil(1.25 * this.#maxBytes));
    const buffer = capacity > this.#buffer.length ? Buffer.allocUnsafe(capacity) : this.#buffer;
    this.#length = this.#buffer.copy(buffer, 0, this.#length - kept, this.#length);
    this.#buffer = buffer;
  }
}
