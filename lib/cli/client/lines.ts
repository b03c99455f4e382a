import { Buffer } from "node:buffer";

const LF = 0x0a;
const CR = 0x0d;
const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];

/**
 * Splits bytes at LF or CRLF, and yields together the lines that each chunk completes. A leading byte-order mark
 * is dropped. Throws a RangeError as soon as a line is known to be longer than `limit` bytes.
 */
export async function* readLines(
  chunks: AsyncIterable<Uint8Array>,
  limit: number,
): AsyncGenerator<Uint8Array[], void> {
  let parts: Uint8Array[] = [];
  let held = 0;
  let count = 0;
  const tooLong = () => new RangeError(`line ${count + 1} is longer than the ${limit} bytes of an Object`);

  function take(last: Uint8Array): Uint8Array {
    const line = parts.length === 0 ? last : Buffer.concat([...parts, last]);
    parts = [];
    held = 0;
    const marked = count === 0 && BYTE_ORDER_MARK.every((byte, index) => line[index] === byte);
    return marked ? line.subarray(BYTE_ORDER_MARK.length) : line;
  }

  for await (const chunk of chunks) {
    const lines: Uint8Array[] = [];
    let start = 0;
    for (let end; (end = chunk.indexOf(LF, start)) >= 0; start = end + 1, count++) {
      const whole = take(chunk.subarray(start, end));
      const line = whole.at(-1) === CR ? whole.subarray(0, -1) : whole;
      if (line.length > limit) {
        yield lines;
        throw tooLong();
      }
      lines.push(line);
    }
    if (lines.length > 0) yield lines;
    if (start < chunk.length) parts.push(chunk.subarray(start));
    held += chunk.length - start;
    // The mark and a CR may yet turn out not to count.
    if (held > limit + BYTE_ORDER_MARK.length + 1) throw tooLong();
  }
  const last = take(new Uint8Array());
  if (last.length > limit) throw tooLong();
  if (last.length > 0) yield [last];
}
