/** A certificate's SHA-256 as people write it, turned into lower-case hex. Absent if it is not one. */
export function pinOf(fingerprint: string): string | undefined {
  const hex = fingerprint.trim().replaceAll(":", "").toLowerCase();
  return /^[0-9a-f]{64}$/.test(hex) ? hex : undefined;
}
