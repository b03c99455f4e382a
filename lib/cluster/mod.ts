/**
 * Links to an upstream relay, to the nodes of a cluster, which find each other in a directory, and between threads.
 * `redis_directory.ts` is left out, so that only a relay that uses it loads its libraries.
 * @module
 */

export * from "./cluster.ts";
export * from "./directory.ts";
export * from "./memory_directory.ts";
export * from "./relay_network.ts";
export * from "./threads/thread_network.ts";
