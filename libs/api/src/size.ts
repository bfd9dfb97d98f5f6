/** The most that etcd takes in one request, unless it is configured otherwise. */
export const ETCD_OBJECT_BYTES = 1536 * 1024;
/** Kubernetes allows an object this much in annotations. */
export const ANNOTATIONS_BYTES = 256 * 1024;
/** A larger spec would leave too little of the object for its status. */
export const MAX_SPEC_BYTES = 512 * 1024;

const encoder = new TextEncoder();

/** The size of a value in the API server's JSON, which spends six bytes on each of `<`, `>` and `&`. */
export const storedBytes = (value: unknown): number =>
  encoder.encode((JSON.stringify(value) ?? "").replaceAll(/[<>&\u2028\u2029]/g, "\\u0000")).length;

export const textBytes = (text: string): number => storedBytes(text) - 2;

const ASCII_BYTES = Array.from({ length: 128 }, (_, code) => textBytes(String.fromCharCode(code)));

/** The first of some characters that together are stored in at most `maxBytes`. */
export const charactersWithin = (characters: Iterable<string>, maxBytes: number): Array<string> => {
  const kept: Array<string> = [];
  let left = maxBytes;
  for (const character of characters) {
    left -= ASCII_BYTES[character.charCodeAt(0)] ?? textBytes(character);
    if (left < 0) break;
    kept.push(character);
  }
  return kept;
};

/** What is wrong with the size of a spec, as `field: cause`. */
export const specSizeProblem = (spec: object, maxBytes = MAX_SPEC_BYTES): string | undefined => {
  if (storedBytes(spec) <= maxBytes) return undefined;
  const [largest] = Object.entries(spec).toSorted(([, a], [, b]) => storedBytes(b) - storedBytes(a));
  return `spec.${largest?.[0]}: takes the spec over ${maxBytes} bytes, which leaves no room for status`;
};
