const NEWLINE = 0x0a;

/**
 * Gives the function that takes a stream's chunks, and calls `onLine` with each whole line that is not empty. It throws
 * as soon as a line is over `maxBytes`, ended or not.
 */
export const lineReader = (maxBytes: number, onLine: (line: string) => void): ((chunk: Buffer) => void) => {
  let parts: Array<Buffer> = [];
  let size = 0;
  return (chunk) => {
    for (let start = 0; start < chunk.length;) {
      const found = chunk.indexOf(NEWLINE, start);
      const end = found < 0 ? chunk.length : found;
      size += end - start;
      if (size > maxBytes) throw new Error(`a line is over ${maxBytes} bytes`);
      if (found < 0) return void parts.push(chunk.subarray(start));
      const line =
        parts.length > 0
          ? Buffer.concat([...parts, chunk.subarray(start, end)]).toString()
          : chunk.toString("utf8", start, end);
      [parts, size, start] = [[], 0, end + 1];
      if (line !== "") onLine(line);
    }
  };
};
