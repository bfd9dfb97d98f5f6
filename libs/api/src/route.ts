import type * as Schema from "effect/Schema";

/** A question that one replica of a service answers over NATS. Both messages are JSON. It may arrive twice. */
export interface Route<Request, Reply> {
  readonly subject: string;
  readonly request: Schema.Decoder<Request>;
  readonly reply: Schema.Decoder<Reply>;
}

/** A notice that every listener hears, and that may be lost. */
export interface Topic<Message> {
  readonly subject: string;
  readonly message: Schema.Decoder<Message>;
}
