/** The text in a file's bytes, without a byte-order mark. Throws a RangeError that names an encoding other than UTF-8. */
export function textOfFile(bytes: Uint8Array): string {
  assertUtf8(bytes);
  return new TextDecoder().decode(bytes);
}

/** Throws a RangeError if a file is in UTF-16 or UTF-32, as Windows PowerShell and Excel's "Unicode Text" save it. */
export function assertUtf8([first, second, third, fourth]: Uint8Array): void {
  const isMarked = (first === 0xff && second === 0xfe) || (first === 0xfe && second === 0xff);
  const isWide = (first === 0 && second === 0) || (third === 0 && fourth === 0);
  if (!isMarked && first !== 0 && second !== 0) return;
  throw new RangeError(`its encoding is ${isWide ? "UTF-32" : "UTF-16"}: save it as UTF-8`);
}
