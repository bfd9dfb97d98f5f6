export const DURATION_PATTERN = /^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$/u;

const UNIT_MS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6 };

/** Reads a duration in Go's syntax (`90s`, `1h30m`, `-1.5h`) as milliseconds. Gives undefined for any other text. */
export const parseDuration = (text: string): number | undefined => {
  const unsigned = text.replace(/^[-+]/, "");
  if (unsigned.length > 64 || !DURATION_PATTERN.test(unsigned)) return undefined;
  let total = 0;
  for (const [, amount = "", unit = ""] of unsigned.matchAll(/([\d.]+)([^\d.]+)/g)) {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return text.startsWith("-") ? -total : total;
};
