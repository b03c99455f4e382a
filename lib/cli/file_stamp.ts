/** Text that changes whenever a file is written or replaced. Throws if there is no such file. */
export function stampOf(file: string): string {
  const { ino, size, mtime, ctime } = Deno.statSync(file);
  return JSON.stringify([file, ino, size, mtime, ctime]);
}
