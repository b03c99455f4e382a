import { withLibc } from "../transport/libc.ts";

/**
 * Gives back what this thread needed only to load and start. An idle V8 never collects it, and glibc keeps what
 * has been freed. It stops the thread for some tens of milliseconds, so it is for a start and no later.
 */
export function releaseMemory(): void {
  // V8's flag --expose-gc defines it. Only a collection of this flavor shrinks the heap.
  Reflect.get(globalThis, "gc")?.({ type: "major", execution: "sync", flavor: "last-resort" });
  withLibc((libc) => libc.malloc_trim?.(0n));
}
