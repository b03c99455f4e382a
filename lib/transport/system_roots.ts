/** Which authorities the whole process trusts. */

const VARIABLE = "DENO_TLS_CA_STORE";

/**
 * Makes Deno trust the system's store beside its own copy of Mozilla's, unless the user has chosen a store.
 * That holds for QUIC, TLS and `fetch` alike. Deno reads the choice once, so this must come before any of them.
 */
export function trustSystemRoots(): void {
  const allowed = Deno.permissions.querySync({ name: "env", variable: VARIABLE }).state === "granted";
  if (!allowed || Deno.env.has(VARIABLE)) return;
  Deno.env.set(VARIABLE, "system,mozilla");
  try {
    Deno.createHttpClient({}).close();
  } catch {
    // A store that cannot be read would fail every connection, even one whose certificate is pinned.
    Deno.env.delete(VARIABLE);
  }
}
