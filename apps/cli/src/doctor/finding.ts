export interface Finding {
  readonly check: string;
  /** unknown: it could not be looked into, which is no failure. */
  readonly result: "ok" | "failed" | "unknown";
  readonly detail: string;
  readonly fix?: string;
}

export const ok = (check: string, detail: string): Finding => ({ check, result: "ok", detail });
export const failed = (check: string, detail: string, fix: string): Finding => ({
  check,
  result: "failed",
  detail,
  fix,
});
export const unknown = (check: string, detail: string, fix: string): Finding => ({
  check,
  result: "unknown",
  detail,
  fix,
});

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
